"""Ending a process tree when the process that started it dies, however it dies. Everything here blocks.

An idle `sh` reads a pipe from us. If that closes, it becomes
`python -m whalepod.system.watcher MARK SESSION`. Windows has `job_object` instead.
"""

import os
import subprocess
import sys
from collections.abc import Callable

from .environment import child_environment
from .tree import end_marked

# Our names are in its environment only, so that `pkill -9 -f whalepod` spares it.
_WAIT_FOR_OUR_END = 'read _; exec "$WATCHER_PROGRAM" -P -m "$WATCHER_MODULE" "$@"'


def watch(pid: int, mark: int) -> Callable[[], object]:
    """Gives the function that stops watching, for once the tree has ended. Raises `OSError`."""
    variables = {
        "WATCHER_PROGRAM": sys.executable,
        "WATCHER_MODULE": __name__,
        # A host may have found us through a path of its own.
        "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path)),
    }
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT_FOR_OUR_END, "sh", str(mark), str(pid)],
        cwd="/",
        env=child_environment() | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def stop() -> None:
        with watcher:
            watcher.kill()

    return stop


if __name__ == "__main__":
    end_marked({int(sys.argv[1])}, session=int(sys.argv[2]))
