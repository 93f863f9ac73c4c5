"""OpenRouter's `reasoning_details`: signed or encrypted reasoning, which must go back exactly as it came."""

from hashlib import sha256
from typing import Any

from whalepod_protocol.codec import dumps, loads
from whalepod_protocol.transcript import ReasoningDetails

from ..net.endpoint import Endpoint
from .surrogates import mend

_STREAMED_FIELD = {"reasoning.text": "text", "reasoning.summary": "summary"}


class DetailAssembler:
    """A block's text comes in pieces, and its signature last. `index` alone does not tell blocks apart."""

    def __init__(self) -> None:
        self._blocks: list[tuple[dict[str, Any], list[str]]] = []

    def add(self, fragment: dict[str, Any]) -> int:
        """Gives its size."""
        piece = fragment.get(_STREAMED_FIELD.get(fragment.get("type", ""), "")) or ""
        if type(piece) is not str:
            raise TypeError
        if self._blocks and _continues(self._blocks[-1][0], fragment, piece):
            block, pieces = self._blocks[-1]
            block.update({name: value for name, value in fragment.items() if value and not block.get(name)})
            pieces.append(piece)
            return len(piece)
        self._blocks.append((fragment, [piece]))
        return len(dumps(fragment))

    def details(self, endpoint: Endpoint, model: str) -> ReasoningDetails | None:
        if not self._blocks:
            return None
        for block, pieces in self._blocks:
            if any(pieces):
                block[_STREAMED_FIELD[block["type"]]] = mend("".join(pieces))
        text = dumps([block for block, _ in self._blocks]).decode()
        return ReasoningDetails(text, _digest(endpoint, model, text))


def blocks_for(details: ReasoningDetails | None, endpoint: Endpoint, model: str) -> Any:
    """None if they would be refused: they are another model's, or a secret was taken out of them on disk."""
    return (
        loads(details.text) if details and details.digest == _digest(endpoint, model, details.text) else None
    )


def _continues(block: dict[str, Any], fragment: dict[str, Any], piece: str) -> bool:
    return (
        fragment.get("type") in _STREAMED_FIELD
        and fragment["type"] == block.get("type")
        and all(
            None in (block.get(name), fragment.get(name)) or block[name] == fragment[name]
            for name in ("index", "id")
        )
        and not (block.get("signature") and (piece or fragment.get("signature")))
    )


def _digest(endpoint: Endpoint, model: str, text: str) -> str:
    return sha256(dumps([endpoint.origin, model, text])).hexdigest()[:32]
