"""Net changes, and undo by file and by hunk, through the public API."""

import os
import random
from contextlib import asynccontextmanager
from itertools import count

import pytest
import trio

from tests.support.repository import repository, tree
from tests.support.simulation import Reply, call, simulation
from whalepod import open_runtime
from whalepod_protocol import events
from whalepod_protocol.errors import NotFound

TEXT = "".join(f"line {n}.\n" for n in range(1, 61))


def edit(old, new, path="a.txt"):
    return call("edit_file", path=path, search=old, replace=new)


def shell(command):
    return call("run_terminal_command", command=command)


@pytest.fixture
def chatting(tmp_path, work):
    """Gives a chat, and a function that runs one turn of these calls in it."""

    @asynccontextmanager
    async def chatting(files):
        repository(work, files)
        replies, numbers = [], count()
        async with simulation(lambda request: replies.pop(0) if replies else Reply("Done.")) as sim:
            options = {"home": tmp_path / "home", "api_key": sim.key, "base_url": sim.url}
            async with open_runtime(work, mode="full-access", approve=lambda _: True, **options) as runtime:
                chat = await runtime.new_conversation()

                async def turn(*calls):
                    replies.extend(Reply(calls=[each]) for each in calls)
                    await (sent := await chat.send(f"Turn {next(numbers)}")).wait()
                    return sent

                turn.sim, turn.runtime = sim, runtime
                yield chat, turn

    return chatting


def states(change):
    return [hunk.state for hunk in change.hunks]


def added(change):
    return [run.text for hunk in change.lines.hunks for run in hunk.runs if run.kind == "added"]


async def test_changes_are_net_and_include_commands_but_not_the_users_typing(chatting, work):
    async with chatting({"a.txt": TEXT, "old.txt": "x\n"}) as (chat, turn):
        first = await turn(edit("line 5.", "draft"), edit("draft", "five"), shell("echo t > tmp; rm old.txt"))
        (work / "a.txt").write_text((work / "a.txt").read_text().replace("line 30.", "mine"))
        await turn(edit("five", "FIVE"), shell("rm tmp; echo end >> a.txt"))
        (work / "a.txt").write_text("today's disk is not shown\n")
        a, old = await chat.changes()
        assert (added(a), a.lines.removed, a.by_command) == (["FIVE\n", "end\n"], 1, True)
        assert (old.path, old.kind) == ("./old.txt", "deleted")
        assert [added(each) for each in await first.changes()] == [["five\n"], [], ["t\n"]]


async def test_one_file_is_undone_and_the_turn_counts_as_undone_only_with_the_last(chatting, work):
    async with chatting({"a.txt": TEXT}) as (chat, turn):
        done = await turn(edit("line 5.", "five"), call("create_file", path="b", content="b\n"))
        assert (await done.undo(paths=[])).reverted == []
        with pytest.raises(NotFound, match=r"\./nope"):
            await done.undo(paths=["b", "nope"])
        assert (await done.undo(paths=["b"])).reverted == ["./b"]
        assert [each.state for each in await done.changes()] == ["applied", "reverted"]
        assert not (await chat.view()).conversation.messages[1].undone
        await done.undo(paths=[os.path.join(".", "a.txt")])
        assert (await chat.view()).conversation.messages[1].undone
        assert (await done.undo(redo=True)).reverted == ["./a.txt", "./b"]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")])
async def test_a_hunk_goes_and_comes_back_around_later_work(chatting, work, encoding, ending):
    def stored(text):
        return f"Le café est déjà prêt, à côté de la fenêtre.\n{text}".replace("\n", ending).encode(encoding)

    async with chatting({"a.txt": ""}) as (_, turn):
        (a := work / "a.txt").write_bytes(stored(TEXT))
        done = await turn(edit("line 5.", "five"), edit("line 50.", "fifty"))
        a.write_bytes(a.read_bytes().replace(b"line 20.", b"mine"))
        later, mine = a.read_bytes(), TEXT.replace("line 20.", "mine")
        [change] = await done.changes()
        await done.undo(hunks=[change.hunks[0].id])
        assert a.read_bytes() == stored(mine.replace("line 50.", "fifty"))
        [change] = await done.changes()
        assert (change.state, states(change)) == ("partly", ["reverted", "applied"])
        await turn()
        assert "only these hunks of earlier changes: ./a.txt:6." in turn.sim.chats[-1].messages[-1]["content"]
        await done.undo()
        assert a.read_bytes() == stored(mine)
        await done.undo(redo=True)
        assert a.read_bytes() == later


async def test_a_hunk_that_later_work_touches_is_left_alone(chatting, work):
    async with chatting({"a.txt": TEXT}) as (chat, turn):
        done = await turn(edit("line 5.", "five"), edit("line 50.", "fifty"), shell("echo b > b"))
        (a := work / "a.txt").write_text(mine := a.read_text().replace("five", "five, and mine"))
        first, second = (await done.changes())[0].hunks
        assert (await done.undo(hunks=[first.id])).conflicts == ["./a.txt"]
        with pytest.raises(NotFound, match="no hunk"):
            await done.undo(hunks=[second.id, "stale"])
        assert a.read_text() == mine
        await done.undo(hunks=[second.id])
        assert states((await done.changes())[0]) == ["superseded", "reverted"]
        report = await done.undo()
        assert (report.reverted, report.conflicts) == (["./b"], ["./a.txt"])
        assert not (await chat.view()).conversation.messages[1].undone


