"""The kit by itself: mailboxes, asks, the crash guard, and helpers beside a block."""

import subprocess
import sys

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from whalepod_actors.kit import Actor, Ask, beside, ungrouped
from whalepod_protocol.errors import Busy, Closed


class Echo(Actor):
    """Keeps what it is told, answers an ask with all of that, and raises an error that it is told."""

    kind = "echo"

    def __init__(self, name="echo"):
        super().__init__(name)
        self.heard, self.ends = [], []

    async def main(self):
        while (message := await self.receive()) != "stop":
            if isinstance(message, Exception):
                raise message
            if isinstance(message, Ask):
                message.answer(list(self.heard))
            else:
                self.heard.append(message)

    def stopped(self, error):
        self.ends.append(error)


async def test_mail_is_read_in_the_order_told_and_telling_never_waits():
    echo = Echo()
    for number in range(1000):
        echo.tell(number)
    async with beside(echo.run):
        assert await echo.ask(Ask()) == list(range(1000))


async def test_an_ask_keeps_its_first_answer():
    ask = Ask()
    ask.answer(1)
    ask.fail(Busy())
    ask.answer(2)
    assert await ask.wait() == 1


@pytest.mark.parametrize(
    ("last", "refusal"), [("stop", Closed), (KeyError("a bug"), Closed), (Busy("ours"), Busy)]
)
async def test_whoever_waits_on_a_dead_actor_gets_an_answer(last, refusal, caplog):
    echo, queued = Echo(), Ask()
    echo.tell(last)
    echo.tell(queued)
    await echo.run()
    with pytest.raises(refusal):
        await queued.wait()
    with pytest.raises(Closed):
        await echo.ask(Ask())
    assert echo.ends == [None if last == "stop" else last]
    assert ("echo crashed" in caplog.text) == isinstance(last, KeyError)


async def test_a_crash_stays_where_it_happened():
    parent, doomed, sibling = Echo("parent"), Echo("doomed"), Echo("sibling")
    async with beside() as nursery:
        parent.spawn(nursery, doomed)
        parent.spawn(nursery, sibling)
        doomed.tell(KeyError())
        await wait_all_tasks_blocked()
        assert await sibling.ask(Ask()) == []
        [child] = parent.statistics().children
        assert (child.name, child.handled, child.mailbox) == ("sibling", 1, 0)
    assert sibling.ends == [None]


async def test_a_crash_during_cancellation_is_reported_and_only_the_cancellation_gets_out():
    class Untidy(Echo):
        async def main(self):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(trio.sleep_forever)
                await fail_when_cancelled()

    untidy = Untidy()
    with trio.move_on_after(0) as scope:
        await untidy.run()
    assert scope.cancelled_caught
    assert [type(error) for error in untidy.ends] == [KeyError]


async def fail_when_cancelled():
    try:
        await trio.sleep_forever()
    finally:
        raise KeyError


async def test_helpers_have_ended_when_the_block_has():
    ended = []

    async def helper():
        try:
            await trio.sleep_forever()
        finally:
            ended.append(True)

    async def work():
        async with beside(helper) as nursery:
            nursery.start_soon(helper)
            return "done"

    assert (await work(), ended) == ("done", [True, True])


async def test_an_error_in_the_block_comes_out_alone_with_its_own_context():
    with pytest.raises(Busy) as caught:  # noqa: PT012
        async with beside(trio.sleep_forever), beside(trio.sleep_forever):
            try:
                raise OSError
            except OSError:
                raise Busy  # noqa: B904
    assert isinstance(caught.value.__context__, OSError)


async def test_an_error_in_a_helper_ends_the_block():
    async def helper():
        raise Busy

    with pytest.raises(Busy):
        async with beside(helper):
            await trio.sleep_forever()


async def test_cancellation_passes_through_but_hides_no_error():
    with trio.move_on_after(0) as scope:
        async with beside(trio.sleep_forever):
            await trio.sleep_forever()
    assert scope.cancelled_caught
    with pytest.raises(KeyError), trio.move_on_after(0):
        async with beside(fail_when_cancelled):
            await trio.sleep_forever()


def test_ctrl_c_wins_over_an_error():
    with pytest.raises(KeyboardInterrupt), ungrouped():
        raise BaseExceptionGroup("", [KeyError(), BaseExceptionGroup("", [KeyboardInterrupt()])])


def test_the_kit_loads_nothing_of_the_protocol_but_its_errors():
    code = "import sys, whalepod_actors.kit; print(*sorted(m for m in sys.modules if 'protocol.' in m))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "whalepod_protocol.errors"
    ]
