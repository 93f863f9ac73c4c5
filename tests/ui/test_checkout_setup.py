"""The set-up command in Settings, and a merge that waits for the lock."""

import json

from playwright.sync_api import expect

from tests.support.simulation import Reply
from tests.ui.test_merging import on_repository, told, turn, work_in_isolation


def test_a_set_up_command_is_saved_beside_others_and_runs(open_chat, tmp_path):
    (tmp_path / "home").mkdir(exist_ok=True)
    settings = tmp_path / "home/settings.json"
    settings.write_text(json.dumps({"checkoutSetup": {"~/other": "make"}}))
    chat = on_repository(open_chat, tmp_path, Reply("Done."), sandbox="off")
    chat.button("Settings").click()
    own, other = (chat.page.get_by_label(f"for checkouts of {each}") for each in (chat.work, "~/other"))
    expect(other).to_have_value("make")
    other.fill("")
    other.press("Enter")
    expect(other).to_have_count(0)
    own.fill(line := "echo ready > set-up")
    own.press("Enter")
    work_in_isolation(chat, "Hi")
    expect(chat.page.get_by_role("insertion")).to_have_text("ready")
    assert json.loads(settings.read_text())["checkoutSetup"] == {str(chat.work): line}


def test_a_merge_that_waits_names_the_holder_and_can_stop_it(open_chat, tmp_path):
    script = {"Own": turn("echo own > own"), "Hold": turn("echo holding; sleep 600")}
    chat = on_repository(open_chat, tmp_path, script)
    chat.send("Hold the lock")
    expect(chat.page.get_by_text("holding", exact=True)).to_be_visible()
    work_in_isolation(chat, "Own work")
    chat.button("Merge").click()
    waiting = told(chat, "Hold the lock")
    expect(waiting).to_contain_text("sleep 600")
    waiting.get_by_role("button", name="Stop").click()
    told(chat, "Merged")
