"""Nothing that is done to an event or a view reaches the conversation, the model or the store."""

import contextlib

import attrs
import pytest

from tests.support.harness import rig, runtime_on, yes
from tests.support.simulation import Reply, call
from whalepod_protocol import events
from whalepod_protocol.codec import encode
from whalepod_protocol.copies import detached

MARK = "scribbled"
SCRIPT = [
    Reply("Looking.", calls=[call("read_file", path="./a.txt")]),
    Reply(calls=[call("create_file", path="./b.txt", content="b\n")]),
    Reply("Done."),
]


def scribble_on(value):
    """Write on every part of it that lets itself be written."""
    if attrs.has(type(value)):
        for field in attrs.fields(type(value)):
            scribble_on(part := getattr(value, field.name))
            if isinstance(part, str):
                with contextlib.suppress(AttributeError):
                    setattr(value, field.name, MARK)
    elif isinstance(value, list | tuple):
        for part in value:
            scribble_on(part)
        if isinstance(value, list):
            value.append(MARK)
    elif isinstance(value, dict):
        value[MARK] = MARK


async def check_untouched(r, turn, tmp_path):
    assert len(r.sim.requests) == len(SCRIPT)
    assert not any(MARK.encode() in request.raw for request in r.sim.requests)
    async with runtime_on(r.sim, tmp_path) as again:
        stored = (await (await again.runtime.conversation(turn.chat.id)).view()).conversation
    assert [message.content for message in stored.messages] == ["Go", "Looking.\n\nDone."]
    assert MARK.encode() not in encode(stored)


async def test_a_listener_that_writes_on_events_changes_nothing(tmp_path):
    scribbled = {}

    def scribble(event):
        scribble_on(event)
        scribbled[type(event)] = event

    async with rig(tmp_path, SCRIPT, {"a.txt": "a\n"}, approve=yes) as r:
        with r.runtime.events.listening(scribble):
            turn = await r.start()
            assert (await turn.wait()).status == "completed"
            assert scribbled[events.GenerationAccepted].prompt.content == MARK
            assert r.heard(events.GenerationAccepted)[0].prompt.content == "Go"
    await check_untouched(r, turn, tmp_path)


async def test_writing_on_views_changes_nothing(tmp_path):
    async def approve(request):
        scribble_on(await turn.chat.view())
        return True

    async with rig(tmp_path, SCRIPT, {"a.txt": "a\n"}, approve=approve) as r:
        with r.runtime.events.listening(lambda _: scribble_on((r.runtime.generations(), r.runtime.settings))):
            turn = await r.start()
            assert (await turn.wait()).status == "completed"
        assert not r.runtime.settings.models
    await check_untouched(r, turn, tmp_path)


@pytest.mark.parametrize("kw_only", [False, True])
def test_a_frozen_shape_is_copied_for_the_list_in_it(kw_only):
    shape = attrs.make_class("Shape", {"items": attrs.field(type=list[str])}, frozen=True, kw_only=kw_only)
    original = shape(items=["a"])
    scribble_on(copy := detached(original))
    assert (original.items, copy.items) == (["a"], ["a", MARK])


def test_a_delta_is_not_copied():
    delta = events.Delta("chat", "turn", "text", "content", "Hi")
    assert detached(delta) is delta
