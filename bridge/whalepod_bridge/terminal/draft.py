"""The text that is being typed."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory

from .frame import Row, Submission

FOLDED_PASTE_LINES = 10
FOLDED_PASTE_CHARACTERS = 2000

Complete = Callable[[str], Awaitable[tuple[str, list[Row]]]]
"""Given the text before the cursor: the word at its end, and what could stand in its place."""


class Draft(Completer):
    def __init__(self, shown_question: Callable[[], object]) -> None:
        self.complete: Complete | None = None
        self.aside = ""
        self._shown_question = shown_question
        self._begun_under: object = None
        self._was_empty = True
        self._pastes: dict[str, str] = {}
        self.buffer = Buffer(
            completer=self, complete_while_typing=True, tempfile_suffix=".md", on_text_changed=self._changed
        )

    def _changed(self, buffer: Buffer) -> None:
        if self._was_empty:
            # An answer is typed. What comes whole, as from the history, is none.
            self._begun_under = self._shown_question() if len(buffer.text) == 1 else None
        self._was_empty = not buffer.text

    def take(self) -> Submission:
        entry = Submission(self._unfolded(), self._begun_under)
        self._replace(self.aside, remember=True)
        self.aside = ""
        return entry

    def clear(self) -> None:
        """It stays in the history, where Up finds it."""
        self._replace("", remember=True)

    def give_back(self, text: str) -> None:
        self._replace("\n".join(filter(None, (self._folded(text), self.buffer.text))))

    def swap_aside(self) -> None:
        text, self.aside = self.aside, self.buffer.text
        self._replace(text)

    def paste(self, text: str) -> None:
        self.buffer.insert_text(self._folded(re.sub("\r\n?", "\n", text)))

    def edit_outside(self) -> None:
        self._replace(self._unfolded())
        self.buffer.open_in_editor()

    def recall(self, older: Iterable[str]) -> None:
        history = InMemoryHistory([*map(self._folded, older), *self.buffer.history.get_strings()])
        self.buffer.history = history
        self.buffer.reset(self.buffer.document)

    def _replace(self, text: str, *, remember: bool = False) -> None:
        self.buffer.reset(Document(text), append_to_history=remember)
        self._was_empty, self._begun_under = not text, None

    def _folded(self, text: str) -> str:
        lines = len(text.splitlines())
        if lines <= FOLDED_PASTE_LINES and len(text) <= FOLDED_PASTE_CHARACTERS:
            return text
        size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
        self._pastes[mark := f"[paste {len(self._pastes) + 1}: {size}]"] = text
        return mark

    def _unfolded(self) -> str:
        return re.sub(r"\[paste [^]]*]", lambda mark: self._pastes.get(mark[0], mark[0]), self.buffer.text)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return ()

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        if self.complete:
            word, rows = await self.complete(document.text_before_cursor)
            for row in rows:
                yield Completion(row.value, -len(word), row.label, row.detail)
