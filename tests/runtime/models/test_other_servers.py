"""Where llama.cpp, vLLM, Ollama and OpenRouter differ from DeepSeek."""

import json

import pytest
import trio

import whalepod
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
)
from whalepod_actors.ports.model import ModelError
from whalepod_protocol.transcript import Call, Entry
from whalepod_protocol.usage import ModelInfo, Prices


def refused(status, message):
    return answer(status, {"error": {"code": status, "message": message}})


def answered_by(name):
    usage = {"choices": [], "model": name, "usage": {"prompt_tokens": 900, "completion_tokens": 9}}
    return streamed(event(content="Hello"), event("stop"), b"data: %s\n\n" % json.dumps(usage).encode())


LOADING = refused(503, "Loading model")
PUBLIC_LIST = answer(200, {"object": "list", "data": [{"id": "tiny.gguf", "owned_by": "llamacpp"}]})


async def failure(response, **deadlines):
    async with raw_server(response) as server, client(server.url, **deadlines) as model:
        with pytest.raises(ModelError) as caught:
            await model.complete(request(), Heard())
    return caught.value


async def test_a_model_that_is_loading_is_waited_for():
    async with raw_server(LOADING, HELLO) as server, client(server.url) as model:
        await model.complete(request(), heard := Heard())
    assert (heard.waits, heard.all()) == (1, "Hello")


async def test_the_wait_for_a_loading_model_has_an_end():
    error = await failure(LOADING, queue=0.4)
    assert error.code == "unavailable"


async def test_a_local_server_may_be_silent_while_it_reads_the_prompt_or_writes_a_call():
    async def slowly(stream):
        await trio.sleep(0.1)
        await stream.send_all(STREAM_HEAD + chunks(event(content="Writing.")))
        await trio.sleep(0.1)
        call = {"index": 0, "id": "a", "function": {"name": "read_file", "arguments": "{}"}}
        await stream.send_all(streamed(event("tool_calls", tool_calls=[call])).removeprefix(STREAM_HEAD))

    async with raw_server(slowly) as server, client(server.url, headers=0.01, stall=0.01) as model:
        reply = await model.complete(request(model="qwen3:8b"), Heard())
    assert reply.calls == [Call("a", "read_file", "{}")]


@pytest.mark.parametrize(
    ("arguments", "sent"), [('{"path": "a', "{}"), ("", "{}"), ("[1]", "{}"), ('{ "b": 1}', '{ "b": 1}')]
)
async def test_a_broken_call_is_not_sent_back(arguments, sent):
    calls = (Call("a", "read_file", arguments),)
    entries = Entry("user", "Go"), Entry("assistant", "", calls=calls), Entry("tool", "Bad.", call_id="a")
    async with raw_server(HELLO) as server, client(server.url) as model:
        await model.complete(request(*entries), Heard())
    assert json.loads(server.bodies[0])["messages"][2]["tool_calls"][0]["function"]["arguments"] == sent


@pytest.mark.parametrize(
    ("name", "models", "costs"),
    [
        ("tiny.gguf", {}, False),
        ("deepseek/deepseek-flash", {}, True),
        ("tiny.gguf", {"deepseek-flash": ModelInfo(prices=Prices(1, 1, 1))}, True),
    ],
)
async def test_a_local_model_under_the_default_name_does_not_cost_what_deepseek_does(name, models, costs):
    async with raw_server(answered_by(name)) as server, client(server.url, models=models) as model:
        usage = (await model.complete(request(), Heard())).usage
    assert (usage.input_tokens, usage.cost_usd > 0) == (900, costs)


async def test_a_public_list_of_models_does_not_vouch_for_a_key():
    answers = PUBLIC_LIST, refused(500, "No messages"), PUBLIC_LIST, refused(401, "Invalid API Key")
    async with raw_server(*answers) as server, client(server.url, key=None) as model:
        await model.check_key(KEY)
        with pytest.raises(ModelError, match="refused the API key"):
            await model.check_key("wrong")
    assert (server.bodies[1], f"Bearer {KEY}" in server.heads[1]) == (b"{}", True)


@pytest.mark.parametrize(
    ("status", "message"),
    [(500, "image input is not supported"), (404, "No endpoints found that support image input")],
)
async def test_an_image_that_the_model_cannot_take_is_refused_content(status, message):
    assert (await failure(refused(status, message))).code == "content_refused"


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("max_tokens=65536 cannot be greater than max_model_len=max_total_tokens=32768. Please", 32768),
        ("max_tokens=65536 cannot be greater than max_model_len=4096. Please", 4096),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192),
        ("Input length 9000 exceeds the maximum allowed input length of 8160 tokens.", 8160),
        ("prompt too long; exceeded max context length by 5000 tokens", None),
        ("tokens to keep from the initial prompt is greater than the context length", None),
    ],
)
async def test_an_overflow_is_recognised(message, window):
    error = await failure(refused(400, message))
    assert (error.code, error.context_window) == ("context_overflow", window)


async def test_default_settings_work_with_a_window_below_the_output_reserve(tmp_path):
    too_much = refused(400, "max_tokens=65536 cannot be greater than max_model_len=max_total_tokens=32768.")
    async with (
        raw_server(too_much, HELLO) as server,
        whalepod.open_runtime(
            None, home=tmp_path, base_url=server.url, api_key=KEY, model="qwen3"
        ) as runtime,
    ):
        outcome = await (await runtime.new_conversation()).run("Hi")
    assert outcome.text == "Hello"
    assert [json.loads(body)["max_tokens"] for body in server.bodies] == [65536, 8192]


async def test_a_refusal_over_the_output_reserve_names_the_setting():
    error = await failure(refused(402, "This request requires more credits, or fewer max_tokens."))
    assert (error.code, "outputReserve" in str(error)) == ("no_balance", True)
