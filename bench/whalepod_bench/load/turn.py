"""One turn as its client sees it: when things happened, and what should not have."""

import time
from array import array
from collections.abc import MutableSequence
from typing import NamedTuple

import attrs
import trio

from ..simulator.request import Json
from .stamps import read_stamps
from .tasks import Task

MUTATING_TOOLS = ("create_file", "edit_file", "apply_patch", "run_terminal_command")


@attrs.frozen
class Delays:
    """Seconds from the simulator's socket to the client, for a whole run."""

    every_delta: MutableSequence[float] = attrs.Factory(lambda: array("d"))
    first_deltas: MutableSequence[float] = attrs.Factory(lambda: array("d"))


class Lease(NamedTuple):
    asked_at: float
    granted_at: float
    released_at: float


class CommandRun(NamedTuple):
    access: str
    started_at: float
    ended_at: float


@attrs.define(eq=False)
class Turn:
    task: Task
    workspace: int
    due_at: float
    """When it should have been sent. Latency counts from here, so a stalled client hides nothing."""
    interruption: tuple[str, int] | None = None
    """`stop` or `steer`, and after how many deltas."""

    conversation_id: str = ""
    generation_id: str = ""
    accepted_at: float | None = None
    first_delta_at: float | None = None
    interrupted_at: float | None = None
    ended_at: float | None = None
    acknowledged: trio.Event = attrs.Factory(trio.Event)
    """Its prompt has been queued, or refused."""
    ended: trio.Event = attrs.Factory(trio.Event)
    guidance: "Turn | None" = None

    outcomes: list[str] = attrs.Factory(list)
    error: str = ""
    error_code: str = ""
    late_events: int = 0
    deltas: int = 0
    out_of_order: int = 0
    shown: dict[str, int] = attrs.Factory(dict)
    """Stamped deltas by timeline event, less those that were taken back."""
    results: list[tuple[str, str]] = attrs.Factory(list)
    """The tool and the status of each call that ended."""
    tool_errors: list[str] = attrs.Factory(list)
    call_faults: list[str] = attrs.Factory(list)
    leases: list[Lease] = attrs.Factory(list)
    commands: list[CommandRun] = attrs.Factory(list)
    _access: dict[str, str | None] = attrs.Factory(dict)
    _open_calls: set[str] = attrs.Factory(set)
    _call_times: dict[str, dict[str, float]] = attrs.Factory(dict)
    _next_place: int = 0

    @property
    def outcome(self) -> str:
        return self.outcomes[0] if self.outcomes else "lost"

    def see(self, event: Json, delays: Delays) -> None:
        now = time.monotonic()
        match event["type"]:
            case "streamDone" | "streamError":
                self.end(event.get("status", "error"), event)
            case "undoChanged":
                pass
            case _ if self.outcomes:
                self.late_events += 1
            case "generationAccepted":
                self.accepted_at = now
                self.conversation_id, self.generation_id = event["conversationId"], event["generationId"]
            case "streamTimelineDelta":
                self.first_delta_at = self.first_delta_at or now
                self._read_delta(event, delays)
            case "streamTimelineReset":
                for event_id in event["eventIds"]:
                    self.shown.pop(event_id, None)
            case "streamTimelineToolGroup":
                self._open_calls.update(event["event"]["toolCallIds"])
            case "toolCallStatus":
                self._call_times.setdefault(event["toolCallId"], {})[event["status"]] = now
                self._access[event["toolCallId"]] = event.get("access")
            case "toolCallResult":
                self._end_call(event, now)

    def end(self, outcome: str, event: Json) -> None:
        self.outcomes.append(outcome)
        if not self.ended.is_set():
            self.ended_at = time.monotonic()
            self.error, self.error_code = event.get("error", ""), event.get("code", "")
            self.call_faults += [f"no result for {call}" for call in self._open_calls]
            self.ended.set()

    def _read_delta(self, event: Json, delays: Delays) -> None:
        stamps = read_stamps(event["content"])
        self.deltas += len(stamps) or 1
        self.shown[event["eventId"]] = self.shown.get(event["eventId"], 0) + len(stamps)
        for place, age in stamps:
            self.out_of_order += place not in (0, self._next_place)
            self._next_place = place + 1
            delays.every_delta.append(age)
            if place == 0:
                delays.first_deltas.append(age)

    def _end_call(self, event: Json, now: float) -> None:
        if event["toolCallId"] not in self._open_calls:
            self.call_faults.append(f"a second result for {event['toolCallId']}")
        self._open_calls.discard(event["toolCallId"])
        self.results.append((event["toolName"], event["status"]))
        if event["status"] == "error":
            self.tool_errors.append(event["result"][:200])
        times = self._call_times.pop(event["toolCallId"], {})
        if access := self._access.pop(event["toolCallId"], None):
            self.commands.append(CommandRun(access, times["running"], now))
        if event["toolName"] in MUTATING_TOOLS and "running" in times and access != "read_only":
            self.leases.append(Lease(times.get("pending", times["running"]), times["running"], now))
