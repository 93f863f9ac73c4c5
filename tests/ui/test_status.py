"""What the page says of a chat is the runtime's word: after a reload, a crash, and in a second window."""

import json
import re
import subprocess
import sys
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_page
from tests.support.harness import eventually
from tests.support.simulation import Reply
from tests.support.wire import environment

pytestmark = pytest.mark.slow(seconds=20)


def unfinished(text):
    return Reply([text, " and done."], gate=Event(), after=1)


def state_is(chat, title, state):
    expect(chat.tab(title)).to_have_attribute("data-state", state)


def queue(chat, *prompts):
    for text in prompts:
        chat.send(text)
        expect(chat.queue).to_contain_text(text)
        expect(chat.queue).not_to_contain_text("Sending")


def restart(chat):
    chat.bridge.stop()
    chat.bridge.start()
    chat.page.goto(chat.bridge.address.page)


def test_marks_outlast_a_reload_and_count_only_what_is_held(open_chat):
    chat = open_chat({"First": (first := unfinished("One")), "": unfinished("Going")})
    chat.send("First")
    chat.answer("One", "running")
    queue(chat, "Second", "Third")
    chat.button("New chat").click()
    first.gate.set()
    expect(chat.page.get_by_text("“First” has finished")).to_be_visible()

    async def stop_second(runtime):
        await eventually(
            lambda: runtime.generations() and runtime.generations()[0].prompt.content == "Second"
        )
        (running,) = runtime.generations()
        await (await runtime.conversation(running.conversation_id)).stop(running.generation_id)

    chat.bridge.run(stop_second)
    state_is(chat, "First", "held")
    chat.page.reload()
    state_is(chat, "First", "held")

    chat.tab("First").click()
    chat.send("Fourth")
    chat.answer("Going", "running")
    queue(chat, "Fifth")
    expect(chat.queue).to_contain_text("1 draft held back · 1 queued")


def test_an_empty_balance_holds_the_queue_and_is_marked_until_it_is_seen(open_chat):
    chat = open_chat({"First": (first := unfinished("One")), "": Reply(fault=402)})
    chat.send("First")
    chat.answer("One", "running")
    queue(chat, "Second", "Third", "Fourth")
    chat.button("New chat").click()
    address = chat.page.url
    chat.page.goto("about:blank")
    first.gate.set()
    chat.bridge.run(lambda runtime: eventually(lambda: not runtime.activity()))
    chat.page.goto(address)
    state_is(chat, "First", "error")
    expect(chat.page.get_by_role("navigation", name="Recent")).to_contain_text("Failed · work")
    chat.tab("First").click()
    expect(chat.queue).to_contain_text("2 drafts held back")
    state_is(chat, "First", "held")

    chat.sim.script = Reply("Paid up.")
    chat.button("Send now").click()
    expect(chat.answers.filter(has_text="Paid up.")).to_have_count(2)


def test_a_new_prompt_waits_behind_one_that_is_being_edited(open_chat, browser):
    chat = open_chat({"Start": (first := unfinished("One")), "": Reply("Next.")})
    chat.send("Start")
    chat.answer("One", "running")
    queue(chat, "Old words")
    chat.button("Edit queued prompt").click()
    (box := chat.queue.get_by_role("textbox")).fill("New words")
    first.gate.set()
    chat.answer("One and done.")
    queue(chat, "Later")
    with open_page(browser, chat.bridge.address.page) as second:
        second.tab("Start").click()
        expect(second.queue).to_contain_text("Waiting for an edit in another window")
        box.press("Enter")
        for window in chat, second:
            expect(window.prompts).to_have_text(["Start", "New words", "Later"])


