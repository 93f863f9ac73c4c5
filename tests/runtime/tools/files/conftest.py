import pytest

from tests.support.tools import file_caller


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    return folder


@pytest.fixture
def chat(tmp_path, work):
    return file_caller(tmp_path)
