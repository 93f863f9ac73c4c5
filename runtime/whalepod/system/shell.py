"""The shell that runs command lines."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .platform import WINDOWS
from .programs import find_program

GO = b"\n\n"
"""A newline for the shell, and one for a sandbox around it."""

# The shell starts nothing until we send it a newline, by when it bears its mark: if we die sooner, it exits.
# The line travels in the environment, where neither `ps` nor the command's own `pkill -f` sees it.
_POSIX_PRELUDE = 'read -r _line || exit; {}_line=$WHALEPOD_LINE; unset WHALEPOD_LINE; eval "$_line"'
_POWERSHELL_PRELUDE = (
    "if ($null -eq [Console]::ReadLine()) { exit 1 }; [Console]::OutputEncoding = [Text.UTF8Encoding]::new();"
    " Invoke-Expression ($env:WHALEPOD_LINE + [char]10 + '$ok = $?');"
    " if (-not $ok) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }"
)


class Launch(NamedTuple):
    """How to start a command, as plain data that another process can be sent."""

    prefix: tuple[str, ...]
    """The words that put what follows them in a sandbox, if any."""
    environment: dict[str, str]


class Shell(NamedTuple):
    name: str
    """As the model is told it."""
    program: str


def find_shell() -> Shell:
    if not WINDOWS:
        return Shell("bash", bash) if (bash := find_program("bash")) else Shell("sh", "/bin/sh")
    if bash := _git_bash():
        return Shell("Git Bash", bash)
    windows = os.environ.get("SYSTEMROOT", "C:/Windows")
    return Shell(
        "Windows PowerShell 5.1", str(Path(windows, "System32/WindowsPowerShell/v1.0/powershell.exe"))
    )


def is_powershell() -> bool:
    """Otherwise the shell has bash's grammar, or a part of it."""
    return WINDOWS and not _git_bash()


def _git_bash() -> str | None:
    """The `bash` on Windows's PATH is WSL's, which sees other files and other processes."""
    return find_program("bash.exe", (str(folder / "bin") for folder in _git_installations()))


def _git_installations() -> Iterator[Path]:
    if git := find_program("git"):
        folder = Path(git).parent
        if folder.match("mingw*/bin") or folder.match("clang*/bin"):
            yield folder.parent.parent
        elif folder.match("cmd") or folder.match("bin"):
            yield folder.parent
        elif folder.match("shims"):  # Scoop's
            yield folder.parent / "apps/git/current"
    # Its installer can leave PATH alone.
    yield Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "Git")
    yield Path(os.environ.get("LOCALAPPDATA", ""), "Programs/Git")


def shell_argv(prefix: Sequence[str] = (), *, keeps_input: bool = False) -> list[str]:
    """It runs the line in `WHALEPOD_LINE`, once it has been sent `GO`.

    If it `keeps_input`, the line reads what follows the first newline, or with a `prefix` the second.
    """
    if prefix:
        # A sandbox starts processes of its own, which must bear the mark too.
        return [
            "/bin/sh",
            "-c",
            'read -r _ && exec "$@"',
            "sh",
            *prefix,
            *shell_argv(keeps_input=keeps_input),
        ]
    program = find_shell().program
    if is_powershell():
        return [program, "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL_PRELUDE]
    return [program, "-c", _POSIX_PRELUDE.format("" if keeps_input else "exec </dev/null; ")]


def shell_line(words: Sequence[str]) -> str:
    """The line that runs exactly these words."""
    if is_powershell():
        return " ".join(["&", *("'" + word.replace("'", "''") + "'" for word in words)])
    # Git's bash would rewrite each word that looks to it like a path.
    return ("MSYS2_ARG_CONV_EXCL='*' " if WINDOWS else "") + shlex.join(words)
