"""The runtime's side of the editor socket, with a scripted editor at the other end."""

import codecs
import contextlib
import json
import time

import pytest
import trio
from trio_websocket import ConnectionClosed

import whalepod
from tests.support.harness import eventually, rig, yes
from tests.support.simulation import Reply, call
from tests.support.wire import Client, raw_socket
from whalepod.host import ActiveEditor, Buffer
from whalepod_bridge.server.listener import open_bridge


class Editor(Client):
    async def open(self, *folders, trusted=True):
        readies = len(self.matching("editorReady"))
        await self.send("workspaceOpened", folders=list(map(str, folders)), trusted=trusted)
        await eventually(lambda: len(self.matching("editorReady")) > readies)

    async def question(self, type, **fields):
        id = str(len(self.frames))
        await self.send(type, id=id, **fields)
        return await self.until("editorAnswer", id=id)

    async def push(self, type, **fields):
        await self.send(type, **fields)
        await self.question("namePath", path="/")  # Messages are handled in order.

    async def hold(self, path, *, dirty=False, encoding="utf8"):
        await self.push(
            "documentsOpened", documents=[{"path": str(path), "dirty": dirty, "encoding": encoding}]
        )

    async def answer(self, type, **fields):
        question = await self.until(type)
        await self.send("editorAnswer", id=question["id"], **fields)
        return question


@contextlib.asynccontextmanager
async def editor_at(address):
    async with (
        raw_socket(address, "/editor") as socket,
        trio.open_nursery() as nursery,
    ):
        editor = Editor(socket)
        nursery.start_soon(editor.read)
        yield editor
        nursery.cancel_scope.cancel()


@contextlib.asynccontextmanager
async def lent(tmp_path, script=(), files=None):
    async with (
        rig(tmp_path, script, files, host=whalepod.Host(trusted=False), approve=yes) as opened,
        open_bridge(opened.runtime, editor=True) as address,
        editor_at(address) as editor,
    ):
        opened.address, opened.host = address, opened.runtime.host
        await editor.open(opened.work)
        yield opened, editor


async def test_trust_and_every_loan_end_with_the_connection(tmp_path):
    async with lent(tmp_path) as (opened, editor):
        assert opened.host.trusted
        await editor.socket.aclose()
        await eventually(lambda: not opened.host.trusted)
        assert (opened.host.terminal, opened.host.secrets) == (None, None)


async def test_a_second_editor_is_turned_away(tmp_path):
    async with lent(tmp_path) as (opened, editor):
        async with editor_at(opened.address) as second:
            await eventually(lambda: second.socket.closed)
        assert "already connected" in second.socket.closed.reason
        assert (await editor.question("namePath", path=str(opened.work / "a")))["text"] == "./a"
        assert opened.host.trusted


async def test_a_malformed_message_ends_only_that_connection(tmp_path):
    async with lent(tmp_path, Reply("Still here.")) as (opened, editor):
        await editor.send("workspaceOpened", folders="not a list", trusted=True)
        await eventually(lambda: not opened.host.trusted)
        assert (await opened.run()).text == "Still here."


async def test_only_a_dirty_file_costs_a_round_trip(tmp_path):
    script = {"Read": [Reply(calls=[call("read_file", path="a.txt")])]}
    async with lent(tmp_path, script, {"a.txt": "on disk\n"}) as (opened, editor):
        await editor.hold(opened.work / "a.txt")
        await opened.run("Read it")
        assert "on disk" in opened.results[-1].result
        assert not editor.matching("getUnsavedText")

        await editor.hold(opened.work / "a.txt", dirty=True)
        turn = await opened.start("Read it again")
        await editor.answer("getUnsavedText", text="in the editor\n")
        await turn.wait()
        assert "in the editor" in opened.results[-1].result


