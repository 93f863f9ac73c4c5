"""What a prompt's attachments stand for when it is sent, and an answer that comes in two parts."""

import pytest

from tests.support.deepseek import PNG
from tests.support.harness import rig, runtime_on
from tests.support.simulation import Reply, simulation
from whalepod import Attachment, InvalidInput


def selection(name, text):
    return Attachment("path", name, start_line=1, end_line=1, text=text)


async def test_a_selection_is_sent_as_it_was_but_for_its_secrets(tmp_path):
    token = "ghp_" + "aB3dE6gH9" * 4
    async with rig(tmp_path, Reply("Seen."), {"a.py": "typed above\nchosen\n", ".env": "A=hidden\n"}) as r:
        await r.run(attachments=[selection("./a.py", f"chosen {token}"), selection("./.env", "A=hidden")])
        sent = r.sim.chats[0].raw
    assert b"chosen" in sent
    assert b"typed above" not in sent
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert b"A=hidden" not in sent + stored
    assert token.encode() not in sent + stored


async def test_a_file_is_named_by_the_workspace_of_the_conversation_that_it_is_sent_to(tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "a.py").write_text("the other's\n")
    async with rig(tmp_path, Reply("Seen."), {"a.py": "the first's\n"}) as r:
        first = await r.runtime.new_conversation()
        await r.runtime.set_workspace([r.work, other])
        attachment = Attachment("path", "./a.py", location=str(other / "a.py"))
        with pytest.raises(InvalidInput, match="not in this conversation's workspace"):
            await first.send("Look", attachments=[attachment])
        await first.rebind()
        await first.run("Look", attachments=[attachment])
        assert "the other's" in r.sim.chats[0].messages[-1]["content"]
        assert (await first.view()).conversation.messages[0].attachments == (
            Attachment("path", "./other/a.py"),
        )


async def test_an_image_that_is_attached_by_its_path_is_sent_as_an_image(tmp_path):
    async with rig(tmp_path, Reply("A dot.")) as r:
        (r.work / "dot.png").write_bytes(PNG)
        await r.run(attachments=[Attachment("path", "./dot.png")])
        assert len(r.sim.files.uploads) == 1
        assert b"binary" not in r.sim.chats[0].raw


async def test_a_snapshot_that_a_restart_took_is_listed_as_left_out(tmp_path):
    async with simulation(Reply("Seen.")) as sim:
        async with runtime_on(sim, tmp_path) as r:
            notes = await (await r.runtime.new_conversation()).attach("notes.txt", b"From outside")
        async with runtime_on(sim, tmp_path) as r:
            turn = await r.start(attachments=[notes])
            await turn.wait()
            (item,) = (await turn.chat.view()).conversation.messages[-1].context
    assert (item.label, item.status) == ("notes.txt", "omitted")


async def test_an_answer_that_the_output_limit_cut_is_stored_and_exported_as_one_text(tmp_path):
    parts = [Reply("```\nfirst hal", finish="length"), Reply("f\n```", reasoning="Where was I?")]
    async with rig(tmp_path, parts) as r:
        turn = await r.start()
        await turn.wait()
        assert (await turn.chat.view()).conversation.messages[-1].content == "```\nfirst half\n```"
        assert "```\nfirst half\n```" in (await turn.chat.export("markdown"))[1]
