"""A round with several questions open at once."""

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=5)


def test_the_card_shows_them_one_after_another_and_a_shortcut_answers_only_one(open_chat):
    files = {".env.one": "A=first\n", ".env.two": "B=second\n"}
    chat = open_chat([Reply(calls=[call("read_file", path=name) for name in files]), Reply("Done.")], files)
    chat.send("Go")
    card = chat.page.locator(".approval")
    expect(card).to_contain_text(".env.one")
    chat.page.keyboard.press("Control+Enter")
    expect(card).to_contain_text(".env.two")
    chat.button("Reject").click()
    expect(chat.answer("Done.")).to_be_visible()
    first, second = chat.sim.chats[-1].results
    assert "A=first" in first
    assert second == "The user rejected this call."
