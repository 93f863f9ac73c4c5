"""Output that is too long for the scrollback, kept under a number until it is asked for."""

from collections.abc import Callable, Iterable

from whalepod import NotFound

from .frame import Lines
from .painting import note

KEPT = 500


class FoldedOutput:
    def __init__(self) -> None:
        self._kept: dict[str, Callable[[], Iterable[str]]] = {}
        self._last = 0

    def keep(self, whole: Callable[[], Iterable[str]]) -> str:
        """Gives the command that shows it."""
        self._last += 1
        self._kept[str(self._last)] = whole
        self._kept.pop(str(self._last - KEPT), None)
        return f"/show {self._last}"

    def keep_text(self, text: str, style: str = "") -> str:
        return self.keep(lambda: note(text, style))

    def unfold(self, number: str) -> Lines:
        """Without a number, the last."""
        whole = self._kept.get(number or str(self._last))
        if whole is None:
            raise NotFound(f"No output has the number {number}." if number else "Nothing is folded.")
        return list(whole())
