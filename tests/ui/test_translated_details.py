"""What the runtime says beside an answer is in the page's language too."""

import errno
import os
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call

pytestmark = pytest.mark.slow(seconds=5)


def send_in_spanish(open_chat, *script, **options):
    chat = open_chat(*script, page={"locale": "es"}, **options)
    chat.page.get_by_role("textbox", name="Mensaje", exact=True).fill("Vamos")
    chat.page.keyboard.press("Enter")
    return chat.page


@pytest.mark.parametrize(
    ("review", "why"),
    [(Reply("Looks fine."), "No se pudo leer el veredicto"), (Reply(fault=402), "Se agotó tu saldo")],
)
def test_why_a_review_failed_on_the_card_and_in_the_notice(open_chat, review, why):
    edit = Reply(calls=[call("create_file", path="a.py", content="x = 2")])
    page = send_in_spanish(open_chat, [edit], simulator={"change_review": review}, mode="auto-approve")
    expect(page.get_by_text(f"Falló una revisión. {why}")).to_have_count(2)
    page.reload()
    expect(page.get_by_text(f"Falló una revisión. {why}")).to_have_count(2)


def test_why_an_answer_is_not_saved(open_chat, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    page = send_in_spanish(open_chat, Reply("Half and whole.", gate=(finish := Event()), after=1))
    expect(page.get_by_text("Half", exact=True)).to_be_visible()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        patch.setattr(os, "fdatasync", full_disk, raising=False)
        finish.set()
        expect(page.get_by_role("alert")).to_contain_text("escribir en el disco: No space left")
