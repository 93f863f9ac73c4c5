"""Several roots, Whalepod inside Whalepod, and processes that will not go."""

import json
import shlex
import sys
from contextlib import suppress

import psutil

from tests.support.api import calling, files_in, ids, load, results, run_json, served, shell, turn
from tests.support.harness import eventually, workspace_in
from tests.support.processes import alive, until
from tests.support.simulation import call, simulation
from tests.support.tools import plant

STUBBORN = """sh -c 'trap "" TERM; touch ready; exec sleep 600' | cat"""


async def test_several_roots_go_by_alias_and_stay_with_their_conversation(tmp_path):
    work = workspace_in(tmp_path, {"api/a.py": "needle\n", "web/b.js": "needle\n", "outside": "needle\n"})
    script = {
        "Look": calling(
            call("list_directory", path="./"),
            call("search_content", query="needle"),
            call("read_file", path="a.py"),
            shell("pwd"),
            shell("pwd", cwd="./web"),
            call("read_file", path="./api/../outside"),
        ),
        "Move": calling(call("move_file", path="./api/a.py", to="./web/a.py")),
    }
    async with simulation(script) as sim:
        code, events = await run_json(
            sim, tmp_path, "--workspace", "api", "--workspace", "web", "--mode", "auto-approve", "Look"
        )
        statuses, texts = zip(*results(events), strict=True)
        assert (code, statuses) == (0, ("completed", "completed", "error", "error", "completed", "error"))
        assert ("api/" in texts[0], "web/" in texts[0], "outside" in texts[0]) == (True, True, False)
        assert texts[1] == "./api/a.py\n1:needle\n./web/b.js\n1:needle"
        assert all("./api" in text for text in texts[2:4])
        assert texts[4].endswith("work/web")

        before = files_in(work)
        async with served(sim, tmp_path) as (_, client):
            ending = await turn(client, "Move", conversationId=events[0]["conversationId"])
            assert sorted(files_in(work)) == ["outside", "web/a.py", "web/b.js"]
            report = await client.ask("undoGeneration", **ids(ending))
        assert (report["reverted"], files_in(work)) == (["./api/a.py", "./web/a.py"], before)


async def test_files_and_commands_of_every_awkward_kind_work_with_default_settings(tmp_path):
    work = workspace_in(tmp_path)
    gbk = "# 这个函数计算所有订单的总金额并且返回结果\r\nx = 1\r\n".encode("gbk")
    plant(
        work,
        {"old.py": gbk, "bom": b"\xef\xbb\xbfold\n", ".env": "总金额", "token.py": "raise SystemExit(9)"},
    )
    (tmp_path / "home").mkdir()
    (tmp_path / "home/settings.json").write_bytes(b'\xef\xbb\xbf{\r\n"maxConcurrent": 3\r\n}\r\n')
    expected = [
        (call("search_content", query="总金额"), "completed", "./old.py\n1:# 这个函数"),
        (call("edit_file", path="old.py", search="x = 1\n", replace="x = 2\ny\n"), "completed", "Edited"),
        (call("create_file", path="bom", content="new\n"), "error", "Read it first"),
        (call("read_file", path="bom"), "completed", "old\n"),
        (call("create_file", path="bom", content="new\n"), "completed", "Overwrote"),
        (call("read_file", path=".env"), "rejected", "approval"),
        (call("read_file", path="token.py"), "completed", "SystemExit"),
        (call("create_file", path=".git/config", content=""), "error", ".git"),
        (shell("sh -c 'sleep 600 & echo up'"), "completed", "Exit code 0.\nup"),
        (shell("echo hi; exit 3"), "error", "Exit code 3.\nhi"),
        (shell("echo hi; exit 3"), "error", "Exit code 3.\nhi"),
        (shell("nohup ls"), "error", "detach"),
    ]
    async with simulation(calling(*(each[0] for each in expected))) as sim:
        code, events = await run_json(sim, tmp_path, "--mode", "full-access", "Go")
    assert code == 3  # No one could be asked about .env.
    for (made, status, part), result in zip(expected, results(events), strict=True):
        assert (result[0], part in result[1]) == (status, True), (made, result)
    assert (work / "old.py").read_bytes() == gbk.replace(b"x = 1", b"x = 2\r\ny")
    assert (work / "bom").read_bytes() == b"\xef\xbb\xbfnew\n"


async def test_a_run_inside_a_command_can_read_but_its_change_fails_at_once_and_names_the_holder(tmp_path):
    work = workspace_in(tmp_path, {"sub/a": "1"})
    whalepod = f"{shlex.quote(sys.executable)} -m whalepod_bridge run --json --mode full-access"
    inner = f"DEEPSEEK_API_KEY=$(cat ../k) {whalepod} --workspace sub Inner > ../out"
    script = {
        "Outer": calling(shell(inner)),
        "Inner": calling(call("read_file", path="a"), call("create_file", path="b", content="2")),
    }
    async with simulation(script) as sim:
        (tmp_path / "k").write_text(sim.key)
        code, events = await run_json(sim, tmp_path, "--mode", "full-access", "Outer")
    assert (code, results(events)[0][0]) == (0, "completed")
    read, (status, text) = results(map(json.loads, (tmp_path / "out").read_text().splitlines()))
    assert (read, status, list(files_in(work))) == (("completed", "1"), "error", ["sub/a"])
    assert events[0]["conversationId"] in text


async def stubborn_child(server, work):
    """Found from outside, as a confined command has process ids of its own."""
    await eventually((work / "ready").exists)
    (work / "ready").unlink()
    descendants = psutil.Process(server.pid).children
    return await until(lambda: next((each for each in descendants(True) if runs(each, "sleep")), None))


def runs(process, name):
    with suppress(psutil.NoSuchProcess):
        return process.name() == name


async def test_a_child_that_ignores_sigterm_ends_on_stop_and_after_a_kill_at_the_next_start(tmp_path):
    work = workspace_in(tmp_path)
    async with simulation({"Go": calling(shell(STUBBORN))}) as sim:
        async with served(sim, tmp_path) as (process, client):
            accepted = await client.prompt("Go")
            child = (await stubborn_child(process, work)).pid
            await client.ask("cancelGeneration", **ids(accepted))
            assert ((await client.ending(accepted))["status"], alive(child)) == ("cancelled", False)
            assert [status for status, _ in results(client.frames)] == ["cancelled"]

            accepted = await client.prompt("Go")
            orphan = await stubborn_child(process, work)
            process.kill()
        try:
            async with served(sim, tmp_path) as (_, client):
                await eventually(lambda: not alive(orphan.pid))
                (cut,) = (await load(client, accepted["conversationId"]))["messages"][1]["toolCalls"]
        finally:
            if alive(orphan.pid):
                orphan.kill()
    assert (cut["status"], "may have run" in cut["result"]) == ("cancelled", True)
