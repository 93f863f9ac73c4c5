"""Replays a repository's commits through apply_patch, and checks each file against Git's."""

import os
import subprocess

from tests.support.tools import file_caller, plant

_NO_OBJECT = "0" * 40


async def replay(repository, scratch, most_files=None):
    """Newest commit first. Returns how many changes to text files were checked."""

    def git(*arguments):
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_LITERAL_PATHSPECS": "1"}
        command = ["git", "-C", repository, "-c", "safe.directory=*", *arguments]
        return subprocess.check_output(command, env=env)

    chat, checked = file_caller(scratch), 0
    for commit in git("rev-list", "--no-merges", "HEAD").decode().split():
        show = ["diff-tree", "--root", "-r", "--no-commit-id", commit]
        fields = git(*show, "-z").decode().split("\0")[:-1]
        for status, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, _ = status[1:].split()
            diff = git(*show, "-p", "--", name)
            regular = all(mode[:3] in ("100", "000") for mode in (old_mode, new_mode))
            if old == new or not regular or b"\nBinary files " in diff:
                continue
            path = scratch / "work" / name
            if old != _NO_OBJECT:
                plant(scratch / "work", {name: git("cat-file", "blob", old)})
            await chat.call("apply_patch", path=name, diff=diff.decode())
            if new == _NO_OBJECT:
                assert not path.exists(), f"{commit} {name}"
            else:
                assert path.read_bytes() == git("cat-file", "blob", new), f"{commit} {name}"
                path.unlink()
            if (checked := checked + 1) == most_files:
                return checked
    return checked
