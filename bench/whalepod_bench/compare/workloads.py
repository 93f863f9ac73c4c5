"""The four workloads, as the model's side of the conversation."""

import time
from pathlib import Path
from typing import NamedTuple

from ..simulator import Reply, Request, call, words
from ..simulator.request import Json

_LINES = 64


class Workload(NamedTuple):
    deltas: int
    conversations: int = 1
    pace: float | None = None
    reads: int = 0


WORKLOADS = {
    "hello": Workload(deltas=5),
    "flood": Workload(deltas=20_000),
    "paced": Workload(deltas=1000, conversations=16, pace=100),
    "loop": Workload(deltas=5, reads=200),
}


def write_files(workspace: Path) -> None:
    """One 4 KB file for each round of the loop."""
    for number in range(WORKLOADS["loop"].reads):
        lines = (
            f"{_marker(number, line)} lorem ipsum dolor ".ljust(63, "x") + "\n" for line in range(_LINES)
        )
        (workspace / f"f{number:03}.txt").write_text("".join(lines))


class Model:
    """Plays one workload once, and notes when each request came and when its reply began."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        said = words(workload.deltas)
        thought = workload.deltas // 2 if workload.deltas > WORKLOADS["hello"].deltas else 0
        self._answer = Reply(said[thought:], said[:thought], pace=workload.pace)
        self.asked_at: list[float] = []
        self.answered_at: list[float] = []
        self.first_request_bytes = 0
        self._files_read = 0

    @property
    def shortfall(self) -> str | None:
        """How the client failed to do the work, if it did."""
        requests = self._workload.conversations + self._workload.reads
        if len(self.asked_at) != requests:
            return f"made {len(self.asked_at)} requests, not {requests}"
        if self._files_read != self._workload.reads:
            return f"sent back {self._files_read} files, not {self._workload.reads}"
        return None

    def reply_to(self, request: Request) -> Reply:
        tools = [tool.get("function", tool) for tool in request.body.get("tools") or ()]
        if not tools:  # a title or a review, which is no part of the workload
            return Reply.json(advice="Keep going.")
        number = len(self.asked_at)
        self.first_request_bytes = self.first_request_bytes or len(request.raw)
        self._files_read += _marker(number - 1, _LINES - 1).encode() in request.raw
        if number < self._workload.reads:
            name, parameter = _read_tool(tools)
            reply = Reply(
                reasoning=words(20, number), calls=[call(name, **{parameter: f"./f{number:03}.txt"})]
            )
        else:
            reply = self._answer
        self.asked_at.append(request.received_at)
        self.answered_at.append(time.monotonic())
        return reply


def _marker(file: int, line: int) -> str:
    return f"FILE{file:03} LINE{line:02}"


def _read_tool(tools: list[Json]) -> tuple[str, str]:
    """The name of the client's own tool for reading a file, and of its path parameter."""
    tool = next(tool for tool in tools if tool["name"].lower() in ("read", "read_file"))
    schema = tool.get("parameters") or tool["input_schema"]
    return tool["name"], next(name for name in schema["properties"] if "path" in name.lower())
