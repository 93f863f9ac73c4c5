"""search_content against bare ripgrep on a large tree, and each file tool at ten times a usual size.

python bench/benchmarks/search.py [--files 50000] [--rounds 9]
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import trio
from undo import tool_context

from whalepod.system.ripgrep import from_wheel
from whalepod.tools.registry import offered_tools
from whalepod.undo import UndoStore

SEARCHES: dict[str, tuple[dict[str, object], list[str]]] = {
    "a rare word": ({"query": "needle"}, ["--fixed-strings", "needle"]),
    "a regex": ({"query": r"ne+dle_\d+", "regex": True}, [r"ne+dle_\d+"]),
    "a word in *.py": (
        {"query": "needle", "filePattern": "*.py"},
        ["--fixed-strings", "--glob=*.py", "needle"],
    ),
}


class Tools:
    def __init__(self, work: Path, home: Path) -> None:
        self.seen: dict[str, str] = {}
        context = tool_context(work, home, UndoStore(home))
        context = context._replace(turn=context.turn._replace(seen=self.seen.get))
        self._tools = {tool.spec.name: tool for tool in offered_tools(context)}

    async def milliseconds(self, tool: str, **arguments: object) -> float:
        began = time.perf_counter()
        # File tools report progress only when they are cancelled.
        result = await (await self._tools[tool].prepare(arguments)).run(None)  # type: ignore[arg-type]
        self.seen.update(result.seen or {})
        assert "No matches" not in result.text
        return (time.perf_counter() - began) * 1000


def source(lines: int) -> str:
    return "".join(f"    value_{n} = compute(value_{n - 1}, {n})\n" for n in range(lines))


def plant_tree(work: Path, files: int) -> None:
    text = source(50)
    for n in range(files):
        path = work / f"package{n // 1000}/module{n // 25}/file{n}.{'py' if n % 2 == 0 else 'ts'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + (f"needle_{n}\n" if n % 1000 == 0 else ""))


def bare(work: Path, arguments: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(
        [from_wheel() or "rg", "--no-config", "-n", *arguments, "."],
        cwd=work,
        capture_output=True,
        check=True,
    )
    return (time.perf_counter() - began) * 1000


async def time_searches(tools: Tools, work: Path, rounds: int) -> None:
    for name, (arguments, flags) in SEARCHES.items():
        pairs = [
            (await tools.milliseconds("search_content", **arguments), bare(work, flags))
            for _ in range(rounds)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(one / other for one, other in pairs)
        print(f"search for {name:15} {ours:6.0f} ms, ripgrep {theirs:6.0f} ms, ratio {ratio:.2f}")
    print(f"find_files     {await tools.milliseconds('find_files', pattern='**/file4999*'):6.0f} ms")
    print(f"list_directory {await tools.milliseconds('list_directory'):6.0f} ms")


async def time_one_file(tools: Tools, lines: int) -> dict[str, float]:
    text, path = source(lines), f"file{lines}.py"
    last = text.splitlines()[-1]
    calls: list[tuple[str, str, dict[str, object]]] = [
        ("create_file", "create_file", {"content": text}),
        ("read_file", "read_file", {}),
        ("edit_file", "edit_file", {"search": last, "replace": "edited"}),
        ("apply_patch", "apply_patch", {"diff": "@@\n-edited\n+patched\n"}),
        ("replaceAll", "edit_file", {"search": "compute", "replace": "work_out", "replaceAll": True}),
        ("overwrite", "create_file", {"content": text}),
        ("move_file", "move_file", {"to": "moved.py"}),
        ("delete_file", "delete_file", {"path": "moved.py"}),
    ]
    return {name: await tools.milliseconds(tool, **{"path": path} | more) for name, tool, more in calls}


async def main(work: Path, home: Path, rounds: int) -> None:
    tools = Tools(work, home)
    await time_searches(tools, work, rounds)
    sizes = (100, 1000, 10_000, 100_000)
    runs = [[await time_one_file(tools, lines) for _ in range(3)] for lines in sizes]
    print(f"\n{'ms, by lines':14}" + "".join(f"{lines:>10,}" for lines in sizes))
    for name in runs[0][0]:
        print(
            f"{name:14}" + "".join(f"{statistics.median(run[name] for run in each):10.1f}" for each in runs)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        plant_tree(Path(folder, "work"), options.files)
        trio.run(main, Path(folder, "work"), Path(folder, "home"), options.rounds)
