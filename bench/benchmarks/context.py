"""Gathering context in a large repository, against the Git commands that show the same changes.

python bench/benchmarks/context.py [--files 50000] [--rounds 9]
"""

import statistics
import tempfile
import time
from pathlib import Path

import trio
from undo import git, large_repository, options, tool_context

from whalepod.context import Gatherer
from whalepod.tools.context import ToolContext
from whalepod.undo import UndoStore

COMMANDS = (("status",), ("diff",), ("diff", "--cached"))


async def gather(tools: ToolContext) -> tuple[float, float]:
    """The seconds for a prompt's context, and for that of a tool round in folders already seen."""
    gatherer = Gatherer(tools.turn, tools.roots, tools.mask, tools.editor, None, trusted=True)
    began = time.perf_counter()
    context = await gatherer.context((), {}, 100_000)
    took = time.perf_counter() - began
    assert [item.status for item in context.items if item.kind == "git"] == ["included"] * 3
    await gatherer.context_near(["./package0/module0/file0.py"], {}, 100_000)
    began = time.perf_counter()
    await gatherer.context_near(["./package0/module0/file1.py"], {}, 100_000)
    return took, time.perf_counter() - began


def main() -> None:
    chosen = options(__doc__)
    with tempfile.TemporaryDirectory() as base:
        folder, home = Path(base, "work"), Path(base, "home")
        large_repository(folder, chosen.files)
        rounds = []
        for _ in range(chosen.rounds):
            bare = sum(git(folder, "--no-optional-locks", *command) for command in COMMANDS)
            rounds.append((bare, *trio.run(gather, tool_context(folder, home, UndoStore(home)))))
    bare, ours, near = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
    print(f"git status, diff and diff --cached: {bare:.0f} ms")
    print(f"a prompt's context: {ours:.0f} ms ({ours - bare:+.0f} ms, {ours / bare:.2f} x)")
    print(f"after a tool round: {near:.3f} ms")


if __name__ == "__main__":
    main()
