"""Subagents in the page: live, nested, with their cost, and each with a Stop of its own."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=8)

TASKS = {"Map the parser": "Read a.py", "Fix the typo": "Edit a.py", "Survey the tests": "Take long"}


def script():
    calls = [call("subagent", description=name, prompt=task, write=True) for name, task in TASKS.items()]
    edit = call("edit_file", path="a.py", search="teh", replace="the")
    return {
        "Go": [Reply("I will split this up.", calls=calls), Reply("All three have reported.")],
        "Read": [Reply(calls=[call("read_file", path="a.py")]), Reply("The parser is **one line**.")],
        "Edit": [Reply(calls=[edit]), Reply("Fixed.")],
        "Take long": Reply("So far there are none", gate=threading.Event(), after=2),
    }


def test_they_are_shown_live_asked_for_stopped_alone_and_restored(open_chat):
    chat = open_chat(script(), {"a.py": "# teh parser\n"})
    chat.send("Go")
    reader, writer, slow = (chat.page.get_by_role("group", name=f"Subagent {name}") for name in TASKS)
    expect(reader).to_have_attribute("data-status", "completed")
    expect(reader).to_contain_text("$")
    expect(chat.approval).to_contain_text("Asked by the subagent “Fix the typo”")
    chat.button("Survey the tests").click()
    expect(slow).to_contain_text("So far")
    chat.page.keyboard.press("Control+Enter")
    expect(writer).to_have_attribute("data-status", "completed")
    chat.button("Stop this subagent", slow).click()
    expect(chat.answer("All three have reported.")).to_contain_text("a.py")
    assert (chat.work / "a.py").read_text() == "# the parser\n"

    chat.page.reload()
    expect(slow).to_have_attribute("data-status", "cancelled")
    chat.button("Map the parser").click()
    expect(reader.locator("strong")).to_have_text("one line")
    expect(reader.get_by_role("group", name="Activity")).to_contain_text("Read a.py")


def test_one_that_a_restart_cuts_short_shows_as_interrupted(open_chat):
    chat = open_chat(script(), {"a.py": "# teh parser\n"})
    chat.send("Go")
    chat.button("Survey the tests").click()
    slow = chat.page.get_by_role("group", name="Subagent Survey the tests")
    expect(slow).to_contain_text("So far")
    chat.bridge.stop()
    chat.bridge.start()
    chat.page.goto(chat.bridge.address.page)
    chat.page.reload()
    expect(slow).to_contain_text("Interrupted")
    expect(slow.get_by_role("img", name="Cancelled")).to_have_count(0)
