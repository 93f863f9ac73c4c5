"""History's search and trash, the button under a plan, errors in the user's language, and narrow pages."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=10)

# What is cut off at the side of the page. A row that scrolls, such as the tabs, can be reached.
OUT_OF_REACH = """() => [...document.querySelectorAll("button, input, select, textarea")].filter((each) => {
  const { left, right, width } = each.getBoundingClientRect();
  const shown = width > 0 && each.checkVisibility({ opacityProperty: each.tagName !== "SELECT" });
  return shown && !each.closest("[role=tablist]") && (left < -1 || right > innerWidth + 1);
}).map((each) => each.ariaLabel ?? each.textContent)"""


def test_chats_are_forked_found_deleted_restored_and_erased(open_chat):
    chat = open_chat([Reply("Filler. " * 40 + "The <b>cache</b> is a (LRU) of Parsers.")])
    chat.ask("Explain the build", "Parsers")
    for title in ("(2) Explain the build", "(3) Explain the build"):
        chat.menu("Fork chat")
        expect(chat.tab(title)).to_have_attribute("aria-selected", "true")

    chat.button("History").click()
    listed = chat.page.get_by_role("list", name="History").get_by_role("listitem")
    chat.page.get_by_role("searchbox").fill("  parsers (3) (lru) ")
    expect(listed).to_have_count(1)
    expect(listed).to_contain_text("<b>cache</b> is a (LRU) of Parsers.")
    expect(listed.locator("mark")).to_have_text(["(3)", "(LRU)", "Parsers"])
    chat.page.get_by_role("searchbox").fill(" ")
    for left in (3, 2, 1):
        expect(listed).to_have_count(left)
        listed.first.hover()
        chat.button("Delete", within=listed.first).click()
    expect(listed).to_have_count(0)

    chat.button("Trash").click()
    trashed = chat.page.get_by_role("list", name="Trash").get_by_role("listitem")
    chat.button("Restore", within=trashed.filter(has_text="(2)")).click()
    expect(trashed).to_have_count(2)
    for answer in ("Cancel", "Delete for good"):
        chat.button("Delete for good", within=trashed.filter(has_text="(3)")).click()
        chat.button(answer, within=chat.dialog).click()
    expect(trashed).to_have_count(1)
    assert len(chat.sent("eraseConversation")) == 1
    chat.button("Empty the trash").click()
    chat.button("Delete for good", within=chat.dialog).click()
    expect(chat.page.get_by_text("The trash is empty.")).to_be_visible()
    chat.button("Chats").click()
    expect(listed).to_contain_text(["(2) Explain the build"])


def test_a_plan_is_started_with_one_button_also_in_a_narrow_page(open_chat):
    create = call("create_file", path="notes.txt", content="hello\n")
    script = {
        "Hello": [Reply("Hi.")],
        "Add notes": [Reply("1. Create notes.txt.")],
        "Carry out the plan.": [Reply(calls=[create]), Reply("Done.")],
    }
    chat = open_chat(script, page={"viewport": {"width": 170, "height": 640}})
    mode, start = chat.page.get_by_label("Mode", exact=True), chat.button("Start the work")
    chat.ask("Hello", "Hi.")
    mode.select_option("plan")
    expect(mode).to_have_value("plan")
    expect(start).to_be_hidden()
    chat.ask("Add notes", "Create notes.txt.")
    chat.page.reload()
    start.dblclick()
    expect(chat.approval).to_be_visible()
    expect(mode).to_have_value("default")
    assert chat.page.evaluate(OUT_OF_REACH) == []
    chat.button("History").click()
    chat.page.get_by_role("searchbox").fill("notes.txt")
    expect(chat.page.get_by_role("list", name="History")).to_contain_text("1. Create notes.txt.")
    chat.button("Back to the chat").click()
    chat.approval.locator(".primary").click()
    chat.answer("Done.")
    assert (chat.work / "notes.txt").read_text() == "hello\n"
    assert len(chat.sent("sendMessage")) == 1
    expect(start).to_be_hidden()

    for width in (170, 390):
        chat.page.set_viewport_size({"width": width, "height": 640})
        for screen in ("History", "Trash", "Settings", "Back to the chat"):
            chat.button(screen).click()
            assert chat.page.evaluate(OUT_OF_REACH) == [], (width, screen)
        chat.button("More").click()
        assert chat.page.evaluate(OUT_OF_REACH) == [], width
        chat.page.keyboard.press("Escape")


def test_errors_are_in_plain_words_and_in_the_users_language(open_chat):
    chat = open_chat([Reply(fault=402)])
    chat.send("Hello")
    chat.answer("Your balance", status="error")

    def refusal(label, typed):
        field = chat.page.get_by_label(label)
        field.fill(typed)
        field.press("Enter")
        return chat.page.locator(".setting").filter(has=field).get_by_role("alert")

    chat.button("Settings").click()
    expect(refusal("Spending limit", "0")).to_have_text("Enter a number above 0, or leave it empty.")
    chat.page.get_by_label("Language").select_option("zh")
    expect(chat.page.get_by_role("alert")).to_have_text("请输入大于 0 的数字，或留空。")
    expect(refusal("输出预留", "many")).to_have_text("请输入大于 0 的整数，或留空。")
    expect(refusal("接口地址", "http://models.invalid")).to_contain_text("models.invalid 不是本机")
    chat.page.reload()
    expect(chat.page.get_by_text(re.compile(r"你在 http://127.0.0.1:\d+ 的余额已用完"))).to_be_visible()


def test_a_page_says_that_it_lacks_the_token_and_gets_it_from_the_new_link(open_chat):
    chat = open_chat([Reply("Hi.")])
    chat.message.fill("A draft")
    chat.bridge.stop()
    chat.bridge.start()
    expect(chat.page.get_by_role("alert")).to_contain_text("lacks the access token")
    other = chat.page.context.new_page()
    other.goto(chat.bridge.address.page.partition("#")[0])
    expect(other.get_by_role("alert")).to_contain_text("lacks the access token")

    other.goto(chat.bridge.address.page)
    expect(chat.page.get_by_role("alert")).to_be_hidden()
    chat.message.press("Enter")
    chat.answer("Hi.")
    expect(chat.prompts).to_contain_text(["A draft"])
