import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
import trio

import whalepod
from tests.support.harness import eventually
from tests.support.prerequisites import need
from tests.support.simulation import Reply, call, simulation
from tests.support.web import browsing, free_port, serving
from whalepod.tools.web import container
from whalepod_actors.ports.model import ModelError
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.settings import Settings

HIT = {"title": "Blue whales", "url": "https://docs.test/blue", "content": "They are\nlarge."}
SHOWN = "\nBlue whales\nhttps://docs.test/blue\nThey are large.\n"


def document(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value).encode()


async def search(caller, query="whales"):
    return (await caller.call("search_web", query=query)).text


async def test_the_tools_fit_their_budget_and_can_be_turned_off(tmp_path):
    async with browsing(tmp_path) as caller:
        specs = [tool.spec._asdict() for tool in caller.tools.values()]
    assert [spec["name"] for spec in specs] == ["search_web", "read_web"]
    assert len(json.dumps(specs, separators=(",", ":"))) <= 450
    async with browsing(tmp_path, Settings(search_engine="off")) as caller:
        assert caller.tools == {}


@contextlib.asynccontextmanager
async def searx(folder):
    """Debian's searx, the ancestor of SearXNG, with one engine: a server of ours."""
    program = need(shutil.which("searx-run"), "Debian's searx")
    example = Path("/usr/share/doc/searx/examples/settings.yml").read_text()

    def answer(request):
        return document({"hits": [HIT] if parse_qs(urlsplit(request.path).query)["q"] == ["鲸 & co"] else []})

    with serving(answer) as engine_port:
        engine = {"name": "local", "shortcut": "lo", "engine": "json_engine", "categories": "general"}
        engine |= {"enable_http": True, "search_url": f"http://127.0.0.1:{engine_port}/?q={{query}}"}
        engine |= {
            "results_query": "hits",
            "url_query": "url",
            "title_query": "title",
            "content_query": "content",
        }
        port = free_port()
        text = re.sub(
            r"(?ms)^engines\s*:.*?^(?=[a-z])", lambda _: f"engines: {json.dumps([engine])}\n", example
        )
        text = re.sub(r"(?m)^(\s+port\s*:) 8888", rf"\1 {port}", text).replace("ultrasecretkey", "test")
        assert f" {port}" in text
        (folder / "searx.yml").write_text(text)
        environment = {
            "PATH": os.defpath,
            "SEARX_SETTINGS_PATH": str(folder / "searx.yml"),
            "TMPDIR": str(folder),
        }
        with subprocess.Popen([program], env=environment, stdout=subprocess.DEVNULL) as server:
            try:
                while not any(
                    each.status == "LISTEN" for each in psutil.Process(server.pid).net_connections()
                ):
                    assert server.poll() is None
                    await trio.sleep(0.05)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.kill()


async def test_a_real_server_gives_titles_and_snippets(tmp_path):
    async with searx(tmp_path) as url, browsing(tmp_path, default_url=url) as caller:
        action = await caller.prepare("search_web", query="鲸 & co")
        assert (action.effect, action.sensitive) == ("web", False)
        assert SHOWN in (await caller.run(action)).text
        assert await search(caller, "nothing") == "No results."


async def test_results_are_bounded_and_never_repeat_the_query(tmp_path):
    hits = [
        HIT,
        HIT,
        {"title": "No address"},
        *({"url": f"https://docs.test/{n}", "content": "x" * 9999} for n in range(20)),
    ]
    with serving(lambda request: document({"results": hits})) as port:
        async with browsing(tmp_path, Settings(searxng_url=f"http://127.0.0.1:{port}/search/")) as caller:
            text = await search(caller, "https://made.test/up")
            with pytest.raises(ToolError, match="1 to 500"):
                await search(caller, " ")
    assert (text.count(SHOWN), text.count("https://"), len(text) < 5000) == (1, 8, True)


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((403, {}, b"Forbidden"), "search.formats"),
        ((429, {}, b""), "server.limiter"),
        ((302, {"Location": "/elsewhere"}, b""), "not followed"),
        ((200, {}, b"<html>Jupyter</html>"), "is not SearXNG"),
        (document({"results": [], "unresponsive_engines": [["ddg", "CAPTCHA"]]}), "ddg: CAPTCHA"),
    ],
)
async def test_a_refusal_says_what_to_change(tmp_path, answer, advice):
    with serving(lambda request: answer) as port:
        async with browsing(tmp_path, default_url=f"http://127.0.0.1:{port}") as caller:
            with pytest.raises(ToolError, match=advice):
                await search(caller)


async def test_deepseeks_search_is_used_when_chosen(tmp_path):
    async def deepseek_search(query):
        if query != "whales":
            raise ModelError("no_balance", "Top up.")
        return [tuple(HIT.values())]

    async with browsing(
        tmp_path, Settings(search_engine="deepseek"), deepseek_search=deepseek_search
    ) as caller:
        assert SHOWN in await search(caller)
        with pytest.raises(ToolError, match="Top up"):
            await search(caller, "more")


