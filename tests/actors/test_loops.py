"""A reply that says one thing over and over is stopped, and asked for again."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.harness import rig
from tests.support.simulation import Reply
from whalepod_actors.rules.loops import LoopWatch
from whalepod_bench.simulator import words

SENTENCE = "Let me check the file again. "


@pytest.mark.parametrize("kind", ["text", "reasoning"])
@pytest.mark.parametrize(
    "sentence", [SENTENCE, "让我再检查一下这个文件。", "Wait. I should look at it first:\n\n"]
)
async def test_a_loop_is_stopped_before_it_ends_and_is_not_sent_back(tmp_path, kind, sentence):
    endless = Reply(**{kind: itertools.repeat(sentence)}, pace=2000)
    replies = iter([endless, Reply("Found it."), Reply("Bye.")])
    async with rig(tmp_path, lambda request: next(replies)) as r:
        turn = await r.start()
        outcome = await turn.wait()
        await (await turn.chat.send("Thanks")).wait()
        sent = str(json.loads(r.sim.chats[-1].raw)["messages"])
    assert (outcome.status, outcome.text) == ("completed", "Found it.")
    assert sentence.strip() not in sent
    assert "began to repeat itself" in sent


async def test_repetition_that_the_model_insists_on_gets_through(tmp_path):
    async with rig(tmp_path, lambda request: Reply(SENTENCE * 500)) as r:
        outcome = await r.run("Say it 500 times")
        assert (outcome.text.count(SENTENCE.strip()), len(r.sim.chats)) == (500, 2)


@pytest.mark.parametrize(
    "pieces",
    [
        ["tok "] * 5000,
        ["Go. "] * 5000,
        ["0, 0, 0, 1.5\n"] * 1000,
        ["| not set | not set |\n"] * 500,
        ["Here:\n```\n", *[f"{SENTENCE}\n"] * 500, "```"],
        [f"This is line {number} of many. " for number in range(500)],
        words(5000),
    ],
    ids=lambda pieces: pieces[1],
)
async def test_data_and_floods_take_one_request(tmp_path, pieces):
    async with rig(tmp_path, lambda request: Reply(pieces)) as r:
        outcome = await r.run()
        assert (outcome.text.strip(), len(r.sim.chats)) == ("".join(pieces).strip(), 1)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 20_000), st.integers(0, 600), st.integers(3, 200))
def test_a_loop_is_seen_however_it_is_cut_and_whatever_surrounds_it(size, lead, length):
    sentence = "".join(words(length, seed=1)) + ". "
    text = f"```\n{''.join(words(lead))}\n```\n{sentence * (5000 // len(sentence) + 14)}The end."
    watch = LoopWatch()
    assert any(watch.loops_with(text[at : at + size]) for at in range(0, len(text), size))
