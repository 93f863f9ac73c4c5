"""Making a scratch workspace a Git repository."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from .documents import BadInput


def commit_all(workspace: Path) -> None:
    """Whatever the user's own Git settings say."""
    if not (program := shutil.which("git")):
        raise BadInput("This needs Git, which is not installed.")
    # Git reads a file again and again while it is as new as the index.
    for path in workspace.rglob("*"):
        os.utime(path, (time.time() - 60,) * 2)
    git = [program, "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    plain = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for arguments in ["init"], ["add", "."], ["commit", "--message=Start"]:
        subprocess.run([*git, *arguments], cwd=workspace, env=plain, check=True, capture_output=True)