async def test_a_runtime_searches_through_deepseek_and_a_query_cannot_vouch_for_an_address(tmp_path):
    made_up = "https://made.test/up"
    script = [Reply(calls=[call("search_web", query=made_up)]), Reply(calls=[call("read_web", url=made_up)])]
    results = [{"title": HIT["title"], "url": HIT["url"], "summary": HIT["content"]}]
    asked = []

    async def approve(request):
        asked.append(request)
        return len(asked) == 1  # Never the read, so that no failure here could reach the network.

    async with simulation(script, search_results=results) as sim:
        options = {"base_url": sim.url, "api_key": sim.key, "search_engine": "deepseek", "approve": approve}
        async with whalepod.open_runtime(None, home=tmp_path, **options) as runtime:
            await (await (await runtime.new_conversation()).send("Look it up")).wait()
    assert SHOWN in sim.chats[1].results[0]
    assert ("that the user wrote" in sim.chats[2].results[0], len(asked)) == (True, 1)


_ENGINE = """#!{python} -I
import http.server, json, os, pathlib, sys
folder = pathlib.Path(__file__).parent
with open(folder / "calls", "a") as log:
    print(json.dumps([os.getpid(), *sys.argv[1:]]), file=log)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + {body!r})
if (folder / "broken").exists():
    sys.exit("Cannot connect to the daemon")
if sys.argv[1] == "run":
    host, port, _ = sys.argv[sys.argv.index("--publish") + 1].split(":")
    http.server.HTTPServer((host, int(port)), Handler).serve_forever()
"""


class Engine:
    """A program named podman, alone on the PATH, that serves one result in place of a container."""

    def __init__(self, folder):
        self.folder, self.program = folder, folder / "podman"
        folder.mkdir()
        self.program.write_text(_ENGINE.format(python=sys.executable, body=document({"results": [HIT]})[2]))
        self.program.chmod(0o700)
        (folder / "calls").touch()

    def calls(self, verb):
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [call for call in calls if call[1] == verb]


@pytest.fixture
def engine(tmp_path, monkeypatch):
    need(os.name == "posix", "scripts that run as programs")
    engine = Engine(tmp_path / "an engine")
    (engine.folder / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(engine.folder))
    return engine


async def asks(caller):
    return (await caller.prepare("search_web", query="whales")).sensitive


async def test_the_image_starts_only_once_approved_and_stops_with_the_runtime(tmp_path, engine):
    async with browsing(tmp_path) as caller, trio.open_nursery() as nursery:
        one, two = [await caller.prepare("search_web", query=query) for query in ("whales", "more")]
        assert (one.sensitive, container.IMAGE in one.preview.command, engine.calls("run")) == (
            True,
            True,
            [],
        )
        nursery.start_soon(caller.run, two)
        assert SHOWN in (await caller.run(one)).text
        assert not await asks(caller)
        assert [job.command for job in caller.processes.jobs()] == [one.preview.command]
    ((pid, _, _, *arguments, image),) = engine.calls("run")
    options = dict(zip(arguments[::2], arguments[1::2], strict=True))
    assert re.fullmatch(r"docker\.io/searxng/searxng:\S+@sha256:[0-9a-f]{64}", image)
    assert re.fullmatch(r"127\.0\.0\.1:\d+:8080", options["--publish"])
    assert "formats: [html, json]" in Path(options["--volume"].partition(":")[0]).read_text()
    assert [call[2:] for call in engine.calls("rm")] == [["--force", options["--name"]]]
    with contextlib.suppress(psutil.NoSuchProcess):
        assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


async def test_a_crash_is_mended_within_a_budget_and_a_stop_withdraws_consent(tmp_path, engine, monkeypatch):
    monkeypatch.setattr(container, "MAX_RESTARTS", 1)
    async with browsing(tmp_path) as caller:
        for asks_after_crash in (False, True):
            assert SHOWN in await search(caller)
            psutil.Process(engine.calls("run")[-1][0]).kill()
            while caller.processes.jobs()[-1].running:  # noqa: ASYNC110
                await trio.sleep(0.01)
            assert await asks(caller) == asks_after_crash
        await search(caller)
        await caller.processes.stop_job(caller.processes.jobs()[-1].id)
        assert await asks(caller)


async def test_consent_starts_nothing_from_a_workspace_that_is_not_trusted(tmp_path, engine):
    trusted = True
    async with browsing(tmp_path, trusted=lambda: trusted) as caller:
        agreed = await caller.prepare("search_web", query="whales")
        trusted = False
        for attempt in (lambda: caller.run(agreed), lambda: asks(caller)):
            with pytest.raises(ToolError, match="not trusted"):
                await attempt()
        assert engine.calls("run") == []

        trusted = True
        await search(caller)
        trusted = False
        assert SHOWN in await search(caller)
        psutil.Process(engine.calls("run")[-1][0]).kill()
        await eventually(lambda: not caller.processes.jobs()[-1].running)
        with pytest.raises(ToolError, match="not trusted"):
            await search(caller)
        assert len(engine.calls("run")) == 1


async def test_a_failed_start_shows_the_engines_words_and_no_engine_names_the_other_ways(tmp_path, engine):
    (engine.folder / "broken").touch()
    async with browsing(tmp_path) as caller:
        with pytest.raises(ToolError, match="Cannot connect to the daemon"):
            await search(caller)
        assert await asks(caller)
        engine.program.unlink()
        with pytest.raises(ToolError, match=r"no Docker or Podman.*searchEngine"):
            await search(caller)


async def test_nothing_is_started_for_a_custom_endpoint(tmp_path, engine):
    async with browsing(tmp_path, Settings(searxng_url=f"http://127.0.0.1:{free_port()}/searx")) as caller:
        assert not await asks(caller)
        with pytest.raises(ToolError, match="cannot be reached"):
            await search(caller)
    assert engine.calls("run") == []
