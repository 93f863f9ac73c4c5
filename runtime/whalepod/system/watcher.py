"""Ending a process tree when the process that started it dies, however it dies. Everything here blocks.

On Windows the tree is in a job object, which the system ends when our handle to it closes. Elsewhere an idle
`sh` reads a pipe from us. If that closes, it becomes `python -m whalepod.system.watcher MARK SESSION`.
"""

import os
import sys
from collections.abc import Callable

from .environment import child_environment
from .tree import end_marked

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _SET_QUOTA_AND_TERMINATE = 0x0101

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which we set one field."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set_sizes", ctypes.c_size_t * 2),
            ("process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    def watch(pid: int, mark: int) -> Callable[[], object]:
        """Gives the function that stops watching, for once the tree has ended. Raises `OSError`."""
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
        limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE)
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        process = wintypes.HANDLE(kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
        try:
            if not (
                kernel.SetInformationJobObject(
                    job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
                )
                and kernel.AssignProcessToJobObject(job, process)
            ):
                kernel.CloseHandle(job)
                raise ctypes.WinError(ctypes.get_last_error())
        finally:
            kernel.CloseHandle(process)
        return lambda: kernel.CloseHandle(job)

else:
    import subprocess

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
