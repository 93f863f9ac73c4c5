"""The work of one turn: the prompt that asks for it, and the calls that the simulated model makes for it."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from ..repository import commit_all
from ..simulator import Call, call, words
from .scenario import Scenario

COMMAND_LOG = "load-commands.log"
_SLOW_SECONDS = 2
_MODULES = 40
_CONVERSATIONS_A_FOLDER = 200
_LARGE_TREE = 10_000
_HUGE_PROMPT = "".join(words(26_000))
_TAG = re.compile(r"\[load (\w+) (-?\d+) (\w+)\]")


class Task(NamedTuple):
    kind: str
    conversation: int
    """Negative for a neighbour."""
    turn: str
    """Its number, with a suffix for the guidance that interrupts it."""

    @classmethod
    def named_in(cls, text: str) -> "Task | None":
        found = _TAG.search(text)
        return cls(found[1], int(found[2]), found[3]) if found else None

    @property
    def name(self) -> str:
        return f"c{self.conversation}-t{self.turn}"

    @property
    def note_path(self) -> str:
        return f"load-notes/{self.conversation // _CONVERSATIONS_A_FOLDER}/{self.name}.txt"

    @property
    def tag(self) -> str:
        return f"[load {self.kind} {self.conversation} {self.turn}]"

    @property
    def prompt(self) -> str:
        """Plain enough for a real model, and tagged for the simulated one."""
        edit = f"Create {self.note_path} holding the word draft, then edit that word to final."
        request = {
            "chat": "Explain in two sentences what a mailbox is in the actor model.",
            "read": f"Read {' and '.join(self._modules)}, and say in a sentence what they do.",
            "search": f"Find where {self._symbol} is defined.",
            "edit": edit,
            "test": f"{edit} Then run this test, read-only: {self._test}",
            "command": f"Run this command: {self._command}",
            "build": f"Run this build: {self._build}",
            "large_search": f"Find where {self._symbol} is defined.",
            "huge_history": f"Say OK.\n{_HUGE_PROMPT if self.kind == 'huge_history' else ''}",
        }[self.kind]
        return f"{self.tag} {request}"

    @property
    def calls(self) -> list[Call]:
        """One for each round before the answer."""
        match self.kind:
            case "read":
                return [call("read_file", path=path) for path in self._modules]
            case "search" | "large_search":
                return [call("search_content", query=self._symbol)]
            case "edit":
                return [
                    call("create_file", path=self.note_path, content="draft\n"),
                    call("edit_file", path=self.note_path, search="draft", replace="final"),
                ]
            case "test":
                test = call("run_terminal_command", command=self._test, readOnly=True)
                return [*self._replace(kind="edit").calls, test]
            case "command":
                return [call("run_terminal_command", command=self._command)]
            case "build":
                return [call("run_terminal_command", command=self._build)]
        return []

    @property
    def _number(self) -> int:
        return self.conversation + 2 * int(self.turn.partition("_")[0])

    @property
    def _modules(self) -> list[str]:
        return [f"src/module_{(self._number + step) % _MODULES}.py" for step in (0, 1)]

    @property
    def _symbol(self) -> str:
        return f"function_{self._number % _MODULES}_7"

    @property
    def _test(self) -> str:
        """It passes only if it sees this turn's edit."""
        return f"sleep {_SLOW_SECONDS} && grep -q final {self.note_path}"

    @property
    def _build(self) -> str:
        folder = self.note_path.rpartition("/")[0]
        return f"sleep {_SLOW_SECONDS} && mkdir -p {folder} && echo final > {self.note_path}"

    @property
    def _command(self) -> str:
        """Logs its start and end, so that the log shows any two commands that overlapped."""
        pause = [] if sys.platform == "win32" else ["sleep 0.01"]
        start, end = (f"echo {edge}:{self.name} >> {COMMAND_LOG}" for edge in ("start", "end"))
        return " && ".join([start, *pause, end])


def fill_workspace(root: Path, scenario: Scenario) -> None:
    (root / "src").mkdir(parents=True)
    for number in range(_MODULES):
        (root / f"src/module_{number}.py").write_text(_module(number))
    for number in range(_MODULES, _LARGE_TREE if "large_search" in scenario.neighbours else 0):
        folder = root / f"vendor/package_{number // 100}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module_{number}.py").write_text(_module(number))
    if scenario.isolated:
        (root / "node_modules").mkdir()  # For the checkouts to be lent.
        (root / "node_modules/index.js").touch()
        (root / ".gitignore").write_text("node_modules/\n")
        commit_all(root)


def _module(number: int) -> str:
    return "\n\n".join(f"def function_{number}_{n}(value):\n    return value * {n}\n" for n in range(60))
