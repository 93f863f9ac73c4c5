"""The runtime's fold and the page's get the same recorded streams, and must agree after every event."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import pytest

from tests.support.built import CHECKOUT
from tests.support.prerequisites import need
from whalepod_protocol.codec import from_plain, to_plain
from whalepod_protocol.events import Event
from whalepod_protocol.fold import State
from whalepod_protocol.history import Conversation

STREAMS = {
    path.stem: [json.loads(line) for line in path.read_bytes().splitlines()]
    for path in sorted(Path(__file__).with_name("streams").glob("*.jsonl"))
}
RECORD_AGAIN = "Extend and run: python -m tests.protocol.record_streams"
FOLD_IN_TYPESCRIPT = """
import { readFileSync } from "node:fs";
import { apply, fromLoaded } from "./src/chat/fold";
const fold = (frames, chat = fromLoaded(frames[0])) => frames.map((frame) => (chat = apply(chat, frame)));
console.log(JSON.stringify(Object.values(JSON.parse(readFileSync(0, "utf8"))).map((frames) => fold(frames))));
"""
# Records that no client is sent decide these: the queue's, and what the model is told.
NOT_FROM_EVENTS = {"queue": [], "title": "", "updatedAt": 0, "contextTokens": 0, "notes": [], "allowed": []}
NOT_ON_THE_PAGE = {"workspaceRebindings": [], "unread": None, "lastMode": None}


@pytest.fixture(scope="module")
def chats():
    """For each stream, the page's state after each frame."""
    tools = CHECKOUT / "bridge" / "vscode" / "node_modules" / ".bin"
    esbuild = need(shutil.which("esbuild", path=tools), "`make vsix` to have run")
    page = CHECKOUT / "bridge" / "webview"
    script = subprocess.check_output(
        [esbuild, "--bundle", "--platform=node"], input=FOLD_IN_TYPESCRIPT.encode(), cwd=page
    )
    states = subprocess.check_output(["node", "-e", script.decode()], input=json.dumps(STREAMS).encode())
    return dict(zip(STREAMS, json.loads(states), strict=True))


def shown(conversation, phase):
    """In one spelling, in which a field that is left out equals its default."""
    whole = from_plain(conversation | NOT_FROM_EVENTS | NOT_ON_THE_PAGE, Conversation)
    whole.messages = [message.without_transcripts() for message in whole.messages]
    return to_plain(whole) | {"phase": phase}


def shown_by_page(chat):
    running = [chat["running"]] if "running" in chat else []
    return shown(chat | {"messages": chat["messages"] + running}, chat.get("phase"))


def test_the_streams_hold_every_type_of_event_as_it_is_spelt_today():
    events = [
        frame for frames in STREAMS.values() for frame in frames if frame["type"] != "conversationLoaded"
    ]
    assert {event["type"] for event in events} == {shape.type for shape in get_args(Event)}, RECORD_AGAIN
    assert [to_plain(from_plain(event, Event)) for event in events] == events, RECORD_AGAIN


@pytest.mark.parametrize("name", STREAMS)
def test_both_folds_agree_with_each_other_and_with_the_runtime(name, chats):
    frames = STREAMS[name]
    state = State(from_plain(frames[0]["conversation"], Conversation))
    for number, (frame, chat) in enumerate(zip(frames, chats[name], strict=True), start=1):
        where = f"{name}.jsonl:{number}, {frame['type']}"
        if frame["type"] == "conversationLoaded":
            assert shown_by_page(chat) == shown(frame["conversation"], frame.get("phase")), where
            assert (chat["queue"], chat["saved"]) == (frame["conversation"]["queue"], frame["saved"]), where
        else:
            state.apply(from_plain(frame, Event))
            assert shown_by_page(chat) == shown(to_plain(state.conversation), to_plain(state.phase)), where
