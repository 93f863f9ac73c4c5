import json
import subprocess
import sys

import pytest
import trio

from tests.support.deepseek import (
    HELLO,
    KEY,
    STREAM_HEAD,
    Heard,
    answer,
    chunks,
    client,
    event,
    raw_server,
    request,
    streamed,
    until,
)
from tests.support.simulation import Reply, call, render, simulation
from whalepod.models.client import Deadlines
from whalepod.models.reply import ReplyReader
from whalepod.models.streaming import FRAME_SECONDS, Frames, read_reply
from whalepod.net.endpoint import Endpoint
from whalepod_actors.ports.model import ModelError
from whalepod_protocol.transcript import Entry


async def failure(model, heard=None):
    with pytest.raises(ModelError) as caught:
        await model.complete(request(), heard or Heard())
    return caught.value


@pytest.mark.parametrize("effort", ["none", "low", "high", "max"])
async def test_each_round_extends_the_last_and_returns_its_reasoning(effort):
    script = [
        Reply(reasoning="Look first.", calls=[call("read_file", path="a")]),
        Reply(calls=[call("read_file")]),
    ]
    entries = [Entry("user", "Read \ud83d it")]
    async with simulation(script) as sim, client(sim.url, sim.key) as model:
        for _ in range(3):
            reply = await model.complete(request(*entries, effort=effort), heard := Heard())
            entries.append(Entry("assistant", heard.all(), heard.all("reasoning"), tuple(reply.calls)))
            entries += [Entry("tool", "", call_id=each.id) for each in reply.calls]
    last = sim.chats[-1].body
    assert last["thinking"] == {"type": "disabled" if effort == "none" else "enabled"}
    assert last.get("reasoning_effort", "none") == effort
    assert [each["reasoning_content"] for each in last["messages"][2::2]] == [entries[1].reasoning, ""]
    assert entries[1].reasoning or effort == "none"
    assert render(sim.chats[2]).startswith(render(sim.chats[1]))
    assert reply.usage.cost_usd > 0


async def test_a_reviewer_asks_for_json_without_tools():
    async with simulation(Reply("{}")) as sim, client(sim.url, sim.key) as model:
        asked = request(Entry("user", "Answer in json"), tools=(), json=True)._replace(max_output=10**6)
        await model.complete(asked, Heard())
    body = sim.requests[0].body
    assert (body["response_format"], body["max_tokens"]) == ({"type": "json_object"}, 393_216)
    assert "tools" not in body


@pytest.mark.parametrize("name", ["qwen3", "deepseek-r1:8b", "deepseek/deepseek-v4.1-flash"])
async def test_another_server_gets_no_deepseek_fields_and_its_own_name_for_reasoning(name):
    async with (
        raw_server(streamed(event(reasoning="hm"), event("stop"))) as server,
        client(f"{server.url}/v1", key=None) as model,
    ):
        await model.complete(request(model=name), Heard())
        entries = Entry("user", "a"), Entry("assistant", "b", "hm"), Entry("user", "c")
        reply = await model.complete(request(*entries, model=name), Heard())
    body = json.loads(server.bodies[1])
    assert body.keys() == {"model", "stream", "stream_options", "max_tokens", "tools", "messages"}
    assert body["messages"][2] == {"role": "assistant", "content": "b", "reasoning": "hm"}
    assert server.heads[0].startswith("POST /v1/chat/completions ")
    assert "Authorization" not in server.heads[0]
    assert reply.usage.requests == 1


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        (401, "bad_key", "whalepod login"),
        (402, "no_balance", "Top it up"),
        (429, "rate_limited", "fewer conversations"),
        (500, "unavailable", "Try again"),
        (503, "unavailable", "busy"),
        (404, "bad_request", "base URL"),
        *(
            (fault, "unavailable", "Try again")
            for fault in ("drop", "no_finish", "error", "bad_json", "aborted")
        ),
    ],
)
async def test_a_fault_is_classed_and_the_next_attempt_works(fault, code, words):
    async with (
        simulation([Reply("One two", fault=fault), Reply("Fine")]) as sim,
        client(sim.url, sim.key) as model,
    ):
        error = await failure(model)
        await model.complete(request(), heard := Heard())
    assert (error.code, words in str(error), heard.all()) == (code, True, "Fine")


