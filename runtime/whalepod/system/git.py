"""Our own Git calls. Except for a merge's commit, they start no program that a repository names."""

import os
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import trio

from whalepod_actors.kit import ungrouped
from whalepod_protocol.errors import WhalepodError

from .awake import move_on_after_awake
from .programs import find_program
from .spawn import Captured, capture

T = TypeVar("T")

TIMEOUT_SECONDS = 30
MAX_OUTPUT = 256 * 2**20

SAFE_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short")
"""For every diff. Looking inside a submodule would run Git under that one's configuration."""

SAFE_CONFIG = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    # Writing even a private index in these forms would add files to the repository.
    "core.splitIndex=false",
    "index.sparse=false",
    # `git diff` would refresh the index even with optional locks off.
    "diff.autoRefreshIndex=false",
    "core.quotePath=false",
)
_SAFE_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would fetch what it lacks, through a transport of its own choosing.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "LC_ALL": "C",
}
_INHERITED = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    *("SYSTEMROOT", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "PROGRAMDATA", "DEVELOPER_DIR"),
)
# These sections name programs, and can only be turned off one name at a time.
_SWITCHES = {"filter": ("clean=", "smudge=", "process=", "required=false"), "hook": ("enabled=false",)}


class GitError(WhalepodError):
    """Git failed, refused the repository or took too long."""


def top_of(folder: Path) -> Path | None:
    """Of the repository that a folder is in. It blocks."""
    top = os.fspath(folder)  # Making a `Path` costs more than looking at the disk.
    while not os.path.exists(os.path.join(top, ".git")):
        if top == (top := os.path.dirname(top)):
            return None
    return Path(top)


def git_folder(top: str | Path) -> str | None:
    """Where a repository keeps its HEAD and index. None if `top` is not the top of one. It blocks."""
    place = os.path.join(top, ".git")
    if os.path.isfile(place):
        with suppress(OSError), open(place, "rb") as link:
            place = os.path.join(top, os.fsdecode(link.read(4096).removeprefix(b"gitdir: ").rstrip(b"\r\n")))
    return place if os.path.lexists(os.path.join(place, "HEAD")) else None


class Git(NamedTuple):
    """Git, run in one folder of a repository."""

    program: str
    folder: Path
    top: Path
    overrides: tuple[str, ...] = SAFE_CONFIG
    config: Mapping[str, str] = {}
    index_copy: Path | None = None
    """To use in place of the user's index."""
    variables: Mapping[str, str] = {}
    """Added to its environment."""
    mark: int | None = None
    """Given one, it is the user's own Git, which may start their programs and has only `variables`."""
    seconds: float = TIMEOUT_SECONDS

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """None outside a repository, or without Git. It blocks, but starts no process."""
        top = top_of(folder)
        program = top and find_program("git")
        return cls(program, folder, top) if top and program else None

    @property
    def prefix(self) -> str:
        """What comes before a name in `folder` where Git names it from the top."""
        return "".join(f"{part}/" for part in self.folder.relative_to(self.top).parts)

    async def disarmed(self) -> Self:
        """With the configuration read, and its programs turned off. Needed to look at working files."""
        config = dict(map(setting_of, split(await self.run("config", "--list", "-z"))))
        sections = {key.rpartition(".")[0] for key in config if key.count(".") > 1}
        overrides = list(SAFE_CONFIG)
        for section in sections:
            switches = _SWITCHES.get(section.partition(".")[0], ())
            if switches and "=" in section:
                raise GitError(f"Git's configuration names a program that cannot be turned off: {section!r}")
            overrides += [f"{section}.{switch}" for switch in switches]
        return self._replace(overrides=tuple(overrides), config=config)

    async def head(self) -> bytes:
        """The current commit; empty before the first."""
        return await self.run("rev-parse", "--revs-only", "HEAD^{commit}")

    async def run(
        self, *arguments: str, stdin: bytes = b"", limit: int | None = None, fine: Collection[int] = ()
    ) -> bytes:
        """The output. With a `limit`, Git is stopped once it has written that much.

        Any exit status is an error, but for 0 and those that are `fine`.
        """
        done = await self.attempt(*arguments, stdin=stdin, limit=limit)
        if limit and len(done.stdout) >= limit:
            return done.stdout[:limit]
        if done.status and done.status not in fine:
            reason = done.stderr.decode(errors="replace").strip().partition("\n")[0] or "too much output"
            raise GitError(f"git {arguments[0]} failed: {reason}")
        return done.stdout

    async def attempt(self, *arguments: str, stdin: bytes = b"", limit: int | None = None) -> Captured:
        command = [self.program, "--no-pager", "-C", str(self.folder)]
        # The configuration could name any folder as the tree.
        command += [f"--work-tree={self.top}", *(word for each in self.overrides for word in ("-c", each))]
        try:
            with move_on_after_awake(self.seconds):
                return await capture(
                    [*command, *arguments], self._environment(), stdin, limit or MAX_OUTPUT, mark=self.mark
                )
        except OSError as error:
            raise GitError(f"Git could not be started: {error.strerror}") from None
        raise GitError(f"git {arguments[0]} took more than {self.seconds:g} s")

    def _environment(self) -> dict[str, str]:
        environment = (safe_environment(os.environ) if self.mark is None else {}) | dict(self.variables)
        if self.index_copy:
            environment["GIT_INDEX_FILE"] = str(self.index_copy)
        return environment


def safe_environment(base: Mapping[str, str]) -> dict[str, str]:
    return {name: base[name] for name in _INHERITED if name in base} | _SAFE_ENVIRONMENT


def split(output: bytes) -> list[str]:
    """The fields of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def joined(names: Iterable[str]) -> bytes:
    """For `-z --stdin`."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def setting_of(entry: str) -> tuple[str, str]:
    """The key and the value in a field of `config --list -z`."""
    key, has_value, value = entry.partition("\n")
    return key, value if has_value else "true"


def config_file(settings: Iterable[tuple[str, str]]) -> str:
    text = ""
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, dot, name = rest.rpartition(".")
        text += f"[{section}{f' {quoted(subsection)}' if dot else ''}]\n\t{name} = {quoted(value)}\n"
    return text


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


async def together(*calls: Callable[[], Awaitable[T]]) -> list[T]:
    """Run them side by side. The first error stops the rest, and is raised alone."""
    results: dict[int, T] = {}

    async def run(position: int) -> None:
        results[position] = await calls[position]()

    with ungrouped():
        async with trio.open_nursery() as nursery:
            for position in range(len(calls)):
                nursery.start_soon(run, position)
    return [results[position] for position in range(len(calls))]
