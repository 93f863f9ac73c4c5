"""Isolated conversations on a real repository."""

import contextlib

from tests.support.harness import rig
from tests.support.repository import repository, shell

IDENTITY = "git config user.name 'The User'; git config user.email user@example.invalid"
LINES = "".join(f"line {number}\n" for number in range(20))


@contextlib.asynccontextmanager
async def on_repository(tmp_path, files, script=(), setup=":", **options):
    repository(tmp_path / "work", files, f"{IDENTITY}; {setup}")
    async with rig(tmp_path, script, **{"mode": "full-access", **options}) as opened:
        yield opened


async def isolated(opened, changes=":"):
    """A chat and its checkout's folder, in which a shell has run `changes`."""
    chat = await opened.runtime.new_conversation(isolated=True)
    (folder,) = (await chat.roots()).folders.values()
    shell(folder, changes)
    return chat, folder


def git_state(work):
    """The branch, what is staged, and what is not."""
    return shell(work, "git rev-parse HEAD; git ls-files -s; git --no-optional-locks status --porcelain")


def replacing(old, new, name="a.txt"):
    """A shell command that changes one whole line."""
    return f"sed 's/^{old}$/{new}/' {name} > edited; cat edited > {name}; rm edited"
