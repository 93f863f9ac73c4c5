"""What the page is told of a review that fails, and what it is not told of a model's headers."""

import pytest
from playwright.sync_api import expect

from tests.support.simulation import Reply, call
from whalepod_protocol.usage import ModelInfo

pytestmark = pytest.mark.slow(seconds=5)


def test_the_card_says_why_the_review_failed_and_no_frame_holds_a_header(open_chat):
    edit = Reply(calls=[call("edit_file", path="a.py", search="x = 1", replace="x = 2")])
    entry = ModelInfo(headers={"X-Gateway-Key": "open-sesame"}, headers_for="http://127.0.0.1")
    reviewer = {"change_review": Reply("Looks fine.")}
    chat = open_chat(
        [edit], {"a.py": "x = 1\n"}, simulator=reviewer, mode="auto-approve", models={"m": entry}
    )
    frames = []
    chat.page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda data: frames.append(str(data)))
    )
    chat.page.reload()
    chat.send("Edit")
    why = "The change review failed. The model did not answer with a JSON object."
    expect(chat.page.get_by_text(why)).to_have_count(2)  # the card and the notice
    assert ("X-Gateway-Key" in "".join(frames), "open-sesame" in "".join(frames)) == (True, False)
