"""What is typed reaches the model as it was meant, and nothing else."""

import json
import signal
import sys

import pytest
import trio

from tests.bridge.test_cli import EDIT
from tests.support.deepseek import PNG
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation
from tests.support.terminal import ALT_UP, ESC, LEFT, UP, chat, ctrl, pasted

pytestmark = pytest.mark.slow


def counting(request):
    return Reply(f"Answer {len(request.turns)}.")


def prompts(sim):
    return [request.turns[-1][0].strip() for request in sim.chats if not request.round]


async def test_editing_keys_pastes_long_lines_and_the_editor(tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text("import sys; open(sys.argv[1], 'a').write(' and the editor')")
    paragraph = "\n".join(f"line {number}" for number in range(30))
    typed_and_sent = [
        (f"鲸🐋 b{LEFT}a", "鲸🐋 ab"),
        (pasted("one\r\n\r\ntwo"), "one\n\ntwo"),
        (f"See {pasted(paragraph)}", f"See {paragraph}"),
        (UP, f"See {paragraph}"),
        ("x" * 5000, "x" * 5000),
        ("not\rmarked", "not\nmarked"),
        (f"a{ESC}\rb{ctrl('j')}c", "a\nb\nc"),
        ("/usr/bin is a path", "/usr/bin is a path"),
    ]
    async with simulation(counting) as sim, chat(sim, tmp_path, EDITOR=f"{sys.executable} {editor}") as tty:
        for number, (keys, _) in enumerate(typed_and_sent, 1):
            await tty.enter(keys, then=f"Answer {number}.")
        await tty.type(f"Me{ctrl('x')}{ctrl('e')}")
        await tty.sees("Me and the editor")
        await tty.enter("", then="Answer 9.")
    assert prompts(sim) == [*(sent for _, sent in typed_and_sent), "Me and the editor"]


async def test_during_a_turn_enter_queues_commands_work_a_key_guides_and_esc_stops(tmp_path):
    stuck = Reply("Half way", gate=trio.Event(), after=1)
    script = {"Begin": stuck, "Turn left": stuck, "Later": Reply("All done.")}
    async with simulation(script) as sim, chat(sim, tmp_path, "Begin") as tty:
        await tty.sees("Half")
        await tty.enter("/usage", then="of the window")
        await tty.enter("Late", then="queued: Late")
        await tty.type(ALT_UP)
        await tty.sees("❯ Late")
        await tty.enter("r", then="queued: Later")
        await tty.type(f"Turn left{ctrl('g')}")
        await tty.sees("Half", 2)
        await tty.type(ESC)
        await tty.sees("held: Later")
        await tty.enter("/continue", then="All done.")
        assert tty.text.count("■ Stopped") == 1
    assert len(sim.chats) == 3
    assert "Turn left" in prompts(sim)[1]


async def test_a_question_takes_no_key_that_was_meant_for_the_prompt(tmp_path):
    work, gate = workspace_in(tmp_path, {"f": "old\n"}), trio.Event()
    script = {"Go": [Reply(calls=EDIT[0].calls, gate=gate), EDIT[1]]}
    async with simulation(script) as sim, chat(sim, tmp_path, "Go") as tty:
        await tty.type("y")
        await tty.sees("❯ y")
        gate.set()
        await tty.sees("Allow it?")
        assert "1 - old\n      1 + new" in tty.text
        await tty.enter("", then="queued: y")
        await tty.enter("yes, and also", then="queued: yes, and also")
        assert (work / "f").read_text() == "old\n"

        await tty.type(f"half a thought{ctrl('s')}")
        await tty.enter("y", then="Changed.")
        await tty.sees("❯ half a thought")
        assert tty.text.count("+ new") == 1
    assert (work / "f").read_text() == "new\n"


async def test_questions_come_one_by_one_and_take_a_note_or_a_rule(tmp_path):
    work = workspace_in(tmp_path, {".env": "A=first\n", ".env.local": "B=second\n"})
    script = [
        Reply(calls=[call("read_file", path=name) for name in (".env", ".env.local")]),
        *(Reply(calls=[call("run_terminal_command", command=f"touch ./{name}")]) for name in "ab"),
    ]
    async with simulation(script) as sim, chat(sim, tmp_path, "Go") as tty:
        await tty.sees("1 more after this")
        await tty.enter("n not that one", then="? Read")
        await tty.enter("n", then="starts with `touch`")
        await tty.enter("a2", then="Done.")
    assert "not that one" in "".join(sim.chats[1].results)
    assert ((work / "a").exists(), (work / "b").exists()) == (True, True)


async def test_completion_mentions_and_shell_output_go_with_the_prompt(tmp_path):
    work = workspace_in(tmp_path, {"src/parser.py": "parser words", ".env": "API_TOKEN=hunter2hunter2\n"})
    (work / "shot.png").write_bytes(PNG)
    (tmp_path / "outside").write_text("outside words")
    async with simulation(counting) as sim, chat(sim, tmp_path) as tty:
        await tty.type("/eff")
        await tty.sees("how hard the model thinks")
        await tty.enter("\t", then="Effort:")
        await tty.enter("low", then="deepseek-flash (low)")
        await tty.enter("!echo $((6 * 7))th; cat .env; exit 3", then="Exit code 3")
        await tty.enter("!!echo $((5 * 5))th", then="\n25th")
        await tty.enter("!sleep 600", then="sleep 600 · Esc stops")
        await tty.type(ESC)
        await tty.sees("Stopped: sleep 600")
        await tty.type(f"@shot.png, @{tmp_path}/outside @nobody @pars")
        await tty.sees("./src/parser.py")
        await tty.type("\t")
        await tty.sees("@./src/parser.py")
        await tty.enter("?", then="Answer 1.")
    sent = sim.chats[0].raw
    assert [text for text in (b"42th", b"parser words", b'"file_id"') if text not in sent] == []
    assert [text for text in (b"25th", b"hunter2", b"outside words") if text in sent] == []


@pytest.mark.parametrize("how", ["ctrl-d", "signal", "closed"])
async def test_leaving_in_the_middle_of_a_turn_stores_it(tmp_path, how):
    async with (
        simulation(Reply("Half way", gate=trio.Event(), after=1)) as sim,
        chat(sim, tmp_path, "Go") as tty,
    ):
        await tty.sees("Half")
        if how == "ctrl-d":
            await tty.type(ctrl("d"))
            await tty.sees("again to leave")
            await tty.type(ctrl("d"))
            await tty.sees("whalepod --resume")
        elif how == "signal":
            tty.process.send_signal(signal.SIGTERM)
        else:
            await tty.hang_up()
        with trio.fail_after(60):
            assert await tty.process.wait() == 0
    (stored,) = (tmp_path / "home/history").glob("*.json")
    assert json.loads(stored.read_text())["messages"][1]["generationStatus"] == "interrupted"
