"""A round with several questions open at once, in the terminal and over ACP."""

import asyncio

from tests.bridge.acp.test_agent import on_asyncio
from tests.bridge.test_cli import on_posix, terminal
from tests.support.acp import editor_on
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation, simulation_in_thread

FILES = {".env": "A=first\n", ".env.local": "B=second\n"}
CALLS = [call("read_file", path=name) for name in (".env", ".env.local", "missing")]


@on_posix
async def test_the_terminal_asks_one_after_another_and_writes_nothing_over_a_question(tmp_path):
    workspace_in(tmp_path, FILES)
    script = [Reply(calls=CALLS), Reply("Done.")]
    async with simulation(script) as sim, terminal(sim, tmp_path, "run", "Go") as screen:
        assert ".env.local" not in await screen.expect("what to do instead: ")
        await screen.type("y\n")
        assert "? Read ./.env.local" in await screen.expect("what to do instead: ")
        await screen.type("no way\n")
        told = await screen.expect("Done.")
    assert told.index("no way") < told.index("> read_file")
    assert told.index("rejected") < told.index("> read_file missing") < told.index("error")
    assert "A=first" in sim.chats[-1].results[0]
    assert "no way" in sim.chats[-1].results[1]


@on_asyncio
async def test_an_acp_editor_has_them_all_open(tmp_path):
    with simulation_in_thread([Reply(calls=CALLS[:2]), Reply("Done.")]) as sim:
        async with editor_on(sim, tmp_path, FILES) as editor:
            turn = asyncio.create_task(editor.say(await editor.new(), "Go"))
            await editor.until(lambda: len(editor.questions) == 2)
            editor.answers += ["allow", "reject"]
            assert await turn == "end_turn"
    assert sorted(card["status"] for card in editor.cards) == ["completed", "failed"]
