"""The installed extension in a real VS Code. The tests share one window, and the first three set it up."""

import json
import re
import shutil
import threading

import psutil
import pytest
from playwright.sync_api import expect

import whalepod.sync as whalepod
from tests.support.isolated import IDENTITY
from tests.support.repository import shell
from tests.support.simulation import Reply, call

pytestmark = [pytest.mark.slow(seconds=120), pytest.mark.timeout(400)]

SETUP_MS = 300_000


def run(command):
    return Reply(calls=[call("run_terminal_command", command=command)])


def edit(path, search, replace):
    return Reply(calls=[call("edit_file", path=path, search=search, replace=replace)])


def held(text):
    """Streams its first word, and then waits."""
    return Reply(text, gate=threading.Event(), after=1)


def until_released(word):
    """Prints `word` in capitals, which the command line itself does not hold, and waits for a file."""
    return f"echo {word} | tr a-z A-Z; until [ -e {word} ]; do sleep 0.05; done"


def result(sim):
    return sim.chats[-1].results[0]


def test_a_python_path_that_leads_nowhere_is_named(window):
    window.show_chat()
    expect(window.chat.get_by_role("alert")).to_contain_text("which is not Python 3.11 or newer")


def test_it_sets_itself_up_and_keeps_the_key_in_secret_storage(window, server, sim):
    server.configure({"whalepod.pythonPath": ""})
    expect(window.toasts).to_contain_text("Setting up Whalepod")
    field, failure = window.chat.get_by_label("API key"), window.chat.get_by_role("alert")
    expect(field.or_(failure)).to_be_visible(timeout=SETUP_MS)
    assert not failure.all_inner_texts()
    field.fill(sim.key)
    window.button("Save key").click()
    sim.script = Reply("Hello from the model.")
    window.send("Say hello")
    window.expect_answer("Hello from the model.")
    ours = [path for folder in (server.home, server.folder / "data" / "logs") for path in folder.rglob("*")]
    assert not [path for path in ours if path.is_file() and sim.key.encode() in path.read_bytes()]


def test_an_untrusted_workspace_changes_nothing_until_it_is_trusted(window, sim, work):
    create = call("create_file", path="made.txt", content="made\n")
    sim.script = {
        "Make": [Reply(calls=[create, call("run_terminal_command", command="touch ran")]), Reply("Over.")]
    }
    window.ask("Make two files")
    window.expect_answer("Over.")
    assert all("trust" in each for each in sim.chats[-1].results)
    assert not list(work.iterdir())

    window.command("Manage Workspace Trust")
    window.page.get_by_role("button", name=re.compile("^Trust")).first.click()
    window.page.locator(".monaco-modal-editor-block").get_by_role(
        "button", name=re.compile("^Close")
    ).first.click()
    expect(window.chat.get_by_role("note")).to_have_count(0)
    window.send("Make them now")
    expect(window.approval).to_contain_text("made.txt")
    window.button("Stop").click()
    window.expect_answer("Stopped", "cancelled")


def test_this_windows_trust_does_not_cover_a_chat_from_another_folder(window, server, sim, tmp_path):
    create = call("create_file", path="made.txt", content="made\n")
    sim.script = {
        "Stranger": Reply("Just looking."),
        "Make": [Reply(calls=[create, call("run_terminal_command", command="touch ran")]), Reply("Over.")],
    }
    home = server.env["WHALEPOD_HOME"]
    with whalepod.open_runtime(tmp_path, home=home, base_url=sim.url, api_key=sim.key) as runtime:
        runtime.new_conversation().run("Stranger's project")
    window.button("History").click()
    window.chat.get_by_role("list", name="History").get_by_text("Stranger's project").click()
    expect(window.chat.get_by_text("In this window it only reads")).to_be_visible()
    window.send("Make two files")
    window.expect_answer("Over.")
    assert ["not open in this window" in each for each in sim.chats[-1].results] == [True, True]
    assert not list(tmp_path.iterdir())


