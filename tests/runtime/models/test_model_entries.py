"""Reviews, fields, headers, reasoning and cost, against servers that behave as their docs say."""

import contextlib
import json

import pytest
import trio

import whalepod
from tests.support.deepseek import (
    HELLO,
    KEY,
    Heard,
    answer,
    client,
    event,
    raw_server,
    request,
    streamed,
    until,
)
from whalepod.storage.settings import read_settings
from whalepod_actors.ports.model import ModelError
from whalepod_actors.steps import reviewers
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.transcript import Entry
from whalepod_protocol.usage import ModelInfo, Prices

SECRET = "gw-7Qm2xLp9Rt4Vb8Nc1Zd5"
VERDICT = json.dumps({"decision": "approve", "risk": "routine", "confidence": "high", "reason": "Fine."})
NO_JSON_MODE = answer(400, {"error": "'response_format.type' must be 'json_schema' or 'text'"})


def says(text, finish="stop", **delta):
    return streamed(event(content=text, **delta), event(finish))


def usage(fingerprint=None, **counts):
    chunk = {"choices": [], "model": "m", "system_fingerprint": fingerprint}
    chunk["usage"] = {"prompt_tokens": 900, "completion_tokens": 9} | counts
    return b"data: %s\n\n" % json.dumps(chunk).encode()


def calls(name, *before, after=b"", **arguments):
    call = {"index": 0, "id": "a", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return streamed(*before, event("tool_calls", tool_calls=[call]) + after)


def creates(path, **options):
    return calls("create_file", path=path, content="text\n", **options)


@contextlib.asynccontextmanager
async def opened(tmp_path, server, **options):
    (tmp_path / "work").mkdir(exist_ok=True)
    options = {"base_url": server.url, "api_key": KEY, "model": "m", "sandbox": "off"} | options
    async with whalepod.open_runtime(tmp_path / "work", home=tmp_path / "home", **options) as runtime:
        yield runtime


def sent(server):
    return [json.loads(body) for body in server.bodies]


async def notices(chat):
    return [each.text for each in (await chat.view()).conversation.messages[-1].notices]


# Reviews


async def test_reviews_work_on_lm_studio_which_refuses_json_mode_once(tmp_path):
    replies = creates("a"), NO_JSON_MODE, says(VERDICT), creates("b"), says(f"```json\n{VERDICT}\n```"), HELLO
    async with raw_server(*replies) as server, opened(tmp_path, server, mode="auto-approve") as runtime:
        await (await runtime.new_conversation()).run("Make two files")
    assert sorted(path.name for path in (tmp_path / "work").iterdir()) == ["a", "b"]
    assert ["response_format" in body for body in sent(server)] == [False, True, False, False, False, False]


async def test_an_early_review_that_comes_late_asks_nothing(tmp_path, monkeypatch):
    prepare = reviewers.prepare

    async def overtaken(tools, call):
        action = await prepare(tools, call)
        await until((tmp_path / "work/a").exists)
        return action

    @whalepod.tool(read_only=True)
    async def linger() -> str:
        """Keeps the round open."""
        await trio.sleep(0.3)
        return "Done."

    monkeypatch.setattr(reviewers, "prepare", overtaken)
    functions = [("create_file", '{"path": "a", "content": "text"}'), ("linger", "{}")]
    both = [
        {"index": n, "id": f, "function": {"name": f, "arguments": a}} for n, (f, a) in enumerate(functions)
    ]
    replies = streamed(event("tool_calls", tool_calls=both)), says(VERDICT), HELLO
    async with (
        raw_server(*replies) as server,
        opened(tmp_path, server, mode="auto-approve", tools=[linger]) as runtime,
    ):
        await (await runtime.new_conversation()).run("Make a file")
    assert ["response_format" in body for body in sent(server)] == [False, True, False]


@pytest.mark.parametrize(
    ("cut", "whole"),
    [
        (says("", "length", reasoning="Hmm"), says(VERDICT, reasoning="Hmm")),
        (says("<think>Hmm", "length"), says(f"<think>Is {{a}} safe?</think>{VERDICT}")),
        (says("So, the user", "length"), says(f"So, the {{user}}</think>{VERDICT}")),
        (
            streamed(event("length"), usage(completion_tokens_details={"reasoning_tokens": 600})),
            says(VERDICT),
        ),
    ],
    ids=["field", "tags", "closing tag", "hidden"],
)
async def test_a_reviewer_that_thinks_gets_room_from_then_on(tmp_path, cut, whole):
    replies = creates("a"), cut, whole, creates("b"), whole, HELLO
    async with raw_server(*replies) as server, opened(tmp_path, server, mode="auto-approve") as runtime:
        await (await runtime.new_conversation()).run("Make two files")
    assert sorted(path.name for path in (tmp_path / "work").iterdir()) == ["a", "b"]
    assert [body["max_tokens"] for body in sent(server) if "tools" not in body] == [600, 16384, 16384]


@pytest.mark.parametrize(
    ("reviews", "why"),
    [
        ([answer(400, {"error": f"No such thing for {KEY}"})], "No such thing for [redacted]"),
        ([says("Looks fine to me.")], "did not answer with a JSON object"),
        ([says(f"<think>Perhaps {VERDICT}")], "did not answer with a JSON object"),
        ([says("{}")], "has no decision"),
        ([says(VERDICT.replace("routine", "low"))], "cannot be read: risk"),
        ([says(f"Perhaps {VERDICT}", "length")] * 2, "tokens on thinking"),
    ],
    ids=range(6),
)
async def test_a_failed_review_says_why_in_the_question_and_in_a_notice(tmp_path, reviews, why):
    asked = []
    async with (
        raw_server(creates("a"), *reviews, HELLO) as server,
        opened(tmp_path, server, mode="auto-approve", approve=lambda r: bool(asked.append(r))) as runtime,
    ):
        await (chat := await runtime.new_conversation()).run("Make a file")
        assert await notices(chat) == [asked[0].question.reason]
    assert why in asked[0].question.reason
    assert not (tmp_path / "work/a").exists()


# Fields and headers


async def test_fields_are_added_merged_and_removed_also_by_effort():
    entry = ModelInfo(
        fields={"thinking": None, "chat_template_kwargs": {"thinking": True, "other": 1}},
        fields_by_effort={
            "none": {"chat_template_kwargs": {"thinking": False}},
            "max": {"reasoning_effort": None, "reasoning": {"effort": "xhigh"}},
        },
    )
    async with raw_server(HELLO) as server, client(server.url, models={"deepseek-flash": entry}) as model:
        for effort in "none", "max", "low":
            await model.complete(request(effort=effort), Heard())
    names = "thinking", "chat_template_kwargs", "reasoning_effort", "reasoning"
    assert [{name: body[name] for name in names if name in body} for body in sent(server)] == [
        {"chat_template_kwargs": {"thinking": False, "other": 1}},
        {"chat_template_kwargs": {"thinking": True, "other": 1}, "reasoning": {"effort": "xhigh"}},
        {"chat_template_kwargs": {"thinking": True, "other": 1}, "reasoning_effort": "low"},
    ]


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({"fields": {"stream": None}}, "stream is Whalepod's own"),
        ({"fieldsByEffort": {"low": {"messages": []}}}, "messages is Whalepod's own"),
        ({"fieldsByEffort": {"medium": {}}}, "medium"),
        ({"headers": {"Host": "a"}}, "Host is Whalepod's own"),
        ({"headers": {f"api-key: {SECRET}": ""}}, "a header's name"),
        ({"headersFor": "example"}, "headersFor"),
    ],
)
def test_an_entry_that_cannot_work_is_refused(entry, fault):
    with pytest.raises(InvalidInput, match=fault) as caught:
        read_settings({"models": {"m": entry}})
    assert SECRET not in str(caught.value)


