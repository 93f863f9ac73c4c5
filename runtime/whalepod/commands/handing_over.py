"""Whether a command gives paths to a program that it has not started, such as a daemon or a server."""

import re
from contextlib import suppress
from pathlib import Path

from .programs import name_of, unwrapped
from .syntax import Line

_CONTAINERS = ("docker", "docker-compose", "podman", "podman-compose", "nerdctl", "devcontainer", "act")
_CLIENTS = {
    *_CONTAINERS,
    *("systemd-run", "systemctl", "at", "batch", "tmux", "screen", "pm2", "supervisorctl", "vagrant"),
    *("bazel", "bazelisk", "buck2", "gradle", "gradlew", "mvnd", "sbt", "sbtn", "nx", "turbo", "watchman"),
    *("dmypy", "eslint_d", "prettierd", "sccache", "spring", "code", "emacsclient", "xdg-open"),
    *("curl", "wget", "http", "nc", "ncat", "socat", "grpcurl", "ssh", "psql", "mysql", "redis-cli"),
}
_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_NAMES_A_CLIENT = re.compile(rb"\b(?:docker|podman|nerdctl|bazel|gradlew?|systemd-run|sccache)\b")
_OWN_PATH = re.compile(r"\bPWD\b|\b(?:pwd|realpath|readlink|getcwd)\b|--show-toplevel")
_READ_BYTES = 256 * 1024


def may_hand_over(text: str, line: Line, cwd: Path) -> bool:
    """Judged generously, by its words and by the scripts that it names. It blocks."""
    commands = [unwrapped(words) for words in line.commands]
    if _OWN_PATH.search(text) or any(name_of(word) in _CLIENTS for words in commands for word in words[:2]):
        return True
    scripts = {name for words in commands for name in _RECIPES.get(name_of(words[0]), words[:2])}
    return any(_names_a_client(cwd / name) for name in scripts)


def _names_a_client(script: Path) -> bool:
    with suppress(OSError):
        if script.is_file():
            with open(script, "rb") as file:
                return bool(_NAMES_A_CLIENT.search(file.read(_READ_BYTES)))
    return False
