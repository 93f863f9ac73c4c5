"""The workloads, as the model's side of the conversation."""

import time
from pathlib import Path
from typing import Literal, NamedTuple

from ..repository import commit_all
from ..simulator import Call, Reply, Request, call, words
from ..simulator.request import Json

Step = Literal["read", "edit", "command", "read-only command", "test"]

_FILES, _LINES = 200, 64
_TEST = 'sleep 1\ngrep EDITED "$1" | tr A-Z a-z\n'
_OUTSIDE = "SEEN FROM OUTSIDE THE SANDBOX"


class Workload(NamedTuple):
    deltas: int = 5
    conversations: int = 1
    pace: float | None = None
    steps: tuple[Step, ...] = ()
    """The call of each round before the answer."""

    @property
    def only_reads(self) -> bool:
        return set(self.steps) <= {"read"}

    @property
    def files_used(self) -> int:
        """A lone conversation takes another file in each round. Of several, each keeps to its own."""
        return len(self.steps) if self.conversations == 1 else self.conversations * bool(self.steps)


WORKLOADS = {
    "hello": Workload(),
    "flood": Workload(deltas=20_000),
    "paced": Workload(deltas=1000, conversations=16, pace=100),
    "loop": Workload(steps=("read",) * 200),
    "edit": Workload(steps=("edit",) * 100),
    "command": Workload(steps=("command",) * 40),
    "command-read-only": Workload(steps=("read-only command",) * 40),
    "team": Workload(conversations=16, steps=("edit", "test")),
}


def write_files(workload: Workload, workspace: Path) -> None:
    """Files of 4 KB. If the workload does more than read, they make a clean Git repository."""
    workspace.mkdir()
    for number in range(_FILES):
        (workspace / _name(number)).write_text(_content(number))
    if workload.only_reads:
        return
    (workspace / "test.sh").write_text(_TEST)
    (workspace.parent / "outside.txt").write_text(_OUTSIDE)
    commit_all(workspace)


class Model:
    """Plays one workload once, and notes when each request came and when its reply began."""

    def __init__(self, workload: Workload, *, sandboxed: bool = False) -> None:
        self._workload = workload
        said = words(workload.deltas)
        thought = workload.deltas // 2 if workload.deltas > WORKLOADS["hello"].deltas else 0
        self._answer = Reply(said[thought:], said[:thought], pace=workload.pace)
        self.asked_at: list[float] = []
        self.answered_at: list[float] = []
        self.first_request_bytes = 0
        self._begun = self._results = 0
        # One more round then shows that commands are in the sandbox. A read-only one runs nowhere else.
        self._tries_sandbox = sandboxed and "command" in workload.steps
        self._saw_outside = False

    def shortfall(self, workspace: Path) -> str | None:
        """How the client failed to do the work, if it did."""
        chats, steps = self._workload.conversations, self._workload.steps
        requests = chats * (1 + len(steps) + self._tries_sandbox)
        if len(self.asked_at) != requests:
            return f"made {len(self.asked_at)} requests, not {requests}"
        if self._results != chats * len(steps):
            return f"sent back {self._results} right results, not {chats * len(steps)}"
        if self._saw_outside:
            return "ran its commands outside the sandbox"
        for number in range(self._workload.files_used if "edit" in steps else 0):
            if (workspace / _name(number)).read_text() != _content(number).replace(*_edit(number)):
                return f"did not edit {_name(number)} as it was asked"
        return None

    def reply_to(self, request: Request) -> Reply:
        tools = [tool.get("function", tool) for tool in request.body.get("tools") or ()]
        if not tools:  # a title or a review, which is no part of the workload
            return Reply.json(advice="Keep going.")
        steps, alone = self._workload.steps, self._workload.conversations == 1
        self.first_request_bytes = self.first_request_bytes or len(request.raw)
        done, file = (len(self.asked_at),) * 2 if alone or not steps else self._place_in_team(request)
        if 0 < done <= len(steps):
            self._results += _proof(steps[done - 1], file - alone).encode() in request.raw
        if done < len(steps):
            reply = Reply(reasoning=words(20, file), calls=[_call(steps[done], file, tools)])
        elif done == len(steps) and self._tries_sandbox:
            reply = Reply(calls=[_command("tail ../outside.txt", tools)])
        else:
            self._saw_outside |= self._tries_sandbox and _OUTSIDE.encode() in request.raw
            reply = self._answer
        self.asked_at.append(request.received_at)
        self.answered_at.append(time.monotonic())
        return reply

    def _place_in_team(self, request: Request) -> tuple[int, int]:
        """How many rounds this conversation has had, and the number of its file."""
        if not request.round:
            self._begun += 1
            return 0, self._begun - 1
        return request.round, next(n for n in range(self._begun) if _edit(n)[1].encode() in request.raw)


def _name(file: int) -> str:
    return f"./f{file:03}.txt"


def _marker(file: int, line: int) -> str:
    return f"FILE{file:03} LINE{line:02}"


def _content(file: int) -> str:
    return "".join(
        f"{_marker(file, line)} lorem ipsum dolor ".ljust(63, "x") + "\n" for line in range(_LINES)
    )


def _edit(file: int) -> tuple[str, str]:
    return _marker(file, _LINES // 2), f"FILE{file:03} EDITED"


def _proof(step: Step, file: int) -> str:
    """What a request holds only once the step is done. For an edit, the proof is on the disk."""
    return "" if step == "edit" else _edit(file)[1].lower() if step == "test" else _marker(file, _LINES - 1)


def _call(step: Step, file: int, tools: list[Json]) -> Call:
    """To the client's own tool for this step."""
    path = _name(file)
    if step == "read":
        name, parameters = _tool(tools, "read", "read_file")
        return call(name, **{next(each for each in parameters if "path" in each.lower()): path})
    if step == "edit":
        name, parameters = _tool(tools, "edit", "edit_file")
        old, new = _edit(file)
        if "edits" in parameters:
            return call(name, path=path, edits=[{"oldText": old, "newText": new}])
        return call(name, path=path, search=old, replace=new)
    line = f"sh test.sh {path}" if step == "test" else f"tail -n 1 {path}"
    return _command(line, tools, read_only=step != "command")


def _command(line: str, tools: list[Json], *, read_only: bool = False) -> Call:
    name, parameters = _tool(tools, "bash", "run_terminal_command")
    return call(name, command=line, **({"readOnly": True} if read_only and "readOnly" in parameters else {}))


def _tool(tools: list[Json], *names: str) -> tuple[str, Json]:
    tool = next(tool for tool in tools if tool["name"].lower() in names)
    return tool["name"], (tool.get("parameters") or tool["input_schema"])["properties"]