def test_headers_without_their_server_are_reported():
    settings, (problem,) = read_settings({"models": {"m": {"headers": {"api-key": SECRET}}}})
    assert "headersFor" in problem
    assert SECRET not in problem + repr(settings) + str(settings.without_header_values().models["m"].headers)


async def test_headers_go_only_to_their_server(monkeypatch):
    monkeypatch.setenv("GATEWAY", SECRET)
    async with raw_server(HELLO) as meant, raw_server(HELLO) as other:
        entry = ModelInfo(headers={"authorization": "Basic ${GATEWAY}"}, headers_for=f"{meant.url}/v1")
        for server in meant, other:
            async with client(server.url, models={"m": entry}) as model:
                await model.complete(request(model="m"), Heard())
    assert (f"authorization: Basic {SECRET}" in meant.heads[0], KEY in meant.heads[0]) == (True, False)
    assert (SECRET in other.heads[0], KEY in other.heads[0]) == (False, True)


@pytest.mark.parametrize(("value", "fault"), [("${NOT_SET}", "NOT_SET"), ("a\r\nb: c", "line break")])
async def test_a_header_that_cannot_be_sent_is_named(value, fault):
    async with raw_server(HELLO) as server:
        entry = ModelInfo(headers={"api-key": value}, headers_for=server.url)
        async with client(server.url, models={"m": entry}) as model:
            with pytest.raises(ModelError, match=f"api-key.*{fault}"):
                await model.complete(request(model="m"), Heard())
    assert server.heads == []


async def test_a_secret_header_is_kept_out_of_results_errors_and_history(tmp_path, caplog):
    replies = calls("read_file", path="a.txt"), answer(403, {"error": f"{SECRET} is not for platform"})
    async with raw_server(*replies) as server:
        entry = ModelInfo(headers={"X-Gateway": SECRET, "X-Team": "platform"}, headers_for=server.url)
        async with opened(tmp_path, server, models={"m": entry}) as runtime:
            (tmp_path / "work/a.txt").write_text(f"see {SECRET}")
            outcome = await (await runtime.new_conversation()).run("Read it")
    assert "[redacted] is not for platform" in outcome.error
    assert SECRET in server.heads[1]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert SECRET.encode() not in stored + server.bodies[1] + caplog.text.encode()


