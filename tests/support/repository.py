"""Real Git repositories, and turns that change them."""

import os
import stat
import subprocess

import pytest

from tests.support.tools import make_context
from whalepod.undo import UndoStore
from whalepod_actors.ports.workspace import UndoRequest

_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Keeps the real user's Git configuration and skills out."""
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "user"


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def shell(folder, script):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def repository(folder, files, setup=":"):
    """`setup` runs before the files are committed."""
    folder.mkdir(parents=True, exist_ok=True)
    write(folder, files)
    shell(folder, f"git init -q --template=; {setup}; git add -A; git commit -q --allow-empty -m first")
    return folder


def tree(folder):
    """Every file's bytes and mode, and every link's target, outside .git."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in (*folders, *files)):
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                found[os.path.relpath(path, folder)] = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, folder)] = (file.read(), stat.S_IMODE(mode))
    return found


class Turn:
    """One turn in `base/work`, which changes files as the tools do."""

    def __init__(self, base, *, store=None, **options):
        self.context = context = make_context(base, **options)
        self.folder = next(iter(context.roots.folders.values()))
        self.store = store or UndoStore(context.roots.home)
        self.log = self.store.turn(context.turn, context.roots, context.editor)

    def put(self, name, content):
        """None deletes it."""
        path = self.folder / name
        content = content.encode() if isinstance(content, str) else content
        self.log.record(path, path.read_bytes() if path.exists() else None, content)
        if content is None:
            path.unlink()
        else:
            write(self.folder, {name: content})

    async def run(self, script):
        async with self.log.command() as effects:
            shell(self.folder, script)
        return effects

    def restart(self):
        self.store = UndoStore(self.context.roots.home)

    async def undo(self, roots=None, **options):
        context = self.context
        request = UndoRequest([context.turn.generation_id], **options)
        return (await self.store.undo(roots or context.roots, request, context.editor)).report
