"""The terminal chat on a pseudo-terminal: the time to its prompt, and from a key to its echo.

With `--pi PATH`, pi's chat takes turns with it, against the same simulator.
"""

import argparse
import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from whalepod_bench.simulator import Reply, simulator_in_thread, words

STARTS, KEYS, STREAMS = 7, 100, 16
MARKDOWN = [word + "\n\n" * (at % 60 == 59) for at, word in enumerate(words(20_000))]


class Program(NamedTuple):
    argv: list[str]
    prompt: str
    """What it shows once it takes keys."""
    ready: str
    """What it shows once it can send them."""


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._unread = descriptor, b""

    def type(self, keys: str) -> None:
        os.write(self._descriptor, keys.encode())

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + 60
        while text.encode() not in self._unread:
            if not self._read(deadline):
                raise TimeoutError(f"No {text!r} in {self._unread[-2000:]!r}")

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._read(deadline):
            pass
        self._unread = b""

    def _read(self, deadline: float) -> bool:
        left = deadline - time.monotonic()
        if ready := left > 0 and bool(select.select([self._descriptor], [], [], left)[0]):
            self._unread += os.read(self._descriptor, 65_536)
        return ready


@contextmanager
def started(program: Program, variables: dict[str, str]) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (40, 120))
    with subprocess.Popen(
        program.argv,
        cwd=Path(variables["HOME"], "work"),
        env=variables,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    ) as child:
        try:
            yield Terminal(ours)
        finally:
            child.kill()
            os.close(ours)
            os.close(theirs)


def start_seconds(program: Program, variables: dict[str, str]) -> tuple[float, float]:
    began = time.perf_counter()
    with started(program, variables) as terminal:
        terminal.wait_for(program.prompt)
        drawn = time.perf_counter()
        terminal.wait_for(program.ready)
        return drawn - began, time.perf_counter() - began


def echo_ms(terminal: Terminal) -> tuple[float, float]:
    """The median and the 95th percentile. Each key is a character that is nowhere else on the screen."""
    times = []
    for key in map(chr, range(0x4E00, 0x4E00 + KEYS)):
        terminal.drain(0.04)
        began = time.perf_counter()
        terminal.type(key)
        terminal.wait_for(key)
        times.append((time.perf_counter() - began) * 1000)
    terminal.type("\x15")
    terminal.drain(0.2)
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


def set_up(home: Path, url: str) -> dict[str, str]:
    for folder in "work", "whalepod", ".pi/agent":
        (home / folder).mkdir(parents=True)
    (home / "whalepod/settings.json").write_text(json.dumps({"maxConcurrent": STREAMS}))
    provider = {"baseUrl": url, "compat": {"supportsDeveloperRole": False}}
    (home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"deepseek": provider}}))
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "WHALEPOD_HOME": str(home / "whalepod"),
        "TERM": "xterm-256color",
        "PI_OFFLINE": "1",
        "PI_TELEMETRY": "0",
        "PI_SKIP_VERSION_CHECK": "1",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pi", metavar="PATH", type=os.path.abspath, help="pi's executable")
    programs = {"whalepod": Program([sys.executable, "-m", "whalepod_bridge"], "❯", "of context")}
    if pi := parser.parse_args().pi:
        programs["pi"] = Program(
            [pi, "--provider", "deepseek", "--model", "deepseek-v4-pro"], "(auto)", "(auto)"
        )
    with simulator_in_thread(Reply(MARKDOWN, pace=100)) as simulator, tempfile.TemporaryDirectory() as home:
        variables = set_up(Path(home), simulator.url) | simulator.env
        rounds = [[start_seconds(each, variables) for each in programs.values()] for _ in range(STARTS)]
        starts = [
            [statistics.median(each) for each in zip(*runs, strict=True)]
            for runs in zip(*rounds, strict=True)
        ]
        for name, (prompt, ready) in zip(programs, starts, strict=True):
            print(f"{name}: prompt after {prompt:.2f} s, ready to send after {ready:.2f} s")
        if pi:
            prompt, ready = (ours / theirs for ours, theirs in zip(*starts, strict=True))
            print(f"of pi's time: prompt {prompt:.2f}, ready {ready:.2f}")
        for name, program in programs.items():
            with started(program, variables) as terminal:
                terminal.wait_for(program.ready)
                terminal.drain(1)
                before, idle = len(simulator.chats), None
                for streams in (0, 1, STREAMS) if name == "whalepod" else (0, 1):
                    while (running := len(simulator.chats) - before) < streams:
                        terminal.type("/new Go\r" if running else "Go\r")
                        while len(simulator.chats) - before == running:
                            terminal.drain(0.1)
                    median, tail = echo_ms(terminal)
                    idle = idle or median
                    print(
                        f"{name}, a key beside {streams} streams: {median:.1f} ms, "
                        f"{median / idle:.1f} of idle; 95% within {tail:.1f} ms"
                    )


if __name__ == "__main__":
    main()
