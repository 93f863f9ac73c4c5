"""What the chat shows."""

import re

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bridge.test_cli import EDIT
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation
from tests.support.terminal import chat, ctrl
from whalepod_bench.simulator import words
from whalepod_bridge.terminal.markdown import MarkdownStream

BLOCKS = [
    "## A heading",
    "Some **bold** List<String>, 宽字符, and [a link](https://example.com/a).",
    "- one\n- two\n  - nested",
    "```python\ndef f():\n\n    return 1\n```",
    "```\n" + "".join(f"row {number}\n" for number in range(100)) + "```",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "> quoted",
    "".join(f"* item {number}\n" for number in range(60)) + "\nAfter it.",
]


def plain(lines):
    return [re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines]


def streamed(text, step):
    stream, lines = MarkdownStream(), []
    for at in range(0, len(text), step):
        stream.feed(text[at : at + step])
        lines += stream.take(60)
    return plain(lines), plain(stream.finish(60))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=4), st.integers(3, 200), st.booleans())
def test_markdown_reads_the_same_however_it_arrives(blocks, step, crlf):
    text, whole = "\n\n".join(blocks), MarkdownStream()
    whole.feed(text)
    early, late = streamed(text.replace("\n", "\r\n") if crlf else text, step)
    assert early + late == plain(whole.finish(60))


def test_long_code_and_lists_reach_the_scrollback_while_they_stream():
    assert streamed("```\n" + "row\n" * 5000, 40)[1] == ["```"]
    assert len(streamed("- item\n" * 500, 40)[1]) < 50


@pytest.mark.slow
@pytest.mark.parametrize("columns", [80, 200])
async def test_a_turn_is_rendered_and_long_output_is_folded(tmp_path, columns):
    answer = "\n\n".join([*BLOCKS[:4], "Sly \x1b[2J &#x202e; text.", "".join(words(60)), "The end."])
    script = [
        Reply("Lost words", fault="drop"),
        Reply(reasoning=words(200), calls=[call("run_terminal_command", command="seq 20000")]),
        Reply(answer),
    ]
    async with (
        simulation(script) as sim,
        chat(sim, tmp_path, "--mode", "full-access", "Go", columns=columns) as tty,
    ):
        await tty.sees("The end.")
        await tty.until(lambda: "Esc stops" not in tty.text)
        text = tty.text
        assert len(tty.lines) < 60
        assert "Some bold List<String>, 宽字符, and a link (https://example.com/a)." in text
        assert "\n```python\ndef f():\n\n    return 1\n```\n" in text
        assert "Sly \\x1b[2J \\u202e text." in text
        assert ("Lost words" in text, "│ 20000" in text, "19990" in text) == (False, True, False)
        assert re.search(r"full-access · deepseek-flash \(high\) · \d% of context · \$0\.\d{4}", text)
        await tty.type(ctrl("o"))
        await tty.sees("\n19990\n")


@pytest.mark.slow
async def test_after_a_resize_text_has_the_new_width(tmp_path):
    async with simulation(Reply([*words(40), " End."])) as sim, chat(sim, tmp_path, columns=60) as tty:
        await tty.type("Draft")
        await tty.sees("❯ Draft")
        tty.resize(200, 30)
        await tty.enter("", then="End.")
        assert any(line.endswith("End.") and len(line) > 120 for line in tty.lines)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "forbidden"),
    [({"NO_COLOR": "1"}, rb"\x1b\[(\d+;)*[349]\d(;\d+)*m"), ({"TERM": "dumb"}, rb"\x1b")],
    ids=["no colour", "dumb"],
)
async def test_plainer_terminals(tmp_path, variables, forbidden):
    work = workspace_in(tmp_path, {"f": "old\n"})
    async with simulation(EDIT) as sim, chat(sim, tmp_path, ready="❯", **variables) as tty:
        await tty.enter("Go", then="Allow it?")
        await tty.enter("y", then="Changed.")
        await tty.enter("/mode", then="full-access")
        await tty.enter("plan", then="The mode is plan.")
        await tty.enter("/exit", then="--resume")
        with trio.fail_after(60):
            assert await tty.process.wait() == 0
    assert not re.search(forbidden, tty.raw)
    assert (work / "f").read_text() == "new\n"