@pytest.mark.parametrize(
    ("reply", "deadline", "words", "text"),
    [
        (Reply("One two", fault="stall", after=1), "stall", "stalled", "One"),
        (Reply("One two", fault="silence", after=1), "stall", "stalled", "One"),
        (Reply(fault="no_headers"), "headers", "did not answer", ""),
        (Reply("One", queued=100), "queue", "busy", ""),
    ],
)
async def test_keep_alives_put_off_no_deadline(reply, deadline, words, text):
    async with (
        simulation(reply, keep_alive=0.01) as sim,
        client(sim.url, sim.key, **{deadline: 0.2}) as model,
    ):
        error = await failure(model, heard := Heard())
        await sim.until(lambda: sim.active == 0)
    assert (error.code, words in str(error), heard.all().strip()) == ("unavailable", True, text)
    assert not (text and heard.waits)


async def test_a_queued_request_shows_as_waiting_and_outlasts_the_stall_deadline():
    async def queue_then_answer(stream):
        await stream.send_all(STREAM_HEAD + chunks(event(role="assistant", content=""), b": keep-alive\n\n"))
        await until(lambda: heard.waits)
        await trio.sleep(0.1)
        await stream.send_all(chunks(b": keep-alive\n\n") + HELLO.removeprefix(STREAM_HEAD))

    async with raw_server(queue_then_answer) as server, client(server.url, stall=0.01) as model:
        await model.complete(request(), heard := Heard())
    assert (heard.waits, heard.all()) == (1, "Hello")


@pytest.mark.parametrize("hangs_up", [True, False])
async def test_a_finished_reply_counts_though_its_body_never_ends(hangs_up):
    async def send(stream):
        await stream.send_all(HELLO.removesuffix(chunks(b"")))
        await trio.sleep(0 if hangs_up else 100)

    async with raw_server(send) as server, client(server.url) as model:
        assert (await model.complete(request(), Heard())).finish == "stop"


@pytest.mark.parametrize(
    ("status", "body", "window"),
    [
        (
            400,
            {"error": {"message": "This model's maximum context length is 524288 tokens. However, you"}},
            524288,
        ),
        (
            400,
            {"error": {"message": "This endpoint's maximum context length is 163840 tokens.", "code": 400}},
            163840,
        ),
        (400, {"object": "error", "message": "This model's maximum context length is 4096 tokens."}, 4096),
        (
            400,
            {"message": "The decoder prompt (length 9000) is longer than the maximum model length of 8192."},
            8192,
        ),
        (
            400,
            {"error": {"message": "Input length (9000) exceeds model's maximum context length (8192)."}},
            8192,
        ),
        (
            400,
            {"error": {"message": "However, the model's context length is only 2048 tokens, resulting in"}},
            2048,
        ),
        (400, {"error": {"message": "too long", "type": "exceed_context_size_error", "n_ctx": 4096}}, 4096),
        (
            400,
            b"request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
            8192,
        ),
        (500, {"error": {"message": "Context size has been exceeded."}}, None),
        (413, b"<html><h1>Request Entity Too Large</h1></html>", None),
    ],
)
async def test_an_overflow_names_the_real_window(status, body, window):
    async with raw_server(answer(status, body)) as server, client(server.url) as model:
        error = await failure(model)
    assert (error.code, error.context_window) == ("context_overflow", window)


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("Thu, 01 Jan 2015 00:00:00 GMT", 0), ("soon", None), ("nan", None)]
)
async def test_retry_after_is_passed_on(header, seconds):
    async with raw_server(answer(429, retry_after=header)) as server, client(server.url) as model:
        assert (await failure(model)).retry_after == seconds


