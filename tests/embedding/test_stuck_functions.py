"""A host's function that never returns keeps its thread, and nothing else."""

import threading

import keyring
import pytest
import trio

import whalepod
from tests.support.harness import eventually, rig
from tests.support.simulation import Reply, call


@pytest.fixture
async def stuck():
    trio.to_thread.current_default_thread_limiter().total_tokens = 4
    released = threading.Event()

    def wait(*_):
        wait.calls.append(None)
        released.wait()

    wait.calls = []
    # A wait for storage cannot be cancelled, so only this lets a failing test end.
    rescue = threading.Timer(30, released.set)
    rescue.start()
    yield wait
    rescued = released.is_set()
    rescue.cancel()
    released.set()
    assert not rescued


@pytest.mark.parametrize("tool", ["look", "create_file"])
async def test_stopped_tools_and_approvers_leave_storage_its_threads(tmp_path, stuck, tool):
    @whalepod.tool(read_only=True)
    def look(path: str, content: str) -> None:
        """Look for ever."""
        stuck()

    script = {"Wait": Reply(calls=[call(tool, path="a", content="b")]), "Hello": Reply("Hi.")}
    async with rig(tmp_path, script, tools=[look], approve=stuck) as r:
        for count in range(1, 7):
            turn = await r.start("Wait")
            await eventually(lambda: len(stuck.calls) == count)  # noqa: B023
            await turn.stop()
        outcome = await r.run("Hello")
    assert (outcome.text, outcome.saved) == ("Hi.", True)


async def test_so_does_a_keyring_that_never_answers(tmp_path, stuck, monkeypatch):
    monkeypatch.setattr(keyring, "get_password", stuck)
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)
    async with whalepod.open_runtime(None, home=tmp_path, base_url="http://127.0.0.1:9") as runtime:
        for count in range(1, 7):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(runtime.key_status)
                await eventually(lambda: len(stuck.calls) == count)  # noqa: B023
                nursery.cancel_scope.cancel()
        await runtime.save_settings({"effort": "low"})
    assert "low" in (tmp_path / "settings.json").read_text()
