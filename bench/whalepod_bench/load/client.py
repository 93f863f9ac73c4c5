"""One connection to a runtime, speaking the wire protocol for many conversations."""

import contextlib
import itertools
import math
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Literal, NamedTuple

import orjson
import trio

from whalepod.ports import beside
from whalepod_protocol.requests import PROTOCOL_VERSION

from ..simulator.request import Json
from .child import RunFailed
from .prompts import Prompts
from .scenario import Scenario
from .tasks import Task
from .turn import MUTATING_TOOLS, Delays, Turn

Allowed = Literal["nothing", "edits", "everything"]


class Link(NamedTuple):
    """JSON texts to and from a runtime, with or without a socket."""

    send: Callable[[str], Awaitable[object]]
    receive: Callable[[], Awaitable[str | bytes]]
    pid: int


class Client:
    def __init__(self, outbox: trio.MemorySendChannel[Json], delays: Delays, scenario: Scenario) -> None:
        self.allowed: Allowed = "nothing"
        self.turns: list[Turn] = []
        self.overlaps: list[str] = []
        """Generations that began while their conversation had one running."""
        self.complaints: list[str] = []
        self.cost_usd = 0.0
        self.input_tokens = self.cached_tokens = 0
        self.heard_at = time.monotonic()
        self._outbox = outbox
        self._delays = delays
        self._choices = {"model": scenario.model} if scenario.model else {}
        self._isolated = scenario.isolated
        self._prompts = Prompts(scenario)
        self._request_ids = map(str, itertools.count())
        self._asks: dict[str, trio.MemorySendChannel[Json]] = {}
        self._by_request: dict[str, Turn] = {}
        self._by_generation: dict[str, Turn] = {}
        self._latest: dict[str, Turn] = {}

    async def ask(self, type: str, **fields: object) -> Json:
        request_id = next(self._request_ids)
        self._asks[request_id], answers = trio.open_memory_channel[Json](1)
        self._tell(type, requestId=request_id, **fields)
        return await answers.receive()

    def start(self, turn: Turn, type: str = "sendMessage", **fields: object) -> None:
        request_id = str(uuid.uuid4())
        self.turns.append(turn)
        self._by_request[request_id] = turn
        if turn.conversation_id:
            fields["conversationId"] = turn.conversation_id
        else:  # whatever a running bridge has saved, every change must come to us for approval, or be refused
            fields["choices"] = self._choices | {"mode": "plan" if self.allowed == "nothing" else "default"}
            fields["isolated"] = self._isolated
        self._tell(type, clientRequestId=request_id, text=self._prompts.text_for(turn.task), **fields)

    async def delete_conversations(self) -> None:
        """This also stops any that still run, which a bridge does not do when its client leaves."""
        # A new conversation's id comes with the answer to its prompt, and answers come in any order.
        for turn in self.turns:
            await turn.acknowledged.wait()
        # Newest first, or each deletion would hand its slot to a waiting prompt.
        for name in dict.fromkeys(turn.conversation_id for turn in reversed(self.turns)):
            if name:
                await self.ask("deleteConversation", conversationId=name)

    def _tell(self, type: str, **fields: object) -> None:
        self._outbox.send_nowait({"type": type, **fields})

    def _receive(self, message: Json) -> None:
        self.heard_at = time.monotonic()
        sent = self._by_request.get(message.get("clientRequestId", ""))
        if asker := self._asks.pop(message.get("requestId", ""), None):
            asker.send_nowait(message)
        elif message["type"] == "requestRejected":
            self._note_rejection(message, sent)
        elif message["type"] == "messageQueued" and sent:
            sent.conversation_id = message["conversationId"]
            sent.acknowledged.set()
        elif message["type"] == "generationSnapshot":
            raise RunFailed("The client fell so far behind that the runtime dropped events. Lower the load.")
        elif message["type"] == "generationAccepted" and sent:
            previous = self._latest.get(message["conversationId"])
            if previous and not previous.outcomes:
                self.overlaps.append(sent.task.name)
            self._by_generation[message["generationId"]] = self._latest[message["conversationId"]] = sent
            sent.see(message, self._delays)
        elif turn := self._by_generation.get(message.get("generationId", "")):
            self._follow(turn, message)

    def _note_rejection(self, message: Json, turn: Turn | None) -> None:
        if turn:
            turn.end("refused", message)
            turn.acknowledged.set()
        approved = self._by_generation.get(message.get("requestId", ""))
        if not (approved and approved.interrupted_at):  # an approval may fairly cross with a Stop
            self.complaints.append(message["error"])

    def _follow(self, turn: Turn, event: Json) -> None:
        if event["type"] == "toolCallActionAccepted":
            return
        turn.see(event, self._delays)
        if event["type"] == "toolCallConfirmationRequired":
            for call in event["toolCalls"]:
                action = "execute" if self._allows(call["function"]["name"]) else "reject"
                ids = {"requestId": turn.generation_id, "generationId": turn.generation_id}
                self._tell("executeToolCall", toolCallId=call["id"], action=action, **ids)
        elif event["type"] == "usageReported":
            self.cost_usd += event["usage"].get("costUsd", 0)
            self.input_tokens += event["usage"].get("inputTokens", 0)
            self.cached_tokens += event["usage"].get("cacheHitTokens", 0)
        elif event["type"] == "generationPhase" and event.get("spentUsd") is not None:
            self._tell("answerSpendingLimit", generationId=turn.generation_id, proceed=False)
        elif turn.interruption and turn.deltas >= turn.interruption[1] and not turn.outcomes:
            self._interrupt(turn, turn.interruption[0])

    def _allows(self, tool: str) -> bool:
        if tool == "run_terminal_command":
            return self.allowed == "everything"
        return self.allowed != "nothing" and tool in MUTATING_TOOLS

    def _interrupt(self, turn: Turn, how: str) -> None:
        if turn.interrupted_at:
            return
        turn.interrupted_at = time.monotonic()
        if how == "stop":
            self._tell(
                "cancelGeneration", conversationId=turn.conversation_id, generationId=turn.generation_id
            )
        else:
            task = Task("chat", turn.task.conversation, f"{turn.task.turn}_guided")
            turn.guidance = Turn(
                task, turn.workspace, turn.interrupted_at, conversation_id=turn.conversation_id
            )
            self.start(turn.guidance, "steerGeneration", generationId=turn.generation_id)


@contextlib.asynccontextmanager
async def open_client(link: Link, delays: Delays, scenario: Scenario) -> AsyncIterator[Client]:
    outbox, unsent = trio.open_memory_channel[Json](math.inf)
    client = Client(outbox, delays, scenario)

    async def write() -> None:
        async for message in unsent:
            await link.send(orjson.dumps(message).decode())

    async def read() -> None:
        while True:
            client._receive(orjson.loads(await link.receive()))

    async with beside(write, read):
        answer = await client.ask("initializeProtocol", protocolVersion=PROTOCOL_VERSION)
        if answer["type"] != "protocolReady":
            raise RunFailed(f"The bridge refused the handshake: {answer['error']}")
        yield client
