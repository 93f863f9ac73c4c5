"""Nobody waits for ever for a line that could not be read."""

import json

import pytest
import trio

from tests.bridge.acp.test_stdio import line, prompt, session_on
from tests.support.simulation import Reply, call, simulation

HUGE = "x" * 2**26


async def question_of(pipes):
    heard = b""
    while b"session/request_permission" not in heard or not heard.endswith(b"\n"):
        heard += await pipes.process.stdout.receive_some()
    return json.loads(next(each for each in heard.splitlines() if b"request_permission" in each))["id"]


async def test_an_unreadable_answer_to_a_question_rejects_the_call(tmp_path):
    answers = [
        '{"jsonrpc":"2.0","id":ID,"result":{"outcome":oops}}',
        '{"jsonrpc":"2.0","result":{"outcome":',
        '{"jsonrpc":"2.0","id":ID}',
        f'{{"result":{{"_meta":"{HUGE}"}},"jsonrpc":"2.0","id":ID}}',
    ]
    script = {"Make": [Reply(calls=[call("create_file", path="a", content="b")]), Reply("Over.")]}
    async with simulation(script) as sim, session_on(sim, tmp_path) as (pipes, session):
        for number, answer in enumerate(answers, 1):
            with trio.fail_after(40):
                await pipes.send(prompt(number, session, "Make"))
                await pipes.send(answer.replace("ID", str(await question_of(pipes))).encode() + b"\n")
                assert (await pipes.answer(number))["result"]["stopReason"] == "end_turn"
    assert not (tmp_path / "work" / "a").exists()


@pytest.mark.parametrize("id_comes", ["first", "last"])
async def test_a_request_that_is_too_long_is_refused_under_its_own_id(tmp_path, id_comes):
    async with simulation() as sim, session_on(sim, tmp_path) as (pipes, session):
        if id_comes == "first":
            await pipes.send(prompt("big", session, HUGE))
        else:
            await pipes.send(line("session/prompt", text=HUGE)[:-2] + b', "id": "big"}\n')
        with trio.fail_after(40):
            assert "over the limit of 64 MiB" in (await pipes.answer("big"))["error"]["message"]
