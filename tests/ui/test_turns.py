"""One conversation: prompts, approvals, stopping, and undo."""

import errno
import os
import re
import shutil
from threading import Event

import pytest
from playwright.sync_api import expect

import whalepod
from tests.support.deepseek import Vault
from tests.support.harness import eventually
from tests.support.repository import repository
from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=25)

EDIT = call("edit_file", path="a.py", search="x = 1", replace="x = 2")
FILES = {"a.py": "x = 1\n"}


def unfinished(text):
    return Reply([text, "never sent"], gate=Event(), after=1)


def test_a_key_is_tested_before_the_first_prompt_and_never_shown(open_chat):
    vault = Vault()
    chat = open_chat(
        [Reply("Use **this**:\n\n```python\nprint('hi')\n```", reasoning="A greeting.")],
        api_key=None,
        host=whalepod.Host(secrets=vault),
        page={"permissions": ["clipboard-read", "clipboard-write"]},
    )
    key = chat.page.get_by_label("API key")
    expect(key).to_be_focused()
    key.fill("sk-wrong-0123456789")
    key.press("Enter")
    expect(chat.page.get_by_role("alert")).to_contain_text("refused the API key. Check that it is whole")
    assert not vault.keys

    key.fill(chat.sim.key)
    chat.button("Save key").click()
    expect(key).to_be_hidden()
    expect(chat.message).to_be_focused()
    assert list(vault.keys.values()) == [chat.sim.key]

    answer = chat.ask("Greet", "Use this")
    expect(answer.locator("strong")).to_have_text("this")
    expect(answer.locator(".hljs-string")).to_have_text("'hi'")
    expect(answer).not_to_contain_text("A greeting.")
    chat.button("Reasoning").click()
    expect(answer).to_contain_text("A greeting.")
    chat.button("Copy code").click()
    assert chat.page.evaluate("navigator.clipboard.readText()") == "print('hi')"

    chat.page.get_by_role("button", name="Usage").click()
    expect(chat.page.get_by_role("group", name="Usage")).to_contain_text(
        re.compile("Requests1.*Cache hits0%")
    )
    chat.button("Settings").click()
    assert chat.sim.key not in chat.page.content() + chat.page.evaluate("JSON.stringify(sessionStorage)")


def test_an_edit_is_approved_by_keyboard_then_undone_and_redone(open_chat):
    chat = open_chat([Reply(reasoning="Hm.", calls=[EDIT]), Reply("Changed.")], FILES)
    chat.send("Change x")
    expect(chat.approval.get_by_role("insertion")).to_have_text("x = 2")
    expect(
        chat.page.get_by_role("group", name="Activity").get_by_role("button", expanded=False)
    ).to_be_visible()
    expect(chat.message).to_be_focused()

    # Someone who meant to send their text has approved nothing.
    chat.page.keyboard.type("A thought")
    chat.page.keyboard.press("Control+Enter")
    expect(chat.queue).to_contain_text("A thought")
    assert not chat.sent("executeToolCall")

    chat.button("Remove queued prompt").click()
    chat.page.keyboard.press("Control+Enter")
    chat.answer("1 file changed")
    assert (chat.work / "a.py").read_text() == "x = 2\n"

    chat.button("Undo").click()
    chat.answer("Changes undone")
    assert (chat.work / "a.py").read_text() == "x = 1\n"
    chat.button("Redo").click()
    chat.answer("1 file changed")
    assert (chat.work / "a.py").read_text() == "x = 2\n"

    (chat.work / "a.py").write_text("mine\n")
    chat.button("Undo").click()
    expect(chat.dialog).to_contain_text(re.compile(r"not put back.*\./a\.py"))
    assert (chat.work / "a.py").read_text() == "mine\n"


