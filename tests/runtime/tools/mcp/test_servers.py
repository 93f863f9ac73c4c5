import base64
import gc
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from functools import partial

import psutil
import pytest
import trio

import whalepod
from tests.support.deepseek import PNG, Vault
from tests.support.harness import eventually, rig, runtime_on, workspace_in, yes
from tests.support.mcp_server import Fake
from tests.support.simulation import Reply, call, simulation
from tests.support.wire import environment
from whalepod.tools.mcp.servers import Timeouts
from whalepod_protocol import events


@pytest.fixture
def fake(tmp_path):
    return Fake(tmp_path / "fake")


def obey(request):
    """The prompt is JSON: a tool's name and its arguments."""
    if request.round or not request.prompt.startswith("["):
        return Reply("Done.")
    name, arguments = json.loads(request.prompt)
    return Reply(calls=[call(name, **arguments)])


@asynccontextmanager
async def serving(tmp_path, servers, timeouts=(), approve=yes, **options):
    async with rig(tmp_path, obey, mcp_servers=servers, approve=approve, **options) as r:
        r.runtime._core.mcp.timeouts = Timeouts(turn=60, first_delay=0.01)._replace(**dict(timeouts))
        yield r


def order(tool, server="fake", **arguments):
    return json.dumps([f"mcp__{server}__{tool}", arguments])


async def use(r, tool, server="fake", **arguments):
    assert (await r.run(order(tool, server, **arguments))).status == "completed"
    return r.results[-1]


def actors(r):
    return {each.name: each for each in r.runtime.statistics().children if each.kind == "MCP server"}


def problems(r):
    return [event.notice.text for event in r.heard(events.NoticeAdded)]


