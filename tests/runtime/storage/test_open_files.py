"""However many conversations a process holds, they cost it one open file, and each has one writer."""

import contextlib
import errno
import os
import subprocess
import sys
import threading

import pytest

from whalepod.system.file_lock import FileLock
from whalepod.system.lock_folder import LockFolder
from whalepod_protocol.errors import Busy

HOLDER = """
import pathlib, sys
from whalepod.system.lock_folder import LockFolder
folder = LockFolder(pathlib.Path(sys.argv[1]))
held = [folder.take(folder.folder / f"{n}.lock", "") for n in range(int(sys.argv[2]))]
held[0].release()
print(flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def open_files_limited_to(most):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, limits[1]))
    try:
        yield
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == most
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@contextlib.contextmanager
def held_elsewhere(folder, count):
    """All but the first, by a process that is killed as the block ends."""
    command = [sys.executable, "-c", HOLDER, folder, str(count)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline()
            yield
        finally:
            holder.kill()


@pytest.fixture
def locks(tmp_path):
    return LockFolder(tmp_path / "claims")


@pytest.mark.parametrize(
    "plainly", [False, True], ids=["linked", "a file each, as earlier versions take them"]
)
def test_each_lock_is_held_until_it_is_released_or_its_holder_is_killed(locks, plainly):
    take = FileLock.take if plainly else locks.take
    count = 8_300 if sys.platform == "win32" and not plainly else 50  # Descriptors end at 8,192 there.
    first, *rest = (locks.folder / f"{n}.lock" for n in (0, 1, 2, count - 1))
    with held_elsewhere(locks.folder, count):
        take(first, "Taken.").release()
        for path in rest:
            assert not locks.clear(path)
            with pytest.raises(Busy):
                take(path, "Taken.")
    for path in rest:
        with take(path, "Taken.", 60), pytest.raises(Busy):
            locks.take(path, "Taken.")


def test_taking_over_one_of_a_dead_holders_locks_leaves_the_others_free_and_each_goes_to_one(locks):
    with held_elsewhere(locks.folder, 100):
        pass
    paths, taken = [locks.folder / f"{n}.lock" for n in range(100)], []

    def take_all(own):
        for path in paths:
            with contextlib.suppress(Busy):
                taken.append(own.take(path, "Taken."))

    rivals = [threading.Thread(target=take_all, args=[LockFolder(locks.folder)]) for _ in range(4)]
    for step in "start", "join":
        for rival in rivals:
            getattr(rival, step)()
    assert sorted(lock.path for lock in taken) == sorted(paths)
    for lock in taken:
        lock.release()
    assert os.listdir(locks.folder) == []


def test_locks_need_no_open_file_each_and_leave_nothing_behind(locks):
    with open_files_limited_to(256), contextlib.ExitStack() as stack:
        for n in range(400):
            stack.enter_context(locks.take(locks.folder / f"{n}.lock", "Taken."))
    assert os.listdir(locks.folder) == []


def test_without_hard_links_locks_hold_and_stop_short_of_the_limit(locks, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "as on FAT")

    monkeypatch.setattr(os, "link", refuse)
    with open_files_limited_to(256), contextlib.ExitStack() as stack:
        with pytest.raises(OSError, match="ulimit -n"):
            list(map(stack.enter_context, (locks.take(locks.folder / f"{n}", "Taken.") for n in range(400))))
        with pytest.raises(Busy):
            locks.take(locks.folder / "0", "Taken.")
        for n in range(50):
            stack.enter_context((tmp_path / f"other{n}").open("w"))