def test_another_process_s_turns_and_its_crash_show_and_its_drafts_stay_with_it(open_chat, browser, tmp_path):
    theirs = unfinished("Theirs")
    chat = open_chat({"Mine": Reply("Done."), "Theirs": theirs, "": unfinished("Going")})
    chat.ask("Mine", "Done.")
    (tmp_path / "other").mkdir()
    command = [sys.executable, "-m", "whalepod_bridge", "serve", "--json"]
    options = {"cwd": tmp_path / "other", "env": environment(chat.sim, tmp_path), "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **options) as process:
        try:
            with open_page(browser, json.loads(process.stdout.readline())["page"]) as second:
                second.page.get_by_role("button", name=re.compile("Mine.*work")).click()
                second.answer("Done.")
                second.send("Theirs")
                state_is(chat, "Mine", "elsewhere")
                theirs.gate.set()
                chat.answer("Theirs and done.")

                second.send("Doomed")
                second.answer("Going", "running")
                second.button("New chat").click()
                second.send("Other project")
                second.answer("Going", "running")
                queue(second, "A draft")
                chat.button("New chat").click()
                chat.bridge.run(lambda runtime: runtime.look_elsewhere())
                expect(chat.page.get_by_role("navigation", name="Recent")).to_contain_text("another window")
                process.kill()
        finally:
            process.kill()
    state_is(chat, "Mine", "interrupted")
    expect(chat.page.get_by_role("navigation", name="Recent")).to_contain_text("Interrupted · other")
    chat.page.reload()
    expect(chat.page.get_by_role("navigation", name="Recent")).to_contain_text("Interrupted · other")
    expect(chat.tabs).to_have_text([re.compile("Mine"), "New chat"])


def test_a_mode_is_never_widened_by_the_default_nor_narrowed_in_silence(open_chat):
    chat = open_chat(Reply("Done."), mode=None)
    mode = chat.page.get_by_role("combobox", name="Mode", exact=True)
    chat.ask("Old", "Done.")
    chat.button("Settings").click()
    mode.select_option("auto-approve")
    expect(mode).to_have_value("auto-approve")
    chat.button("New chat").click()
    expect(mode).to_have_value("auto-approve")
    chat.tab("Old").click()
    expect(mode).to_have_value("default")

    mode.select_option("full-access")
    expect(mode).to_have_value("full-access")
    restart(chat)
    expect(notice := chat.page.get_by_text("was set to “Full access”")).to_be_visible()
    chat.button("Use “Full access”").click()
    expect(mode).to_have_value("full-access")
    expect(notice).to_be_hidden()


def test_an_import_an_export_and_a_fork_say_what_they_did(open_chat, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "work", target_is_directory=True)
    folder = {"uri": (tmp_path / "link").as_uri(), "name": "work", "alias": "work"}
    old = {
        "schemaVersion": 2,
        "id": "old",
        "title": "From before",
        "createdAt": 1,
        "updatedAt": 1,
        "model": "deepseek-chat",
        "workspaceBinding": {**folder, "revision": "0" * 24, "folders": [folder]},
        "messages": [
            {"id": role, "role": role, "content": f"By the {role}"} for role in ("user", "assistant")
        ],
    }
    (tmp_path / "history").mkdir()
    (tmp_path / "history" / "old.json").write_text(json.dumps(old))
    (tmp_path / "settings.json").write_text('{"permissionMode": "auto-approve"}')
    chat = open_chat(unfinished("Half way"))
    chat.button("Import").click()
    expect(chat.dialog).to_contain_text("New chats start in “Auto-approve”")
    expect(chat.dialog).not_to_contain_text("could not")
    chat.button("Close").click()
    chat.page.get_by_role("navigation", name="Recent").get_by_text("From before").click()
    chat.answer("By the assistant")
    expect(chat.page.locator(".dock")).to_be_empty()

    chat.send("Go on")
    chat.answer("Half way", "running")
    with chat.page.expect_download() as download:
        chat.menu("Export as Markdown")
    assert download.value.path().read_text().endswith("Half way\n\n*Running.*\n")
    chat.menu("Fork chat")
    expect(chat.page.get_by_text("still running was left out")).to_be_visible()