async def test_a_whole_chat_is_undone_by_hunk_by_file_and_at_once(chatting, work):
    async with chatting({"a.txt": TEXT}) as (chat, turn):
        before = tree(work)
        await turn(edit("line 5.", "draft"), call("create_file", path="b", content=TEXT))
        await turn(edit("draft", "five"), edit("line 50.", "fifty"), edit("line 9.", "nine", "b"))
        after = tree(work)
        await chat.undo_all(hunks=[(await chat.changes())[0].hunks[0].id])
        assert (work / "a.txt").read_text() == TEXT.replace("line 50.", "fifty")
        assert (await chat.undo_all(preview=True)).reverted == ["./a.txt", "./b"]
        assert (await chat.undo_all()).conflicts == []
        assert tree(work) == before
        assert [each.state for each in await chat.changes()] == ["reverted", "reverted"]
        await chat.undo_all(redo=True)
        assert tree(work) == after
        (work / "b").write_text(mine := (work / "b").read_text() + "mine\n")
        assert (await chat.undo_all(paths=["b"])).conflicts == ["./b"]
        assert (work / "b").read_text() == mine


async def test_a_single_file_stays_while_it_may_be_all_that_is_left_of_another(chatting, work):
    async with chatting({".gitignore": "*.csv\n"}) as (_, turn):
        (work / "data.csv").write_text("1,2\n")
        done = await turn(shell("gzip data.csv"))
        report = await done.undo(paths=["data.csv.gz"])
        assert "all that is left of ./data.csv" in report.note
        assert (work / "data.csv.gz").exists()
        assert (await done.undo(paths=["data.csv"])).conflicts == ["./data.csv"]


async def test_a_moved_file_of_which_there_is_no_copy_goes_back_by_either_name(chatting, work):
    async with chatting({".gitignore": "*.csv\n"}) as (_, turn):
        (work / "data.csv").write_text("1,2\n")
        done = await turn(shell("mv data.csv moved.csv; echo b > b"))
        assert (await done.undo(paths=["moved.csv"])).reverted == ["./data.csv", "./moved.csv"]
        assert [(work / name).read_text() for name in ("data.csv", "b")] == ["1,2\n", "b\n"]


async def test_net_changes_show_no_secret(chatting, work):
    token = "ghp_" + "a1B2" * 9
    async with chatting({".gitignore": ".env\n", "a.txt": f"{token}\nx\n"}) as (chat, turn):
        (work / ".env").write_text("NAME=hush\n")
        await turn(shell("echo y >> a.txt; cp .env copy; echo B=quiet >> .env"))
        shown = "".join(each.diff for each in await chat.changes())
        assert "+y" in shown
        assert [word for word in (token, "hush", "quiet") if word in shown] == []


async def test_without_undo_data_the_edits_are_shown_one_by_one(chatting, tmp_path):
    async with chatting({"a.txt": TEXT}) as (chat, turn):
        await turn(edit("line 5.", "draft"), edit("draft", "five"))
        next((tmp_path / "home/undo").iterdir()).unlink()
        [change] = await chat.changes()
        assert (change.basis, added(change), change.hunks) == ("edits", ["draft\n", "five\n"], ())


async def test_the_original_and_its_model_hear_of_an_undo_in_a_fork(chatting):
    async with chatting({"a.txt": TEXT}) as (chat, turn):
        done = await turn(edit("line 5.", "five"))
        await (await chat.fork()).undo(done.generation_id)
        assert (await chat.view()).conversation.messages[1].undone
        assert await chat.changes(diffs=False) == await chat.changes(done.generation_id, diffs=False)
        await turn()
        assert "undid an earlier turn's changes to: ./a.txt" in turn.sim.chats[-1].messages[-1]["content"]


async def test_an_undo_says_whom_it_waits_for(chatting, work):
    async with chatting({"a.txt": TEXT}) as (_, turn), trio.open_nursery() as nursery:
        done = await turn(edit("line 5.", "five"))
        nursery.start_soon(turn, shell("touch started; until [ -e go ]; do sleep 0.02; done"))
        while not (work / "started").exists():  # noqa: ASYNC110
            await trio.sleep(0.02)
        say, heard = trio.open_memory_channel(100)
        with turn.runtime.events.listening(say.send_nowait):
            nursery.start_soon(done.undo)
            while not isinstance(event := await heard.receive(), events.UndoWaiting):
                pass
        (work / "go").touch()
        assert "touch started" in event.holder.activity


@pytest.mark.parametrize("seed", range(3))
async def test_hunks_switched_in_any_order_give_exactly_that_mixture(chatting, work, seed):
    dice = random.Random(seed)
    # Lines that repeat are what could put a hunk in the wrong place.
    filler = ["".join(dice.choices(["}\n", "\n"], k=9)) + f"f{n}\n" * 3 for n in range(6)]
    forms = [dice.sample(["", f"old {n}\n", f"new {n}\nmore\n"], 2) for n in range(6)]

    def text(inside):
        return "".join(
            above + form[n in inside] for n, (above, form) in enumerate(zip(filler, forms, strict=True))
        )

    async with chatting({"a.txt": text(())}) as (_, turn):
        (work.parent / "next").write_text(text(inside := set(range(6))))
        done = await turn(shell("cat ../next > a.txt"))
        ids = [hunk.id for hunk in (await done.changes())[0].hunks]
        for n in dice.choices(range(6), k=12):
            await done.undo(hunks=[ids[n]], redo=n not in inside)
            inside ^= {n}
            assert (work / "a.txt").read_text() == text(inside)
            assert states((await done.changes())[0]) == [
                ("reverted", "applied")[n in inside] for n in range(6)
            ]