def test_an_edit_is_previewed_approved_compared_and_undone(window, sim, work):
    original = "".join(f"line_{number} = {number}\n" for number in range(1, 30)) + "total = 1 - 2\n"
    (file := work / "sums.py").write_text(original)
    sim.script = [edit("sums.py", "1 - 2", "1 + 2"), Reply("The sign was wrong.")]
    window.ask("Fix the total")
    before, after = (
        window.page.locator(f".monaco-diff-editor .editor.{side}") for side in ("original", "modified")
    )

    window.approval.get_by_role("button", name="Open diff").click()
    expect(after).to_contain_text("total = 1 + 2")
    assert file.read_text() == original
    window.command("View: Close All Editors")
    window.approve()
    window.expect_answer("The sign was wrong.")
    edited = file.read_text()
    assert edited == original.replace("1 - 2", "1 + 2")

    file.write_text("# Today's disk is not what the diff shows.\n")
    changes = window.chat.get_by_role("group", name="Changed files")
    changes.get_by_role("button", name="Open diff").click()
    expect(before).to_contain_text("total = 1 - 2")
    expect(after).to_contain_text("total = 1 + 2")
    expect(after).to_contain_text("unchanged lines 1-26")

    file.write_text(edited)
    window.button("Undo").click()
    expect(window.button("Redo")).to_be_visible()
    assert file.read_text() == original


def change_and_open(window, sim, change):
    sim.script = [Reply(calls=[change]), Reply("Changed.")]
    window.ask("Change it")
    window.approve()
    window.expect_answer("Changed.")
    changes = window.chat.get_by_role("group", name="Changed files")
    changes.get_by_role("button", name="Open diff").click()
    return changes, window.page.locator(".monaco-diff-editor .editor.modified")


def test_line_150_is_numbered_150_and_the_file_goes_on(window, sim, work):
    (work / "long.py").write_text("".join(f"line_{number} = {number}\n" for number in range(1, 301)))
    _, after = change_and_open(window, sim, call("edit_file", path="long.py", search="= 150", replace="= -1"))
    line = after.locator(".view-line", has_text="line_150 = -1")
    number = after.locator(".line-numbers").get_by_text("150", exact=True)
    expect(number).to_be_visible()
    expect(after).to_contain_text("unchanged lines 154-300")
    assert number.bounding_box()["y"] == line.bounding_box()["y"]


def test_add_file_takes_the_file_of_a_diff_and_the_text_of_an_untitled_tab(window, sim, work):
    (work / "far.py").write_text("".join(f"far_{number} = {number}\n" for number in range(1, 41)))
    _, after = change_and_open(window, sim, call("edit_file", path="far.py", search="= 40", replace="= -1"))
    after.get_by_text("far_39").click()
    window.command("Whalepod: Add File to Whalepod")
    attached = window.chat.get_by_label("Attachments").get_by_role("listitem")
    expect(attached).to_have_count(1)
    window.command("File: New Untitled Text File")
    expect(window.page.get_by_role("tab", name="Untitled-1")).to_be_visible()
    window.page.locator(".editor-instance .view-lines").click()
    window.page.keyboard.insert_text("Never saved")
    window.command("Whalepod: Add File to Whalepod")
    expect(attached).to_have_count(2)
    window.command("View: Revert and Close Editor")
    sim.script = Reply("Both seen.")
    window.send("Look")
    window.expect_answer("Both seen.")
    assert re.search("far_2 = 2.*Never saved", sim.chats[-1].messages[-1]["content"], re.DOTALL)


def test_a_large_new_file_is_counted_whole(window, sim):
    content = "".join(f"value_{number} = {number} + {number}\n" for number in range(6000))
    changes, after = change_and_open(window, sim, call("create_file", path="big.py", content=content))
    expect(changes).to_contain_text("+6000")
    changes.get_by_role("button", name="big.py").click()
    expect(window.chat.get_by_text("The rest of the change is too large to show.")).to_be_attached()
    after.locator(".view-line").first.click()
    window.page.keyboard.press("ControlOrMeta+End")
    expect(after).to_contain_text("the rest of the change is too large to show")


