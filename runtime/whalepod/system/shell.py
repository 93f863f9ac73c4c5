"""The shell that runs command lines."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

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
    prelude = _POSIX_PRELUDE.format("" if keeps_input else "exec </dev/null; ")
    if sys.platform != "win32":
        return [shutil.which("bash") or "/bin/sh", "-c", prelude]
    # The `bash` on Windows's PATH is WSL's, which sees other files and other processes.
    git_bash = Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "Git/bin/bash.exe")
    if git_bash.exists():
        return [str(git_bash), "-c", prelude]
    return ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL_PRELUDE]


def shell_line(words: Sequence[str]) -> str:
    """The line that runs exactly these words."""
    if sys.platform == "win32":  # PowerShell
        return " ".join(["&", *("'" + word.replace("'", "''") + "'" for word in words)])
    return shlex.join(words)
