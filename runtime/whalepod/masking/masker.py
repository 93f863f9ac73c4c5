"""Putting a mask in the place of each secret."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..text.cutting import LONGEST_SECRET
from ..text.redaction import REDACTED, Redactor
from .formats import Span, secrets_in, unfinished
from .names import assigned_secrets
from .needles import places_of
from .values import Values

_LEAD_BYTES = 300


class Masker:
    """Call it on a text. It knows the API keys, well-known formats and `values`. Any thread may use it."""

    def __init__(
        self, keys: Redactor | None = None, values: Sequence[Values] = (), *, formats: bool = True
    ) -> None:
        self.keys, self._values, self._formats = keys or Redactor(), values, formats
        self._spared: set[bytes] = set()

    def __call__(self, text: str) -> str:
        data = _encode(text)
        return _decode(_covered(data, 0, len(data), spans)) if (spans := self._spans(data)) else text

    def with_assignments(self, text: str) -> str:
        """Also what is assigned to a secret-like name. That is a guess, so it is for unasked-for text."""
        text, pieces, done = self(text), [], 0
        for _, start, end in assigned_secrets(text, in_code=True):
            pieces += [text[done:start], REDACTED]
            done = end
        return "".join([*pieces, text[done:]])

    def excerpt(self, text: str, start: int, end: int) -> str:
        """That part of it, in which a secret is masked even if only a piece of it lies there."""
        before, part = _encode(text[max(start - LONGEST_SECRET, 0) : start]), _encode(text[start:end])
        around = before + part + _encode(text[end : end + LONGEST_SECRET])
        return _decode(self.cut(around, len(before), len(before) + len(part)))

    def cut(self, data: bytes, start: int, end: int) -> bytes:
        """`excerpt`, for bytes."""
        return _covered(data, start, end, self._spans(data))

    def pieces(self, texts: Sequence[str]) -> list[str]:
        """Each of them masked, as parts of one text: a key's header in one tells what the next holds."""
        parts = list(map(_encode, texts))
        spans = self._spans(data := b"\n".join(parts))
        masked, at, passed = [], 0, 0
        for part in parts:
            while passed < len(spans) and spans[passed][1] <= at:
                passed += 1
            near = spans[passed : bisect_left(spans, (at + len(part),), passed)]
            masked.append(_decode(_covered(data, at, at + len(part), near)))
            at += len(part) + 1
        return masked

    def finished(self, text: str) -> str:
        """`text`, without a last word that more text could make a secret."""
        data = _encode(text)
        start = data[: self._unfinished(data)]
        return text if start[-1:].isalnum() else _decode(start)

    def knowing(self, values: Values) -> "Masker":
        return Masker(self.keys, (*self._values, values))

    @contextmanager
    def sparing(self, approved: Sequence[str]) -> Iterator[None]:
        """Meanwhile the secrets that these texts hold are shown, except for the API keys."""
        self._spared = {
            data[start:end] for data in map(_encode, approved) for start, end in self._spans(data)
        }
        try:
            yield
        finally:
            self._spared = set()

    @contextmanager
    def filtering(self, write: Callable[[bytes], None]) -> Iterator[Callable[[bytes], None]]:
        """A `write` for a stream. What may be the start of a secret waits for the next chunk, or the end."""
        data, done = b"", 0

        def pass_on(end: int, spans: list[Span]) -> None:
            nonlocal data, done
            write(_covered(data, done, end, spans))
            # What came just before, such as `https://` or a key's header, tells what the next bytes are.
            data, done = data[max(end - _LEAD_BYTES, 0) :], min(end, _LEAD_BYTES)

        def write_masked(chunk: bytes) -> None:
            nonlocal data
            data += chunk
            cut, spans = self._unfinished(data), self._spans(data)
            for start, end in reversed(spans):
                if start < cut < end and len(data) - start <= 2 * LONGEST_SECRET:
                    cut = start
            pass_on(max(cut, done), spans)

        try:
            yield write_masked
        finally:
            pass_on(len(data), self._spans(data))

    def _unfinished(self, data: bytes) -> int:
        starts = [_start_at_end(data, key) for key in self.keys.spellings()]
        starts += (each.unfinished(data) for each in self._values)
        return min([unfinished(data) if self._formats else len(data), *starts])

    def _spans(self, data: bytes) -> list[Span]:
        spans = [span for each in self._values for span in each.places_in(data)]
        spans += secrets_in(data) if self._formats else ()
        if spared := self._spared:
            spans = [(start, end) for start, end in spans if data[start:end] not in spared]
        spans += [(at, at + len(key)) for key in self.keys.spellings() for at in places_of(key, data)]
        return sorted(spans)


def _covered(data: bytes, start: int, end: int, spans: Iterable[Span]) -> bytes:
    """That part of `data`, with one mask for each of the sorted spans, or for several that overlap."""
    pieces: list[bytes] = []
    done = start
    for first, last in spans:
        if first < end and last > done:
            if first >= done or not pieces:
                pieces += [data[done:first], REDACTED.encode()]
            done = last
    return b"".join([*pieces, data[done:end]])


def _start_at_end(data: bytes, needle: bytes) -> int:
    """Where `data` ends in a start of `needle`, or else its length."""
    start = data.find(needle[0], max(0, len(data) - len(needle) + 1))
    while start >= 0 and not needle.startswith(data[start:]):
        start = data.find(needle[0], start + 1)
    return len(data) if start < 0 else start


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
