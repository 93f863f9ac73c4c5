"""What is skipped or remembered to start a command sooner changes nothing that the command sees."""

import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whalepod.system.sandbox import repositories
from whalepod.system.sandbox.paths import resolve
from whalepod.workspace.secrets import SECRET_GLOBS, is_secret, suspects_among

from .conftest import EITHER_OVERLAY

FILLING = st.text("aK\u212a.İ\n\\-_", max_size=3)


@given(st.sampled_from(SECRET_GLOBS), FILLING, st.lists(FILLING), st.booleans())
def test_every_secret_name_is_a_suspect(glob, filling, others, in_capitals):
    folder, _, name = f"/w/{glob}".replace("*", filling).rpartition("/")
    names = {name.upper() if in_capitals else name, *others, *(f"{each}{name}" for each in others)} - {
        "",
        ".",
    }
    secrets = {each for each in names if is_secret(f"{folder}/{each}")}
    assert is_secret(f"{folder}/any") or secrets <= {*suspects_among(names)}


def test_ordinary_names_are_no_suspects():
    assert suspects_among(["main.py", "Server.PEM", "README.md", ".env.local"]) == [
        "Server.PEM",
        ".env.local",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sandbox")
@pytest.mark.parametrize("path", ["a/up/../a//./b", "near/../b", "far/missing/..", "a/" + "../" * 40])
def test_links_are_followed_as_the_system_follows_them(tmp_path, path):
    (tmp_path / "a/b").mkdir(parents=True)
    for link, says in {"a/up": "../a", "near": "a/b", "far": tmp_path / "near"}.items():
        (tmp_path / link).symlink_to(says)
    assert resolve(f"{tmp_path}/{path}")[0] == os.path.realpath(f"{tmp_path}/{path}")


def test_git_is_asked_for_its_settings_again_only_when_they_change(user, monkeypatch):
    user.commit({"a": "1", "scripts/kept": ""})
    asked, settings = [], repositories.BlockingGit.settings
    monkeypatch.setattr(repositories.BlockingGit, "settings", lambda *a: asked.append(1) or settings(*a))
    for _ in range(2):
        assert user.run("confined", "touch scripts/new && git config user.name").output == "Test\n"
    assert len(asked) == 1

    user.write({"~/.gitconfig": "[user]\nname = Rest\nemail = test@example.com\n"})
    assert user.run("confined", "git config user.name").output == "Rest\n"
    user.write({"~/.config/git/config": "[alias]\nhello = status\n"})
    assert user.run("confined", "git hello").ok
    user.do("git config core.hooksPath scripts")
    assert user.is_stopped("confined", "touch scripts/pre-commit")


def test_a_file_that_the_settings_include_is_read_once_it_exists(user):
    user.write({"~/.gitconfig": "[include]\npath = more\n"})
    assert not user.run("read_only", "git config user.name").ok
    user.write({"~/more": "[user]\nname = More\n"})
    assert user.run("read_only", "git config user.name").output == "More\n"


@EITHER_OVERLAY
def test_an_empty_cache_takes_writes_that_do_not_last_and_shows_what_comes_later(user):
    (cache := user.home / ".cache/pip").mkdir(parents=True)
    assert user.run("read_only", "touch ~/.cache/pip/new").ok
    assert not list(cache.iterdir())
    user.write({"~/.cache/pip/wheel": "kept"})
    assert user.run("read_only", "cat ~/.cache/pip/wheel").output == "kept"
