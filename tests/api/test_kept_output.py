"""Output that was cut can still be read and searched, by its own conversation alone."""

import re

import whalepod
from tests.support.api import files_in
from tests.support.harness import rig, workspace_in, yes
from tests.support.mcp_server import Fake
from tests.support.simulation import Reply, call
from whalepod.commands.screen import Screen

PASSWORD = "kq83Jd02mZx7Lp"
LONG = call("run_terminal_command", command="seq 50000; cat ../middle; seq 50000")


class Model:
    """Makes one call in each turn."""

    def __init__(self):
        self.calls = []

    def __call__(self, request):
        return Reply(calls=[self.calls.pop()]) if self.calls else Reply("Done.")

    async def ask(self, r, chat, asked):
        self.calls.append(asked)
        await (await chat.send("Go")).wait()
        return r.results[-1].result


def name_in(result):
    return re.search(r'path="(output:\w+)"', result)[1]


async def test_the_middle_of_a_commands_output_is_found_masked_and_never_on_disk(tmp_path):
    model = Model()
    (workspace_in(tmp_path) / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    (tmp_path / "middle").write_text(f"FAILED with {PASSWORD}\n")
    async with rig(tmp_path, model, approve=yes, sandbox="off") as r:
        chat = await r.runtime.new_conversation(private=True)
        cut = await model.ask(r, chat, LONG)
        assert "FAILED" not in cut
        name = name_in(cut)
        found = await model.ask(r, chat, call("search_content", query="^FAIL", regex=True, path=name))
        read = await model.ask(r, chat, call("read_file", path=name, offset=50_000, limit=2))
        stored = files_in(tmp_path / "home").values()
    assert found == f"{name}\n50001:FAILED with [redacted]"
    assert read.startswith("50000\nFAILED with [redacted]\n\n[Lines 50000-50001 of 100001.")
    assert not any(b"FAILED" in data for data in stored)


async def test_it_is_its_conversations_alone_and_goes_with_it(tmp_path):
    model = Model()
    async with rig(tmp_path, model, approve=yes, sandbox="off") as r:
        chat, other = await r.runtime.new_conversation(), await r.runtime.new_conversation()
        read = call("read_file", path=name_in(await model.ask(r, chat, LONG)), limit=1)
        assert "no longer kept" in await model.ask(r, other, read)
        assert (await model.ask(r, chat, read)).startswith("1\n")
        await chat.delete()
        await chat.restore()
        assert "no longer kept" in await model.ask(r, chat, read)


async def test_what_is_cut_from_a_job_a_hosts_tool_or_an_mcp_server_is_kept_too(tmp_path):
    text = "hay\n" * 60_000 + "needle\n" + "hay\n" * 60_000

    short = "\n" * 60_000 + "needle\n" + "a" * 60_000

    def dump() -> str:
        return text

    model, servers = Model(), {"fake": Fake(tmp_path / "fake").entry()}
    options = {"approve": yes, "sandbox": "off", "tools": [whalepod.tool(dump)], "mcp_servers": servers}
    async with rig(tmp_path, model, {"big": text}, **options) as r:
        chat = await r.runtime.new_conversation()
        started = await model.ask(r, chat, call("start_job", command="cat big"))
        ended = await model.ask(r, chat, call("read_job", id=started.split()[1][:-1], waitMs=60_000))
        for cut in (
            ended if "output:" in ended else started,
            await model.ask(r, chat, call("dump")),
            await model.ask(r, chat, call("mcp__fake__give", content=[{"type": "text", "text": short}])),
        ):
            found = await model.ask(r, chat, call("search_content", query="needle", path=name_in(cut)))
            assert found.endswith("\n60001:needle")


def test_a_flood_keeps_its_two_ends_within_the_bound():
    screen = Screen(100_000)
    for number in range(1000):
        screen.feed(f"line {number}\n".encode() * 200)
    whole = screen.whole()
    assert 90_000 < len(whole) < 105_000
    assert whole.startswith("line 0\n")
    assert "characters not kept" in whole
    assert whole.endswith("line 999\n" * 200)
