import asyncio
import contextlib
import signal
import textwrap
import threading
import time

import pytest
import trio

import whalepod
from tests.support.flavours import ask, finish, flavours, start_python
from tests.support.processes import alive
from tests.support.simulation import Reply, call, simulation_in_thread

ENDLESS = Reply(["word "] * 100_000, pace=100)
SLEEP = [Reply(calls=[call("run_terminal_command", command="echo $$ > pid; echo started; sleep 600")])]


@flavours("aio")
async def test_a_timeout_ends_a_wait_but_not_the_turn(api):
    gate = threading.Event()
    async with api.open(Reply("Late.", gate=gate)) as (runtime, _):
        turn = await (await runtime.new_conversation()).send("Go")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(turn.wait(), 0.01)
        gate.set()
        assert (await turn.wait()).text == "Late."


@flavours("aio")
async def test_cancelling_a_run_reaches_the_hosts_own_tool_and_approver(api):
    log = []

    async def hang(request=None):
        log.append("began")
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            log.append("cancelled")
            raise

    tools = [whalepod.tool(hang, name="look", read_only=True), whalepod.tool(hang, name="act")]
    script = {name: Reply(calls=[call(name)]) for name in ("look", "act")}
    async with api.open(script, tools=tools, approve=hang) as (runtime, _):
        for prompt in script:
            log.clear()
            task = asyncio.create_task(ask(runtime, prompt))
            await api.until(lambda: log)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert await runtime.generations() == []
            await api.until(lambda: log == ["began", "cancelled"])
    assert asyncio.all_tasks() == {asyncio.current_task()}


@flavours("trio", "aio")
async def test_no_turn_is_left_running_wherever_a_send_is_cancelled(api):
    async def cancelled(function, seconds):
        if api.name == "trio":
            with trio.move_on_after(seconds):
                return await function()
        else:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    return await function()
        return None

    async with api.open(ENDLESS) as (runtime, sim):
        for step in range(20):
            chat = await runtime.new_conversation()
            if turn := await cancelled(lambda chat=chat: chat.send("Go"), step * 0.0003):
                await turn.stop()
                await turn.wait()
            conversation = (await chat.view()).conversation
            assert not conversation.queue
            assert not (runtime.generations() if api.name == "trio" else await runtime.generations())
        await api.until(lambda: not sim.active)


@flavours("aio")
async def test_cancelling_while_it_opens_or_closes_leaves_no_runtime(api):
    async def host():
        async with api.open_runtime(None):
            await asyncio.Event().wait()

    for step in range(10):
        task = asyncio.create_task(host())
        await asyncio.sleep(step * 0.001)
        while task.cancel():  # noqa: ASYNC110 (it is cancelled again and again)
            await asyncio.sleep(0.0005)
        assert task.cancelled()
        assert "whalepod" not in [thread.name for thread in threading.enumerate()]


@flavours("trio")
async def test_opening_can_be_cancelled_at_any_step(api):
    for steps in range(40):
        async with trio.open_nursery() as nursery:

            async def cancel(steps=steps):
                for _ in range(steps):
                    await trio.lowlevel.checkpoint()
                nursery.cancel_scope.cancel()

            nursery.start_soon(cancel)
            async with api.open_runtime(None):
                await trio.sleep_forever()
        assert nursery.cancel_scope.cancelled_caught


@flavours("trio", "aio", "sync")
async def test_leaving_a_turns_block_stops_it(api):
    async with api.open(ENDLESS) as (runtime, sim):
        chat = await runtime.new_conversation()
        async with await chat.send("Go") as running:
            await api.until(lambda: sim.active)
            async with await chat.send("Next") as queued:
                pass
        assert (running.outcome.status, queued.outcome.status) == ("cancelled", "cancelled")
        await api.until(lambda: sim.chats[0].abandoned)


