import contextlib

import pytest

from whalepod.system.file_lock import Lock

resource = pytest.importorskip("resource")


def test_more_conversations_can_be_held_than_the_soft_limit_on_open_files(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
        for n in range(400):
            stack.enter_context(Lock(tmp_path / f"{n}", "Taken.").held())
        assert len(list(tmp_path.iterdir())) == 400
