import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=5)

STEPS = [
    "Find where <b>dates</b> are parsed",
    "Accept a time zone, also in the dates of old exports",
    "Test it",
]
FILES = {
    ".claude/skills/release/SKILL.md": "---\ndescription: Cut one.\nargument-hint: [version]\n---\nBODY",
    ".agents/skills/review/SKILL.md": "---\ndescription: Review the changes that are not committed.\n---\n",
}


def todos(*statuses):
    steps = [{"content": content, "status": status} for content, status in zip(STEPS, statuses, strict=True)]
    return Reply(calls=[call("todo_write", todos=steps)])


@pytest.mark.parametrize(
    ("locale", "name", "count"),
    [
        ("en-US", "Checklist", "1 of 3 done"),
        ("es", "Lista de tareas", "1 de 3"),
        ("zh-CN", "任务清单", "1/3"),
    ],
)
def test_the_latest_checklist_is_shown_also_after_a_reload(open_chat, locale, name, count):
    script = [todos(*["pending"] * 3), todos("completed", "in_progress", "pending"), todos(*["wrong"] * 3)]
    chat = open_chat(script, page={"locale": locale})
    chat.page.locator("textarea").fill("Go")
    chat.page.keyboard.press("Enter")
    for _ in range(2):
        expect(chat.page.locator("article[data-status=completed]")).to_be_visible()
        checklist = chat.page.get_by_role("group", name=name, exact=True)
        expect(checklist).to_contain_text(count)
        expect(checklist.get_by_role("listitem")).to_have_text(STEPS)
        chat.page.reload()


def test_a_skill_is_completed_and_called(open_chat):
    chat = open_chat([Reply("Released.")], FILES)
    options = chat.page.get_by_role("listbox", name="Skills").get_by_role("option")
    chat.message.press_sequentially("/re")
    expect(options).to_contain_text(["/release [version]", "/review"])
    chat.message.press_sequentially("l")
    expect(options).to_have_count(1)
    chat.message.press("Tab")
    chat.message.press_sequentially("2.0 /re")
    expect(options).to_have_count(0)
    chat.message.press("Enter")
    chat.answer("Released.")
    assert (chat.sim.chats[0].prompt, b"BODY" in chat.sim.chats[0].raw) == ("/release 2.0 /re", True)
