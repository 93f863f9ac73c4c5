"""`/stop N`, typed while `run` has subagents at work."""

import trio

from whalepod import Turn

from ..system import keyboard
from .printer import DIM, YELLOW, Printer


class SubagentStopper:
    """It reads only while a subagent runs: what is typed ahead at other times is for the shell."""

    def __init__(self, printer: Printer) -> None:
        self._printer = printer
        self._numbered = 0
        self._running: dict[str, str] = {}
        """Their ids, by number."""
        self._turn: Turn | None = None
        self._asking = False
        self._listening = trio.CancelScope()

    def started(self, subagent_id: str) -> int:
        """Its number."""
        self._numbered += 1
        if not self._running:
            self._listening.cancel()
            if keyboard.is_ours():
                self._printer.line("To stop one subagent alone, type /stop and its number.", DIM)
        self._running[str(self._numbered)] = subagent_id
        return self._numbered

    def ended(self, call_id: str) -> None:
        self._running = {number: each for number, each in self._running.items() if each != call_id}
        if not self._running:
            self._listening.cancel()

    async def listen(self, turn: Turn) -> None:
        self._turn = turn
        while True:
            line: str | None = ""
            with trio.CancelScope() as self._listening:
                if self._asking or not (self._running and keyboard.is_ours()):
                    await trio.sleep_forever()
                line = await keyboard.read_line(keyboard.is_ours)
            if line is None:
                return
            if line:
                await self._obey(line)

    async def read_answer(self) -> str:
        """To a question, which `/stop` leaves open."""
        self._asking = True
        self._listening.cancel()
        try:
            while (line := await keyboard.read_line() or "").startswith("/stop"):
                await self._obey(line)
            return line
        finally:
            self._asking = False
            self._listening.cancel()

    async def _obey(self, line: str) -> None:
        self._printer.echoed()
        turn, number = self._turn, line.removeprefix("/stop").strip()
        if turn and number in self._running:
            self._printer.line(f"Stopping subagent {number}.", YELLOW)
            await turn.chat.stop(turn.generation_id or "", self._running[number])
        else:
            numbers = ", ".join(self._running) or "none"
            self._printer.line(
                f"/stop takes a running subagent's number: {numbers}. Ctrl-C stops all.", YELLOW
            )
