"""Real responses of the API. They are not ours to ship, so they are read from outside the checkout."""

import json
import os
import random
from pathlib import Path

import pytest
import trio
import trio.testing

from tests.support.deepseek import STREAM_HEAD, Heard, answer, chunks, client, cut, raw_server, read, request
from whalepod_actors.ports.model import ModelError
from whalepod_protocol.transcript import Call

RECORDED = Path(os.environ.get("WHALEPOD_RECORDINGS") or Path(__file__).parents[4] / "shared" / "recorded")
STREAMS = [f"{number:02}" for number in range(1, 13)]

pytestmark = pytest.mark.skipif(not RECORDED.is_dir(), reason="needs WHALEPOD_RECORDINGS")


def recording(number):
    return next(RECORDED.glob(f"{number}-*.sse")).read_bytes()


def plain_reading(body):
    """What a stream says, read in the most direct way."""
    events = [json.loads(line[6:]) for line in body.split(b"\n") if line.startswith(b"data: {")]
    deltas = [each["choices"][0]["delta"] for each in events]
    calls = {}
    for part in (part for delta in deltas for part in delta.get("tool_calls") or []):
        call = calls.setdefault(part["index"], [part.get("id"), part["function"].get("name"), ""])
        call[2] += part["function"]["arguments"]
    usage = events[-1]["usage"]
    return (
        *("".join(delta.get(field) or "" for delta in deltas) for field in ("reasoning_content", "content")),
        "length" if events[-1]["choices"][0]["finish_reason"] == "length" else "stop",
        [Call(*call) for call in calls.values()],
        (usage["prompt_tokens"], usage["prompt_cache_hit_tokens"], usage["completion_tokens"]),
    )


def our_reading(heard, reply):
    tokens = reply.usage.input_tokens, reply.usage.cache_hit_tokens, reply.usage.output_tokens
    return heard.all("reasoning"), heard.all(), reply.finish, reply.calls, tokens


def in_pieces(response, seed):
    async def send(stream):
        for piece in cut(response, random.Random(seed).sample(range(len(response)), 30)):
            await stream.send_all(piece)
            await trio.testing.wait_all_tasks_blocked()

    return send


@pytest.mark.parametrize("number", STREAMS)
def test_a_stream_reads_the_same_wherever_it_is_cut(number):
    body = recording(number)
    for size in (1, 2, 3, 7, 64, 311, 4096, len(body)):
        assert our_reading(*read(cut(body, range(0, len(body), size)))) == plain_reading(body)


@pytest.mark.parametrize("number", STREAMS)
async def test_a_stream_reads_the_same_through_a_socket(number):
    body, heard = recording(number), Heard()
    response = STREAM_HEAD + chunks(*cut(body, range(97, len(body), 97)), b"")
    async with raw_server(in_pieces(response, number)) as server, client(server.url) as model:
        assert our_reading(heard, await model.complete(request(), heard)) == plain_reading(body)


@pytest.mark.parametrize(
    ("number", "whole", "begun"), [("05", 2, 2), ("06", 2, 2), ("07", 1, 2), ("08", 0, 1)]
)
def test_only_whole_calls_are_announced(number, whole, begun):
    heard, reply = read([recording(number)])
    assert (heard.calls, len(reply.calls)) == (reply.calls[:whole], begun)


async def test_a_reply_that_is_not_streamed_is_read():
    response, heard = answer(200, (RECORDED / "flash-length-in-reasoning.json").read_bytes()), Heard()
    async with raw_server(in_pieces(response, 0)) as server, client(server.url) as model:
        reply = await model.complete(request(), heard)
    assert (reply.finish, reply.usage.reasoning_tokens, heard.all()) == ("length", 16, "")
    assert heard.all("reasoning").startswith("We need answer")


@pytest.mark.parametrize(
    ("name", "status", "code"),
    [
        ("bad-key", 401, "bad_key"),
        ("unknown-model", 400, "bad_request"),
        ("tool-choice", 400, "bad_request"),
        ("deserialize", 400, "bad_request"),
    ],
)
async def test_an_error_is_classed_and_quoted(name, status, code):
    body = (RECORDED / f"error-{status}-{name}.json").read_bytes()
    response = answer(status, body, content_type="application/octet-stream")
    async with raw_server(in_pieces(response, name)) as server, client(server.url) as model:
        with pytest.raises(ModelError) as caught:
            await model.complete(request(), Heard())
    assert caught.value.code == code
    assert json.loads(body)["error"]["message"] in str(caught.value)
