"""The client of `whalepod serve` in a comparison."""

import json
from pathlib import Path
from uuid import uuid4

import trio

from whalepod_protocol.requests import PROTOCOL_VERSION

from ..load.child import RunFailed
from ..load.targets import Address, join_bridge
from ..simulator.request import Json


async def converse(output: Path, prompt: str, conversations: int) -> None:
    """Wait for the bridge to write its address to `output`, then see each conversation through."""
    while "\n" not in (printed := await trio.Path(output).read_text()):  # noqa: ASYNC110 (a file cannot wake us)
        await trio.sleep(0.005)
    if not printed.startswith("{"):
        raise RunFailed(printed)
    async with join_bridge(Address.of(json.loads(printed.partition("\n")[0]))) as link:
        await link.send(json.dumps({"type": "initializeProtocol", "protocolVersion": PROTOCOL_VERSION}))
        for _ in range(conversations):
            await link.send(
                json.dumps({"type": "sendMessage", "clientRequestId": str(uuid4()), "text": prompt})
            )
        while conversations:
            message = json.loads(await link.receive())
            conversations -= message["type"] == "streamDone"
            if message["type"] == "toolCallConfirmationRequired":
                await link.send(json.dumps(always_allowing(message)))
            if "error" in message:
                raise RunFailed(message["error"])


def always_allowing(question: Json) -> Json:
    """Makes the rules that the other drivers pass."""
    return {
        "type": "executeToolCall",
        "generationId": question["generationId"],
        "toolCallId": question["toolCalls"][0]["id"],
        "action": "execute",
        "always": "workspace",
        "scope": question["toolCalls"][0]["scopes"][0]["scope"],
    }
