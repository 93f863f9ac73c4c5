"""Decoding, and atomic writes."""

import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whalepod.system.atomic import write_atomically
from whalepod.text.decoding import decode

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's nameless files and attributes")


@settings(derandomize=True, deadline=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_unicode_text_decodes_to_itself_and_back(text, encoding):
    data = text.encode(encoding)
    decoded = decode(data)
    assert decoded.text == text
    assert decoded.bom + text.encode(decoded.encoding) == data


def test_the_start_of_a_file_may_end_inside_a_character():
    assert decode("naïve €".encode()[:-1], partial=True).text == "naïve "


@pytest.mark.parametrize("encoding", ["no-such-codec", "utf-16", "utf-8-sig"])
def test_an_editors_encoding_that_does_not_fit_is_passed_over(encoding):
    assert decode("café".encode(), encoding) == ("café", "utf-8", b"")


def test_ascii_that_is_not_in_the_editors_encoding_is_still_text():
    assert decode(b"odd", "utf-16-le").text == "odd"


def test_binary_data_has_no_text():
    assert decode(b"\x7fELF\x02\x01\x01" + bytes(60)) is None


@linux_only
def test_a_kill_in_the_middle_of_a_write_leaves_the_old_file_and_no_litter(tmp_path):
    (tmp_path / "f").write_text("old")
    script = """
import os, pathlib, sys
from whalepod.system.atomic import write_atomically
def content():
    yield bytes(2**20)
    os.kill(os.getpid(), 9)
write_atomically(pathlib.Path(sys.argv[1]), content())
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "f"], check=False).returncode == -9
    assert os.listdir(tmp_path) == ["f"]
    assert (tmp_path / "f").read_text() == "old"


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch, platform):
    def content():
        yield b"half"
        raise OSError("No space left on device")

    monkeypatch.setattr(sys, "platform", platform)
    write_atomically(tmp_path / "f", b"old")
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "f", content())
    assert os.listdir(tmp_path) == ["f"]
    assert (tmp_path / "f").read_text() == "old"


@linux_only
def test_owner_and_mode_survive(tmp_path):
    path = tmp_path / "f"
    write_atomically(path, b"old", mode=0o600)
    assert path.stat().st_mode & 0o777 == 0o600
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o2751)
    before = path.stat()
    write_atomically(path, b"new")
    after = path.stat()
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, before.st_mode)