# OpenRouter's reasoning


def details(*fragments):
    return [event(reasoning_details=[{"index": 0} | fragment]) for fragment in fragments]


async def test_reasoning_details_go_back_whole_also_after_a_restart_and_only_to_their_model(tmp_path):
    text, sealed = {"type": "reasoning.text"}, {"type": "reasoning.encrypted", "data": "e30=", "index": 0}
    pieces = details(
        text | {"text": "Let", "signature": ""}, text | {"text": " me"}, text | {"signature": "S"}
    )
    blocks = [text | {"text": "Let me", "signature": "S", "index": 0}, sealed, sealed]
    async with raw_server(calls("read_file", *pieces, *details(sealed, sealed), path="a"), HELLO) as server:
        async with opened(tmp_path, server) as runtime:
            await (chat := await runtime.new_conversation()).run("Read")
        for name in "m", "another":
            async with opened(tmp_path, server, model=name) as runtime:
                await (await runtime.conversation(chat.id)).run("Again")
    assert [
        [each.get("reasoning_details") for each in body["messages"] if each["role"] == "assistant"]
        for body in sent(server)
    ] == [[], [blocks], [blocks, None], [None, None, None]]


async def test_signed_reasoning_that_held_a_key_is_neither_stored_whole_nor_sent_back_altered(tmp_path):
    thought = details({"type": "reasoning.text", "text": f"It is {KEY}", "signature": "S"})
    async with raw_server(streamed(*thought, event("stop", content="Hello")), HELLO) as server:
        async with opened(tmp_path, server) as runtime:
            await (chat := await runtime.new_conversation()).run("Hi")
        async with opened(tmp_path, server) as runtime:
            await (await runtime.conversation(chat.id)).run("Again")
    assert b"reasoning_details" not in server.bodies[1]
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


# Cost


@pytest.mark.parametrize(
    ("reported", "cost"),
    [
        ({"cost": 0.5, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": 0}, 0),
        ({"cost": -1}, 909),
        ({"cost": "free"}, 909),
    ],
)
async def test_a_reported_cost_comes_before_prices(reported, cost):
    models = {"m": ModelInfo(prices=Prices(1e6, 1e6, 1e6, 1))}
    async with raw_server(streamed(event("stop"), usage(**reported))) as s, client(s.url, models=models) as m:
        assert (await m.complete(request(model="m"), Heard())).usage.cost_usd == cost


async def test_a_reported_cost_keeps_a_budget(tmp_path):
    async with (
        raw_server(calls("read_file", after=usage(cost=0.6), path="a")) as s,
        opened(tmp_path, s) as runtime,
    ):
        outcome = await (await runtime.new_conversation()).run("Read", budget_usd=1)
    assert (outcome.error_code, len(s.bodies)) == ("spending_limit", 2)


@pytest.mark.parametrize(("settings", "limits"), [({}, {"budget_usd": 1}), ({"spending_limit_usd": 1}, {})])
async def test_a_limit_that_cannot_be_kept_is_refused_until_there_are_prices(tmp_path, settings, limits):
    replies = creates("a", after=usage()), HELLO
    async with (
        raw_server(*replies) as server,
        opened(tmp_path, server, allow=["edits"], **settings) as runtime,
    ):
        chat = await runtime.new_conversation()
        refused = [await chat.run("Make a file", **limits) for _ in range(2)]
        assert [outcome.error_code for outcome in refused] == ["cost_unknown"] * 2
        assert ("`prices`" in refused[0].error, len(server.bodies)) == (True, 1)
        await runtime.save_settings(
            {"models": {"m": {"prices": {"cacheHit": 0, "cacheMiss": 0, "output": 0}}}}
        )
        assert (await chat.run("Hi", **limits)).text == "Hello"
    assert not (tmp_path / "work/a").exists()


# Ollama


async def test_an_answer_to_a_prompt_that_ollama_cut_is_not_acted_on(tmp_path):
    cut = creates("a", after=usage("fp_ollama", prompt_tokens=2050))
    async with raw_server(cut, HELLO) as server, opened(tmp_path, server, allow=["edits"]) as runtime:
        outcome = await (await runtime.new_conversation()).run("one more word " * 2000)
    assert (outcome.error_code, "only 2,050 tokens" in outcome.error) == ("prompt_cut", True)
    assert not (tmp_path / "work/a").exists()


@pytest.mark.parametrize(
    ("text", "read"),
    [("word " * 2000, 2000), (("-" * 60 + " " * 60) * 600, 1200), ("word " * 2000, 12)],
    ids=range(3),
)
async def test_a_prompt_that_ollama_read_whole_is_not_taken_for_cut(text, read):
    reply = streamed(event("stop", content="Hello"), usage("fp_ollama", prompt_tokens=read))
    async with raw_server(reply) as server, client(server.url) as model:
        assert (await model.complete(request(Entry("user", text), model="m"), Heard())).finish == "stop"
