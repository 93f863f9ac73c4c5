"""A discarded checkout is gone at once, and its files soon after."""

import os
import threading

import trio

from tests.support.isolated import isolated, on_repository
from tests.support.simulation import Reply
from whalepod.system import disk


def folders(tmp_path):
    return [each.name for each in os.scandir(tmp_path / "home/checkouts") if each.is_dir()]


async def test_discarding_does_not_wait_for_the_files_and_erasing_does(tmp_path, monkeypatch):
    remove_tree, go = disk.remove_tree, threading.Event()
    async with on_repository(tmp_path, {"a.txt": "a\n"}, Reply("Done.")) as r:
        chat, folder = await isolated(r, "echo new > new")
        await chat.run("Hi")
        monkeypatch.setattr(disk, "remove_tree", lambda each: go.wait(30) and remove_tree(each))
        await chat.discard_checkout()
        assert (folder.exists(), await r.runtime.checkouts(), len(folders(tmp_path))) == (False, [], 1)
        await chat.delete()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(r.runtime.empty_trash)
            go.set()
        assert folders(tmp_path) == []


async def test_what_a_killed_runtime_had_set_aside_goes_with_the_next(tmp_path):
    (tmp_path / "home/checkouts/some-id.0a1b2c3d.removed/tree").mkdir(parents=True)
    async with on_repository(tmp_path, {"a.txt": "a\n"}):
        pass
    assert folders(tmp_path) == []
