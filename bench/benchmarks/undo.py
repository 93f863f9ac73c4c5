"""What a command costs with undo, against `git status -uall` in the same folder.

    python bench/benchmarks/undo.py [--files 50000] [--rounds 9]

"Undo" is its bookkeeping alone. "Round" is all from the end of a reply to the next request, for a command
that the host approves. Each figure is the median of the commands after the first.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import trio

from whalepod import open_runtime
from whalepod.host import Editor
from whalepod.masking.workspace import WorkspaceMasker
from whalepod.tools.context import ToolContext
from whalepod.tools.files.versions import Versions
from whalepod.undo import UndoStore
from whalepod.workspace.binding import bind
from whalepod.workspace.roots import Roots
from whalepod.workspace.writes import Writes
from whalepod_actors.ports.workspace import TurnFacts
from whalepod_bench.simulator import Reply, call, open_simulator
from whalepod_protocol.settings import Settings


def git(folder: Path, *arguments: str) -> float:
    """The seconds that it took."""
    began = time.perf_counter()
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def file_in(folder: Path, number: int) -> Path:
    return folder / f"package{number // 1000}" / f"module{number // 25}" / f"file{number}.py"


def write_files(folder: Path, files: int, size: int = 240) -> Path:
    for number in range(files):
        file_in(folder, number).parent.mkdir(parents=True, exist_ok=True)
        file_in(folder, number).write_text(f"value = {number % 500:3}\n" * (size // 12))
    git(folder, "init", "-q")
    return folder


def commit(*folders: Path) -> None:
    # Git reads again every file that is as young as its index.
    time.sleep(1.1)
    for folder in folders:
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "All")


def large_repository(folder: Path, files: int) -> None:
    """With five staged, ten modified and ten untracked files."""
    commit(write_files(folder, files))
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


def workspaces(base: Path, files: int) -> Iterator[tuple[str, Path, list[Path]]]:
    """Each with its repositories. Commands work in the last of those."""
    small, middling = write_files(base / "small", 200), write_files(base / "middling", 3000)
    nested = [write_files(base / "nested" / name, 50) for name in ("", *map(str, range(30)))]
    (base / "nested/.gitignore").write_text("/[0-9]*")
    commit(small, middling, *nested)
    yield "200 clean files", small, [small]
    yield "3,000 clean files", middling, [middling]
    yield "30 nested repositories", nested[0], nested
    yield "9,000 untracked files", write_files(base / "untracked", 9000, 6000), [base / "untracked"]
    large_repository(base / "large", files)
    yield f"{files:,} files", base / "large", [base / "large"]


def command_lines(folder: Path, numbers: range) -> dict[str, list[str]]:
    return {
        "changes nothing": [f"echo {number}" for number in numbers],
        "changes a file": [f"echo {number} >> {file_in(folder, number)}" for number in numbers],
        "makes a file": [f"echo {number} > {folder}/made{number}" for number in numbers],
    }


async def undo_alone(context: ToolContext, line: str) -> float:
    began = time.perf_counter()
    async with context.undo.command() as effects:
        before = time.perf_counter() - began
        await trio.run_process(line, shell=True, stdout=subprocess.DEVNULL)
        began = time.perf_counter()
    assert (len(effects.changes), effects.notice) == (">" in line, None)
    return before + time.perf_counter() - began


async def whole_rounds(folder: Path, home: Path, lines: list[str]) -> list[float]:
    script = [*(Reply(calls=[call("run_terminal_command", command=line)]) for line in lines), Reply("Done.")]
    async with (
        open_simulator(script) as model,
        open_runtime(
            folder, home=home, api_key=model.key, base_url=model.url, approve=lambda _: True
        ) as runtime,
    ):
        await (await runtime.new_conversation()).run("Run them.")
    assert all(each.messages[-1]["content"].startswith("Exit code 0") for each in model.chats[1:])
    return [after.received_at - (before.ended_at or 0) for before, after in pairwise(model.chats)]


async def measure(folder: Path, repositories: list[Path], home: Path, rounds: int) -> None:
    context = tool_context(folder, home, UndoStore(home))
    print(f"  {'the first command':17} undo {await undo_alone(context, 'true') * 1000:5.1f} ms")
    later = command_lines(repositories[-1], range(rounds, 2 * rounds + 1))
    for label, lines in command_lines(repositories[-1], range(rounds)).items():
        bare, alone = [], []
        for line in lines:
            bare.append(sum(git(each, "--no-optional-locks", "status", "-uall") for each in repositories))
            alone.append(await undo_alone(context, line))
        whole = (await whole_rounds(folder, home, later[label]))[1:]
        status, undo, round_ = (statistics.median(each) * 1000 for each in (bare, alone, whole))
        print(
            f"  {label:17} undo {undo:5.1f} ms, {undo / status:4.2f} x; "
            f"round {round_:5.1f} ms, {round_ / status:4.2f} x; git status {status:.1f} ms"
        )


def main() -> None:
    chosen = options(__doc__)
    with tempfile.TemporaryDirectory() as base:
        for label, folder, repositories in workspaces(Path(base).resolve(), chosen.files):
            print(label)
            trio.run(measure, folder, repositories, Path(base, "home"), chosen.rounds)


if __name__ == "__main__":
    main()