def test_an_approval_stays_until_the_runtime_moves_it_and_a_rejection_carries_its_note(open_chat):
    chat = open_chat([Reply(calls=[EDIT]), Reply("Left alone.")], FILES)
    chat.send("Change x")
    expect(chat.approval).to_be_visible()
    chat.page.evaluate("wire.down = true; wire.socket.close()")
    expect(chat.page.get_by_text("Reconnecting")).to_be_visible()
    chat.button("Approve").click()
    expect(chat.page.get_by_role("alert").filter(has_text="Not connected")).to_be_visible()
    expect(chat.approval).to_be_visible()

    chat.page.reload()
    chat.button("Options").click()
    chat.approval.get_by_role("textbox").fill("Use y instead")
    chat.page.keyboard.press("Enter")
    expect(chat.answer("Left alone.")).to_contain_text("1 rejected")
    assert "Use y instead" in chat.sim.chats[-1].results[0]
    assert (chat.work / "a.py").read_text() == "x = 1\n"


def test_a_command_shows_live_output_and_its_undo_lists_the_files_first(open_chat, tmp_path):
    repository(tmp_path / "work", FILES)
    command = "echo $((6 * 7)); until [ -e ../go ]; do sleep 0.05; done; echo made > out.txt # \u202e"
    chat = open_chat([Reply(calls=[call("run_terminal_command", command=command)]), Reply("Ran.")])
    chat.send("Run it")
    expect(chat.approval).to_contain_text(command.replace("\u202e", "⟨U+202E⟩"))
    chat.button("Approve").click()
    chat.answer("42", "running")
    (tmp_path / "go").touch()
    chat.answer("out.txt")

    chat.button("Undo").click()
    expect(chat.dialog).to_contain_text("./out.txt")
    chat.button("Cancel").click()
    assert (chat.work / "out.txt").exists()
    chat.button("Undo").click()
    chat.button("Undo changes").click()
    chat.answer("Changes undone")
    assert not (chat.work / "out.txt").exists()


def test_guidance_interrupts_and_stop_holds_the_queue_as_drafts(open_chat):
    chat = open_chat(
        {"Start": unfinished("Going left"), "right": unfinished("Going right"), "": Reply("Then done.")}
    )
    chat.send("Start")
    chat.answer("Going left", "running")
    chat.message.fill("Go right")
    chat.button("Interrupt and guide").click()
    expect(chat.answer("Going left", "interrupted")).to_contain_text("Interrupted by your guidance")
    chat.answer("Going right", "running")

    chat.sim.script = Reply("Then done.")
    chat.send("Later")
    expect(chat.queue).to_contain_text("1 queued")
    chat.button("Stop").click()
    chat.answer("Going right", "cancelled")
    expect(chat.queue).to_contain_text("1 draft held back")

    chat.button("Edit queued prompt").click()
    chat.queue.get_by_role("textbox").fill("Later, edited")
    chat.button("Save").click()
    expect(chat.queue.get_by_role("textbox")).to_be_hidden()
    chat.button("Send now").click()
    chat.answer("Then done.")
    assert chat.sim.chats[-1].prompt == "Later, edited"


def test_failed_text_is_marked_and_can_be_continued_retried_edited_and_forked(open_chat):
    chat = open_chat(
        Reply("Half of it. Now let me run the tests:"),
        simulator={"completion_review": Reply.json(verdict="incomplete", reason="No.")},
    )
    chat.send("First")
    expect(chat.answer("Half of it", "error")).to_contain_text("not a finished answer")

    chat.sim.script = Reply("The rest.")
    chat.button("Continue").click()
    answer = chat.answer("The rest.")
    chat.sim.script = Reply("Once more.")
    chat.button("Retry", answer).click()
    chat.answer("Once more.")
    expect(chat.answers).to_have_count(2)

    chat.sim.script = Reply("Afresh.")
    chat.button("Edit prompt").click()
    chat.page.get_by_role("textbox", name="Edit prompt").fill("First, edited")
    chat.button("Send again").click()
    chat.button("Drop and send").click()
    chat.answer("Afresh.")
    expect(chat.prompts).to_have_text(["First, edited"])

    chat.ask("Second", "Afresh.")
    expect(chat.answers).to_have_count(2)
    chat.button("Fork from here").last.click()
    expect(chat.tabs).to_have_count(2)
    expect(chat.prompts).to_have_text(["First, edited"])
    expect(chat.message).to_have_value("Second")


