"""What a script relies on: exit codes, the result line, and naming a conversation."""

import json
import shutil
import subprocess
from importlib.metadata import version

import pytest
import trio

from tests.bridge.test_cli import EDIT, whalepod
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, simulation
from tests.support.wire import connect, serve
from whalepod import InvalidInput
from whalepod_bridge.cli.ids import whole_id
from whalepod_protocol.history import Summary

pytestmark = pytest.mark.slow


async def result_of(sim, tmp_path, *arguments, **variables):
    code, out, _ = await whalepod(sim, tmp_path, "run", "--json", *arguments, **variables)
    return code, json.loads(out.splitlines()[-1])


async def test_a_blocked_call_exits_with_3_and_an_allowed_one_is_in_the_result(tmp_path):
    workspace_in(tmp_path, {"f": "old\n"})
    async with simulation(EDIT) as sim:
        code, result = await result_of(sim, tmp_path, "Go")
        assert (code, result["type"], result["status"], result["changes"]) == (3, "result", "completed", [])
        assert [call["name"] for call in result["blocked"]] == ["edit_file"]
        code, result = await result_of(sim, tmp_path, "--allow", "edits", "Go")
        assert (code, result["text"], result["blocked"]) == (0, "Changed.", [])
        assert "-old\n+new\n" in result["changes"][0]["diff"]
        assert result["usage"]["requests"] == 2


async def test_what_plan_mode_refuses_is_not_blocked_and_a_failure_has_its_result_too(tmp_path):
    workspace_in(tmp_path, {"f": "old\n"})
    async with simulation(EDIT, refusals=["Authentication Fails"]) as sim:
        assert (await result_of(sim, tmp_path, "--mode", "plan", "Go"))[0] == 0
        code, result = await result_of(sim, tmp_path, "Go", DEEPSEEK_API_KEY="sk-wrong-wrong-wrong")
    assert (code, result["status"], result["code"]) == (1, "error", "bad_key")


async def test_continue_takes_this_workspaces_latest_and_ids_go_by_their_start(tmp_path):
    (tmp_path / "other").mkdir()
    async with simulation(lambda request: Reply(f"Turn {len(request.turns)}.")) as sim:
        code, _, err = await whalepod(sim, tmp_path, "run", "--continue", "Hi")
        assert (code, "no conversation to continue" in err) == (2, True)
        start = (await result_of(sim, tmp_path, "Here"))[1]["conversationId"][:6]
        await whalepod(sim, tmp_path, "run", "--workspace", tmp_path / "other", "There")
        assert (await whalepod(sim, tmp_path, "--continue", "Again"))[:2] == (0, "Turn 2.\n")
        assert (await whalepod(sim, tmp_path, "run", "--resume", start, "More"))[1] == "Turn 3.\n"
        for action in "delete", "restore":
            assert (await whalepod(sim, tmp_path, "history", action, start))[0] == 0


def test_a_start_that_fits_several_ids_or_is_empty_names_none():
    summaries = [Summary(key, f"Title {key}", 0, "", "") for key in ("ab1", "ab12", "c")]
    assert [whole_id(given, summaries) for given in ("ab1", "c", "x")] == ["ab1", "c", "x"]
    assert whole_id("", summaries[:1]) == ""
    with pytest.raises(InvalidInput, match="ab12  Title ab12"):
        whole_id("a", summaries)


async def test_history_shows_a_conversation_that_is_at_work_elsewhere(tmp_path):
    workspace_in(tmp_path, {"f": "old\n"})
    async with simulation({"First": Reply("One."), "Second": EDIT}) as sim:
        chat_id = (await result_of(sim, tmp_path, "First"))[1]["conversationId"]
        async with serve(sim, tmp_path) as served, connect(served) as client:
            await client.prompt("Second", conversationId=chat_id)
            await client.until("toolCallConfirmationRequired")
            code, out, err = await whalepod(sim, tmp_path, "history", "show", chat_id[:8])
    assert (code, "One." in out) == (0, True), err


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["--version"], 0, f"whalepod {version('whalepod')}\n"),
        (["histroy"], 2, "Did you mean `whalepod history`?"),
        (["top", "--once"], 2, "Give the whole address"),
        (["chat"], 2, "needs a terminal"),
    ],
)
async def test_without_input(tmp_path, arguments, code, said):
    async with simulation() as sim:
        returned, out, err = await whalepod(sim, tmp_path, *arguments, stdin=subprocess.DEVNULL)
    assert (returned, said in out + err, sim.requests) == (code, True, []), err


async def test_run_imports_nothing_of_the_chat(tmp_path):
    async with simulation() as sim:
        code, _, imports = await whalepod(sim, tmp_path, "run", "Hi", PYTHONPROFILEIMPORTTIME="1")
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert (code, "trio" in names) == (0, True)
    assert not [name for name in names if name.startswith(("prompt_toolkit", "rich", "whalepod_bridge.term"))]


@pytest.mark.skipif(not shutil.which("bash"), reason="Needs bash.")
async def test_bash_completes_commands_options_and_choices(tmp_path):
    async with simulation() as sim:
        _, script, _ = await whalepod(sim, tmp_path, "completion", "bash")
    for words, offered in [("hi", "history"), ("run --cont", "--continue"), ("chat --mode pl", "plan")]:
        ask = f"COMP_WORDS=(whalepod {words}); COMP_CWORD={len(words.split())}; _shtab_whalepod"
        program = f'{script}\n{ask}; echo "${{COMPREPLY[@]}}"'
        done = await trio.run_process(["bash"], stdin=program.encode(), capture_stdout=True)
        assert done.stdout.decode().strip() == offered
