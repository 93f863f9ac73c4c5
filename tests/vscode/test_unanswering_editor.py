import trio

from tests.support.simulation import Reply, call
from tests.vscode.test_editor_ports import lent


async def test_a_file_with_unsaved_changes_is_not_edited_when_their_text_cannot_be_had(tmp_path):
    script = [Reply(calls=[call("edit_file", path="a.txt", search="old", replace="new")]), Reply("Over.")]
    async with lent(tmp_path, script, {"a.txt": "old\n"}) as (opened, editor):
        await editor.hold(opened.work / "a.txt", dirty=True)
        turn = await opened.start()
        while turn.outcome is None:
            for question in editor.matching("getUnsavedText"):
                await editor.send("editorAnswer", id=question["id"], error="Busy.")
            await trio.sleep(0.01)
        assert "has unsaved changes" in opened.results[-1].result
        assert (opened.work / "a.txt").read_text() == "old\n"
