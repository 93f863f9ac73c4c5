"""Merges, their checks, updates from the workspace, and undoing."""

import os

import pytest
import trio

import whalepod
from tests.support.harness import eventually
from tests.support.isolated import LINES, git_state, isolated, on_repository, replacing
from tests.support.repository import shell, tree, write
from tests.support.simulation import call
from whalepod.host import Buffer, Editor
from whalepod.workspace.checkouts import files
from whalepod_bench.simulator import Reply
from whalepod_protocol import events


def running(command):
    return [Reply(calls=[call("run_terminal_command", command=command)]), Reply("Ran it.")]


async def test_every_kind_of_change_arrives_and_can_be_undone(tmp_path):
    start = {"a.txt": LINES, "old.txt": "moved\n" * 9, "gone/x": "x", "tool": "t", "f": "f", "d/in": "in"}
    async with on_repository(tmp_path, start | {"dos": b"a\r\n", ".gitignore": "node_modules/\n"}) as r:
        chat, folder = await isolated(
            r,
            f"""{replacing("line 1", "chat")}; git commit -qam one; git mv old.txt new.txt; git commit -qm two
            rm -r gone f d; mkdir f; echo in > f/in; ln -s f d; chmod +x tool; printf '\\0\\377' > 'b in*'
            printf 'b\\r\\n' >> dos; mkdir node_modules inner; echo x > node_modules/x
            cd inner; git init -q; echo y > y""",
        )
        shell(r.work, f"{replacing('line 18', 'user')}; echo mine >> old.txt; chmod 600 dos")
        before, git_before = tree(r.work), shell(r.work, "git rev-parse HEAD; git ls-files -s")
        report = await chat.merge()
        assert report.status == "merged"
        assert ("./node_modules/" in report.note, "install" in report.note) == (True, True)
        expected = tree(folder) | {
            "a.txt": (LINES.replace("line 1\n", "chat\n").replace("line 18", "user").encode(), 0o644),
            "new.txt": (b"moved\n" * 9 + b"mine\n", 0o644),
            "dos": (b"a\r\nb\r\n", 0o600),
        }
        del expected["node_modules/x"]
        assert (tree(r.work), (r.work / "gone").exists()) == (expected, False)
        assert shell(r.work, "git rev-parse HEAD; git ls-files -s") == git_before
        assert (await chat.checkout()).changes == []

        assert (await chat.undo_merge()).status == "undone"
        assert tree(r.work) == before
        with pytest.raises(whalepod.NotFound):
            await chat.undo_merge(report.merge_id)
        assert (await chat.merge()).paths == report.paths
        shell(folder, replacing("chat", "again"))
        assert (await chat.merge()).paths == ["./a.txt"]


async def test_a_conflict_changes_nothing_and_one_update_has_the_model_resolve_it(tmp_path):
    resolved = LINES.replace("line 1\n", "both\n")
    script = {"Resolve": running("grep -v '^[<=>]\\|^user' a.txt | sed s/^chat/both/ > t; mv t a.txt")}
    async with on_repository(tmp_path, {"a.txt": LINES}, script) as r:
        chat, folder = await isolated(r, f"{replacing('line 1', 'chat')}; echo fine > fine.txt")
        shell(r.work, f"{replacing('line 1', 'user')}; echo u > user.txt; git add .; git commit -qm user")
        before = tree(r.work), tree(folder)
        for options in ({}, {"check": "true"}, {"commit": True}):
            report = await chat.merge(**options)
            assert (report.status, report.paths, report.conflicts) == ("conflict", [], ["./a.txt"])
            assert (tree(r.work), tree(folder)) == before

        report = await chat.update_checkout(resolve=False)
        assert (report.paths, report.conflicts) == (["./a.txt", "./user.txt"], ["./a.txt"])
        assert shell(folder, "git status --porcelain") == " M a.txt\n?? fine.txt\n"
        assert "markers" in (await chat.merge()).note
        await chat.update_checkout()
        assert (await chat.merge()).paths == ["./a.txt", "./fine.txt"]
        assert (r.work / "a.txt").read_text() == resolved


async def test_a_merge_overwrites_no_ignored_file_and_no_unsaved_one(tmp_path):
    class Typing(Editor):
        async def buffer(self, path):
            return Buffer("typed") if path == tmp_path / "work/a.txt" else None

    async with on_repository(tmp_path, {"a.txt": LINES, ".gitignore": "out\n"}) as r:
        chat, _ = await isolated(r, ": > .gitignore; echo chat > out; echo more >> a.txt")
        write(r.work, {"out/precious": "mine"})
        assert (await chat.merge()).conflicts == ["./out"]
        shell(r.work, "rm -r out")
        r.runtime.host.editor = Typing()
        assert (await chat.merge()).conflicts == ["./a.txt"]
        assert shell(r.work, "git status --porcelain") == ""


