import contextlib

import pytest

from whalepod.system.file_lock import FileLock

resource = pytest.importorskip("resource")


def test_locks_leave_the_hosts_limit_on_open_files_alone_and_stop_short_of_it(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        with pytest.raises(OSError, match="ulimit -n"):
            list(map(stack.enter_context, (FileLock.take(tmp_path / f"{n}", "Taken.") for n in range(400))))
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 256
        for n in range(50):
            stack.enter_context((tmp_path / f"other{n}").open("w"))