@pytest.mark.parametrize(("script", "cue"), [(ENDLESS, "Delta"), (SLEEP, "ToolOutput")])
def test_an_asyncio_host_that_cancels_leaves_no_thread_or_process(tmp_path, script, cue):
    source = """
        import asyncio, sys, threading, psutil, trio._core._thread_cache
        import whalepod.aio as whalepod

        # Trio's idle workers end by themselves. This is how long they wait for more work: 10 s by default.
        trio._core._thread_cache.IDLE_TIMEOUT = 0.2

        async def host():
            async with whalepod.open_runtime(approve=lambda request: True) as runtime:
                turn = await (await runtime.new_conversation()).send("Go")
                async with turn.events() as events:
                    async for event in events:
                        if type(event).__name__ == sys.argv[1]:
                            asyncio.current_task().cancel()

        async def main():
            await asyncio.wait([task := asyncio.create_task(host())])
            assert task.cancelled() and len(asyncio.all_tasks()) == 1
            assert not psutil.Process().children(recursive=True)
            for thread in threading.enumerate()[1:]:
                assert thread.name.startswith("Trio thread"), thread
                thread.join(60)
            print(threading.active_count())

        asyncio.run(main())
    """
    with simulation_in_thread(script) as sim:
        assert finish(start_python(sim, tmp_path, cue, source=source)) == (0, "1\n")
    if script is SLEEP:
        assert not alive(int((tmp_path / "work/pid").read_text()))


HOSTS = {
    "sync": """
        import whalepod.sync as whalepod
        with whalepod.open_runtime(approve=lambda request: True) as runtime:
            try:
                runtime.new_conversation().run("Go")
            except KeyboardInterrupt:
                print("interrupted", runtime.generations())
    """,
    "async": """
        import asyncio, sys, trio, whalepod
        api = whalepod if sys.argv[1] == "trio" else whalepod.aio

        async def main():
            async with api.open_runtime(approve=lambda request: True) as runtime:
                await (await runtime.new_conversation()).run("Go")
        try:
            trio.run(main) if api is whalepod else asyncio.run(main())
        except KeyboardInterrupt:
            print("interrupted []")
    """,
}


def wait_for_pid(tmp_path):
    path, deadline = tmp_path / "work/pid", time.monotonic() + 60
    while not (path.exists() and path.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return int(path.read_text())


@pytest.mark.parametrize("flavour", ["trio", "aio", "sync"])
def test_ctrl_c_ends_a_running_command(tmp_path, flavour):
    # A test run in the background inherits an ignored SIGINT.
    source = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    source += textwrap.dedent(HOSTS.get(flavour, HOSTS["async"]))
    with simulation_in_thread(SLEEP) as sim:
        host = start_python(sim, tmp_path, flavour, source=source)
        pid = wait_for_pid(tmp_path)
        host.send_signal(signal.SIGINT)
        assert finish(host) == (0, "interrupted []\n")
    assert not alive(pid)


def test_a_runtime_that_is_never_closed_is_closed_at_exit(tmp_path):
    source = """
        import whalepod.sync as whalepod
        opening = whalepod.open_runtime(approve=lambda request: True)
        opening.__enter__().new_conversation().send("Go")
        input()
    """
    with simulation_in_thread(SLEEP) as sim:
        host = start_python(sim, tmp_path, source=source)
        pid = wait_for_pid(tmp_path)
        assert finish(host, "\n") == (0, "")
    assert not alive(pid)


def test_the_trio_api_imports_nothing_of_asyncio(tmp_path):
    source = """
        import sys, trio, whalepod

        async def main():
            tools = [whalepod.tool(lambda: "ok", name="act")]
            async with whalepod.open_runtime(tools=tools, approve=lambda request: True) as runtime:
                print((await (await runtime.new_conversation()).run("Go")).status)

        trio.run(main)
        print([name for name in sys.modules if "asyncio" in name or name.startswith("whalepod.threads")])
    """
    calls = [
        call("act"),
        call("create_file", path="a", content="a"),
        call("run_terminal_command", command="ls"),
    ]
    with simulation_in_thread([Reply(calls=calls)]) as sim:
        assert finish(start_python(sim, tmp_path, source=source)) == (0, "completed\n[]\n")
