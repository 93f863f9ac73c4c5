"""A process tree on Windows: a job object, which holds all that its first process starts. It blocks.

The system ends what is in it when our handle closes, and so also when we die.
"""

import ctypes
import os
import sys
import time
from ctypes import wintypes

from .tree import GIVE_UP_SECONDS, Ending

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4

_PROCESS_ID_LIST, _EXTENDED_LIMIT_INFORMATION = 3, 9
_KILL_ON_JOB_CLOSE = 0x2000
_TERMINATE_SET_QUOTA_AND_RESUME = 0x0901
_QUERY_LIMITED_INFORMATION = 0x1000
_MAX_LISTED = 1024

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
_resume = ctypes.WinDLL("ntdll").NtResumeProcess


class _Limits(ctypes.Structure):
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


class _Members(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    _fields_ = (("all", wintypes.DWORD), ("listed", wintypes.DWORD), ("pids", ctypes.c_size_t * _MAX_LISTED))


class JobObject:
    def __init__(self, pid: int) -> None:
        """For a process made suspended, so that no child can escape. It runs on, even after an `OSError`."""
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        self._handle = job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        process = wintypes.HANDLE(_kernel.OpenProcess(_TERMINATE_SET_QUOTA_AND_RESUME, False, pid))
        try:
            if not (
                _kernel.SetInformationJobObject(
                    job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
                )
                and _kernel.AssignProcessToJobObject(job, process)
            ):
                error = ctypes.WinError(ctypes.get_last_error())
                _kernel.CloseHandle(job)
                raise error
        finally:
            _resume(process)
            _kernel.CloseHandle(process)

    def end(self, wait_seconds: float) -> Ending:
        """Its processes first get `wait_seconds` to exit by themselves."""
        try:
            running = _named(self._left_after(wait_seconds))
            _kernel.TerminateJobObject(self._handle, 1)
            stuck = _named(self._left_after(GIVE_UP_SECONDS))
            return Ending([name for name in running if name not in stuck], stuck)
        finally:
            _kernel.CloseHandle(self._handle)

    def _left_after(self, seconds: float) -> list[int]:
        deadline, members = time.monotonic() + seconds, _Members()
        while True:
            # With more than the list holds it fails, but fills the list.
            _kernel.QueryInformationJobObject(
                self._handle, _PROCESS_ID_LIST, ctypes.byref(members), ctypes.sizeof(members), None
            )
            if not members.listed or time.monotonic() >= deadline:
                return list(members.pids[: members.listed])
            time.sleep(0.005)


def _named(pids: list[int]) -> list[str]:
    # The system starts conhost, as the others' hidden console.
    return [f"{name} (pid {pid})" for pid in pids if (name := _name_of(pid)).lower() != "conhost.exe"]


def _name_of(pid: int) -> str:
    path = ctypes.create_unicode_buffer(2**15)
    process = wintypes.HANDLE(_kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid))
    _kernel.QueryFullProcessImageNameW(process, 0, path, ctypes.byref(wintypes.DWORD(len(path))))
    _kernel.CloseHandle(process)
    return os.path.basename(path.value) or "a program"
