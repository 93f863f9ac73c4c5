"""What the user has typed is not lost with its tab, and what the model has written reads as it is."""

import os
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import Bridge, open_page
from tests.support.simulation import Reply, call, simulation_in_thread

pytestmark = pytest.mark.slow(seconds=5)


def with_a_comment(open_chat):
    edit = call("edit_file", path="a", search="one", replace="two")
    chat = open_chat([Reply(calls=[edit]), Reply("Done.")], {"a": "one\n"}, mode="full-access")
    chat.ask("Count on", "1 file changed")
    chat.button("Review").click()
    expect(chat.page.get_by_role("insertion")).to_have_text("two")
    chat.page.keyboard.type("jjc")
    chat.page.get_by_role("textbox", name="Comment").fill("Why not three?")
    chat.button("New chat").click()
    return chat


def test_unsent_comments_keep_their_tab_open_and_outlast_the_chats_deletion(open_chat):
    chat = with_a_comment(open_chat)
    chat.menu("Close other idle chats")
    chat.page.reload()
    assert chat.page.evaluate("sessionStorage.state.includes('Why not three?')")

    chat.button("History").click()
    chat.page.get_by_role("listitem").hover()
    chat.button("Delete").click()
    expect(chat.tab("Count on")).to_have_count(0)
    chat.tabs.first.click()
    expect(chat.message).to_have_value("./a:1\n> two\nWhy not three?")


def test_a_closed_tab_with_unsent_words_is_offered_back_and_opens_only_once(open_chat):
    chat = with_a_comment(open_chat)
    chat.tab("Count on").press("Delete")
    chat.button("Reopen").click()
    chat.message.fill("A draft")
    chat.tab("Count on").press("Delete")
    chat.page.get_by_role("navigation", name="Recent").get_by_role("button").click()
    chat.button("Reopen").click()
    expect(chat.message).to_have_value("A draft")
    assert chat.tab("Count on").count() == 1


def test_a_file_name_cannot_turn_its_own_letters_round(open_chat):
    create = call("create_file", path="notes\u202etxt.sh", content="true\n")
    chat = open_chat([Reply(calls=[create]), Reply("Done.")])
    chat.send("Go")
    expect(chat.approval).to_be_visible()
    assert "notes⟨U+202E⟩txt.sh" in chat.approval.inner_text()
    chat.button("Approve").click()
    assert "\u202e" not in chat.answer("1 file changed").inner_text()
    chat.button("Review").click()
    expect(chat.page.locator(".review .file-name")).to_have_text("notes⟨U+202E⟩txt.sh")


def test_a_formulas_label_does_not_take_the_place_of_the_message_box(open_chat):
    chat = open_chat(Reply("$$\nx \\tag{1} \\label{composer}\n$$"))
    expect(chat.ask("Go", "").locator("math")).to_be_visible()
    chat.message.fill("More")
    chat.button("Send").click()
    expect(chat.message).to_be_focused()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_settings_open_in_a_folder_whose_name_is_not_utf8(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (parent := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    with simulation_in_thread(()) as sim:
        bridge = Bridge(sim, parent)
        bridge.start()
        try:
            with open_page(browser, bridge.address.page) as chat:
                chat.button("Settings").click()
                expect(chat.page.get_by_label("Isolate new chats")).to_be_visible()
        finally:
            bridge.stop()
