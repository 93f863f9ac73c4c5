"""Reviewing changes by file and by hunk, and what the card says after an undo."""

from playwright.sync_api import expect

from tests.support.repository import repository
from tests.support.simulation import Reply, call

TEXT = "".join(f"line_{n} = {n}\n" for n in range(1, 61))


def edit(path, search, replace):
    return call("edit_file", path=path, search=search, replace=replace)


def shell(command):
    return call("run_terminal_command", command=command)


def turn(*calls):
    return [*(Reply(calls=[each]) for each in calls), Reply("Done.")]


def test_hunks_are_kept_reverted_and_commented_on_by_keyboard(open_chat, tmp_path):
    repository(tmp_path / "work", {"a.py": TEXT})
    script = {
        "First": turn(edit("a.py", "line_5 = 5", "draft = 5"), edit("a.py", "line_30 = 30", "thirty = 30")),
        "Second": turn(edit("a.py", "draft", "five"), shell("echo 'last = 61' >> a.py; echo two > done")),
        "address": Reply("Renamed."),
    }
    chat = open_chat(script, mode="full-access")
    page, file = chat.page, chat.work / "a.py"
    chat.ask("First", "1 file changed")
    chat.ask("Second", "2 files changed")
    chat.menu("Review changes")
    added = page.get_by_role("region", name="./a.py").get_by_role("insertion")
    expect(added).to_have_text(["five = 5", "thirty = 30", "last = 61"])

    page.keyboard.type("jjr")
    expect(page.get_by_role("group", name="Line 5")).to_contain_text("Reverted")
    assert file.read_text() == TEXT.replace("line_30", "thirty") + "last = 61\n"
    page.keyboard.type("b")
    expect(page.get_by_text("0 of 4 reviewed")).to_be_visible()
    assert "five = 5" in file.read_text()
    page.keyboard.type("jyjc")
    page.keyboard.type("Call it <b>final</b>, really")
    page.reload()
    chat.menu("Review changes")
    expect(added).to_have_text(["five = 5", "last = 61"])
    expect(page.get_by_role("textbox", name="Comment")).to_have_value("Call it <b>final</b>, really")

    page.get_by_role("combobox", name="Changes of").select_option(label="Second")
    expect(page.get_by_role("deletion")).to_have_text("draft = 5")
    chat.button("Send comments").click()
    chat.answer("Renamed.")
    told = chat.sim.chats[-1].messages[-1]["content"]
    assert "./a.py:61\n> last = 61\nCall it <b>final</b>, really" in told
    assert "only these hunks of earlier changes: ./a.py:5" in told


def test_the_card_is_true_after_a_conflict_behind_the_lock_and_after_a_forks_undo(open_chat):
    script = {
        "Edit": turn(edit("a", "1", "2"), edit("b", "1", "2")),
        "Hold": turn(shell("touch held; until [ -e go ]; do sleep 0.05; done")),
    }
    chat = open_chat(script, {"a": "1\n", "b": "1\n"}, mode="full-access")
    card = chat.page.get_by_role("group", name="Changed files").first
    chat.ask("Edit both", "2 files changed")
    (chat.work / "b").write_text("mine\n")
    chat.send("Hold the lock")
    while not (chat.work / "held").exists():
        chat.page.wait_for_timeout(20)
    chat.button("Undo", card).click()
    expect(card.get_by_role("status")).to_contain_text("touch held")
    (chat.work / "go").touch()
    chat.dialog.get_by_role("button").click()
    expect(card).to_contain_text("Partly undone")
    expect(card.get_by_role("listitem").filter(has_text="Reverted").get_by_title("./a")).to_be_visible()
    expect(chat.button("Bring back file", card)).to_have_count(1)
    expect(chat.button("Redo", card)).to_be_visible()

    (chat.work / "b").write_text("2\n")
    expect(chat.answers.and_(chat.page.locator("[data-status=completed]"))).to_have_count(2)
    chat.menu("Fork")
    expect(chat.tabs).to_have_count(2)
    chat.button("Revert file", card).click()
    expect(card).to_contain_text("Changes undone")
    chat.tabs.and_(chat.page.locator("[aria-selected=false]")).click()
    expect(card).to_contain_text("Changes undone")


def test_a_large_change_is_shown_a_page_at_a_time(open_chat, tmp_path):
    repository(tmp_path / "work", {"a": ""})
    chat = open_chat(
        turn(shell("seq 6000 > big; for n in $(seq 300); do echo $n > f$n; done")), mode="full-access"
    )
    chat.ask("Make many", "301 files changed")
    chat.button("Review").click()
    added = chat.page.get_by_role("insertion")
    expect(chat.page.get_by_role("region", name="./big")).to_contain_text("+6000")
    count = added.count()
    assert count <= 600
    chat.button("Next page").click()
    expect(added.first).to_have_text(str(count + 1))
    chat.page.get_by_role("searchbox").fill("f123")
    expect(added).to_have_text(["123"])
