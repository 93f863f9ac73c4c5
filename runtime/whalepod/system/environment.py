"""The environment that child processes get."""

import os
import re
from collections.abc import Callable, Mapping

from .platform import WINDOWS

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
"""As the settings name one, perhaps with a default."""

_SECRET_NAMES = ("DEEPSEEK_API_KEY", "WHALEPOD_TOKEN")
_SHORTEST_EMBEDDED_SECRET = 16
"""A placeholder key such as `test` is part of many innocent values, `PATH` among them."""

UNATTENDED = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "MANPAGER": "cat",
    "AWS_PAGER": "",
    "SYSTEMD_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    # Accepts a message that Git has prepared, as for a merge. An empty one still aborts the commit.
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    # On a pipe, Python would hold its output back and lose it to a timeout.
    "PYTHONUNBUFFERED": "1",
    # And on Windows it would write in a code page, and crash on a character that is not in it.
    **({"PYTHONIOENCODING": "utf-8"} if WINDOWS else {}),
    # .NET's build servers are meant to outlive a build.
    "DOTNET_CLI_USE_MSBUILD_SERVER": "0",
    "MSBUILDDISABLENODEREUSE": "1",
    "UseSharedCompilation": "false",
}
"""What makes programs finish without a person."""


def child_environment(
    redact: Callable[[str], str] = str, base: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """`base` without the API key or the bridge token, under whatever name it holds them.

    `redact` knows the keys that came from elsewhere: a variable that it would change is left out too.
    """
    variables = dict(base)
    secrets = {source.get(name, "").strip() for source in (variables, os.environ) for name in _SECRET_NAMES}
    secrets.discard("")
    embedded = [secret for secret in secrets if len(secret) >= _SHORTEST_EMBEDDED_SECRET]
    return {
        name: value
        for name, value in variables.items()
        if name not in _SECRET_NAMES
        and value.strip() not in secrets
        and not any(secret in value for secret in embedded)
        and redact(value) == value
    }


def variable_name(name: str) -> str:
    """As `os.environ` lists it. Windows ignores the case."""
    return name.upper() if WINDOWS else name


def listed_in(variable: str) -> list[str]:
    """The entries of a variable to which each enclosing runtime has added its own."""
    return os.environ.get(variable, "").split()


def adding_to(variable: str, entry: str) -> dict[str, str]:
    return {variable: " ".join([*listed_in(variable), entry])}
