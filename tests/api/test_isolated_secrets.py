"""An isolated conversation masks the workspace's secrets too, and not only those in its checkout."""

from tests.support.isolated import isolated, on_repository
from tests.support.simulation import Reply, call
from whalepod import Attachment

VALUE = "added-after-the-checkout-9f8e7d"


async def test_a_secret_that_only_the_workspace_has_is_masked_in_selections_and_diffs(tmp_path):
    script = [
        Reply(calls=[call("create_file", path="b.txt", content=f"{VALUE}\n")]),
        Reply("Made."),
        Reply("Seen."),
    ]
    files = {"a.txt": "a\n", ".gitignore": ".env\n"}
    async with on_repository(tmp_path, files, script=script, allow=["edits"]) as r:
        chat, _ = await isolated(r)
        await chat.run("Make b")
        (r.work / ".env").write_text(f"TOKEN={VALUE}\n")
        (change,) = await chat.changes()
        selection = Attachment("path", "./a.txt", text=f"use {VALUE}", start_line=1, end_line=1)
        await chat.run("Look", attachments=[selection])
        (stored,) = (await chat.view()).conversation.messages[-2].attachments
    assert (stored.text, change.lines.texts) == ("use [redacted]", ["[redacted]\n"])