def test_the_model_hears_of_errors_in_a_file_that_is_not_open(window, sim, work):
    def break_it_until_told(request):
        # The first edits may end before the language server has started.
        if "Value expected" in "".join(request.results):
            return Reply("I broke it.")
        return edit("config.json", "}", f', "key{request.round}": }}')

    (work / "config.json").write_text('{"a": 1}\n')
    (work / "mine.txt").write_text("What the user is reading.\n")
    window.open(work / "mine.txt")
    sim.script = break_it_until_told
    window.ask("Add a key")
    window.button("Options").click()
    window.button("Always allow in this chat").click()
    window.expect_answer("I broke it.")
    assert "line 1: Value expected" in result(sim)
    expect(window.page.locator(".tab.active")).to_contain_text("mine.txt")
    expect(window.page.locator(".tab", has_text="config.json")).to_have_count(0)


def test_unsaved_text_is_read_and_never_overwritten(window, sim, work):
    (file := work / "notes.txt").write_text("saved\n")
    window.open(work / "notes.txt")
    window.page.locator(".editor-instance .view-lines", has_text="saved").click()
    window.page.keyboard.type("typed")
    expect(window.page.locator(".tab.dirty")).to_be_visible()
    sim.script = [
        Reply(calls=[call("read_file", path="notes.txt")]),
        edit("notes.txt", "saved", "x"),
        Reply("Save it."),
    ]
    window.ask("Change my notes")
    window.expect_answer("Save it.")
    assert "typed" in sim.chats[-2].results[0]
    assert "unsaved changes" in result(sim)
    assert file.read_text() == "saved\n"

    window.command("File: Save All Files")
    expect(window.page.locator(".tab.dirty")).to_have_count(0)
    sim.script = {"again": [edit("notes.txt", "saved", "edited"), Reply("Changed.")]}
    window.send("Try again")
    window.approve()
    window.expect_answer("Changed.")
    assert file.read_text() == "edited\ntyped"


def test_an_unsaved_notebook_is_read_and_never_overwritten(window, sim, work):
    cell = {"cell_type": "code", "source": ["saved"], "metadata": {}, "outputs": [], "execution_count": None}
    saved = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 2})
    (file := work / "book.ipynb").write_text(saved)
    window.open(file)
    window.page.locator(".cell-editor-container .view-line", has_text="saved").click()
    window.page.keyboard.type("_typed")
    expect(window.page.locator(".tab.dirty")).to_be_visible()
    reading = Reply(calls=[call("read_file", path="book.ipynb")])
    sim.script = [reading, edit("book.ipynb", "saved", "x"), Reply("Save the notebook.")]
    window.ask("Change my notebook")
    window.expect_answer("Save the notebook.")
    assert "_typed" in sim.chats[-2].results[0]
    assert "unsaved changes" in result(sim)
    assert file.read_text() == saved
    window.command("File: Save All Files")
    expect(window.page.locator(".tab.dirty")).to_have_count(0)


def test_selections_are_added_to_the_chat_as_they_were(window, sim, work):
    (work / "poem.txt").write_text("first verse\nsecond verse\nthird verse\n")
    window.button("New chat").click()
    window.open(work / "poem.txt")
    lines = window.page.locator(".editor-instance .view-line")
    lines.filter(has_text="second").dblclick(position={"x": 9, "y": 9})
    lines.filter(has_text="third").dblclick(position={"x": 9, "y": 9}, modifiers=["Alt"])
    window.command("Whalepod: Add Selection to Whalepod")
    expect(window.chat.get_by_label("Attachments").get_by_role("listitem")).to_have_text(
        ["poem.txt:2", "poem.txt:3"]
    )
    lines.filter(has_text="first").click()
    window.page.keyboard.type("\n\n\n")
    window.command("File: Save All Files")
    sim.script = Reply("It scans. $x^2$ $f'$")
    window.send("Does this scan?")
    window.expect_answer("It scans.")
    assert re.search(r":2-2.>\nsecond\n.*:3-3.>\nthird\n", sim.chats[-1].messages[-1]["content"], re.DOTALL)
    expect(window.answer.locator("math")).to_have_count(2)


