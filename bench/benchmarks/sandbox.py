"""What the sandbox adds to a command in a large repository, against `git status`.

    python bench/benchmarks/sandbox.py [--files 50000] [--rounds 9]

`true` is run outside and in each kind of sandbox, in turn. It fails if either adds 20 ms plus a `git status`.
The workspace's first command, which judges every file's name, is shown apart.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import trio
from undo import git, large_repository, options

from whalepod.commands.processes import Processes
from whalepod.commands.sandboxes import Sandboxes
from whalepod.commands.syntax import parse
from whalepod.host import Command, Terminal
from whalepod.workspace.binding import bind
from whalepod.workspace.roots import Roots
from whalepod_protocol.settings import Settings

ALLOWED_MS = 20


async def milliseconds(terminal: Terminal, folder: Path) -> float:
    began = time.perf_counter()
    status = await terminal.run(Command("true", folder, 60, {}), print)
    took = time.perf_counter() - began
    assert status == 0
    await trio.sleep(0.1)  # Its tidying up is no part of the next one.
    return took * 1000


async def measure(folder: Path, home: Path, rounds: int) -> str | None:
    async with trio.open_nursery() as nursery:
        sandboxes, outside = Sandboxes(home, nursery), Processes(home, nursery)
        if isinstance(sandbox := await sandboxes.find(Settings()), str):
            return sandbox
        roots = Roots.capture(bind([folder]), home)
        terminals: dict[str, Terminal] = {"outside": outside}
        for kind in ("read_only", "confined"):
            terminals[kind] = sandboxes.around(outside, sandbox, kind, roots, "bench")
        parse("true")  # Any command is parsed and spawned, so neither's first use is the sandbox's cost.
        await milliseconds(outside, folder)
        first = await milliseconds(terminals["read_only"], folder)
        times: dict[str, list[float]] = {name: [] for name in ("git status", *terminals)}
        for _ in range(rounds):
            times["git status"].append(1000 * git(folder, "--no-optional-locks", "status"))
            for name, terminal in terminals.items():
                times[name].append(await milliseconds(terminal, folder))
        await sandboxes.aclose()
    medians = {name: statistics.median(each) for name, each in times.items()}
    status, bare = medians.pop("git status"), medians.pop("outside")
    for kind, took in (medians | {"the first": first}).items():
        print(f"{kind:10} adds {took - bare:3.0f} ms to {bare:.0f} ms; git status takes {status:.0f} ms")
    return "That is too much." if max(medians.values()) - bare >= ALLOWED_MS + status else None


def main() -> str | None:
    chosen = options(__doc__)
    with tempfile.TemporaryDirectory() as base:
        folder, home = Path(base, "work"), Path(base, "home")
        large_repository(folder, chosen.files)
        (folder / ".env").write_text("TOKEN=to be hidden\n")
        home.mkdir()
        time.sleep(2)  # A folder that has only just changed is listed again for each command.
        return trio.run(measure, folder, home, chosen.rounds)


if __name__ == "__main__":
    sys.exit(main())
