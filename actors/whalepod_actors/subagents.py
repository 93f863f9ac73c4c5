"""A turn's subagents. Each is a generation under a tool call, with an assignment made from its parent's."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import trio
from attrs import evolve

from whalepod_protocol.events import Terminal
from whalepod_protocol.history import Prompt

from .assignment import Assignment
from .kit import Actor, beside
from .lending import Slot
from .ports.tools import ToolError, ToolResult
from .ports.workspace import OpenWorkspace, TurnFacts
from .rules import notes, turns
from .rules.handback import handback
from .subagent_log import SubagentLog, SubagentRecorder

G = TypeVar("G", bound=Actor[Any])


class Subagents(Generic[G]):
    def __init__(self, turn: Assignment, generation: Callable[[Assignment], G]) -> None:
        self._turn, self._generation = turn, generation
        self._in_line: dict[str, trio.CancelScope] = {}
        self.running: dict[str, G] = {}
        """By the id of the call that started it."""

    def withdraw(self, call_id: str) -> bool:
        """Stop one that still waits for a slot. False if there is none."""
        if scope := self._in_line.get(call_id):
            scope.cancel()
        return scope is not None

    async def run(self, call: Actor[Any], call_id: str, text: str, *, writes: bool) -> ToolResult:
        """Run one to its end, as a child of that call."""
        turn = self._turn
        if turn.log.root is not turn.log:
            raise ToolError(notes.NO_NESTING)
        with trio.CancelScope() as self._in_line[call_id]:
            try:
                async with turn.slot.shared() as slot:
                    await trio.lowlevel.checkpoint_if_cancelled()
                    del self._in_line[call_id]
                    ended = trio.Event()
                    child = self._generation(self._assign(call_id, text, writes, slot, ended.set))
                    self.running[call_id] = child
                    async with beside() as nursery:
                        call.spawn(nursery, child)
                        await ended.wait()
            finally:
                self._in_line.pop(call_id, None)
                self.running.pop(call_id, None)
        state = turn.log.subagents.get(call_id)
        return handback(state.conversation.messages[-1] if state else None)

    def _assign(
        self, call_id: str, text: str, writes: bool, slot: Slot, on_end: Callable[[], None]
    ) -> Assignment:
        turn = self._turn
        prompt = Prompt(call_id, text, turn.now(), max_rounds=turn.prompt.max_rounds)
        recorder = SubagentRecorder(turn.log, call_id)
        accepted = turn.log.acceptance_of(prompt, turn.settings)
        recorder.record(evolve(accepted, answer_id=call_id))

        async def open_workspace(facts: TurnFacts) -> OpenWorkspace:
            return turn.workspace.for_subagent(facts._replace(may_write=writes))

        def report(terminal: Terminal) -> None:
            for record in (*turns.loose_ends(recorder.state), terminal):
                recorder.record(record)
            on_end()

        return evolve(
            turn,
            prompt=prompt,
            log=SubagentLog(recorder, turn.log, writes=writes),
            open_workspace=open_workspace,
            report=report,
            slot=slot,
            may_write=writes,
        )
