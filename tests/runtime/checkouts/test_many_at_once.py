"""Checkouts that are asked for at once share one reading of the workspace, and nothing else."""

import pytest
import trio
import trio.testing

from tests.support.isolated import isolated, on_repository
from tests.support.repository import shell, tree
from whalepod.workspace.checkouts import creation

FILES = {"a.txt": "a\n", "b.txt": "b\n", ".gitignore": "*.local\n"}
DIRTY = "echo staged > a.txt; git add a.txt; echo new > new.txt; echo ignored > x.local"


@pytest.fixture
def readings(monkeypatch):
    """The checkouts for which the workspace was read. Each of `after` is awaited once, after a reading."""
    create = creation._create

    async def noting(layout, *others):
        origin = await create(layout, *others)
        noting.layouts.append(layout)
        if noting.after:
            await noting.after.pop()(layout)
        return origin

    noting.layouts, noting.after = [], []
    monkeypatch.setattr(creation, "_create", noting)
    return noting


async def several(opened, count):
    made = []

    async def one():
        made.append(await isolated(opened))

    async with trio.open_nursery() as nursery:
        for _ in range(count):
            nursery.start_soon(one)
    return made


async def test_each_is_whole_and_outlasts_the_first(tmp_path, readings):
    async with on_repository(tmp_path, FILES) as r:
        shell(work := tmp_path / "work", DIRTY)
        wanted, made = tree(work), await several(r, 4)
        (first,) = readings.layouts
        assert [tree(folder) for _, folder in made] == [wanted] * 4
        await next(chat for chat, _ in made if chat.id == first.id).discard_checkout()
        for chat, folder in (each for each in made if each[0].id != first.id):
            assert shell(folder, "git fsck 2>&1 >/dev/null; git status -s") == " M a.txt\n?? new.txt\n"
            shell(folder, f"echo own > {chat.id}")
            assert (await chat.merge()).paths == [f"./{chat.id}"]


async def test_one_that_is_asked_for_after_a_change_has_that_change(tmp_path, readings):
    async def change_and_ask(_):
        shell(tmp_path / "work", "echo later > b.txt")
        nursery.start_soon(ask)
        await trio.testing.wait_all_tasks_blocked()

    async def ask():
        late.append((await isolated(r))[1])

    late = []
    readings.after.append(change_and_ask)
    async with on_repository(tmp_path, FILES) as r:
        async with trio.open_nursery() as nursery:
            await several(r, 2)
        assert (late[0] / "b.txt").read_text() == "later\n"


async def test_the_rest_are_made_though_the_first_is_removed_at_once(tmp_path, readings):
    readings.after.append(lambda layout: trio.to_thread.run_sync(layout.remove))
    async with on_repository(tmp_path, FILES) as r:
        shell(work := tmp_path / "work", DIRTY)
        assert [tree(folder) for _, folder in await several(r, 3)] == [tree(work)] * 3
