"""Isolated conversations on the command line, on the wire and over ACP."""

import asyncio
import re
import subprocess
import sys

import acp
import pytest
import trio

from tests.bridge import test_cli
from tests.support.acp import editor_on
from tests.support.api import calling, run_json, served, turn
from tests.support.api import shell as command
from tests.support.isolated import IDENTITY, LINES, replacing
from tests.support.repository import own_home, repository, shell
from tests.support.simulation import Reply, simulation, simulation_in_thread
from tests.support.wire import environment

__all__ = ["own_home"]

SCRIPT = {
    "Fix": calling(command(replacing("line 1", "chat"))),
    "Resolve": calling(command("grep -v '^[<=>]' a.txt > t; mv t a.txt")),
}


async def test_a_run_says_how_to_merge_and_the_command_does_the_rest(tmp_path):
    work = repository(tmp_path / "work", {"a.txt": LINES}, IDENTITY)

    async def whalepod(*words):
        done = await trio.run_process(
            [sys.executable, "-m", "whalepod_bridge", *words],
            cwd=work,
            env=environment(sim, tmp_path),
            stdin=subprocess.DEVNULL,
            capture_stdout=True,
            stderr=subprocess.STDOUT,
            check=False,
        )
        print(text := done.stdout.decode())
        return done.returncode, text

    async with simulation(SCRIPT) as sim:
        code, text = await whalepod("run", "--isolated", "--mode", "full-access", "Fix line 1")
        assert (code, shell(work, "git status --porcelain")) == (0, "")
        chat = re.search(r"whalepod merge (\S+)", text)[1]
        assert "-line 1\n+chat\n" in (await whalepod("merge", chat, "--diff"))[1]
        assert chat in (await whalepod("doctor"))[1]

        shell(work, f"{replacing('line 1', 'user')}; git commit -qam user")
        code, text = await whalepod("merge", chat)
        assert (code, "./a.txt (conflict)" in text, "--update" in text) == (4, True, True)
        assert (await whalepod("merge", chat, "--update", "--mode", "full-access"))[0] == 0
        code, text = await whalepod("merge", chat, "--commit", "--check", "grep user a.txt")
        assert (code, "Merged 1 file as commit" in text) == (0, True)
        assert shell(work, "git log -1 --format=%s; sed -n 2,3p a.txt") == "Fix line 1\nchat\nuser\n"
        assert (await whalepod("merge", chat, "--undo"))[0] == 0
        assert shell(work, "git log -1 --format=%s; git status --porcelain") == "user\n"


async def test_a_run_says_how_to_merge_only_while_there_is_something_to_merge(tmp_path):
    repository(tmp_path / "work", {"a.txt": LINES}, IDENTITY)
    async with simulation(SCRIPT | {"Look": [Reply("All is well.")]}) as sim:
        for words, has_work in (["--isolated", "Look"], False), (["-c", "Fix"], True), (["-c", "Look"], True):
            code, _, said = await test_cli.whalepod(sim, tmp_path, "run", "--mode", "full-access", *words)
            assert (code, "To merge: whalepod merge" in said) == (0, has_work)


async def test_an_isolated_run_attaches_the_workspaces_files_and_folders_by_their_paths(tmp_path):
    work = repository(tmp_path / "work", {"a.txt": LINES, "src/b.txt": "b\n"})
    attached = ("--attach", str(work / "a.txt"), "--attach", str(work / "src"))
    async with simulation() as sim:
        code, events = await run_json(sim, tmp_path, "--isolated", *attached, "Look")
    assert code == 0
    [prompt] = (event["prompt"] for event in events if event["type"] == "generationAccepted")
    assert [(each["kind"], each["name"]) for each in prompt["attachments"]] == [
        ("path", "./a.txt"),
        ("path", "./src"),
    ]


async def test_a_run_can_merge_by_itself(tmp_path):
    work = repository(tmp_path / "work", {"a.txt": LINES}, IDENTITY)
    options = ("--isolated", "--merge", "--mode", "full-access")
    async with simulation(SCRIPT) as sim:
        code, events = await run_json(sim, tmp_path, *options, "--check", "false", "Fix")
        assert (code, events[-1]["merge"]["status"]) == (4, "check_failed")
        code, events = await run_json(sim, tmp_path, *options, "Fix")
        assert (code, events[-1]["merge"]["paths"]) == (0, ["./a.txt"])
    assert "chat" in (work / "a.txt").read_text()


async def test_on_the_wire(tmp_path):
    work = repository(tmp_path / "work", {"a.txt": LINES}, IDENTITY)
    async with simulation(SCRIPT) as sim, served(sim, tmp_path) as (_, client):
        first = {"conversationId": (await client.ask("newConversation", isolated=True))["conversation"]["id"]}
        await turn(client, "Fix", **first)
        second = {"conversationId": (await turn(client, "Fix", isolated=True))["conversationId"]}
        assert (work / "a.txt").read_text() == LINES
        changed = await client.until("checkoutChanged", **second)
        assert changed["checkout"]["unmerged"] == {"files": 1, "added": 1, "removed": 1}
        assert "+chat" in (await client.ask("getCheckout", **first))["changes"][0]["diff"]

        result = await client.ask("mergeConversation", **first, commit=True, check="true")
        assert (result["type"], result["status"], result["paths"], result["conflicts"]) == (
            *("mergeResult", "merged"),
            *(["./a.txt"], []),
        )
        assert (await client.ask("updateCheckout", **second))["status"] == "updated"
        assert (await client.ask("getCheckout", **second))["changes"] == []
        assert (await client.ask("discardCheckout", **second))["type"] == "done"
        assert (await client.ask("undoMerge", **first, mergeId=result["mergeId"]))["status"] == "undone"
        assert (work / "a.txt").read_text() == LINES


def test_over_acp(tmp_path):
    work = repository(tmp_path / "work", {"a.txt": LINES}, IDENTITY)

    async def use(sim):
        async with editor_on(sim, tmp_path) as editor:
            session = await editor.new()
            options = (await editor.agent.set_config_option("checkout", session, "isolated")).config_options
            assert (options[-1].id, options[-1].current_value) == ("checkout", "isolated")
            editor.answers.append("allow")
            await editor.say(session, "Fix")
            assert (work / "a.txt").read_text() == LINES
            with pytest.raises(acp.RequestError, match="not begun"):
                await editor.agent.set_config_option("checkout", session, "shared")
            await editor.say(session, "/commit grep chat a.txt")
            await editor.until(lambda: "Merged 1 file as commit" in editor.text())
            assert editor.of("available_commands_update")

    with simulation_in_thread(SCRIPT) as sim:
        asyncio.run(use(sim))
    assert shell(work, "git log -1 --format=%s") == "Fix\n"
