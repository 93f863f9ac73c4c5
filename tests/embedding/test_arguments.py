import asyncio
import contextlib

import pytest
import trio

import whalepod
from tests.support.flavours import ask, every_flavour, flavours
from tests.support.simulation import Reply, call
from whalepod import Closed, InvalidInput
from whalepod_actors.supervisor import Supervisor


def function():
    pass


class BlockingSecrets:
    def get(self, origin): ...
    def set(self, origin, key): ...


BAD_OPTIONS = [
    ({"workspace": 3}, "`workspace` must be str or Path or a list of str or Path or None, not int"),
    ({"workspace": [3]}, r"`workspace\[0\]`"),
    ({"mode": "yolo"}, "'plan'.*not 'yolo'"),
    ({"api_key": b"secret"}, "`api_key` must be str or None, not bytes.$"),
    ({"base_url": "ftp://x"}, "baseUrl"),
    ({"approve": True}, "`approve` must be Callable or None, not bool"),
    ({"max_concurrent": 0}, "maxConcurrent"),
    ({"max_concurrency": 4}, "no setting 'max_concurrency'"),
    ({"spending_limit_usd": "1"}, "must be a number above 0"),
    ({"builtin_tools": "read_file"}, "a list of str"),
    ({"builtin_tools": ["read_files"]}, "no built-in tool 'read_files'.*read_file,"),
    ({"tools": [function]}, "@whalepod.tool"),
    ({"tools": whalepod.tool(function)}, "a list of Tool"),
    ({"tools": [whalepod.tool(lambda: 1)]}, "'<lambda>' cannot name a tool"),
    ({"tools": [whalepod.tool(function, name="a b")]}, "'a b' cannot name a tool"),
    ({"tools": [whalepod.tool(function)] * 2}, "Two tools are named 'function'"),
    ({"tools": [whalepod.tool(function, name="read_file")]}, "leave it out of `builtin_tools`"),
    ({"client": "deepseek"}, "`client` is not a Model: it has no `complete`"),
    ({"store": {}}, "`store` is not a Store"),
    (
        {"host": whalepod.Host(secrets=BlockingSecrets())},
        "`host.secrets.get` must be defined with `async def`",
    ),
    ({"host": whalepod.Host(trusted="no")}, "`host.trusted` must be bool"),
]


@every_flavour
async def test_bad_options_are_refused_on_opening(api):
    for options, message in BAD_OPTIONS:
        with pytest.raises(InvalidInput, match=message):
            async with api.open_runtime(**{"workspace": None} | options):
                pass
    with pytest.raises(whalepod.WorkspaceError, match="does not exist"):
        async with api.open_runtime(api.tmp_path / "gone"):
            pass


@every_flavour
async def test_bad_arguments_are_refused_and_harm_nothing(api):
    async with api.open() as (runtime, _):
        chat = await runtime.new_conversation()
        for mistake, message in [
            (lambda: chat.send(None), "`text` must be str, not NoneType"),
            (lambda: chat.run(b"Go"), "`text` must be str, not bytes"),
            (lambda: chat.send("Go", timeout="5"), "`timeout` must be float or None"),
            (lambda: chat.send("Go", timeout=float("nan")), "above zero"),
            (lambda: chat.send("Go", attachments=["a.py"]), r"`attachments\[0\]` must be Attachment"),
            (lambda: chat.choose(whalepod.Choices(mode="all")), "`choices.mode`"),
            (lambda: chat.decide("a", "b", whalepod.Decision("no")), "`decision.approved` must be bool"),
            (lambda: chat.export("pdf"), "'markdown' or 'json', not 'pdf'"),
            (lambda: runtime.conversation(7), "`conversation_id` must be str"),
        ]:
            with pytest.raises(InvalidInput, match=message):
                await mistake()
        with pytest.raises(whalepod.NotFound):
            await runtime.conversation("unknown")
        with pytest.raises(TypeError, match="text"):
            await chat.send()
        assert (await chat.run("Go")).status == "completed"


@every_flavour
async def test_use_after_close_is_refused(api):
    async with api.open() as (runtime, _):
        chat = await runtime.new_conversation()
        turn = await chat.send("Go")
    for late in (runtime.new_conversation, runtime.history, chat.view, lambda: chat.run("Go")):
        with pytest.raises(Closed):
            await late()
    await turn.stop()


def test_the_wrong_api_for_an_event_loop_names_the_right_one(tmp_path):
    async def open_with(module):
        async with module.open_runtime(None, home=tmp_path):
            pass

    with pytest.raises(InvalidInput, match=r"use `whalepod\.aio"):
        asyncio.run(open_with(whalepod))
    with pytest.raises(InvalidInput, match="use `whalepod` itself"):
        trio.run(open_with, whalepod.aio)


@flavours("trio")
async def test_a_trio_runtime_refuses_another_thread(api):
    async with api.open() as (runtime, _):
        with pytest.raises(InvalidInput, match="from_thread"):
            await trio.to_thread.run_sync(trio.run, runtime.history)


@flavours("sync")
async def test_a_blocking_call_on_the_runtimes_own_thread_fails_and_does_not_hang(api):
    @whalepod.tool(read_only=True)
    async def peek():
        await runtime.history()

    async with api.open([Reply(calls=[call("peek")])], tools=[peek]) as (runtime, sim):
        await ask(runtime)
    assert "runtime's own thread" in sim.chats[-1].results[0]


@every_flavour
async def test_a_crash_of_the_runtime_is_one_of_our_errors(api, monkeypatch):
    async def crash(self):
        await trio.sleep(0.01)
        raise ZeroDivisionError

    async def outlive_it():
        async with api.open() as (runtime, _):
            with contextlib.suppress(Closed):
                while True:
                    await runtime.history()

    monkeypatch.setattr(Supervisor, "run", crash)
    with pytest.raises(whalepod.WhalepodError, match="crashed: ZeroDivisionError"):
        await outlive_it()
