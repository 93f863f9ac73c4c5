"""Isolated chats in the page: starting one, and merging its work."""

import threading

from playwright.sync_api import expect

from tests.support.browser import open_page
from tests.support.isolated import IDENTITY
from tests.support.repository import repository, shell
from tests.support.simulation import Reply, call


def turn(command):
    return [Reply(calls=[call("run_terminal_command", command=command)]), Reply("Done.")]


def on_repository(open_chat, tmp_path, script, **options):
    repository(tmp_path / "work", {"a.txt": "one\n", ".gitignore": "node_modules/\n"}, IDENTITY)
    return open_chat(script, mode="full-access", **options)


def work_in_isolation(chat, prompt):
    chat.menu("New isolated chat")
    chat.ask(prompt, "Done.")
    chat.button("Review and merge").click()


def told(chat, text):
    found = chat.page.locator(".callout").filter(has_text=text)
    expect(found).to_be_visible()
    return found


def subjects(chat):
    return shell(chat.work, "git log --format=%s").splitlines()[:-1]


def test_without_a_repository_the_choice_is_refused_and_the_default_gives_way(open_chat):
    chat = open_chat(Reply("Hello."))
    isolate = chat.page.get_by_role("checkbox", name="Isolate this chat")
    isolate.check()
    expect(isolate).to_have_accessible_description(
        f"An isolated chat needs a Git repository, and {chat.work} is in none. Run “git init” there."
    )
    chat.send("Hi")
    expect(chat.page.get_by_role("alert")).to_contain_text("needs a Git repository")
    expect(chat.message).to_have_value("Hi")
    assert not chat.sim.chats

    chat.button("Settings").click()
    chat.page.get_by_label("Isolate new chats").click()
    expect(chat.page.get_by_label("Isolate new chats")).to_be_checked()
    chat.button("New chat").click()
    expect(chat.page.locator(".isolate")).to_contain_text("git init")
    expect(isolate).not_to_be_checked()
    chat.ask("Hi again", "Hello.")

    shell(chat.work, "git init -q")
    chat.button("New chat").click()
    expect(isolate).to_be_checked()
    chat.ask("And now", "Hello.")
    expect(chat.button("Isolated")).to_be_visible()


def test_a_checked_commit_outlasts_a_reload_and_is_reverted(open_chat, tmp_path):
    script = {
        "Count": turn("echo two >> a.txt; mkdir node_modules; touch node_modules/x"),
        "check pass": turn("echo three >> a.txt"),
    }
    chat = on_repository(open_chat, tmp_path, script)
    page, file = chat.page, chat.work / "a.txt"
    work_in_isolation(chat, "Count on")
    expect(chat.tabs).to_have_accessible_name("Count on · Ready to merge · 1 file to merge +1 −0")
    expect(page.get_by_role("insertion")).to_have_text("two")
    check = f"echo '<b>begun</b>'; until [ -e '{tmp_path}/go' ]; do sleep 0.05; done; grep three a.txt"
    page.get_by_label("Check command").fill(check)
    chat.button("Merge").click()
    expect(page.get_by_role("log")).to_contain_text("<b>begun</b>")
    chat.button("Cancel").click()
    told(chat, "It was stopped")

    chat.button("Merge").click()
    told(chat, "Running the check")
    page.reload()
    told(chat, "Running the check")
    expect(chat.tabs).to_have_attribute("data-state", "merging")
    (tmp_path / "go").touch()
    told(chat, "the check did not pass")
    assert file.read_text() == "one\n"
    chat.button("Have the model fix it").click()
    expect(chat.tabs).to_contain_text("+2")
    assert "<b>begun</b>" in chat.sim.chats[-1].messages[-3]["content"]

    chat.button("Review and merge").click()
    expect(page.get_by_label("Check command")).to_have_value(check)
    chat.button("Commit message").click()
    page.get_by_role("textbox", name="Commit message").fill("Count to three")
    chat.button("Merge as a commit").click()
    expect(told(chat, "Merged 1 file as commit")).to_contain_text("never merge:node_modules/Dependencies")
    assert (subjects(chat), file.read_text()) == (["Count to three"], "one\ntwo\nthree\n")

    shell(chat.work, "git commit -q --allow-empty -m Mine")
    chat.button("Undo the merge").click()
    chat.button("Revert with a commit").click()
    told(chat, "reverts the merge")
    assert (subjects(chat)[0], file.read_text()) == ('Revert "Count to three"', "one\n")
    expect(page.get_by_role("insertion")).to_have_text(["two", "three"])


