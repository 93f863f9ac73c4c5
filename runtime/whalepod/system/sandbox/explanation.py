"""Telling from a failed command's output whether the sandbox is the likely cause."""

import os
import re
from collections.abc import Iterator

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
_PATH = re.compile(r"[\w.~/@+-]*[./][\w.~/@+-]*\w")


def explain_failure(prepared: Prepared, status: int | None, output: str) -> str | None:
    """Words for the model, with the way on, or None if the sandbox does not seem to be the cause."""
    if status == 0:
        return None
    view = prepared.view
    if not (
        cause := next(_causes(view, output[:_READ_CHARACTERS] + "\n" + output[-_READ_CHARACTERS:]), None)
    ):
        return None
    way_on = WAYS_ON[view.policy.kind]
    return f"The sandbox is the likely cause: {cause}. If the command needs that, run it again {way_on}."


def _causes(view: SandboxView, output: str) -> Iterator[str]:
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
