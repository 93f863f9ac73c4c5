"""Telling from a failed command's output whether the sandbox is the likely cause."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from .paths import is_within
from .sandbox import Prepared
from .view import SandboxView

WAYS_ON = {"read_only": "without `readOnly`", "confined": "with `unconfined`"}

_READ_CHARACTERS = 16_000
_MAX_PATHS = 50
_SET_UP = re.compile(r"\A(?:bwrap|unshare|sandbox-exec): .*|\Amount: .*/sandbox/.*")
_NETWORK = re.compile(
    r"Network is unreachable|ENETUNREACH|EAI_AGAIN|\bENOTFOUND|failure in name resolution|dns error"
    r"|Could(?: not|n't) (?:resolve|connect)|Name or service not known|Connection refused|ECONNREFUSED",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(r"Read-only file system|\bEROFS|(?:config|\.git).*resource busy", re.IGNORECASE)
_RIGHTS = re.compile(
    r"no new privileges|sudo: .*(?:uid|sudoers)|Permission denied \(publickey|could not read Username"
    r"|gpg failed to sign|Host key verification failed|Unable to locate credentials|ENEEDAUTH"
    r"|connect to (?:the Docker daemon|bus)|open display",
    re.IGNORECASE,
)
_CROSS_DEVICE = re.compile(r"cross-device link|\bEXDEV", re.IGNORECASE)
_NOT_THERE = re.compile(
    r"no such file|not found|ENOENT|not exist|cannot (?:find|open|access)|could not (?:find|open|read)"
    r"|denied|not permitted",
    re.IGNORECASE,
)
_NO_PACKAGE = re.compile(
    r"No module named|Cannot find (?:module|package)|failed to (?:find|load) .*(?:workspace|manifest)"
    r"|ERR_PNPM_\w*WORKSPACE|go\.(?:mod|work)\b|Non-resolvable parent POM",
    re.IGNORECASE,
)
_PATH = re.compile(r"[\w.~/@+-]*[./][\w.~/@+-]*\w")

# What these print is a file's text, in which an error's words tell nothing.
_SHOW_TEXT = frozenset(
    {"cat", "head", "tail", "grep", "rg", "sed", "awk", "sort", "uniq", "cut", "nl", "jq", "echo", "cd", "ls"}
)
_GIT_SHOWS_TEXT = frozenset({"log", "show", "diff", "grep", "blame", "status"})
_LOOK_AT_FILES = frozenset({"status", "diff", "grep"})


def explain_failure(
    prepared: Prepared, status: int | None, output: str, commands: Sequence[Sequence[str]] = ()
) -> str | None:
    """Words for the model, with the way on, or None if the sandbox does not seem to be the cause.

    `commands` are those of the line. Its status is only the last one's, as in `npm ci | tail`.
    """
    if status == 0 and len(commands) < 2:
        return None
    view, output = prepared.view, output[:_READ_CHARACTERS] + "\n" + output[-_READ_CHARACTERS:]
    may_be_quoted = status == 0 and all(map(_only_shows_text, commands))
    causes = chain(() if may_be_quoted else _by_message(view, output), _by_path(view, output))
    if not may_be_quoted and view.shows_part_of_a_repository and _NO_PACKAGE.search(output):
        causes = chain(causes, ["the rest of the repository is outside the workspace, and so out of sight"])
    if not (cause := next(causes, None)):
        return None
    opening = "If a part of this line failed, the" if status == 0 else "The"
    way_on = f"If the command needs that, run it again {WAYS_ON[view.policy.kind]}."
    return f"{opening} sandbox is the likely cause: {cause}. {way_on}"


def explain_git(prepared: Prepared, commands: Sequence[Sequence[str]]) -> str | None:
    """Where Git would call a repository clean that it has not seen all of."""
    asks = any(words[:1] == ["git"] and not _LOOK_AT_FILES.isdisjoint(words) for words in commands)
    if not (asks and prepared.view.shows_part_of_a_repository):
        return None
    return (
        "The rest of this repository is outside the workspace, so Git saw no unstaged change there. "
        f"To include it, run this {WAYS_ON['read_only']}."
    )


def _only_shows_text(words: Sequence[str]) -> bool:
    if words[:1] == ["git"]:
        return not _GIT_SHOWS_TEXT.isdisjoint(words)
    return not _SHOW_TEXT.isdisjoint(words[:1])


def _by_message(view: SandboxView, output: str) -> Iterator[str]:
    if failure := _SET_UP.search(output):
        yield f"it could not start ({failure[0][:300]})"
    if _READ_ONLY.search(output):
        yield (
            "only $TMPDIR, package caches and the workspace, less Git's hooks and settings, can be written"
            if view.is_confined
            else "the system and toolchains cannot be written"
        )
    if _RIGHTS.search(output):
        yield "the user's credentials, privileges and other programs' sockets are out of reach"
    if not view.is_confined and _NETWORK.search(output):
        yield "there is no network, and no server that was started outside this command"
    if view.lent and "resource busy" in output:
        yield "a folder that the workspace lends cannot be removed until it has been emptied for good"
    if _CROSS_DEVICE.search(output):
        yield "some folders cannot be renamed or linked across its mounts"


def _by_path(view: SandboxView, output: str) -> Iterator[str]:
    complaints = "\n".join(line[:1000] for line in output.splitlines() if _NOT_THERE.search(line))
    for name in list(dict.fromkeys(_PATH.findall(complaints)))[:_MAX_PATHS]:
        path = os.path.realpath(
            os.path.join(view.policy.cwd, re.sub(r"^~(?=/)", lambda _: view.user_home, name))
        )
        path = view.policy.stand_in.real(path) if view.policy.stand_in else path
        if is_within(path, *(each for each in view.hidden if is_within(each, *view.roots))):
            yield f"{name} is hidden, as it may hold secrets"
        elif os.path.exists(path) and not _is_shown(view, path):
            yield f"{name} is outside the workspace and its toolchains, and so out of sight"


def _is_shown(view: SandboxView, path: str) -> bool:
    shown = (*view.readable, *view.workspace, *view.caches, "/dev", "/proc")
    return is_within(path, *shown) or any(is_within(each, path) for each in shown)
