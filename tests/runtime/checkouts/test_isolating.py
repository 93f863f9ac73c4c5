"""What a checkout starts with, what it keeps apart, and how long it lasts."""

import os
import shutil

import pytest
import trio

import whalepod
from tests.support.harness import eventually, rig
from tests.support.isolated import LINES, isolated, on_repository
from tests.support.repository import repository, shell, tree, write
from tests.support.simulation import call, simulation
from whalepod_bench.simulator import Reply
from whalepod_protocol import events
from whalepod_protocol.checkouts import Unmerged

WRITE = [Reply(calls=[call("create_file", path="./new.txt", content="one\ntwo\n")]), Reply("Wrote it.")]
SECRET = "TOKEN=kept-out-of-every-object-9f8e7d\n"


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def objects_of(git_dir):
    return shell(git_dir, "git --git-dir=. cat-file --batch-all-objects --batch | tr -cd '[:print:]'")


async def test_it_starts_as_a_dirty_branch_with_a_submodule_and_a_filter_is(tmp_path):
    repository(tmp_path / "library", {"lib.py": "library\n"})
    files = {
        "a.txt": LINES,
        "gone.txt": "gone\n",
        "hidden.txt": "old\n",
        "shout.up": "LOUD\n",
        "dos.txt": b"one\r\ntwo\r\n",
        ".gitattributes": "*.up filter=case\ndos.txt text\n",
        ".gitignore": "*.local\nbuild/\n",
    }
    setup = f"""git config filter.case.clean 'touch {tmp_path}/ran; tr A-Z a-z'
        git config filter.case.smudge 'touch {tmp_path}/ran; tr a-z A-Z'
        git -c protocol.file.allow=always submodule -q add ../library vendor"""
    async with on_repository(tmp_path, files, setup=setup) as r:
        shell(
            r.work,
            """git switch -qc feature; git tag v1; echo staged >> a.txt; git add a.txt; echo more >> a.txt
            rm gone.txt; echo dirty >> vendor/lib.py; ln -s a.txt link; echo x > tool; chmod +x tool
            git update-index --assume-unchanged hidden.txt; echo new > hidden.txt; rm ../ran""",
        )
        write(r.work, {".env": SECRET, "conf/my.local": SECRET, "build/big": "b", "env/pyvenv.cfg": "home"})
        write(r.work, {"tools/.gitignore": "*", "tools/data": "d"})
        before = everything_in(r.work)
        chat, folder = await isolated(r)
        view = await chat.checkout()
        assert (view.changes, view.missing) == ([], ["./build/", "./env/", "./tools/"])
        expected = tree(r.work)
        for name in ("build/big", "env/pyvenv.cfg", "tools/.gitignore", "tools/data", "vendor/.git"):
            del expected[name]
        assert tree(folder) == expected
        assert everything_in(r.work) == before
        assert not (tmp_path / "ran").exists()
        assert shell(folder, "git branch --show-current; git describe --tags") == "feature\nv1\n"
        shell(folder, "git add -A; git commit -qm all")
        assert (await chat.merge()).paths == []
        for git_dir in (folder / ".git", folder.parent / "store", r.work / ".git"):
            assert "staged" in objects_of(git_dir)
            assert SECRET.strip() not in objects_of(git_dir)


async def test_a_turn_works_in_the_checkout_and_leaves_it_ready_to_merge(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}, WRITE) as r:
        chat, folder = await isolated(r)
        turn = await chat.send("Please add a file. It should have two lines.")
        await turn.wait()
        assert ((folder / "new.txt").exists(), (r.work / "new.txt").exists()) == (True, False)
        await r.until(events.CheckoutChanged)
        view = await chat.checkout()
        assert [(each.path, each.kind, each.lines.hunks[0].after) for each in view.changes] == [
            ("./new.txt", "created", "one\ntwo\n")
        ]
        assert view.message == "Add a file\n\nWrote it.\n"
    async with rig(tmp_path) as r:
        (summary,) = await r.runtime.statuses()
        assert (summary.status, summary.unmerged) == ("ready_to_merge", Unmerged(1, 2, 0))
        assert (await r.runtime.chat(chat.id).undo(turn.generation_id)).reverted == ["./new.txt"]
        assert (await r.until(events.CheckoutChanged)).checkout.unmerged == Unmerged()
        assert await r.runtime.statuses() == []


@pytest.mark.parametrize("home", ["home", "work/home"])
async def test_commands_of_isolated_chats_and_of_the_workspace_overlap(tmp_path, home):
    meeting = tmp_path / "meeting"
    meeting.mkdir()
    line = (
        f"mktemp {meeting}/XXXXXX; until [ $(ls {meeting} | wc -l) -ge 3 ]; do sleep 0.02; done; touch done"
    )
    work = repository(tmp_path / "work", {"a.txt": LINES})
    async with (
        simulation([Reply(calls=[call("run_terminal_command", command=line)])]) as sim,
        whalepod.open_runtime(
            work, home=tmp_path / home, base_url=sim.url, api_key=sim.key, mode="full-access"
        ) as runtime,
    ):
        chats = [await runtime.new_conversation(isolated=each) for each in (True, True, False)]
        with trio.fail_after(60):
            for turn in [await chat.send("Meet") for chat in chats]:
                await turn.wait()
            (work / "done").unlink()
            assert (await chats[0].merge()).paths == ["./done"]


