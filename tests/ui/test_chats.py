"""Several conversations: tabs, history, privacy, settings and the demo."""

import json
import re
import subprocess
import sys
from threading import Event

import keyring.backends.fail
import pytest
from playwright.sync_api import expect

import whalepod
from tests.support.browser import open_page
from tests.support.deepseek import PNG, Vault
from tests.support.history import blank
from tests.support.simulation import Reply, call
from whalepod_bench.long_history import store_long_conversation
from whalepod_protocol.codec import to_plain

pytestmark = pytest.mark.slow(seconds=25)

NARROW = {"viewport": {"width": 300, "height": 640}}


def state_is(chat, title, state):
    expect(chat.tab(title)).to_have_attribute("data-state", state)


def test_chats_run_side_by_side_and_speak_up_from_the_background(open_chat):
    first, second = Event(), Event()
    create = call("create_file", path="new.txt", content="hi")
    chat = open_chat(
        {
            "Alpha": [Reply("Alpha begins", calls=[create], gate=first, after=2)],
            "Beta": Reply("Beta begins and ends.", gate=second, after=2),
        },
        max_concurrent=2,
        page=NARROW,
    )
    for title in "Alpha", "Beta":
        chat.send(title)
        chat.answer(f"{title} begins", "running")
        chat.message.fill(f"A draft for {title}")
        chat.button("New chat").click()
    chat.send("Gamma")
    state_is(chat, "Gamma", "queued")
    assert chat.sim.active == 2

    first.set()
    state_is(chat, "Alpha", "waiting_user")
    expect(chat.page.get_by_text("One of them is waiting for you")).to_be_visible()
    expect(chat.page).to_have_title("(1) Whalepod")
    chat.button("Open", chat.page.get_by_role("status").filter(has_text="“Alpha” is waiting")).click()
    expect(chat.approval).to_contain_text("new.txt")
    expect(chat.message).to_have_value("A draft for Alpha")

    second.set()
    state_is(chat, "Beta", "completed")
    expect(chat.page.get_by_text("“Beta” has finished")).to_be_visible()
    chat.tab("Alpha").press("ArrowRight")
    chat.answer("Beta begins and ends.")
    state_is(chat, "Beta", "idle")
    expect(chat.answers).to_have_count(1)

    chat.menu("Actors")
    expect(chat.page.get_by_role("region", name="Actors")).to_contain_text(re.compile("Alpha.*create_file"))


def test_a_chat_that_waits_for_the_lock_names_the_holder_and_can_stop_it(open_chat):
    chat = open_chat(
        {
            "Hold": [Reply(calls=[call("run_terminal_command", command="echo $((6 * 7)); sleep 600")])],
            "Write": [Reply(calls=[call("create_file", path="new.txt", content="hi")])],
        },
        mode="full-access",
    )
    chat.send("Hold")
    chat.answer("42", "running")
    chat.button("New chat").click()
    chat.send("Write")
    waiting = chat.page.get_by_role("group", name="Waiting for the workspace")
    expect(waiting).to_contain_text(re.compile(r"“Hold”.*sleep 600.*0:\d\d"))
    state_is(chat, "Write", "waiting_lock")
    chat.button("Stop that chat").click()
    chat.answer("1 file changed")
    chat.tab("Hold").click()
    chat.answer(status="cancelled")


def test_idle_tabs_make_way_for_new_ones_but_never_take_a_draft_with_them(open_chat):
    chat = open_chat(lambda request: Reply(f"Heard {request.prompt}."))
    for n in range(8):
        chat.ask(f"Chat {n}", f"Heard Chat {n}.")
        state_is(chat, f"Chat {n}", "idle")
        if n == 0:
            chat.message.fill("A draft")
        chat.button("New chat").click()
    expect(chat.tabs).to_have_text([f"Chat {n}" for n in (0, 3, 4, 5, 6, 7)] + ["New chat"])

    chat.tab("Chat 0").press("Delete")
    chat.button("Reopen").click()
    chat.answer("Heard Chat 0.")
    expect(chat.message).to_have_value("A draft")


def test_history_pages_searches_renames_exports_and_deletes_with_undo(open_chat):
    chat = open_chat(Reply("Orcas hunt in pods."))
    for n in range(31):
        chat.bridge.run(store_long_conversation, f"Old {n}", 2)
    chat.ask("Whales", "Orcas")
    chat.button("History").click()
    entries = chat.page.get_by_role("list", name="History").get_by_role("listitem")
    expect(entries).to_have_count(30)
    chat.button("Older").click()
    expect(entries).to_have_count(2)
    chat.page.get_by_role("searchbox").fill("orcas")
    expect(entries).to_have_text([re.compile("Whales")])

    entries.hover()
    chat.button("Rename").click()
    chat.page.get_by_label("Title", exact=True).fill("Cetaceans")
    chat.page.keyboard.press("Enter")
    expect(entries).to_have_text([re.compile("Cetaceans")])
    expect(chat.tab("Cetaceans")).to_be_visible()

    entries.hover()
    with chat.page.expect_download() as download:
        chat.button("Export as Markdown").click()
    assert "Orcas hunt in pods." in download.value.path().read_text()

    chat.button("Delete").click()
    expect(entries).to_have_count(0)
    expect(chat.tab("Cetaceans")).to_be_hidden()
    chat.button("Undo").click()
    entries.get_by_role("button", name="Cetaceans").click()
    chat.answer("Orcas hunt in pods.")


