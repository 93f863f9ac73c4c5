"""What undo's bookkeeping adds to a command in a large repository, against `git status`.

    python bench/benchmarks/undo.py [--files 50000] [--rounds 9]

The two are timed in turn. The first command after Git's index has changed also surveys the index.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

import trio

from whalepod.host import Editor
from whalepod.masking.workspace import WorkspaceMasker
from whalepod.tools.context import ToolContext
from whalepod.tools.files.versions import Versions
from whalepod.undo import UndoStore
from whalepod.workspace.binding import bind
from whalepod.workspace.roots import Roots
from whalepod.workspace.writes import Writes
from whalepod_actors.ports.workspace import TurnFacts
from whalepod_protocol.settings import Settings


def git(folder: Path, *arguments: str) -> float:
    """The seconds that it took."""
    began = time.perf_counter()
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def file_in(folder: Path, number: int) -> Path:
    return folder / f"package{number // 1000}" / f"module{number // 25}" / f"file{number}.py"


def large_repository(folder: Path, files: int) -> None:
    """With five staged, ten modified and ten untracked files."""
    for number in range(files):
        file_in(folder, number).parent.mkdir(parents=True, exist_ok=True)
        file_in(folder, number).write_text(f"value = {number % 500}\n" * 20)
    # Git reads again every file that is as young as its index.
    time.sleep(1.1)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "All")
    for number in range(15):
        file_in(folder, number * files // 15).write_text("changed\n")
        if number == 4:
            git(folder, "add", "-A")
    for number in range(10):
        (folder / f"note{number}.txt").write_text("untracked\n")


def tool_context(folder: Path, home: Path, store: UndoStore) -> ToolContext:
    binding, editor = bind([folder]), Editor()
    turn = TurnFacts("bench", str(uuid.uuid4()), binding, Settings(), False, lambda _: None, ())
    roots = Roots.capture(binding, home)
    fields: dict[str, Any] = dict.fromkeys(ToolContext._fields) | {
        "turn": turn,
        "roots": roots,
        "undo": store.turn(turn, roots, editor),
        "mask": WorkspaceMasker(),
        "editor": editor,
        "versions": Versions(),
        "writes": Writes(),
    }
    return ToolContext(**fields)


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=9)
    return parser.parse_args()


async def command(context: ToolContext, changed: list[Path]) -> float:
    began = time.perf_counter()
    async with context.undo.command() as effects:
        for path in changed:
            path.write_text(f"{began}\n")
    took = time.perf_counter() - began
    assert (len(effects.changes), effects.notice) == (len(changed), None)
    return took


def main() -> None:
    chosen = options(__doc__)
    with tempfile.TemporaryDirectory() as base:
        folder, home = Path(base, "work"), Path(base, "home")
        large_repository(folder, chosen.files)
        store = UndoStore(home)
        trio.run(command, tool_context(folder, home, store), [])
        cases = {
            "changes nothing": (0, False),
            "changes 5 clean files": (5, False),
            "surveys the index": (0, True),
        }
        for label, (count, survey) in cases.items():
            bare, ours = [], []
            for number in range(chosen.rounds):
                bare.append(git(folder, "--no-optional-locks", "status"))
                changed = [file_in(folder, 1 + number * count + each) for each in range(count)]
                ours.append(
                    trio.run(
                        command, tool_context(folder, home, UndoStore(home) if survey else store), changed
                    )
                )
            show(label, bare, ours)
        beside_untracked_files(Path(base, "untracked"), home, chosen.rounds)


def beside_untracked_files(folder: Path, home: Path, rounds: int) -> None:
    for number in range(9000):
        file_in(folder, number).parent.mkdir(parents=True, exist_ok=True)
        file_in(folder, number).write_text(f"{number:6000}")
    git(folder, "init", "-q")
    time.sleep(0.1)
    context = tool_context(folder, home, UndoStore(home))
    trio.run(command, context, [])
    times = [
        (git(folder, "--no-optional-locks", "status", "-uall"), trio.run(command, context, []))
        for _ in range(rounds)
    ]
    show("9,000 untracked files", [bare for bare, _ in times], [ours for _, ours in times])


def show(label: str, bare: list[float], ours: list[float]) -> None:
    status, added = statistics.median(bare) * 1000, statistics.median(ours) * 1000
    print(f"{label:22} {added:4.0f} ms, git status {status:.0f} ms: {added / status:.2f} x")


if __name__ == "__main__":
    main()
