"""What is typed, attached or clicked arrives once and as meant, and answers read as they were written."""

from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=15)

TOUCH = Reply(calls=[call("run_terminal_command", command="touch ran")])


def visit_settings(chat):
    chat.button("Settings").click()
    chat.button("Back to the chat").click()


def double_click(chat, button, first_took_effect):
    """The second half lands on whatever the first has left under the pointer."""
    button.click()
    first_took_effect()
    chat.page.mouse.down(click_count=2)
    chat.page.mouse.up(click_count=2)


def test_a_queued_prompt_waits_for_its_edit_and_keeps_its_place(open_chat):
    chat = open_chat(
        {"Start": (first := Reply(["One", " done."], gate=Event(), after=1)), "": Reply("Next.")}
    )
    chat.send("Start")
    chat.answer("One", "running")
    chat.send("Old words")
    chat.send("Last")
    expect(chat.button("Edit queued prompt")).to_have_count(2)
    chat.button("Edit queued prompt").first.click()
    box = chat.queue.get_by_role("textbox")
    box.fill("New words")
    first.gate.set()
    chat.answer("One done.")
    visit_settings(chat)
    chat.page.reload()
    expect(box).to_have_value("New words")
    assert len(chat.sim.chats) == 1

    box.press("Enter")
    expect(chat.prompts).to_have_text(["Start", "New words", "Last"])
    expect(chat.queue).to_be_hidden()


def test_a_note_outlasts_its_card_and_no_twice_approves_nothing(open_chat):
    chat = open_chat([TOUCH, Reply("Over.")])
    chat.send("Run it")
    expect(chat.approval).to_be_visible()
    chat.message.fill("no")
    chat.page.keyboard.press("Control+Enter")
    expect(chat.queue).to_contain_text("no")
    chat.page.keyboard.press("Control+Enter")
    assert not chat.sent("executeToolCall")
    expect(chat.page.get_by_text("nothing was approved")).to_be_visible()

    chat.button("Options").click()
    note = chat.approval.get_by_role("textbox", name="Reject")
    note.fill("Use make")
    visit_settings(chat)
    expect(note).to_have_value("Use make")
    chat.button("Stop").click()
    expect(chat.message).to_have_value("Use make")


def test_a_double_click_undoes_once_and_deletes_one_chat(open_chat):
    chat = open_chat(
        {
            "Make": [Reply(calls=[call("create_file", path="a", content="a")]), Reply("Made.")],
            "": Reply("Hi."),
        }
    )
    chat.ask("Greet", "Hi.")
    chat.button("New chat").click()
    chat.send("Make a file")
    chat.button("Approve").click()
    double_click(chat, chat.button("Undo"), lambda: chat.answer("Changes undone"))
    assert not [frame for frame in chat.sent("undoGeneration") if frame["redo"]]

    chat.button("History").click()
    expect(chat.button("Delete")).to_have_count(2)
    chat.page.get_by_role("list", name="History").get_by_role("listitem").first.hover()
    double_click(chat, chat.button("Delete").first, lambda: expect(chat.button("Delete")).to_have_count(1))
    assert len(chat.sent("deleteConversation")) == 1


def test_completion_is_taken_only_when_chosen_and_follows_spaces_and_the_chats_folder(open_chat, tmp_path):
    chat = open_chat(Reply("Seen."), {"configure.ac": "", "my docs/read me.txt": "MARKER\n"})
    options = chat.page.get_by_role("listbox").get_by_role("option")
    chat.message.press_sequentially("then run ./configure")
    expect(options).to_have_text(["./configure.ac"])
    chat.message.press("Enter")
    expect(chat.message).to_have_value("")
    chat.answer("Seen.")
    expect(chat.prompts).to_have_text(["then run ./configure"])

    (elsewhere := tmp_path / "elsewhere").mkdir()
    chat.bridge.run(lambda runtime: runtime.set_workspace([elsewhere]))
    chat.message.press_sequentially("./my d")
    expect(options).to_have_text(["./my docs/", "./my docs/read me.txt"])
    chat.message.press("Tab")
    expect(options).to_have_text(["./my docs/read me.txt"])
    chat.message.press("Tab")
    expect(chat.message).to_have_value("./my docs/read me.txt ")
    chat.message.press("Enter")
    expect(chat.answers.and_(chat.page.locator("[data-status=completed]"))).to_have_count(2)
    assert b"MARKER" in chat.sim.chats[-1].raw


def test_a_file_that_a_restart_took_is_marked_and_not_left_out_unasked(open_chat):
    def attach(name):
        file = {"name": name, "mimeType": "text/plain", "buffer": b"From outside"}
        chat.page.locator("[type=file]").set_input_files(file)
        expect(chat.button(f"Remove {name}")).to_be_visible()

    chat = open_chat(Reply("Seen."))
    attach("sent.txt")
    chat.ask("Read it", "Seen.")
    attach("unsent.txt")
    chat.bridge.stop()
    chat.bridge.start()
    chat.page.goto(chat.bridge.address.page)
    expect(chat.page.get_by_role("img", name="Not kept")).to_have_count(2)

    chat.send("And this")
    expect(chat.dialog).to_contain_text("unsent.txt")
    chat.button("Cancel").click()
    expect(chat.message).to_have_value("And this")
    assert len(chat.sim.chats) == 1

    chat.button("Retry").click()
    expect(chat.dialog).to_contain_text("sent.txt")
    chat.button("Send without them").click()
    chat.answer("1 incomplete")


def test_an_answer_has_whole_code_blocks_emphasis_tasks_and_formulas(open_chat):
    prose = "**注意：**这是\n\n- [x] Done\n- [ ] Open\n\n"
    prose += "For $5-$10, \\(f'(x)\\) and $\\oops$:\n$$\n\\frac{a}{b}\n$$\n"
    chat = open_chat(
        {
            "Code": [Reply("```py\nfirst = 1\nsec", finish="length"), Reply("ond = 2\n```", reasoning="On.")],
            "Prose": Reply(prose),
        }
    )
    answer = chat.ask("Code", "ond = 2")
    expect(answer.locator("pre")).to_have_text(["first = 1\nsecond = 2"])
    chat.page.reload()
    expect(answer.locator("pre")).to_have_text(["first = 1\nsecond = 2"])
    assert not chat.page.evaluate("performance.getEntries().some(({ name }) => name.includes('temml'))")

    answer = chat.ask("Prose", "Open")
    expect(answer.locator("strong")).to_have_text("注意：")
    assert [box.is_checked() for box in answer.get_by_role("checkbox").all()] == [True, False]
    expect(answer.locator("math")).to_have_count(2)
    expect(answer.locator("mfrac")).to_be_visible()
    expect(answer).to_contain_text("For $5-$10")
    expect(answer.locator("code")).to_have_text(["\\oops"])
