"""The page says nothing that misleads or has stopped being true, and an undo that waits can be cancelled."""

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=5)

EDIT = Reply(calls=[call("edit_file", path="f", search="old", replace="new")])
HOLD = Reply(calls=[call("run_terminal_command", command="echo holding$((1+1)); sleep 600")])


def waiting_undo(open_chat):
    chat = open_chat({"Edit": [EDIT], "Hold": [HOLD]}, {"f": "old\n"}, mode="full-access")
    chat.ask("Edit", "Done.")
    chat.button("New chat").click()
    chat.send("Hold")
    chat.answer("holding2", "running")
    chat.tab("Edit").click()
    chat.button("Undo").click()
    expect(chat.button("Stop that chat")).to_be_visible()
    return chat


def test_an_undo_that_waits_is_cancelled_quietly_and_never_runs(open_chat):
    chat = waiting_undo(open_chat)
    chat.button("Cancel").click()
    expect(chat.button("Stop that chat")).to_be_hidden()
    expect(chat.page.get_by_role("alert")).to_be_hidden()
    chat.tab("Hold").click()
    chat.button("Stop").click()
    chat.answer(status="cancelled")
    chat.tab("Edit").click()
    assert (chat.work / "f").read_text() == "new\n"
    chat.button("Undo").click()
    expect(chat.button("Redo")).to_be_visible()


def test_not_connected_goes_when_the_connection_is_back(open_chat):
    chat = waiting_undo(open_chat)
    chat.page.evaluate("window.lost = wire.socket; lost.close()")
    chat.page.wait_for_function("() => wire.socket !== lost")
    chat.button("History").click()
    expect(chat.page.get_by_role("list", name="History")).to_contain_text("Hold")
    assert chat.page.get_by_text("Not connected to Whalepod.").count() == 0


def test_an_earlier_failure_is_not_put_beside_the_call_that_asks(open_chat):
    chat = open_chat([Reply(calls=[call("read_file", path="absent")]), EDIT], {"f": "old\n"})
    chat.send("Go")
    expect(chat.approval).to_be_visible()
    expect(chat.answers).not_to_contain_text("1 failed")
    chat.button("Approve").click()
    expect(chat.answer("Done.")).to_contain_text("1 failed")


def test_a_continued_turn_is_reviewed_under_the_prompt_that_began_it(open_chat):
    chat = open_chat(Reply(fault=402), {"f": "old\n"}, mode="full-access")
    chat.send("Renew f")
    chat.answer(status="error")
    chat.sim.script = lambda request: Reply("Done.") if request.results else EDIT
    chat.button("Continue").click()
    chat.answer("Done.")
    chat.button("Review").click()
    expect(chat.page.get_by_label("Changes of")).to_contain_text("Continue the turn: Renew f")
