"""The limits of a process that is ours. The runtime leaves those of its host alone."""

import sys
from contextlib import suppress

_OPEN_FILES = 10_240
"""The most that macOS allows."""


def raise_open_file_limit() -> None:
    """Sixteen turns with their commands and servers open many, and the usual limit is as low as 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 < soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
