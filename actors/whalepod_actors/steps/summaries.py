"""Asking for a summary. One that comes back is whole, and was made from all of the record."""

from collections.abc import Sequence
from itertools import count

from whalepod_protocol.transcript import Entry, estimate_tokens

from ..assignment import Assignment
from ..gateway import delay_after
from ..ports.model import Collector, ModelError, ModelReply, ModelRequest
from ..rules import notes
from ..rules.failure import TurnFailed
from ..rules.markup import MarkupFilter
from .attempts import attempt, back_off, side_request, turn_request

WANTED_WORDS = 3_000
SMALLEST_PIECE_TOKENS = 200
_TOKENS_PER_WANTED_WORD = 4
"""Twice what a word takes, since models overshoot."""
_SUMMARISER = (
    "You are Whalepod's summariser. You are given the record of a coding conversation, one piece at a time."
)
_NOTHING_LOST = "The conversation could not be summarised, and its context is unchanged."


async def summarise_from_cache(turn: Assignment, longest: int) -> str | None:
    """The conversation's own request with one more message, so that all the rest is a cache hit.

    None if that does not fit, or does not give a whole summary of up to `longest` tokens.
    """
    budget = turn.budget
    output = min(budget.output, budget.input + budget.output - turn.log.context_tokens)
    if output < budget.output // 4:
        return None
    request = turn_request(turn, [*turn.log.view, Entry("user", _instruction(min(longest, output)))])
    if (answer := await _ask(turn, request._replace(max_output=output))) is None:
        return None
    reply, text = answer
    return text if text and reply.finish == "stop" and estimate_tokens(text) <= longest else None


async def summarise_in_pieces(
    turn: Assignment, entries: Sequence[Entry], piece_tokens: int, longest: int
) -> str | None:
    """Each request has the summary so far and the next piece. None if even the smallest is too long."""
    record = "\n".join(map(as_text, entries))
    summary, done = "", 0
    while done < len(record):
        piece = _piece_at(record, done, piece_tokens)
        if longer := await _extend(turn, summary, piece, min(longest, turn.budget.output)):
            summary, done = longer, done + len(piece)
            continue
        piece_tokens = min(estimate_tokens(piece), turn.budget.input) // 2
        if piece_tokens < SMALLEST_PIECE_TOKENS:
            return None
    return summary


def as_text(entry: Entry) -> str:
    calls = "".join(f"\n{call.name} {call.arguments}" for call in entry.calls)
    attached = "".join(f"\n[attached: {each.name}]" for each in entry.attachments)
    return f"[{entry.role}] {entry.content}{calls}{attached}"


def _piece_at(record: str, start: int, tokens: int) -> str:
    piece = record[start : start + 3 * tokens]
    piece = piece[: len(piece) * tokens // max(estimate_tokens(piece), tokens)]
    if start + len(piece) == len(record):
        return piece
    return piece[: piece.rfind("\n", len(piece) // 2) + 1] or piece


async def _extend(turn: Assignment, summary: str, piece: str, longest: int) -> str | None:
    """None if the request is too long. An empty or cut summary is asked for once more, and shorter."""
    for wanted in (longest, longest // 2):
        question = (
            f"<summary>\n{summary}\n</summary>\n\n<record>\n{piece}\n</record>\n\n{_instruction(wanted)}"
        )
        if (answer := await _ask(turn, side_request(turn, _SUMMARISER, question, longest))) is None:
            return None
        reply, text = answer
        if text and reply.finish == "stop":
            return text
    advice = "Try again, or choose another model."
    if reply.finish == "length":
        raise TurnFailed("output_limit", f"{_NOTHING_LOST} The summary was cut off, twice. {advice}").coded(
            "no_summary"
        )
    raise TurnFailed("empty_reply", f"{_NOTHING_LOST} The model gave no summary, twice. {advice}").coded(
        "no_summary"
    )


def _instruction(tokens: int) -> str:
    words = min(tokens // _TOKENS_PER_WANTED_WORD, WANTED_WORDS)
    return f"{notes.SUMMARISE}\n{notes.note(f'Use at most {words} words.')}"


async def _ask(turn: Assignment, request: ModelRequest) -> tuple[ModelReply, str] | None:
    """Tried as often as any request. None if it is too long. A reply that calls tools has no text."""
    failures = count(1)
    while True:
        collector = Collector()
        try:
            reply = await attempt(turn, "context_summary", request, collector)
        except ModelError as error:
            if error.code == "context_overflow":
                return None
            if error.code == "content_refused":
                raise
            if (delay := delay_after(error, next(failures))) is None:
                raise TurnFailed(error.code, f"{_NOTHING_LOST} {error}") from None
            await back_off(turn, error, delay)
            turn.log.enter("compacting")
            continue
        markup = MarkupFilter()
        text = markup.feed(collector.answer) + markup.finish()
        return reply, "" if reply.calls or markup.leaked else text