async def test_files_opened_through_a_link_are_known_by_their_real_path(tmp_path):
    async with lent(tmp_path, files={"a.txt": ""}) as (opened, editor):
        (link := tmp_path / "link").symlink_to(opened.work)
        real, linked, started = opened.work / "a.txt", str(link / "a.txt"), time.time()
        await editor.open(link)
        await editor.hold(linked, encoding="gbk")
        await editor.push("editorFocused", path=linked, selection="x", startLine=2, endLine=3)
        await editor.push("documentSaved", path=linked)
        assert await opened.host.editor.buffer(real) == Buffer(None, "gbk")
        assert await opened.host.editor.active() == ActiveEditor(real, "x", 2, 3)
        assert await opened.host.editor.saved_since(started) == [real]
        assert await opened.host.editor.saved_since(time.time() + 1) == []
        assert (await editor.question("resolvePath", shown="./a.txt"))["text"] == linked


async def test_paths_follow_the_folders_and_never_lead_outside(tmp_path):
    async with lent(tmp_path) as (opened, editor):
        (other := tmp_path / "other").mkdir()
        assert "text" not in await editor.question("namePath", path=str(other / "b.py"))
        assert (
            "not a workspace path" in (await editor.question("resolvePath", shown="../other/b.py"))["error"]
        )
        await editor.open(opened.work, other)
        assert (await editor.question("namePath", path=str(other / "b.py")))["text"] == "./other/b.py"


async def test_the_editors_encodings_become_codecs(tmp_path):
    names = {
        "windows1252": "cp1252",
        "windows874": "cp874",
        "iso885915": "iso8859-15",
        "koi8r": "koi8-r",
        "utf16le": "utf-16-le",
        "shiftjis": "cp932",
        "eucjp": "euc_jp",
        "macroman": "mac-roman",
        "big5hkscs": "big5hkscs",
    }
    async with lent(tmp_path) as (opened, editor):
        path = opened.work / "a.txt"
        for encoding, codec in names.items():
            await editor.hold(path, encoding=encoding)
            assert codecs.lookup((await opened.host.editor.buffer(path)).encoding).name == codec
        await editor.hold(path, encoding="utf8")
        assert await opened.host.editor.buffer(path) == Buffer()


async def test_a_key_stored_by_another_window_is_picked_up(tmp_path):
    stored = []

    async def keep_secrets(socket):
        with contextlib.suppress(ConnectionClosed):
            while question := json.loads(await socket.get_message()):
                answer = {
                    "type": "editorAnswer",
                    "id": question["id"],
                    "text": stored[-1] if stored else None,
                }
                await socket.send_message(json.dumps(answer))

    async with (
        rig(tmp_path, api_key=None) as opened,
        open_bridge(opened.runtime, editor=True) as address,
        raw_socket(address, "/editor") as socket,
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(keep_secrets, socket)
        await eventually(lambda: opened.runtime.host.terminal)
        assert (await opened.runtime.key_status()).source == "none"
        stored.append(opened.sim.key)
        before = opened.runtime.host.secrets
        await socket.send_message('{"type": "secretsChanged"}')
        await eventually(lambda: opened.runtime.host.secrets is not before)
        assert (await opened.run()).status == "completed"
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("mishap", ["refuses", "leaves"])
async def test_a_command_does_not_run_unseen_when_the_editor(tmp_path, mishap):
    async with lent(tmp_path, [Reply(calls=[call("run_terminal_command", command="touch ran")])]) as (
        opened,
        editor,
    ):
        turn = await opened.start()
        question = await editor.until("openTerminal")
        assert "touch ran" not in " ".join(question["argv"])
        if mishap == "refuses":
            await editor.answer("openTerminal", error="No terminal today.")
            await editor.until("closeTerminal", id=question["id"])
        else:
            await editor.socket.aclose()
        await turn.wait()
        assert opened.results[0].status == "error"
        assert ("No terminal today." if mishap == "refuses" else "disconnected") in opened.results[0].result
        assert not (opened.work / "ran").exists()
