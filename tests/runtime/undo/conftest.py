import pytest

from tests.support.repository import own_home, work
from whalepod.undo import copies, disk

__all__ = ["own_home", "work"]


@pytest.fixture
def small_limits(monkeypatch):
    """A file of over 1,000 bytes is huge, and 2,000 bytes of files are copied."""
    monkeypatch.setattr(disk, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(copies, "MAX_COPIED_BYTES", 2000)
