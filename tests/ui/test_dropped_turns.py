"""Retry in the page: what it leaves in the files, and turns that another window made."""

import pytest
from playwright.sync_api import expect

import whalepod.sync
from tests.support.harness import eventually
from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=5)


def test_the_changes_of_a_dropped_turn_can_be_reviewed_undone_and_redone(open_chat):
    edit = call("edit_file", path="a.py", search="x = 1", replace="x = 2")
    replies = iter([Reply(calls=[edit]), Reply("Edited."), Reply("Left alone.")])
    chat = open_chat(lambda request: next(replies), {"a.py": "x = 1\n"})
    chat.send("Change it")
    chat.button("Approve").click()
    chat.button("Retry", chat.answer("Edited.")).click()
    chat.answer("Left alone.")
    chat.button("Review changes").click()
    expect(chat.page.get_by_role("combobox", name="Changes of")).to_contain_text("Dropped by Retry or Edit")
    card = chat.page.get_by_role("region", name="./a.py")
    expect(card).to_contain_text("x = 2")
    for button, next_button, content in (
        ("Revert file", "Bring back file", "x = 1\n"),
        ("Bring back file", "Revert file", "x = 2\n"),
    ):
        chat.button(button, card).click()
        expect(chat.button(next_button, card)).to_be_visible()
        assert (chat.work / "a.py").read_text() == content


def test_a_retry_that_would_drop_another_windows_turn_shows_that_turn_instead(open_chat, tmp_path):
    chat = open_chat(lambda request: Reply(f"On {request.prompt}."))
    first = chat.ask("mine", "On mine.")
    # Otherwise the page may hear of the other turn before the click, and then asks before it drops it.
    chat.page.evaluate("wire.lose = 'statuses'")
    options = {"home": tmp_path / "home", "base_url": chat.sim.url, "api_key": chat.sim.key}
    with whalepod.sync.open_runtime(chat.work, **options) as other:
        chat.bridge.run(lambda _: eventually(lambda: any((tmp_path / "home/history").glob("*.json"))))
        other.conversation(other.history().summaries[0].id).run("theirs")
    chat.bridge.run(lambda runtime: runtime.look_elsewhere())
    chat.button("Retry", first).click()
    expect(chat.page.get_by_text("a turn that was made elsewhere")).to_be_visible()
    chat.answer("On theirs.")
    assert len(chat.sim.chats) == 2
