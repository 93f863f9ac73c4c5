"""A Python project with its source in `src`, and a virtual environment with an editable install."""

import importlib.util
import shlex
import shutil
import sys
from pathlib import Path

from tests.support.repository import shell, write

UV = shlex.quote(str(Path(sys.executable).with_name("uv")))
# uv has its own build backend built in, so nothing is fetched.
_OFFLINE = f"{UV} -q --offline --no-cache --no-config"
INSTALL = f"{_OFFLINE} pip install --python .venv --reinstall -e ."
SET_UP = f"{_OFFLINE} venv --python {shlex.quote(sys.executable)} .venv && {INSTALL}"


def manifest(name, version="1"):
    return (
        f'[project]\nname = "{name}"\nversion = "{version}"\n'
        '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    )


def install(work, name, *, with_pytest=False):
    write(work, {"pyproject.toml": manifest(name)})
    shell(work, SET_UP)
    (packages,) = work.glob(".venv/lib/*/site-packages")
    for module in ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments") * with_pytest:
        source = Path(importlib.util.find_spec(module).origin)
        if source.name == "__init__.py":
            shutil.copytree(source.parent, packages / module)
        else:
            shutil.copy2(source, packages)