async def test_it_needs_a_repository_and_is_never_private_unless_it_is_only_the_default(tmp_path):
    async with rig(tmp_path, isolated=True) as r:

        async def is_isolated(**options):
            chat = await r.runtime.new_conversation(**options)
            return (await chat.view()).conversation.checkout is not None

        with pytest.raises(whalepod.WorkspaceError, match="needs a Git repository"):
            await is_isolated(isolated=True)
        assert not await is_isolated()
        with pytest.raises(whalepod.InvalidInput, match="not isolated"):
            await (await r.runtime.new_conversation()).merge()
        shell(r.work, "git init -q")
        with pytest.raises(whalepod.InvalidInput, match="private"):
            await is_isolated(isolated=True, private=True)
        answers = [await is_isolated(), await is_isolated(isolated=False), await is_isolated(private=True)]
        assert answers == [True, False, False]
    assert os.listdir(tmp_path / "home/checkouts") == []


async def test_trust_and_secrets_are_those_of_the_workspace(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}, WRITE) as r:
        write(r.work, {".env": SECRET})
        r.runtime.host.trusted_folders = [r.work]
        chat, _ = await isolated(r, "echo PASSWORD=second-secret-value > .env.new; cat .env > copy.txt")
        await chat.run("Add")
        view = await chat.checkout()
        assert [(each.path, each.lines is None) for each in view.changes] == [
            ("./.env.new", True),
            ("./copy.txt", False),
            ("./new.txt", False),
        ]
        assert "9f8e7d" not in str(view)
        r.runtime.host.trusted = False
        with pytest.raises(whalepod.WorkspaceError, match="not trusted"):
            await chat.merge()
        r.runtime.host.trusted = True
        assert (await chat.merge()).status == "merged"


async def test_a_workspace_below_the_top_of_its_repository(tmp_path):
    top = repository(tmp_path / "top", {"work/a.txt": LINES, "shared.txt": "shared\n"})
    async with rig(top, WRITE, mode="full-access") as r:
        chat, _ = await isolated(r, "echo more >> ../shared.txt")
        await chat.run("Add")
        assert (await chat.merge()).paths == ["../shared.txt", "./new.txt"]
        assert (top / "work/new.txt").exists()


async def test_unmerged_work_outlasts_a_delete_a_pruning_and_a_move_but_not_an_erase(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}, WRITE) as r:
        shell(r.work, "git switch -qc short-lived; echo pruned > b.txt; git add b.txt; git commit -qm b")
        chat, folder = await isolated(r)
        await chat.run("Add")
        await chat.delete()
    shell(r.work, "git switch -q -; git branch -qD short-lived; git reflog expire --expire=now --all")
    shell(r.work, "git gc -q --prune=now")
    moved = shutil.move(r.work, tmp_path / "moved")
    async with rig(tmp_path) as r:
        shutil.rmtree(r.work)
        chat = await r.runtime.restore(chat.id)
        assert shell(folder, "git fsck 2>&1 >/dev/null; git show HEAD:b.txt") == "pruned\n"
        shell(folder, "rm -rf .git")
        with pytest.raises(whalepod.WorkspaceError, match="rebind"):
            await chat.merge()
        await r.runtime.set_workspace(moved)
        await chat.rebind()
        assert (await chat.merge()).paths == ["./new.txt"]
        assert sorted(tree(moved)) == ["a.txt", "new.txt"]
        await chat.delete()
        await r.runtime.empty_trash()
        assert os.listdir(tmp_path / "home/checkouts") == []


async def test_at_the_bound_a_new_checkout_is_refused_and_none_is_evicted(tmp_path):
    async with on_repository(tmp_path, {"big": os.urandom(400_000)}, checkouts_max_gb=0.001) as r:
        made, refused = [], []

        async def make():
            try:
                made.append(await r.runtime.new_conversation(isolated=True))
            except whalepod.WorkspaceError as error:
                refused.append(str(error))

        async with trio.open_nursery() as nursery:
            for _ in range(4):
                nursery.start_soon(make)
        assert [each.conversation_id for each in await r.runtime.checkouts()] == sorted(c.id for c in made)
        assert ["checkoutsMaxGb" in each for each in refused] == [True, True]
        await made[0].discard_checkout()
        await make()
        assert len(made) == 3


async def test_discard_waits_for_no_turn_keeps_a_patch_and_starts_afresh(tmp_path):
    script = {"Wait": [Reply(calls=[call("run_terminal_command", command="touch began; sleep 600")])]}
    async with on_repository(tmp_path, {"a.txt": LINES}, script) as r:
        chat, folder = await isolated(r, "echo work > w.txt")
        async with await chat.send("Wait"):
            await eventually((folder / "began").exists)
            with pytest.raises(whalepod.Busy):
                await chat.discard_checkout()
        await chat.discard_checkout()
        assert (folder.exists(), await r.runtime.checkouts()) == (False, [])
        shell(r.work, f"git apply ../home/checkouts/{chat.id}.discarded.patch")
        await chat.run("Again")
        assert (folder / "w.txt").read_text() == "work\n"


async def test_a_fork_has_a_checkout_of_its_own_with_the_same_work(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES}, WRITE) as r:
        chat, _ = await isolated(r)
        await chat.run("Add")
        write(r.work, {"later.txt": "later\n"})
        fork = await chat.fork()
        assert (await fork.view()).conversation.checkout.unmerged.files == 1
        await chat.discard_checkout()
        assert (await fork.merge()).paths == ["./new.txt"]
        assert sorted(tree(r.work)) == ["a.txt", "later.txt", "new.txt"]
