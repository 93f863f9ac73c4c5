"""What `make test` builds before pytest starts, and how to install it with no network."""

import os
from importlib.metadata import version
from pathlib import Path

from tests.support.prerequisites import need

CHECKOUT = Path(__file__).parents[2]


def wheel():
    return _built(f"dist/whalepod-{version('whalepod')}-py3-none-any.whl")


def vsix():
    return _built(f"dist/whalepod-{version('whalepod')}.vsix")


def wheelhouse():
    return _built(".tools/wheelhouse/.stamp").parent


def clean_environment(home):
    """Variables for a user who has nothing of ours, and whose pip sees only the downloaded wheels."""
    return {
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "WHALEPOD_HOME": str(home / "whalepod"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheelhouse().as_uri(),
    }


def _built(name):
    need((CHECKOUT / name).exists(), f"{name}, which `make test` builds")
    return CHECKOUT / name
