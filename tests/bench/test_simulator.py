import contextlib
import json
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import pytest
import trio

from tests.support.simulation import Reply, call, render, simulation, simulation_in_thread
from whalepod_bench.documents import BadInput
from whalepod_bench.simulator import load_script

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
TOOLS = [{"type": "function", "function": {"name": "read_file"}}]
READ = call("read_file", path="a.py")


def user(content):
    return {"role": "user", "content": content}


def said(content):
    return {"role": "assistant", "content": content, "reasoning_content": ""}


class Client(httpx.AsyncClient):
    async def chat(self, *messages, **options):
        return await self.post(
            "/chat/completions", json={"model": "deepseek-flash", "messages": messages, **options}
        )

    async def text(self, *messages, **options):
        return (await self.chat(*messages, **options)).json()["choices"][0]["message"]["content"]

    async def chunks(self, **options):
        return events((await self.chat(user("go"), stream=True, **options)).text)


@contextlib.asynccontextmanager
async def raw_stream(sim, *prompts):
    """A streaming request on a bare socket, which can be left at any byte."""
    body = json.dumps({"model": "deepseek-flash", "messages": [*map(user, prompts)], "stream": True})
    head = f"POST /chat/completions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {sim.key}\r\n"
    async with await trio.open_tcp_stream("127.0.0.1", httpx.URL(sim.url).port) as stream:
        await stream.send_all(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        yield stream


def events(text):
    return [json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: {")]


def deltas(chunks):
    return [chunk["choices"][0]["delta"] for chunk in chunks]


async def read_until(stream, marker):
    seen = b""
    while marker not in seen:
        seen += await anext(stream)
    return seen


@contextlib.asynccontextmanager
async def connected(script=(), **options):
    async with simulation(script, **options) as sim:
        headers = {"authorization": f"Bearer {sim.key}"}
        async with Client(base_url=sim.url, headers=headers, verify=False, timeout=60) as client:
            yield sim, client


async def test_a_stream_has_the_apis_shape():
    async with connected([Reply("On it.", reasoning="Hm", calls=[READ])]) as (sim, client):
        response = await client.chat(user("go"), stream=True, tools=TOOLS)
    chunks = events(response.text)
    call_id = deltas(chunks)[4]["tool_calls"][0]["id"]
    function = {"name": "read_file", "arguments": ""}
    assert deltas(chunks) == [
        {"role": "assistant", "content": None, "reasoning_content": ""},
        {"content": None, "reasoning_content": "Hm"},
        {"content": "On", "reasoning_content": None},
        {"content": " it.", "reasoning_content": None},
        {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]},
        {"tool_calls": [{"index": 0, "function": {"arguments": '{"path": "a.py"}'}}]},
        {"content": "", "reasoning_content": None},
    ]
    assert chunks[-1]["choices"][0]["finish_reason"] == "tool_calls"
    assert [chunk.get("usage") for chunk in chunks] == [None] * 6 + [sim.requests[0].usage]
    assert response.text.endswith("data: [DONE]\n\n")
    assert "read_file" in render(sim.requests[0])


async def test_without_thinking_no_reasoning_is_sent():
    async with connected(Reply("Hi", reasoning="Hm")) as (_, client):
        chunks = await client.chunks(thinking={"type": "disabled"})
    assert deltas(chunks) == [{"role": "assistant", "content": ""}, {"content": "Hi"}, {"content": ""}]


async def test_each_conversation_has_its_own_place_in_a_list():
    async with connected([Reply("one"), Reply("two")]) as (_, client):
        assert await client.text(user("a"), said("one"), user("more")) == "two"
        assert await client.text(user("b")) == "one"
        assert await client.text(user("b")) == "one"
        assert await client.text(user("b"), said("one"), user("more"), said("two"), user("?")) == "Done."


async def test_a_retry_moves_past_the_fault():
    async with connected([Reply(fault=429, retry_after=2), Reply("one"), Reply("two")]) as (_, client):
        refused = await client.chat(user("a"))
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
        assert refused.json()["error"]["type"] == "rate_limit_error"
        assert await client.text(user("a")) == "one"
        assert await client.text(user("a"), said("one"), user("more")) == "two"
        assert (await client.chat(user("b"))).status_code == 429


async def test_a_mapping_follows_the_latest_prompt_and_ignores_notes():
    script = {"red": [Reply("r1"), Reply("r2")], "blue": [Reply("b1")]}
    async with connected(script) as (sim, client):
        assert await client.text(user("red"), said("r1"), user("blue")) == "b1"
        noted = user('<context-1f source="x">blue</context-1f>\nred'), said("r1"), user("<note>blue</note>")
        assert await client.text(*noted) == "r2"
        assert (sim.requests[-1].prompt, sim.requests[-1].round) == ("red", 1)


async def test_a_gate_holds_a_stream_midway():
    gate = trio.Event()
    async with simulation(Reply("first second", gate=gate, after=1)) as sim, raw_stream(sim, "go") as stream:
        assert b"second" not in await read_until(stream, b"first")
        assert sim.active == 1
        gate.set()
        assert b"second" in await read_until(stream, b"[DONE]")
        assert (sim.active, sim.requests[0].abandoned) == (0, False)


async def test_a_new_prompt_after_a_hangup_gets_the_next_reply():
    async with connected([Reply("never", gate=trio.Event()), Reply("next")]) as (sim, client):
        async with raw_stream(sim, "go"):
            await sim.until(lambda: sim.active)
        await sim.until(lambda: not sim.active)
        assert sim.requests[0].abandoned
        assert await client.text(user("go"), user("again")) == "next"


async def test_reviewers_get_defaults_and_do_not_count_in_the_peak():
    gate = trio.Event()
    reviewer = {"role": "system", "content": "You are Whalepod's completion reviewer."}
    verdicts = [Reply.json(verdict="incomplete"), Reply.json(verdict="complete")]
    async with connected(Reply("x", gate=gate), completion_review=verdicts) as (sim, client):
        async with raw_stream(sim, "a"), raw_stream(sim, "b"):
            await sim.until(lambda: sim.active == 2)
            given = [json.loads(await client.text(reviewer, user("?")))["verdict"] for _ in range(3)]
            change = {"role": "system", "content": "You are Whalepod's change reviewer."}
            assert json.loads(await client.text(change, user("?")))["decision"] == "approve"
        assert given == ["incomplete", "complete", "complete"]
        assert (sim.peak_concurrency, len(sim.chats)) == (2, 2)
        assert "Summary" in await client.text(user("a"), user("<note>Summarise it.</note>"), tools=TOOLS)


@pytest.mark.parametrize(
    ("fault", "finish", "text"),
    [
        ("aborted", "aborted", "a b"),
        ("insufficient_system_resource", "insufficient_system_resource", "a b"),
        ("no_finish", None, "a b"),
        ("empty", "stop", ""),
        ("surrogate", "stop", "a b\ud83d"),
    ],
)
async def test_a_fault_shapes_the_ending(fault, finish, text):
    async with connected(Reply("a b", fault=fault)) as (_, client):
        chunks = await client.chunks()
    assert chunks[-1]["choices"][0]["finish_reason"] == finish
    assert "".join(delta["content"] or "" for delta in deltas(chunks)) == text


async def test_broken_streams():
    faults = "drop", "error", "bad_json", "cut_call", "dsml"
    async with connected([Reply(calls=[READ], fault=fault) for fault in faults]) as (_, client):
        with pytest.raises(httpx.RemoteProtocolError):
            await client.chunks()
        assert "900-second" in (await client.chunks())[-1]["error"]["message"]
        with pytest.raises(json.JSONDecodeError):
            await client.chunks()
        cut = await client.chunks()
        assert deltas(cut)[-2]["tool_calls"][0]["function"]["arguments"] == '{"path":'
        assert cut[-1]["choices"][0]["finish_reason"] == "length"
        leaked = [delta["content"] or "" for delta in deltas(await client.chunks())]
        assert '<｜DSML｜ invoke name="read_file">' in "".join(leaked)
        assert not any("DSML" in piece for piece in leaked)


async def test_keep_alives_fill_a_queue_wait_and_a_stall():
    reply = Reply("word", queued=0.02, fault="stall")
    async with simulation(reply, keep_alive=0.005) as sim, raw_stream(sim, "go") as stream:
        before, _, after = (await read_until(stream, b"word")).partition(b"data: ")
        assert b": keep-alive" in before
        assert b"[DONE]" not in after + await read_until(stream, b": keep-alive")


async def test_a_paced_reply_takes_at_least_its_time():
    async with connected(Reply(["x"] * 10, pace=100)) as (sim, client):
        await client.chunks()
    assert sim.requests[0].ended_at - sim.requests[0].received_at >= 0.09


async def test_reasoning_spends_the_output_budget():
    async with connected(Reply("answer", reasoning="word " * 50)) as (_, client):
        reply = (await client.chat(user("go"), max_tokens=10)).json()
    assert reply["choices"][0]["finish_reason"] == "length"
    assert (reply["choices"][0]["message"]["content"], reply["usage"]["completion_tokens"]) == ("", 10)


async def test_key_context_window_and_moderation_are_enforced():
    refusals = ["maximum context", "Authentication"]
    async with connected(context_window=100, risky="taboo", refusals=refusals) as (sim, client):
        assert "requested 204 tokens (104 in the messages, 100 in the completion)" in (
            (await client.chat(user("x" * 400), max_tokens=100)).text
        )
        assert "Content Exists Risk" in (await client.chat(user("a taboo"))).text
        assert (await client.get("/v1/models")).json()["data"][0]["context_window"] == 100
        sim.key = "another"
        assert (await client.chat(user("go"))).status_code == 401
        assert (await client.get("/user/balance")).status_code == 401


async def test_only_stored_prefixes_hit_the_cache():
    a = {"role": "system", "content": "a" * 4000}
    async with connected(Reply("ok")) as (sim, client):

        async def hit(*messages, **options):
            usage = (await client.chat(*messages, **{"tools": TOOLS} | options)).json()["usage"]
            assert (
                usage["prompt_tokens"] == usage["prompt_cache_hit_tokens"] + usage["prompt_cache_miss_tokens"]
            )
            return usage["prompt_cache_hit_tokens"]

        b = user("b" * 4000)
        assert await hit(a, b) == 0
        assert await hit(a, b, said("ok"), user("c")) == 1920
        assert await hit(a, user("c")) == 0
        assert await hit(a, user("d")) == 896
        assert await hit(a, b, reasoning_effort="max") == 0
        assert await hit(a, b, tool_choice="none") == 0
        assert 0 < sim.cache_hit_rate < 0.5


async def test_an_uploaded_image_serves_until_it_lapses():
    async with connected(refusals=["file_ids"]) as (sim, client):
        form = {"purpose": "user_data", "expires_after[anchor]": "created_at", "expires_after[seconds]": 3600}
        file = (await client.post("/files", data=form, files={"file": ("a.png", PNG)})).json()
        assert (file["bytes"], file["expires_at"] - file["created_at"]) == (len(PNG), 3600)
        assert (await client.get("/files")).json()["data"] == [file]
        assert (await client.get(f"/files/{file['id']}")).json() == file
        picture = user([{"type": "file", "file_id": file["id"]}])
        assert await client.text(picture) == "Done."
        sim.files.expire()
        assert f"not created under your account: {file['id']}" in (await client.chat(picture)).text
        assert (await client.delete(f"/files/{file['id']}")).status_code == 400
        assert (await client.post("/files", data=form, files={"file": ("a.png", b"text")})).status_code == 400


async def test_search_gives_the_scripted_results():
    results = [{"title": name, "url": f"https://{name}.invalid", "summary": ""} for name in "ab"]
    async with connected(search_results=results) as (sim, client):
        found = await client.post("/v1/tools/search", json={"query": "q", "count": 1})
    assert (found.json(), sim.searches) == ({"results": results[:1]}, [{"query": "q", "count": 1}])


async def test_an_error_in_the_body_is_not_wrapped_in_a_group():
    with pytest.raises(KeyError):
        async with simulation():
            raise KeyError


def ask(url, key, prompt):
    body = {"model": "deepseek-flash", "messages": [user(prompt)]}
    response = httpx.post(f"{url}/chat/completions", json=body, headers={"authorization": f"Bearer {key}"})
    return response.json()["choices"][0]["message"]


def test_a_thread_serves_sync_programs():
    gate = threading.Event()

    async def script(request):
        threading.Timer(0.01, gate.set).start()
        return Reply(request.prompt.upper(), gate=gate)

    with simulation_in_thread(script) as sim:
        assert ask(sim.url, sim.key, "hi")["content"] == "HI"


def test_the_command_serves_a_script_file(tmp_path):
    script = tmp_path / "script.toml"
    toml = '[[replies]]\r\nwhen = "read"\r\ncalls = [{name = "read_file", arguments = {path = "é"}}]\r\n'
    script.write_bytes(toml.encode("utf-8-sig"))
    command = [sys.executable, "-m", "whalepod_bench", "simulate", "--json", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            [called] = ask(**json.loads(server.stdout.readline()), prompt="read it")["tool_calls"]
        finally:
            server.terminate()
    assert json.loads(called["function"]["arguments"]) == {"path": "é"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{", "line 1"),
        ("[]", "expected an object"),
        ('{"replies": [{"txt": "a"}]}', "txt"),
        ('{"replies": [{"text": 1}]}', r"expected str, got 1 @ .*replies\[0\].text"),
        ('{"replies": [{"pace": -1}]}', "'pace' must be > 0"),
        ('{"replies": [{"fault": "boom"}]}', "unknown fault 'boom'"),
    ],
)
def test_a_bad_script_file_is_explained(tmp_path, text, complaint):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(BadInput, match=complaint):
        load_script(tmp_path / "s.json")


async def test_the_manuals_example_passes(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/embedding.md").read_text(encoding="utf-8")
    example = {}
    exec(manual.split("## The simulator")[1].split("```python")[1].split("```")[0], example)
    await example["test_the_agent_reads_before_it_answers"](tmp_path, monkeypatch)