@pytest.mark.parametrize("padding", range(470, 500, 10))
@pytest.mark.parametrize("status", [200, 400])
async def test_no_error_shows_the_key_or_part_of_it(status, padding):
    body = {"error": {"message": f"{KEY} \x1b[2J{'x' * (padding - 40)} {KEY}"}}
    async with raw_server(answer(status, body)) as server, client(server.url) as model:
        message = str(await failure(model))
    assert ("[redacted]" in message, KEY[:6] in message, "\x1b" in message) == (True, False, False)


async def test_a_missing_key_is_named():
    async with raw_server(answer(401)) as server, client(server.url, key=None) as model:
        error = await failure(model)
    assert (error.code, "DEEPSEEK_API_KEY" in str(error)) == ("no_key", True)


async def test_a_key_that_is_no_header_value_is_not_sent():
    async with raw_server(HELLO) as server, client(server.url, key="sk-a\r\nX-Evil: 1") as model:
        assert ((await failure(model)).code, server.connections) == ("bad_key", 0)


async def test_a_key_is_checked_without_a_chat():
    async with simulation() as sim, client(sim.url, key=None) as model:
        await model.check_key(f" {sim.key}\n")
        with pytest.raises(ModelError, match="refused the API key"):
            await model.check_key(KEY)
    assert not sim.requests


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/", "/chat/completions", "/v1/chat/completions\n"])
async def test_every_usual_form_of_url_and_a_key_with_a_newline_work(suffix):
    found = {"title": "Trio", "url": "https://trio.test/", "summary": "Async"}
    async with simulation(search_results=[found]) as sim, client(sim.url + suffix, sim.key + "\n") as model:
        assert (await model.complete(request(), Heard())).finish == "stop"
        assert [result._asdict() for result in await model.search("trio")] == [found]


async def test_a_query_past_the_limit_of_the_search_api_is_not_sent():
    async with raw_server(answer(200, {"results": []})) as server, client(server.url) as model:
        assert await model.search("鲸" * 128) == []
        with pytest.raises(ModelError, match="128 characters"):
            await model.search("a" * 129)
    assert len(server.bodies) == 1


async def arrivals(events, interval):
    """The clock at each piece of text, and at the end, for a server that writes an event every `interval`."""
    began, times, heard = trio.current_time(), [], Heard()
    heard.text = lambda kind, piece: times.append(trio.current_time() - began)

    async def socket():
        sent = 0
        while sent < len(events):
            await trio.sleep_until(began + sent * interval)
            due = max(sent + 1, int((trio.current_time() - began) / interval) + 1)
            yield b"".join(events[sent:due])
            sent = due

    reads, reader = socket(), ReplyReader(Endpoint.parse("http://localhost"), heard)
    await read_reply(lambda: anext(reads, b""), reader, Frames(), Deadlines(), heard.waiting)
    return times, trio.current_time() - began


async def test_a_paced_stream_is_read_once_a_frame(autojump_clock):
    times, end = await arrivals([event(content="a")] * 1000 + [event("stop")], 0.01)
    assert times[0] == 0
    assert 300 <= len(times) <= 330
    assert end <= 10 + FRAME_SECONDS


@pytest.mark.parametrize(
    "events",
    [
        pytest.param([event(content="a")] * 9, id="a short reply"),
        pytest.param([event(content="a" * 20_000)] * 41, id="a backlog"),
        pytest.param(
            [event(content="a")] * 40 + [event(tool_calls=[{"function": {"arguments": " "}}])] * 21,
            id="calls",
        ),
    ],
)
async def test_no_frame_delays(events, autojump_clock):
    _, end = await arrivals([*events, event("stop")], 0.01)
    assert end == pytest.approx(len(events) * 0.01)


def test_the_client_loads_no_heavy_library():
    program = """if True:
        import sys, whalepod.models.client
        assert not {"httpx", "urllib.request", "rich", "keyring", "filetype"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", program], check=True)
