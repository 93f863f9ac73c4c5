"""What comes from outside, by MCP or from the web, is masked as a file's text is."""

import json

from tests.support.harness import rig, workspace_in, yes
from tests.support.mcp_server import Fake
from tests.support.simulation import Reply, call
from tests.support.web import serving

TOKEN = "ghp_" + "aB3dE6gH9" * 4
PASSWORD = "kq83Jd02mZx7Lp"
TEXT = f"token {TOKEN} and password {PASSWORD} here"


async def assert_masked(tmp_path, asked, **settings):
    (workspace_in(tmp_path) / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    async with rig(tmp_path, [Reply(calls=[asked]), Reply("Done.")], approve=yes, **settings) as r:
        await r.run()
        (result,) = r.sim.chats[-1].results
    assert "token [redacted] and password [redacted] here" in result


async def test_an_mcp_servers_result_is_masked(tmp_path):
    asked = call("mcp__fake__give", content=[{"type": "text", "text": TEXT}])
    await assert_masked(tmp_path, asked, mcp_servers={"fake": Fake(tmp_path / "fake").entry()})


async def test_a_web_search_is_masked(tmp_path):
    found = json.dumps({"results": [{"title": "Leak", "url": "https://docs.test/", "content": TEXT}]})
    with serving(lambda _: (200, {"Content-Type": "application/json"}, found.encode())) as port:
        await assert_masked(
            tmp_path, call("search_web", query="leak"), searxng_url=f"http://127.0.0.1:{port}"
        )