def test_the_pickers_choose_for_one_chat_and_the_context_can_be_compacted(open_chat):
    chat = open_chat([Reply(calls=[EDIT]), Reply("I may not.")], FILES | {"AGENTS.md": "Be brief."})
    chat.page.get_by_label("Mode", exact=True).select_option("plan")
    chat.page.get_by_label("Model").select_option("deepseek-v4-pro")
    expect(chat.ask("Change x", "I may not.")).to_contain_text("1 rejected")
    assert chat.sim.chats[-1].body["model"] == "deepseek-v4-pro"
    chat.button("Context: 1 item").click()
    chat.answer("AGENTS.md")

    chat.page.get_by_label("Effort").select_option("low")
    expect(chat.page.get_by_label("Effort")).to_have_value("low")
    expect(chat.page.get_by_label("Mode", exact=True)).to_have_value("plan")
    chat.menu("Compact context")
    chat.answer("Context summarised")
    chat.button("New chat").click()
    expect(chat.page.get_by_label("Mode", exact=True)).to_have_value("default")


def test_a_turn_asks_at_its_spending_limit(open_chat):
    read = Reply(calls=[call("read_file", path="a.py")])
    chat = open_chat([read, Reply("Too dear.")], FILES, spending_limit_usd=1e-9)
    chat.send("Read")
    expect(chat.page.get_by_role("alert")).to_contain_text("reached your spending limit")
    chat.button("End the turn").click()
    chat.answer("The spending limit was reached", "error")
    chat.sim.script = {"Again": [read, Reply("Paid for.")]}
    chat.send("Again")
    chat.button("Keep going").click()
    chat.answer("Paid for.")


def test_a_retry_is_shown_and_doubles_no_text(open_chat):
    recovered = Event()

    async def slow_to_recover(_):
        if len(chat.sim.requests) == 1:
            return Reply("Once", fault="drop")
        await eventually(recovered.is_set)
        return Reply("Once only.")

    chat = open_chat(slow_to_recover)
    chat.send("Go")
    chat.answer("Retrying", "running")
    recovered.set()
    expect(chat.answer().locator(".markdown")).to_have_text("Once only.")


def test_an_answer_that_could_not_be_stored_says_so_until_it_is(open_chat, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    finish = Event()
    chat = open_chat(Reply("Half and whole.", gate=finish, after=1))
    chat.send("Go")
    chat.answer("Half", "running")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        patch.setattr(os, "fdatasync", full_disk, raising=False)
        finish.set()
        chat.answer("Half and whole.")
        expect(chat.page.get_by_role("alert")).to_contain_text("Not saved")
    expect(chat.page.get_by_role("alert")).to_be_hidden()


def test_a_background_job_is_listed_until_it_is_stopped(open_chat):
    chat = open_chat([Reply(calls=[call("start_job", command="sleep 600")])], mode="full-access")
    chat.ask("Serve", "Done.")
    jobs = chat.page.get_by_role("list", name="Background jobs")
    expect(jobs).to_contain_text("sleep 600")
    chat.button("Stop job").click()
    expect(jobs).to_be_hidden()
    assert not any(job.running for job in chat.bridge.runtime.jobs())


def test_a_chat_whose_workspace_is_gone_can_be_rebound(open_chat, tmp_path):
    chat = open_chat(Reply("Here."))
    chat.ask("One", "Here.")
    (tmp_path / "moved").mkdir()
    chat.bridge.run(whalepod.Runtime.set_workspace, tmp_path / "moved")
    shutil.rmtree(chat.work)
    chat.send("Two")
    chat.answer("The workspace cannot be used", "error")
    chat.button("Use the open workspace").click()
    expect(chat.button("Use the open workspace")).to_be_hidden()
    chat.sim.script = Reply("Moved in.")
    chat.button("Continue").click()
    chat.answer("Moved in.")