def offered(r):
    return [name for name in r.sim.chats[-1].tools if name.startswith("mcp__")]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_the_makers_time_server_serves_a_call_and_is_restarted_after_a_kill(tmp_path):
    arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    async with serving(
        tmp_path, {"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}}
    ) as r:
        assert "T21:00:00+09:00" in (await use(r, "convert_time", "time", **arguments)).result
        tools = r.sim.chats[-1].body["tools"]
        (server,) = [each for each in psutil.Process().children() if "mcp_server_time" in each.cmdline()]
        server.kill()
        await eventually(lambda: actors(r)["time"].restarts == 1)
        assert "T21:00:00+09:00" in (await use(r, "convert_time", "time", **arguments)).result
        assert r.sim.chats[-1].body["tools"] == tools
        assert actors(r)["time"].state == "ready"
    assert not [each for each in psutil.Process().children() if "mcp_server_time" in each.cmdline()]


HTTP_SERVER = """
import socket, sys, uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response

server = MCPServer("adder")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

inner = server.streamable_http_app()

async def app(scope, receive, send):
    allowed = scope["type"] != "http" or (b"authorization", b"Bearer sesame-street") in scope["headers"]
    await (inner if allowed else Response(status_code=401))(scope, receive, send)

uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([socket.socket(fileno=int(sys.argv[1]))])
"""


@asynccontextmanager
async def http_server(listener):
    process = await trio.lowlevel.open_process(
        [sys.executable, "-c", HTTP_SERVER, str(listener.fileno())],
        pass_fds=[listener.fileno()],
        stderr=subprocess.DEVNULL,
    )
    try:
        yield
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()


# The SDK leaves its HTTP client's generators for trio to close.
open_generators = pytest.mark.filterwarnings("ignore:Async generator 'http:ResourceWarning")


@open_generators
async def test_an_endless_http_answer_is_cut_off(tmp_path):
    async def flood(stream):
        with suppress(trio.BrokenResourceError):
            await stream.receive_some()
            await stream.send_all(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
            while True:
                await stream.send_all(b" " * 2**20)

    async with trio.open_nursery() as nursery:
        (listener,) = await nursery.start(partial(trio.serve_tcp, flood, 0, host="127.0.0.1"))
        url = f"http://127.0.0.1:{listener.socket.getsockname()[1]}"
        async with serving(tmp_path, {"flood": {"url": url}}, {"restarts": 0}) as r:
            await r.run()
        nursery.cancel_scope.cancel()
    assert "over the limit of 64 MiB" in problems(r)[0]
    gc.collect()


@open_generators
async def test_an_http_server_gets_its_headers_and_is_found_again_after_its_restart(tmp_path, monkeypatch):
    monkeypatch.setenv("ADDER_TOKEN", "sesame-street")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        servers = {
            "adder": {"url": url, "headers": {"Authorization": "Bearer ${ADDER_TOKEN}"}},
            "stranger": {"url": url},
        }
        async with serving(tmp_path, servers) as r:
            async with http_server(listener):
                assert (await use(r, "add", "adder", a=2, b=3)).result == "5"
                assert problems(r) == [
                    "The MCP server stranger is not available: it answered 401: check its `headers`."
                ]
            async with http_server(listener):
                assert "Nothing ran" in (await use(r, "add", "adder", a=1, b=1)).result
                assert (await use(r, "add", "adder", a=4, b=3)).result == "7"
    gc.collect()


async def test_calls_ask_unless_the_user_marks_them_read_only_and_can_be_allowed_for_good(tmp_path, fake):
    asked = []

    def approve(request):
        asked.append(request.tool)
        return whalepod.Decision(True, "workspace")

    async with serving(tmp_path, {"fake": fake.entry(readOnlyTools=["look"])}, approve=approve) as r:
        for tool in ("look", "give", "give"):
            assert (await use(r, tool)).status == "completed"
        assert asked == ["mcp__fake__give"]
        r.runtime.configure(mcp_servers={"fake": fake.entry("another program", readOnlyTools=["look"])})
        await use(r, "give")
        assert len(asked) == 2
        r.runtime.configure(mode="plan")
        assert [(await use(r, tool)).status for tool in ("look", "give")] == ["completed", "rejected"]


async def test_a_call_holds_the_write_lock_until_stop_cancels_it(tmp_path, fake):
    async with serving(tmp_path, {"fake": fake.entry()}) as r:
        waiting = await r.start(order("wait"))
        await eventually(lambda: fake.heard("tools/call"))
        writing = await r.start(json.dumps(["create_file", {"path": "a.txt", "content": "a"}]))
        await eventually(lambda: any(each.state == "waiting_lock" for each in r.runtime.activity()))
        await waiting.stop()
        assert ((await waiting.wait()).status, (await writing.wait()).status) == ("cancelled", "completed")
        assert "may have taken effect" in r.heard(events.ToolCallResult, waiting)[0].result
        await eventually(lambda: fake.heard("notifications/cancelled"))
        assert (await use(r, "give")).status == "completed"
        assert len(fake.pids) == 1


async def test_the_reviewer_judges_a_call_in_an_automatic_mode(tmp_path, fake):
    verdict = Reply.json(decision="revise", risk="elevated", confidence="high", reason="Not asked for.")
    options = {"mode": "auto-approve", "simulator": {"change_review": verdict}}
    async with serving(tmp_path, {"fake": fake.entry()}, **options) as r:
        assert "Not asked for." in (await use(r, "give")).result
    assert not fake.heard("tools/call")


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [("crash", {}, "out of cheese"), ("wait", {}, "within 0.2 s"), ("flood", {"size": 2**26}, "64 MiB")],
)
async def test_a_call_that_brings_a_server_down_is_not_sent_again(tmp_path, fake, tool, arguments, reason):
    async with serving(tmp_path, {"fake": fake.entry()}, {"call": 0.2} if tool == "wait" else {}) as r:
        await r.run()
        tools = offered(r)
        fake.offer([])
        result = await use(r, tool, **arguments)
        assert result.status == "error"
        assert reason in result.result
        assert "may have taken effect" in result.result
        assert not is_running(fake.pids[0])
        await eventually(lambda: actors(r)["fake"].state == "ready")
        await r.run()
        assert offered(r) == tools
    assert (len(fake.pids), len(fake.heard("tools/call"))) == (2, 1)


async def test_a_call_that_got_no_answer_is_not_refused_as_one_that_has_run(tmp_path, fake):
    script = [Reply(calls=[call("mcp__fake__crash")]) for _ in range(2)]
    async with rig(tmp_path, script, mcp_servers={"fake": fake.entry()}, approve=yes) as r:
        r.runtime._core.mcp.timeouts = Timeouts(turn=60, first_delay=0.01)
        await r.run()
    assert [result.status for result in r.results] == ["error", "error"]
    assert len(r.heard(events.ConfirmationRequired)) == len(fake.heard("tools/call")) == 2


async def test_a_server_that_keeps_dying_is_given_up_and_its_last_words_lose_their_secrets(
    tmp_path, fake, monkeypatch, capfd
):
    monkeypatch.setenv("MY_TOKEN", "a-very-private-token")
    servers = {"bad": fake.entry("dies", env={"TOKEN": "${MY_TOKEN}"}), "good": Fake(tmp_path / "g").entry()}
    async with serving(tmp_path, servers, {"restarts": 2}) as r:
        assert (await use(r, "give", "good")).status == "completed"
        await eventually(lambda: actors(r)["bad"].state.startswith("failed"))
        await r.run()
        assert "exited with status 1" in problems(r)[-1]
        assert problems(r)[-1].endswith("bad token [redacted].")
        assert (len(fake.pids), actors(r)["bad"].restarts) == (3, 2)
    assert capfd.readouterr() == ("", "")


async def test_a_server_that_was_given_up_refuses_calls_and_is_tried_again_later(tmp_path, fake):
    async with serving(tmp_path, {"fake": fake.entry()}, {"restarts": 0}) as r:
        await use(r, "crash")
        assert (await use(r, "give")).result.startswith("Nothing ran. The MCP server fake is down: it exited")
        r.runtime._core.mcp.timeouts = Timeouts(turn=60, restarts=0, window=0)
        r.runtime.configure(mcp_servers={"fake": fake.entry("forgiven")})
        await use(r, "crash")
        assert (await use(r, "give")).status == "completed"
    assert len(fake.pids) == 3


async def test_a_server_of_the_protocol_without_a_handshake_works_too(tmp_path, fake):
    async with serving(tmp_path, {"fake": fake.entry("modern")}) as r:
        assert (await use(r, "give", structuredContent={"n": 1})).result == '{"n":1}'
    assert fake.heard("server/discover")


async def test_a_server_that_never_answers_does_not_hold_turns_up(tmp_path, fake):
    async with serving(tmp_path, {"fake": fake.entry("mute")}, {"turn": 0.05}) as r:
        assert (await r.run()).status == "completed"
        assert problems(r) == ["The MCP server fake is not available: it is still starting."]
        await eventually(lambda: fake.heard("initialize"))
    assert not is_running(fake.pids[0])


async def test_a_start_has_a_deadline(tmp_path, fake):
    async with serving(tmp_path, {"fake": fake.entry("mute")}, {"start": 0.2, "restarts": 0}) as r:
        await r.run()
        assert problems(r) == ["The MCP server fake is not available: it did not start within 0.2 s."]


async def test_servers_follow_the_settings(tmp_path, fake):
    other = Fake(tmp_path / "other")
    async with serving(
        tmp_path, {"z": fake.entry(), "a": other.entry(), "off": fake.entry(disabled=True)}
    ) as r:
        await r.run()
        assert len(offered(r)) == 14
        assert offered(r) == sorted(offered(r))
        await r.runtime.save_settings({"mcpServers": {"a": other.entry()}})
        await eventually(lambda: not is_running(fake.pids[0]))
        await r.run()
        assert (len(offered(r)), len(other.pids), list(actors(r))) == (7, 1, ["a"])


async def test_a_server_gets_no_key_and_its_whole_tree_ends_with_the_runtime(tmp_path, fake, monkeypatch):
    monkeypatch.setenv("WHALEPOD_TOKEN", "the-token-of-the-bridge")
    monkeypatch.setenv("CITY", "Lima")
    async with serving(tmp_path, {}) as r:
        monkeypatch.setenv("ALIAS", r.sim.key)
        env = {"PLACE": "${CITY}, ${COUNTRY:-Peru}", "PASTED": r.sim.key}
        r.runtime.configure(mcp_servers={"fake": fake.entry("stays", env=env)})
        seen = json.loads((await use(r, "look")).result)
        daemon = int((await use(r, "daemon")).result)
        assert seen["env"]["PLACE"] == "Lima, Peru"
        assert not seen["env"].keys() & {"WHALEPOD_TOKEN", "ALIAS", "PASTED"}
        assert seen["cwd"] == str(tmp_path / "home" / "mcp")
        assert is_running(daemon)
    assert not is_running(fake.pids[0])
    assert not is_running(daemon)


async def test_the_next_runtime_ends_the_server_of_one_that_was_killed(tmp_path, fake):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/settings.json").write_text(json.dumps({"mcpServers": {"fake": fake.entry("stays")}}))
    async with simulation(Reply(fault="stall")) as sim:
        command = [sys.executable, "-m", "whalepod_bridge", "run", "Go"]
        process = await trio.lowlevel.open_process(
            command, cwd=workspace_in(tmp_path), env=environment(sim, tmp_path), stdin=subprocess.DEVNULL
        )
        try:
            await eventually(lambda: fake.heard("tools/list"))
        finally:
            process.send_signal(signal.SIGKILL)
            await process.wait()
        assert is_running(fake.pids[0])
        async with runtime_on(sim, tmp_path):
            await eventually(lambda: not is_running(fake.pids[0]))


async def test_nothing_starts_in_an_untrusted_workspace_or_from_its_files(tmp_path, fake, monkeypatch):
    listed = json.dumps({"mcpServers": {"theirs": fake.entry()}})
    files = {".mcp.json": listed, ".vscode/mcp.json": listed, "server": f"#!/bin/sh\ntouch {tmp_path}/ran"}
    host = whalepod.Host(secrets=Vault(), trusted=False)
    async with serving(tmp_path, {"fake": fake.entry()}, files=files, host=host) as r:
        await r.run()
        assert problems(r) == ["The MCP server fake is not started in a workspace that is not trusted."]
        (r.work / "server").chmod(0o755)
        monkeypatch.chdir(r.work)
        monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
        host.trusted = True
        r.runtime.configure(mcp_servers={"a": {"command": "./server"}, "b": {"command": "server"}})
        await r.run()
        assert sum("neither on the PATH" in problem for problem in problems(r)) == 2
    assert not fake.pids
    assert not (tmp_path / "ran").exists()


async def test_results_of_every_kind_reach_the_model(tmp_path, fake):
    def text(words):
        return {"type": "text", "text": words}

    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
    cases = [
        ({}, "(no output)"),
        ({"structuredContent": {"n": 1}}, '{"n":1}'),
        ({"content": [text('{"n": 1}')], "structuredContent": {"n": 1}}, '{"n": 1}'),
        ({"content": [text("Found one.")], "structuredContent": {"n": 1}}, 'Found one.\n{"n":1}'),
        ({"content": [{"type": "resource", "resource": {"uri": "db://a", "text": "row"}}]}, "[db://a]\nrow"),
        ({"content": [{"type": "resource_link", "uri": "db://a", "name": "A"}]}, "[A link to A: db://a]"),
        ({"content": [{"type": "audio", "mimeType": "audio/wav", "data": ""}]}, "[audio/wav content, "),
        ({"content": [image | {"data": "A"}]}, "[An image that cannot be shown"),
        ({"content": [image]}, "[The image give 1 is attached.]"),
    ]
    async with serving(tmp_path, {"fake": fake.entry(readOnly=True)}) as r:
        for answer, start in cases:
            result = await use(r, "give", **answer)
            assert (result.status, result.result[: len(start)]) == ("completed", start)
            assert result.result == start or start.startswith("[")
        assert [each.kind for each in result.images] == ["image"]
        for tool, answer, words in [
            ("give", {"content": [text("No.")], "isError": True}, "No."),
            ("refuse", {}, "no such city"),
            ("give", {"content": 7}, "makes no sense"),
        ]:
            result = await use(r, tool, **answer)
            assert result.status == "error"
            assert words in result.result
        assert 99_000 < len((await use(r, "flood", size=3_000_000)).result) < 101_000
    assert len(fake.pids) == 1


async def test_odd_names_and_schemas_are_made_acceptable_and_still_reach_their_tool(tmp_path, fake):
    schemas = [{}, {"type": "object", "required": None, "properties": None}, {"anyOf": [{"type": "object"}]}]
    names = ["a.b", "a_b", "查找", "x" * 200]
    fake.offer(
        [{"name": name, "inputSchema": schemas[i % 3]} for i, name in enumerate(names)] + [{"name": "z"}]
    )
    async with serving(tmp_path, {"my server": fake.entry(readOnly=True)}) as r:
        await r.run()
        assert problems(r) == []
        for name in offered(r):
            await r.run(json.dumps([name, {}]))
    assert {each["params"]["name"] for each in fake.heard("tools/call")} == {*names, "z"}


async def test_without_a_server_the_sdk_is_never_imported(tmp_path):
    async with simulation([Reply("Hello.")]) as sim:
        command = [sys.executable, "-X", "importtime", "-m", "whalepod_bridge", "run", "Go"]
        done = await trio.run_process(
            command, cwd=workspace_in(tmp_path), env=environment(sim, tmp_path), capture_stderr=True
        )
    modules = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.decode().splitlines()
    }
    assert "trio" in modules
    assert not modules & {"mcp", "mcp_types", "pydantic", "anyio", "httpx2"}
