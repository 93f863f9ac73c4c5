"""Choosing what to always allow on an approval, and revoking it in Settings."""

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=5)


def running(*lines):
    return [*(Reply(calls=[call("run_terminal_command", command=line)]) for line in lines), Reply("Done.")]


def test_a_scope_is_chosen_on_the_card_and_revoked_in_settings(open_chat):
    script = {"First": running("echo a | tail -60", "echo b | tail -20"), "Second": running("echo c | tail")}
    chat = open_chat(script)
    chat.send("First")
    chat.button("Options").click()
    expect(chat.page.get_by_role("radio", name="Only this command, in ./")).not_to_be_checked()
    expect(chat.page.get_by_role("radio", name="that starts with echo or tail")).to_be_checked()
    chat.button("Always allow in this workspace").click()
    expect(chat.answer("Done.")).to_be_visible()

    chat.button("Settings").click()
    rules = chat.page.get_by_role("list", name="In this workspace").get_by_role("listitem")
    expect(rules).to_have_count(2)
    chat.button("Revoke", within=rules.filter(has_text="tail")).click()
    expect(rules).to_contain_text(["echo"])
    expect(rules).to_have_count(1)

    chat.button("Back to the chat").click()
    chat.send("Second")
    chat.button("Options").click()
    expect(chat.page.get_by_role("radio", name="starts with tail")).to_be_visible()
    chat.page.get_by_role("radio", name="Only this command").check()
    chat.button("Always allow in this chat").click()
    expect(chat.page.get_by_role("radiogroup")).to_be_hidden()
    chat.button("Settings").click()
    expect(chat.page.get_by_role("list", name="In this chat")).to_contain_text("echo c | tail")