async def test_a_write_that_fails_takes_the_others_back(tmp_path, monkeypatch):
    async with on_repository(tmp_path, {"a.txt": LINES, "gone": "g"}) as r:
        chat, _ = await isolated(r, "echo more >> a.txt; rm gone; mkdir new; echo z > new/z")
        before, write_atomically = tree(r.work), files.write_atomically

        def until_full(path, *rest, **options):
            if path.name == "z":
                raise OSError(28, "No space left on device")
            write_atomically(path, *rest, **options)

        monkeypatch.setattr(files, "write_atomically", until_full)
        with pytest.raises(whalepod.StorageError, match="No space"):
            await chat.merge()
        assert (tree(r.work), sorted(os.listdir(r.work))) == (before, [".git", "a.txt", "gone"])
        monkeypatch.undo()
        assert len((await chat.merge()).paths) == 3


async def test_a_merge_waits_for_earlier_prompts_and_later_ones_wait_for_it(tmp_path):
    script = {"One": running("touch one"), "Two": running("touch two")}
    async with on_repository(tmp_path, {"a.txt": LINES}, script) as r:
        chat, _ = await isolated(r)
        await chat.send("One")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(chat.merge)
            await r.until(events.MergeProgress)
            await chat.run("Two")
        assert sorted(tree(r.work)) == ["a.txt", "one"]


async def test_a_check_sees_what_will_land_and_what_it_writes_does_not(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}) as r:
        chat, folder = await isolated(r, "echo chat > chat.txt")
        write(r.work, {"user.txt": "user\n"})
        report = await chat.merge(check="cat chat.txt user.txt; exit 3")
        assert (report.status, report.output) == ("check_failed", "Exit code 3.\nchat\nuser")
        assert not (r.work / "chat.txt").exists()
        report = await chat.merge(check="echo spoilt >> chat.txt; touch report.xml")
        assert (report.paths, tree(r.work)) == (["./chat.txt"], tree(folder))
        assert (r.work / "chat.txt").read_text() == "chat\n"
        assert "put back: ./chat.txt, ./report.xml" in report.output
        assert "+spoilt" in (folder.parent / "last-check.patch").read_text()
        await chat.run("Why?")
        assert "Exit code 3" in str(r.sim.requests[-1].messages)


async def test_a_check_holds_up_no_one_until_the_workspace_has_moved_twice(tmp_path):
    gate = tmp_path / "gate"
    gate.mkdir()
    check = (
        f"n=$(ls {gate} | grep -c began); ls > {gate}/began$n; until [ -e {gate}/go$n ]; do sleep 0.02; done"
    )
    script = {f"Move {n}": running(f"touch moved{n}") for n in range(3)}
    async with on_repository(tmp_path, {"a.txt": LINES}, script) as r:
        chat, _ = await isolated(r, "touch chat")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: chat.merge(check=check))
            for n in range(3):
                await eventually((gate / f"began{n}").exists)
                turn = await r.start(f"Move {n}")
                if n < 2:
                    await turn.wait()
                else:
                    await eventually(
                        lambda: "waiting_lock" in [e.phase for e in r.heard(events.PhaseChanged)]
                    )
                (gate / f"go{n}").touch()
        await turn.wait()
        assert (gate / "began2").read_text().split() == ["a.txt", "chat", "moved0", "moved1"]
        assert sorted(tree(r.work)) == ["a.txt", "chat", "moved0", "moved1", "moved2"]


async def test_checked_merges_queue_so_that_each_is_checked_once(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}) as r:
        chats = [(await isolated(r, f"touch chat{n}"))[0] for n in range(5)]
        async with trio.open_nursery() as nursery:
            for chat in chats:
                nursery.start_soon(
                    lambda c=chat: c.merge(commit=True, check=f"ls | wc -l >> {tmp_path}/runs")
                )
        assert (tmp_path / "runs").read_text().split() == ["2", "3", "4", "5", "6"]
        assert shell(r.work, "git rev-list --count HEAD; git status --porcelain") == "6\n"


async def test_a_check_can_be_stopped(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}) as r:
        chat, folder = await isolated(r, "touch chat")
        before = git_state(r.work)

        async def stop():
            await eventually((folder / "began").exists)
            assert await chat.stop(r.heard(events.MergeProgress)[0].merge_id)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(stop)
            with pytest.raises(whalepod.Closed, match="stopped"):
                await chat.merge(check="touch began; sleep 600")
        assert (git_state(r.work), sorted(tree(folder))) == (before, ["a.txt", "chat"])


async def test_work_whose_merge_is_undone_after_an_update_is_still_there_to_merge(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}) as r:
        chat, _ = await isolated(r, replacing("line 1", "chat"))
        await chat.merge()
        shell(r.work, replacing("line 18", "user"))
        await chat.update_checkout()
        await chat.undo_merge()
        assert (r.work / "a.txt").read_text() == LINES.replace("line 18", "user")
        await chat.update_checkout()
        assert (await chat.merge()).paths == ["./a.txt"]
        shell(r.work, replacing("chat", "built upon"))
        assert (await chat.undo_merge()).conflicts == ["./a.txt"]
