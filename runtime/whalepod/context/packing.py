"""Fitting pieces of context into a budget, leaving out what the model already knows."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from attrs import evolve

from whalepod_actors.ports.workspace import Context
from whalepod_actors.rules.notes import note
from whalepod_protocol.timeline import ContextItem
from whalepod_protocol.transcript import estimate_tokens

from ..masking.masker import Masker
from ..text.cutting import without_cut_word
from ..text.delimit import delimit, digest, quote
from ..workspace.reading import Reading, too_long

Kind = Literal["instructions", "editor", "selection", "git", "file", "folder", "snapshot", "skills"]

GONE = "gone"
"""In place of a digest: the model knows that this is no longer there."""

_SMALLEST_CUT_TOKENS = 50
_NO_ROOM = "it did not fit in the context budget"


class Piece(NamedTuple):
    kind: Kind
    key: str
    """Pieces with one key are versions of one thing."""
    label: str
    """Neighbours with one label are shown to the user as one item."""
    text: str | None
    """None if it is left out."""
    shortfall: str = ""
    """Why it is left out, or is not whole."""
    preface: str = ""
    """Our own words to the model."""
    attached: bool = False
    """The user asked for it, so the model hears of it even if it is known or left out."""


class Packer:
    """Pieces get room in the order in which they come."""

    def __init__(self, told: Mapping[str, str], budget: int, mask: Masker) -> None:
        self._told, self._room, self._mask = told, budget, mask
        self._blocks: list[str] = []
        self._sources: dict[str, str] = {}
        self._items: list[ContextItem] = []
        self._offered: set[str] = set()

    def context(self) -> Context:
        return Context("\n".join(self._blocks), self._sources or None, tuple(self._items))

    def reserve(self, item: ContextItem) -> None:
        """For something that reaches the model by another way."""
        self._room -= item.tokens
        self._items.append(item)

    def remark(self, key: str, text: str) -> None:
        """A note of our own, which is given again only when it differs."""
        version = digest(text)[:16]
        if self._told.get(key) != version and self._say(note(text)):
            self._sources[key] = version

    def add(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if piece.key not in self._offered:
                self._offered.add(piece.key)
                self._add(piece)

    def withdraw(self, prefix: str, remark: str) -> None:
        """Say so of each thing under this key prefix that the model was told, and that has not been added."""
        for key, known in self._told.items():
            gone = key.startswith(prefix) and key not in self._offered and known != GONE
            if gone and self._say(note(remark.format(quote(key.removeprefix(prefix))))):
                self._sources[key] = GONE

    def _add(self, piece: Piece) -> None:
        version = digest(f"{piece.label}\0{piece.shortfall}\0{piece.text}")[:16]
        if piece.text is None:
            self._omit(piece, version, piece.shortfall)
        elif self._told.get(piece.key) != version:
            self._send(piece._replace(text=self._masked(piece, piece.text)), version)
        elif piece.attached:
            tokens = self._say(note(f"The user attached {quote(piece.label)} again. It is as shown before."))
            self._list(ContextItem(piece.kind, piece.label, tokens, note="unchanged since it was last sent"))

    def _masked(self, piece: Piece, text: str) -> str:
        """Only after its version is taken, so that a secret learnt later has nothing sent again."""
        text = without_cut_word(text) if piece.shortfall else text
        return self._mask(text) if piece.attached else self._mask.with_assignments(text)

    def _send(self, piece: Piece, version: str) -> None:
        if tokens := self._say(block(piece)):
            self._include(piece, version, tokens)
        elif (cut := self._cut(piece, piece.text or "")) and (tokens := self._say(block(cut))):
            # An attachment is sent whole the next time that it fits. The rest would be sent on every turn.
            self._include(cut, f"part of {version}" if piece.attached else version, tokens)
        else:
            self._omit(piece, version, _NO_ROOM)

    def _include(self, piece: Piece, version: str, tokens: int) -> None:
        self._sources[piece.key] = version
        item = ContextItem(piece.kind, piece.label, tokens)
        self._list(evolve(item, status="cut", note=piece.shortfall) if piece.shortfall else item)

    def _omit(self, piece: Piece, version: str, reason: str) -> None:
        known, version = self._told.get(piece.key, GONE), f"without {version}"
        if known == version and not piece.attached:
            return
        # Silence would leave the model with an older version, or unaware of something that it must heed.
        outdated = known != GONE and not known.startswith("without")
        tokens = 0
        if outdated or piece.attached or piece.kind == "instructions":
            earlier = " What you saw of it before is out of date." if outdated else ""
            tokens = self._say(note(f"{quote(piece.label)} is left out: {reason}.{earlier}"))
            if tokens:
                self._sources[piece.key] = version
        elif piece.kind == "skills":  # Listed for the user alone, and once is enough.
            self._sources[piece.key] = version
        self._list(ContextItem(piece.kind, piece.label, tokens, "omitted", reason))

    def _cut(self, piece: Piece, text: str) -> Piece | None:
        piece = piece._replace(text="", shortfall="only its start fitted in the context budget")
        tokens = self._room - _cost(block(piece)) - 1
        if tokens < _SMALLEST_CUT_TOKENS:
            return None
        size = len(text.encode(errors="replace")) * tokens // estimate_tokens(text) - 8
        return piece._replace(text=head(text, size))

    def _say(self, text: str) -> int:
        """Its tokens, or 0 if there is no room for it."""
        tokens = _cost(text)
        if tokens > self._room:
            return 0
        self._room -= tokens
        self._blocks.append(text)
        return tokens

    def _list(self, item: ContextItem) -> None:
        if self._items and (last := self._items[-1]).label == item.label and last.kind == item.kind:
            status = last.status if last.status == item.status else "cut"
            self._items[-1] = evolve(
                last, tokens=last.tokens + item.tokens, status=status, note=last.note or item.note
            )
        else:
            self._items.append(item)


def head(text: str, size: int) -> str:
    """At most `size` bytes of it, in whole lines unless that would lose more than half."""
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    line_end = data.rfind(b"\n", size // 2, size) + 1
    return data[: line_end or size].decode(errors="ignore")


def bounded(text: str, size: int, shortfall: str = "") -> Reading:
    start = head(text, size)
    return Reading(start, shortfall if start == text else too_long(size))


def block(piece: Piece) -> str:
    """The piece as the model reads it."""
    preface = piece.preface and note(piece.preface)
    shortfall = piece.shortfall and note(f"That is not all of it: {piece.shortfall}.")
    return "\n".join(filter(None, (preface, delimit(piece.label, piece.text or ""), shortfall)))


def _cost(text: str) -> int:
    # One more covers the rounding and the line end between blocks.
    return estimate_tokens(text) + 1