def test_a_private_chat_is_stored_neither_by_the_runtime_nor_by_the_page(open_chat, tmp_path):
    def stored():
        files = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
        return files + chat.page.evaluate("JSON.stringify([sessionStorage, localStorage])").encode()

    chat = open_chat(Reply("A confidential answer."))
    chat.menu("New private chat")
    expect(chat.page.get_by_role("heading", name="Private chat")).to_be_visible()
    chat.page.locator("input[type=file]").set_input_files(
        {"name": "confidential.png", "mimeType": "image/png", "buffer": PNG}
    )
    expect(chat.page.get_by_role("img", name="confidential.png")).to_be_visible()
    chat.ask("A confidential question", "A confidential answer.")
    chat.page.reload()
    chat.answer("A confidential answer.")
    chat.message.fill("A confidential draft")
    assert b"confidential" not in stored()
    assert PNG not in stored()

    # The chat ends with its runtime. The draft goes on in a new one, which is private too.
    chat.bridge.stop()
    chat.bridge.start()
    chat.page.goto(chat.bridge.address.page)
    expect(chat.answers).to_have_count(0)
    chat.message.press("Enter")
    chat.answer("A confidential answer.")
    assert chat.sim.chats[-1].prompt == "A confidential draft"
    assert b"confidential" not in stored()

    chat.tabs.press("Delete")
    chat.button("Discard").click()
    chat.button("History").click()
    expect(chat.page.get_by_text("No conversations yet.")).to_be_visible()


def test_settings_are_saved_refused_with_a_reason_and_change_the_language(open_chat, tmp_path):
    chat = open_chat(host=whalepod.Host(secrets=Vault(), trusted=False), page={"locale": "es-MX"})
    expect(chat.page.get_by_role("note")).to_contain_text("Modo restringido")
    chat.button("Ajustes").click()
    limit = chat.page.get_by_label("Límite de gasto")
    # The first value is saved only after the second has been typed, and must not wipe it.
    chat.page.evaluate("() => { wire.socket.send = (frame) => (wire.held = frame) }")
    limit.fill("0.5")
    limit.press("Enter")
    limit.fill("1,5")
    chat.page.evaluate("delete wire.socket.send; wire.received = []; wire.socket.send(wire.held)")
    chat.page.wait_for_function("() => wire.received.length > 0")
    limit.press("Enter")
    expect(chat.page.get_by_role("alert")).to_contain_text("Escribe un número")
    expect(limit).to_have_value("1,5")

    chat.page.get_by_label("Idioma").select_option("zh")
    expect(chat.page.get_by_role("heading", name="设置")).to_be_visible()
    expect(chat.page.locator("html")).to_have_attribute("lang", "zh")
    saved = json.loads((tmp_path / "home" / "settings.json").read_text())
    assert (saved["spendingLimitUsd"], saved["language"]) == (0.5, "zh")


def test_a_key_with_no_keyring_to_hold_it_is_said_to_last_only_for_the_process(open_chat, monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", keyring.backends.fail.Keyring())
    chat = open_chat(api_key=None, host=whalepod.Host())
    chat.page.get_by_label("API key").fill(chat.sim.key)
    chat.button("Save key").click()
    expect(chat.page.get_by_text("it lasts until Whalepod exits")).to_be_visible()


def test_the_first_run_offers_to_import(open_chat, tmp_path):
    old = to_plain(blank("old")) | {"title": "From before"}
    old["messages"] = [
        {"id": role, "role": role, "content": f"Said by the {role}"} for role in ("user", "assistant")
    ]
    (tmp_path / "history").mkdir()
    (tmp_path / "history" / "old.json").write_text(json.dumps(old))
    chat = open_chat()
    chat.button("Import").click()
    expect(chat.button("Import")).to_be_hidden()
    chat.page.get_by_role("navigation", name="Recent").get_by_text("From before").click()
    chat.answer("Said by the assistant")


def test_the_demo_opens_on_work_under_way_and_answers_anything(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    command = [sys.executable, "-m", "whalepod_bench", "demo", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as demo:
        try:
            with open_page(browser, json.loads(demo.stdout.readline())["page"]) as chat:
                expect(chat.page.get_by_role("note")).to_contain_text("the model is scripted")
                state_is(chat, "Fix the failing test", "waiting_user")
                expect(chat.tabs).to_have_count(6)
                chat.tab("almanac").click()
                chat.button("Stop").click()
                chat.ask("What is the AMPLITUDE?", "AMPLITUDE = 2.0")

                chat.tab("Fix the failing test").click()
                expect(chat.approval).to_contain_text("total_seconds()")
                chat.page.keyboard.press("Control+Enter")
                without_sandbox = chat.approval.filter(has_text="python -m unittest")
                expect(without_sandbox.or_(chat.answers.filter(has_text="Both tests pass."))).to_be_visible()
                if without_sandbox.is_visible():
                    chat.page.keyboard.press("Control+Enter")
                chat.answer("Both tests pass.")

                chat.tab("in feet").click()
                chat.button("Review and merge").click()
                chat.page.get_by_label("Check command").fill("python -m unittest")
                chat.button("Merge as a commit").click()
                merged = chat.page.get_by_role("status").filter(has_text="files as commit")
                expect(merged).to_be_visible()
                chat.tab("causeway").click()
                for step in "Review and merge", "Merge as a commit", "Have the model resolve it":
                    chat.button(step).click()
                chat.answer("lists both modules")
                for step in "Review and merge", "Merge as a commit", "Next: Draw the tide as a chart":
                    chat.button(step).click()
                chat.button("Merge as a commit").click()
                expect(merged).to_contain_text("Merged 2 files")
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not (tmp_path / ".yrs-dpsk-copilot").exists()
