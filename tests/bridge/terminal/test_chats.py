"""Several chats in one terminal, and the commands on their work."""

import re

import pytest
import trio

from tests.bridge.test_cli import EDIT, whalepod
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation
from tests.support.terminal import ESC, UP, chat, ctrl

pytestmark = pytest.mark.slow


async def test_chats_work_at_once_and_the_switcher_shows_their_states(tmp_path):
    work, gate = workspace_in(tmp_path, {"f": "old\n"}), trio.Event()
    script = {"Slow": Reply("First half", gate=gate, after=1), "Edit": EDIT}
    async with simulation(script) as sim, chat(sim, tmp_path, "Slow one") as tty:
        await tty.sees("First")
        await tty.enter("/new Edit it", then="Allow it?")
        await tty.enter("/new", then="── 3 New chat")
        await tty.type(f"draft{ctrl('t')}")
        await tty.until(lambda: re.search(r"Slow one +working.*\n.*Edit it +needs you", tty.text))
        gate.set()
        await tty.until(lambda: re.search(r"Slow one +done", tty.text))
        assert "First half" not in tty.text
        await tty.enter("slow", then="First half")
        await tty.sees("❯ draft")
        await tty.type(f"{ctrl('c')}{ESC}2")
        await tty.sees("Allow it?")
        await tty.enter("y", then="Changed.")
    assert (work / "f").read_text() == "new\n"


async def test_a_resumed_chat_shows_its_last_turns_and_remembers_prompts(tmp_path):
    async with simulation(lambda request: Reply(f"Answer {len(request.turns)}.")) as sim:
        await whalepod(sim, tmp_path, "run", "Elder")
        async with chat(sim, tmp_path) as tty:
            for number in range(1, 5):
                await tty.enter(f"Prompt {number}", then=f"Answer {number}.")
            await tty.enter("/exit", then="--resume")
            await tty.process.wait()
        async with chat(sim, tmp_path, "--continue") as tty:
            await tty.sees("Answer 4.")
            assert ("Answer 2." in tty.text, "Answer 1." in tty.text) == (True, False)
            await whalepod(sim, tmp_path, "run", "--continue", "From elsewhere")
            await tty.sees("Answer 5.")
            await tty.type(UP)
            await tty.until(lambda: re.search(r"❯ (Prompt 4|From elsewhere)\n  default", tty.text))
            await tty.type(ctrl("c"))
            await tty.enter("/resume", then="Resume:")
            await tty.enter("eld", then="❯ Elder")
            await tty.enter("/retry Younger", then="❯ Younger")
            await tty.enter("/reslume", then="Did you mean /resume?")


async def test_diff_undo_redo_and_jobs(tmp_path):
    work = workspace_in(tmp_path, {"f": "old\n"})
    calls = [
        *EDIT[0].calls,
        call("create_file", path="g", content="made\n"),
        call("start_job", command="sleep 600"),
    ]
    async with (
        simulation([Reply(calls=calls)]) as sim,
        chat(sim, tmp_path, "--mode", "full-access", "Go", columns=120) as tty,
    ):
        await tty.sees("1 job")
        await tty.until(lambda: "Done." in tty.text and "Esc stops" not in tty.text)
        await tty.enter("/diff", then="modified ./f +1 -1\n      1 - old\n      1 + new")
        await tty.enter("/undo g", then="reverted ./g")
        assert ((work / "f").read_text(), (work / "g").exists()) == ("new\n", False)
        await tty.enter("/undo", then="reverted ./f")
        await tty.enter("/diff", then="No changes.")
        await tty.enter("/redo", then="restored ./f")
        await tty.enter("/jobs", then="Enter stops one")
        await tty.enter("", then="Stopped job")
    assert (work / "f").read_text() == "new\n"


async def test_an_isolated_chat_is_merged_once_its_check_passes(tmp_path):
    work = workspace_in(tmp_path, {"f": "old\n"})
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in ["init"], ["add", "f"], [*identity, "commit", "-m", "Start"]:
        await trio.run_process(["git", *words], cwd=work, capture_stdout=True, capture_stderr=True)
    async with simulation(EDIT) as sim, chat(sim, tmp_path, "--allow", "edits") as tty:
        await tty.enter("/new --isolated Go", then="isolated +1 -1")
        await tty.enter("/merge sleep 600", then="Checking")
        await tty.type(ESC)
        await tty.until(lambda: not re.search("Checking|Merging", tty.text))
        await tty.enter("/merge grep absent f", then="did not pass")
        assert (work / "f").read_text() == "old\n"
        await tty.enter("/merge grep new f", then="Merged 1 file.")
        assert (work / "f").read_text() == "new\n"
        await tty.enter("/unmerge", then="Undid the merge")
    assert (work / "f").read_text() == "old\n"


def delegating(*jobs):
    return Reply(
        calls=[call("subagent", description=name, prompt=f"Task {name}", write=True) for name in jobs]
    )


async def test_subagents_are_nested_with_their_cost_ask_by_name_and_stop_singly(tmp_path):
    work = workspace_in(tmp_path, {"f": "old\n"})
    script = {
        "Go": [delegating("reader", "writer"), Reply("Both ended.")],
        "Task reader": [Reply(calls=[call("read_file", path="f")]), Reply("Never", gate=trio.Event())],
        "Task writer": EDIT,
    }
    async with simulation(script) as sim, chat(sim, tmp_path, "Go") as tty:
        await tty.sees("? Subagent writer: Edit ./f")
        await tty.enter("y")
        live = r"● Subagent reader · 1 call · <?\$0\.\d+ · /stop 1\n    ✓ Read f\n✓ Subagent writer"
        await tty.until(lambda: re.search(live, tty.text))
        await tty.enter("/stop 1", then="Both ended.")
    assert (work / "f").read_text() == "new\n"


async def test_a_blocked_call_of_a_subagent_makes_run_exit_with_3(tmp_path):
    workspace_in(tmp_path, {"f": "old\n"})
    async with simulation({"Go": [delegating("writer")], "Task writer": EDIT}) as sim:
        code, _, err = await whalepod(sim, tmp_path, "run", "Go")
    assert (code, "no one could be asked: edit_file f" in err) == (3, True)


async def test_a_skill_is_completed_and_called_and_a_checklist_is_shown(tmp_path):
    skill = "---\nname: tidy\ndescription: Puts things away\n---\nSort the drawers.\n"
    workspace_in(tmp_path, {".agents/skills/tidy/SKILL.md": skill})
    todos = [{"content": "Look", "status": "completed"}, {"content": "Sort", "status": "in_progress"}]
    gate = trio.Event()
    script = [Reply(calls=[call("todo_write", todos=todos)]), Reply("Sorted.", gate=gate)]
    async with simulation(script) as sim, chat(sim, tmp_path) as tty:
        await tty.type("/tid")
        await tty.sees("Puts things away")
        await tty.enter("y socks", then="✓ Checklist\n  [x] Look\n  [>] Sort")
        await tty.sees("2/2 Sort")
        gate.set()
        assert b"Sort the drawers." in sim.chats[0].raw
        assert "  [>] Sort" in (await whalepod(sim, tmp_path, "run", "Go"))[2]
