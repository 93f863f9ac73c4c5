"""A command's card says how it ran, live and after a reload, and Settings can turn the sandbox off."""

import shutil

from playwright.sync_api import expect

from tests.support.api import shell
from tests.support.prerequisites import need
from tests.support.simulation import Reply


def test_a_read_only_command_runs_unasked_until_the_sandbox_is_turned_off(open_chat):
    need(shutil.which("bwrap"), "bubblewrap")
    script = [Reply(calls=[shell("touch made; false", readOnly=True)])]
    chat = open_chat({"First": script, "Second": script})
    chat.send("First")
    expect(chat.answer("Done.")).to_be_visible()
    chat.page.reload()
    expect(chat.answer("Done.")).to_be_visible()
    chat.page.locator(".activity [aria-expanded=false]").first.click()
    expect(chat.page.get_by_text("read-only", exact=True)).to_be_visible()

    chat.button("Settings").click()
    chat.page.get_by_label("Sandbox for commands").select_option("off")
    chat.button("Back to the chat").click()
    chat.send("Second")
    expect(chat.button("Options")).to_be_visible()
