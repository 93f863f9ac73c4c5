import pytest

from tests.support.repository import own_home

__all__ = ["own_home"]


@pytest.fixture(autouse=True)
def no_identity_from_outside(monkeypatch):
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.delenv(f"GIT_{who}_NAME", raising=False)
        monkeypatch.delenv(f"GIT_{who}_EMAIL", raising=False)
