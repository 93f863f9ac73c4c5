"""Copies of the user's settings for Git and package managers, without the credentials that they may hold.

With none, a commit would have no author, and a private package's name would be asked of a public registry.
"""

import os
import re
from collections.abc import Callable, Iterable

from ..git import config_file
from .paths import text_of
from .repositories import Setting

_GIT_KEYS = re.compile(
    r"(?!core\.(fsmonitor|askpass|sshcommand))"
    r"(user|author|committer|core|safe|init|alias|status|diff|merge|pull|push|fetch|rebase|log|branch|commit"
    r"|tag|gpg|filter|rerere|submodule|index|feature)\.|http\.sslca"
)
_GIT_PATHS = ("core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template")
_PACKAGE_MANAGERS = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".cargo/config.toml", ".config/go/env", ".condarc"),
)
_CREDENTIAL = re.compile(r"token|auth|passw|secret|credential|key|bearer|/t/", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")


def git_settings(settings: Iterable[Setting], is_secret: Callable[[str, str], bool]) -> str:
    return config_file(
        (key, _LOGIN_IN_URL.sub("", value))
        for scope, _, key, value in settings
        if scope == "global" and _GIT_KEYS.match(key) and not is_secret(key.rpartition(".")[2], value)
    )


def files_git_reads(settings: Iterable[Setting], user_home: str, config_home: str) -> list[str]:
    """Only the user's own settings count: a repository's could name any file."""
    named = [each.value for each in settings if each.scope == "global" and each.key in _GIT_PATHS]
    paths = [user_home + path[1:] if path.startswith("~/") else path for path in named]
    return [*filter(os.path.isabs, paths), f"{config_home}/git/ignore", f"{config_home}/git/attributes"]


def package_settings(user_home: str, is_secret: Callable[[str, str], bool]) -> dict[str, str]:
    """By their paths in the home folder."""
    copies = {}
    for name in _PACKAGE_MANAGERS:
        if text := text_of(f"{user_home}/{name}"):
            lines = _LOGIN_IN_URL.sub("", text).splitlines(keepends=True)
            copies[name] = "".join(
                line for line in lines if not _CREDENTIAL.search(line) and not is_secret("", line)
            )
    return copies