def test_a_picked_file_from_outside_is_handed_over_as_a_snapshot(window, sim, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("from far away\n")
    window.button("New chat").click()
    window.button("Attach files").click()
    window.choose_in_dialog(outside)
    expect(window.chat.get_by_label("Attachments")).to_contain_text("outside.txt")
    sim.script = Reply("Seen.")
    window.send("Read this")
    window.expect_answer("Seen.")
    assert "from far away" in sim.chats[-1].raw.decode()


def test_code_from_an_answer_goes_into_the_editor(window, sim, work):
    (file := work / "empty.txt").touch()
    window.open(file)
    sim.script = Reply("Try this:\n```\ninserted()\n```\n")
    window.ask("Suggest a line")
    window.expect_answer("inserted()")
    window.answer.locator("pre").hover()
    window.button("Insert at cursor").click()
    expect(window.page.locator(".tab.dirty")).to_be_visible()
    window.command("File: Save All Files")
    window.until(lambda: "inserted()" in file.read_text())


def test_a_command_runs_in_the_users_shell_without_taking_the_keyboard(window, server, sim, work):
    (server.home / ".bashrc").write_text("export FROM_BASHRC=my-own\n")
    script = "cat <<'END' > kept\n\ta!b\nEND\nfor n in 1 2; do\n  echo \"$FROM_BASHRC $n\"\ndone\n"
    sim.script = [run(f"{script}{until_released('watch')}\nexit 3"), Reply("It ended with 3.")]
    window.ask("Run the script")
    window.approve()
    expect(window.terminal).to_contain_text("WATCH")
    expect(window.our_terminals.first).to_be_visible()
    window.page.keyboard.type("still ")
    (work / "watch").touch()
    window.expect_answer("It ended with 3.")
    expect(window.our_terminals).to_have_count(0)
    window.page.keyboard.type("here")
    expect(window.message).to_have_value("still here")
    window.message.clear()
    assert (work / "kept").read_text() == "\ta!b\n"
    assert "my-own 1\nmy-own 2\nWATCH" in result(sim)
    assert re.search(r"(?i)exit\D+3\b", result(sim))


def test_without_shell_integration_a_command_still_runs_once_and_visibly(window, server, sim, work):
    server.configure({"terminal.integrated.shellIntegration.enabled": False})
    sim.script = [run(f"echo hi; echo once >> count; {until_released('plain')}; exit 3"), Reply("Three.")]
    window.ask("Run it plainly")
    window.approve()
    expect(window.terminal).to_contain_text("PLAIN")
    (work / "plain").touch()
    window.expect_answer("Three.")
    expect(window.our_terminals).to_have_count(0)
    assert (work / "count").read_text() == "once\n"
    assert "hi\n" in result(sim)
    assert re.search(r"(?i)exit\D+3\b", result(sim))
    expect(window.toasts.get_by_text("exit code")).to_have_count(0)


def test_stop_ends_a_command_and_closes_its_terminal(window, sim, work):
    sim.script = [run(f"sleep 600 & echo $! > pid; {until_released('never')}")]
    window.ask("Run for ever")
    window.approve()
    expect(window.terminal).to_contain_text("NEVER")
    child = psutil.Process(int((work / "pid").read_text()))
    window.button("Stop").click()
    window.expect_answer("Stopped", "cancelled")
    expect(window.our_terminals).to_have_count(0)
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_a_command_leaves_the_panel_to_a_terminal_of_the_users(window, server, sim, work):
    server.configure({"terminal.integrated.shellIntegration.enabled": True})
    sim.script = [run(f"touch started; {until_released('behind')}"), Reply("Ran behind.")]
    window.ask("Run behind my terminal")
    expect(window.approval).to_be_visible()
    window.command("Terminal: Create New Terminal")
    window.terminal.click(force=True)
    window.page.keyboard.type("echo before-")
    # A script's click leaves the keyboard where it is.
    window.button("Approve").evaluate("(button) => button.click()")
    window.until((work / "started").exists)
    window.page.keyboard.type("during-")
    (work / "behind").touch()
    window.expect_answer("Ran behind.")
    expect(window.our_terminals).to_have_count(0)
    window.page.keyboard.type("after")
    expect(window.terminal).to_contain_text("echo before-during-after")


def test_two_chats_run_at_once_and_are_guided_and_stopped_apart(window, sim):
    sim.script = {"apples": [held("Apples are")], "pears": [held("Pears are")], "Be brief": [Reply("Green.")]}
    window.ask("Describe apples")
    window.expect_answer("Apples", "running")
    window.ask("Describe pears")
    window.expect_answer("Pears", "running")
    assert sim.active == 2

    window.message.fill("Be brief")
    window.button("Interrupt and guide").click()
    window.expect_answer("Green.")
    window.chat.get_by_role("tab", name="Describe apples").click()
    window.expect_answer("Apples", "running")
    window.button("Stop").click()
    window.expect_answer("Apples", "cancelled")


def test_a_hidden_chat_gets_a_badge_and_a_notification(window, sim):
    asking = Reply(calls=[call("create_file", path="later.txt", content="x")], gate=threading.Event())
    sim.script = [asking, Reply("Made.")]
    window.ask("Do it later")
    window.until(lambda: sim.active == 1)
    window.page.locator(".activitybar").get_by_role("tab", name="Search").click()
    expect(window.page.locator(".search-view")).to_be_visible()
    asking.gate.set()
    expect(window.toasts).to_contain_text("“Do it later” is waiting for you.")
    expect(window.icon.locator(".badge-content")).to_have_text("1")
    assert window.page.evaluate("!!document.activeElement.closest('.search-view')")

    window.toasts.locator(".notification-toast", has_text="Do it later").get_by_role(
        "button", name="Open chat"
    ).click()
    window.approve()
    window.expect_answer("Made.")
    expect(window.icon.locator(".badge")).to_be_hidden()


def test_an_isolated_chat_opens_its_own_files_and_is_merged(window, server, sim, work):
    (file := work / "tide.txt").write_text("the workspace's version\n")
    shell(work, f"git init -q; {IDENTITY}; git add tide.txt; git commit -qm Start")
    ending = Reply("Changed `./tide.txt`.", gate=threading.Event(), after=1)
    sim.script = [edit("tide.txt", "workspace's", "checkout's"), ending]
    window.command("View: Close All Editors")
    window.command("Whalepod: New Isolated Chat")
    expect(window.chat.get_by_role("checkbox", name="Isolate this chat")).to_be_checked()
    window.send("Change the tide")
    window.approve()
    window.expect_answer("Changed", "running")

    # The runtime keeps the mark of an ending that no one saw, so the badge outlasts its restart.
    badge = window.icon.locator(".badge-content")
    window.page.locator(".activitybar").get_by_role("tab", name="Search").click()
    expect(window.page.locator(".search-view")).to_be_visible()
    ending.gate.set()
    expect(badge).to_have_text("1")
    (before,) = server.runtimes()
    window.command("Whalepod: Restart Runtime")
    window.until(lambda: server.runtimes() not in ([], [before]))
    expect(badge).to_be_visible()
    window.command("Notifications: Clear All Notifications")
    window.show_chat()
    expect(badge).to_be_hidden()

    window.answer.get_by_role("button", name="./tide.txt", exact=True).first.click()
    expect(window.page.locator(".editor-instance .view-lines")).to_contain_text("the checkout's version")
    window.button("Review and merge").click()
    window.button("Open diff").click()
    expect(window.page.locator(".monaco-diff-editor .editor.modified")).to_contain_text("checkout's")
    assert file.read_text() == "the workspace's version\n"
    window.button("Merge as a commit").click()
    expect(window.button("Undo the merge")).to_be_visible()
    assert shell(work, "git log -1 --format=%s; cat tide.txt") == "Change the tide\nthe checkout's version\n"

    window.open(file)
    window.command("Add File to Whalepod")
    expect(window.chat.locator(".chips").get_by_title("./tide.txt", exact=True)).to_be_visible()
    window.chat.locator(".chips").get_by_role("button").click()
    window.command("View: Close All Editors")
    shutil.rmtree(work / ".git")


def test_a_reloaded_view_rejoins_its_run(window, sim):
    sim.script = [reply := held("Before and after.")]
    window.ask("Span a reload of the view")
    window.expect_answer("Before", "running")
    window.answer.evaluate("() => document.body.dataset.old = 'yes'")
    window.command("Developer: Reload Webviews")
    expect(window.chat.locator("body:not([data-old])")).to_contain_text("Before")
    reply.gate.set()
    window.expect_answer("Before and after.")


def test_a_reloaded_window_shows_its_run_as_interrupted_and_continues_it(window, server, sim):
    sim.script = [held("Halfway there")]
    window.ask("Span a reload of the window")
    window.expect_answer("Halfway", "running")
    (old,) = server.runtimes()
    with window.page.expect_navigation():
        window.command("Developer: Reload Window")
    window.expect_answer("Halfway", "interrupted")
    assert not old.is_running() or old.status() == psutil.STATUS_ZOMBIE
    sim.script = Reply("All the way.")
    window.button("Continue").click()
    window.expect_answer("All the way.")


def test_a_killed_runtime_comes_back(window, server, sim):
    sim.script = [held("Doomed words")]
    window.ask("Span a crash")
    window.expect_answer("Doomed", "running")
    (runtime,) = server.runtimes()
    runtime.kill()
    expect(window.answer).to_have_attribute("data-status", "interrupted")
    sim.script = Reply("Back again.")
    window.button("Continue").click()
    window.expect_answer("Back again.")


def test_a_runtime_that_keeps_dying_is_left_until_the_user_asks(window, server, sim):
    def kill_until_reported():
        for runtime in server.runtimes():
            runtime.kill()
        return window.chat.get_by_role("alert").is_visible()

    window.until(kill_until_reported)
    expect(window.chat.get_by_role("alert")).to_contain_text("keeps stopping")
    assert not server.runtimes()
    window.button("Try again").click()
    sim.script = Reply("Steady now.")
    window.ask("Are you there?")
    window.expect_answer("Steady now.")


def test_paths_mean_the_folders_of_their_chat_in_a_window_with_others(window, server, sim, work, tmp_path):
    sim.script = Reply("See `./own.txt`.")
    (work / "own.txt").write_text("of the chat's folder\n")
    (other := tmp_path / "other.txt").write_text("of the second folder\n")
    window.ask("Stay in one folder")
    window.expect_answer("own.txt")
    both = server.folder / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": str(tmp_path)}, {"path": str(work)}]}))
    window.page.goto(f"{server.url}?workspace={both}")
    window.show_chat()
    window.button("History").click()
    window.chat.get_by_role("list", name="History").get_by_text("Stay in one folder").click()

    window.button("./own.txt").click()
    expect(window.page.locator(".editor-instance .view-lines")).to_contain_text("chat's folder")
    window.command("Whalepod: Add File to Whalepod")
    expect(window.chat.get_by_label("Attachments")).to_be_visible()
    window.open(other)
    expect(window.page.locator(".editor-instance .view-lines")).to_contain_text("second folder")
    window.command("Whalepod: Add File to Whalepod")
    expect(window.chat.get_by_label("Attachments").get_by_role("listitem")).to_have_count(2)
    sim.script = Reply("Both seen.")
    window.send("Compare them")
    window.expect_answer("Both seen.")
    assert re.search("chat's folder.*second folder", sim.chats[-1].messages[-1]["content"], re.DOTALL)


def test_the_window_asked_no_other_host_for_anything(window):
    # That name stands for an extension's own files; a service worker answers it.
    assert {
        host for host in window.hosts if host and not host.endswith(".vscode-resource.vscode-cdn.net")
    } == {"127.0.0.1"}
