"""Writes the types of `whalepod.aio` and `whalepod.sync`, from the trio API."""

import ast
import inspect
import re
from pathlib import Path

import whalepod

STUB = Path(whalepod.__file__).parent / "threads/mirrors.pyi"

_HEAD = """\
# Written by `python -m tests.support.stubs`. Do not edit.
# fmt: off
# ruff: noqa
from .. import aio, api, sync
from .handles import FeedHandle, Handle, TurnHandle"""
_BASES = {"Runtime": "Handle[api.Runtime]", "Chat": "Handle[api.Chat]", "Turn": "TurnHandle"}


def stub():
    classes, origins = [], {}
    for name, base in _BASES.items():
        module = ast.parse(inspect.getsource(inspect.getmodule(source := getattr(whalepod, name))))
        origins |= _origins(module, source.__module__.removeprefix("whalepod."))
        (body,) = (node.body for node in module.body if getattr(node, "name", "") == name)
        for kind, flavour, keyword in ("Awaited", "aio", "async def"), ("Blocking", "sync", "def"):
            members = "".join(f"\n    {line}" for node in body for line in _declare(node, keyword))
            members = re.sub(r"'?\b(Runtime|Chat|Turn)\b'?", rf"{flavour}.\1", members)
            classes.append(f"class {kind}{name}({base}):{members.replace('Feed[', 'FeedHandle[')}")
    used = {node.id for node in ast.walk(ast.parse("\n".join(classes))) if isinstance(node, ast.Name)}
    imports = {}
    for name in sorted(used & origins.keys()):
        imports.setdefault(origins[name][0], []).append(origins[name][1])
    lines = [f"from {module} import {', '.join(names)}" for module, names in sorted(imports.items())]
    return "\n\n".join(["\n".join([_HEAD, *lines]), *classes]) + "\n"


def _origins(module, own_name):
    """For each name in a module of api/: where the stub can import it from, and how."""
    origins = {}
    for node in module.body:
        if isinstance(node, ast.ImportFrom):
            package = ["", "..api.", ".."][node.level] + (node.module or "")
            for alias in node.names:
                origins[alias.asname or alias.name] = package.removesuffix("."), ast.unparse(alias)
        elif isinstance(node, ast.ClassDef | ast.Assign):
            name = node.name if isinstance(node, ast.ClassDef) else ast.unparse(node.targets[0])
            origins[name] = f"..{own_name}", name
    return origins


def _declare(node, keyword):
    if isinstance(node, ast.AnnAssign):
        name, decorators, rest = node.target.id, ["property"], f"(self) -> {ast.unparse(node.annotation)}"
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        name, decorators = node.name, list(map(ast.unparse, node.decorator_list))
        rest = f"({ast.unparse(node.args)}) -> {ast.unparse(node.returns)}"
    else:
        return []
    if name.startswith("_") or "asynccontextmanager" in decorators:  # Each flavour writes its own blocks.
        return []
    kept = [f"@{each}" for each in decorators if each in ("property", "overload")]
    return [*kept, f"{'def' if 'property' in decorators else keyword} {name}{rest}: ..."]


if __name__ == "__main__":
    STUB.write_text(stub(), newline="\n")