def test_one_click_resolves_a_conflict_and_the_rest_is_updated_or_discarded(open_chat, tmp_path):
    script = {
        "Resolve": turn("grep -q '<<<<<<<' a.txt && echo 'ours and yours' > a.txt"),
        "Ours": turn("echo ours > a.txt"),
        "Other": turn("echo other > b.txt"),
    }
    chat = on_repository(open_chat, tmp_path, script)
    page, file = chat.page, chat.work / "a.txt"
    work_in_isolation(chat, "Other file")
    work_in_isolation(chat, "Ours now")
    file.write_text("yours\n")
    chat.button("Merge").click()
    expect(told(chat, "conflicting changes").get_by_role("listitem")).to_have_text("a.txt")
    chat.button("Have the model resolve it").click()
    expect(chat.answers).to_have_count(2)
    chat.button("Review and merge").click()
    expect(page.get_by_role("deletion")).to_have_text("yours")
    assert file.read_text() == "yours\n"
    chat.button("Merge").click()
    chat.button("Next: Other file").click()
    assert (file.read_text(), subjects(chat)) == ("ours and yours\n", [])

    chat.button("Update from the workspace").click()
    told(chat, "Brought in 1 file")
    chat.button("Discard").click()
    expect(chat.dialog.get_by_role("listitem")).to_have_text("./b.txt")
    chat.button("Discard", chat.dialog).click()
    expect(page.get_by_text("This chat has nothing to merge.")).to_be_visible()
    expect(chat.tab("Other file")).to_have_attribute("data-state", "idle")
    assert not (chat.work / "b.txt").exists()


def test_a_review_that_arrives_late_leaves_an_open_menu_open(open_chat, tmp_path):
    chat = on_repository(open_chat, tmp_path, turn("echo two >> a.txt"))
    chat.menu("New isolated chat")
    chat.ask("Count on", "Done.")
    chat.page.evaluate("() => { wire.held = []; wire.socket.send = (frame) => wire.held.push(frame); }")
    chat.button("Review and merge").click()
    chat.button("More").click()
    chat.page.evaluate("delete wire.socket.send; wire.held.forEach((frame) => wire.socket.send(frame))")
    expect(chat.page.get_by_role("insertion")).to_have_text("two")
    expect(chat.page.get_by_role("menuitem", name="New isolated chat")).to_be_focused()


def test_a_merge_waits_for_the_turn_and_a_new_page_shows_what_is_ready(open_chat, browser, tmp_path):
    last = Reply("Done.", gate=threading.Event())
    chat = on_repository(open_chat, tmp_path, [turn("echo two >> a.txt")[0], last])
    chat.menu("New isolated chat")
    chat.send("Count on")
    chat.button("Isolated").click()
    chat.button("Merge").click()
    told(chat, "Waiting for this chat to finish")
    last.gate.set()
    chat.button("Undo the merge").click()
    told(chat, "The merge is undone")
    assert (chat.work / "a.txt").read_text() == "one\n"
    with open_page(browser, chat.bridge.address.page, locale="es") as other:
        expect(other.tab("Count on")).to_contain_text("Listo para fusionar+1 −0")


def test_work_that_becomes_ready_unseen_gets_a_tab(open_chat, tmp_path):
    async def look_around(runtime):
        isolated = await runtime.new_conversation(isolated=True)
        await isolated.run("Look around")
        return isolated

    chat = on_repository(open_chat, tmp_path, Reply("Done."))
    isolated = chat.bridge.run(look_around)
    with open_page(chat.page.context.browser, chat.bridge.address.page) as other:
        expect(other.page.get_by_role("navigation", name="Recent")).to_contain_text("Look around")
        (folder,) = chat.bridge.run(lambda _: isolated.roots()).folders.values()
        shell(folder, "echo two >> a.txt")
        chat.bridge.run(lambda _: isolated.update_checkout())
        expect(other.tab("Look around")).to_contain_text("Ready to merge")


def test_the_placeholder_is_whole_in_the_narrowest_sidebar(open_chat):
    chat = open_chat(page={"viewport": {"width": 170, "height": 600}})
    assert chat.message.evaluate("box => box.scrollWidth <= box.clientWidth && box.clientHeight > 45")
