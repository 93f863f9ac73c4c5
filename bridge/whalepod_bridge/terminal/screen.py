"""The bottom of the terminal: what is still changing, the input, and the status."""

import asyncio
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache

from prompt_toolkit.application import Application
from prompt_toolkit.filters import Condition, FilterOrBool
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, fragment_list_to_text, to_formatted_text
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.layout.processors import AfterInput, BeforeInput, ConditionalProcessor, PasswordProcessor
from prompt_toolkit.output import ColorDepth, DummyOutput, Output
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.widgets import SearchToolbar

from ..system.streams import has_colour
from ..text import harmless
from .draft import Draft
from .frame import Frame, Lines, Row, Rows, Submission
from .keys import draft_keys, picker_keys
from .menu import Picker, menu

PROMPT = "❯ "
INPUT_ROWS = 10
PICKER_ROWS = 16
_ESCAPE_SECONDS = 0.05
"""How long Esc waits to see whether it is the start of another key."""
_HOLD_DRAWING, _DRAW = "\x1b[?2026h", "\x1b[?2026l"


class ChatScreen:
    def __init__(self, output: Output | None = None) -> None:
        self.entries: asyncio.Queue[Submission] = asyncio.Queue()
        self.on_resize: Callable[[], None] = lambda: None
        self.first_drawn = asyncio.Event()
        self.draft = Draft(lambda: self._drawn.question)
        self._picker = Picker()
        self._frame = self._drawn = Frame()
        self._unprinted: Lines = []
        self._is_held = False
        self._size = shutil.get_terminal_size()
        self._app = app = Application[None](
            self._layout(),
            erase_when_done=True,
            color_depth=None if has_colour() else ColorDepth.DEPTH_1_BIT,
            before_render=lambda _: self._before_drawing(),
            after_render=lambda _: self._after_drawing(),
            output=output,
        )
        app.ttimeoutlen = app.timeoutlen = _ESCAPE_SECONDS
        # It would ask where the cursor is, only to take all the rows below it.
        app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED

    @property
    def width(self) -> int:
        return max(20, self._app.output.get_size().columns)

    async def run(self) -> None:
        """Until it is cancelled, or raises `EOFError`."""
        await self._app.run_async(set_exception_handler=False)

    def show(self, finished: Lines, frame: Frame) -> None:
        if finished or frame != self._frame:
            self._unprinted += finished
            self._frame = frame
            self._app.invalidate()

    def print_rest(self) -> None:
        """Once it has stopped."""
        sys.stdout.write(self._take_unprinted())
        sys.stdout.flush()

    def ring(self) -> None:
        self._app.output.bell()

    async def pick(self, title: str, rows: Rows | None, current: str = "") -> str | None:
        """None if the user goes back. Without rows it gives what is typed, and shows none of that."""
        chosen = self._picker.open(title, rows, current)
        self._app.layout.focus(self._picker.filter)
        self._app.invalidate()
        try:
            return await chosen
        finally:
            self._app.layout.focus(self.draft.buffer)
            self._app.invalidate()

    def _take_unprinted(self) -> str:
        lines, self._unprinted = self._unprinted, []
        return "".join(f"{line}\n" for line in lines)

    def _before_drawing(self) -> None:
        """Not through `run_in_terminal`, which leaves raw mode, so that keys typed meanwhile are echoed."""
        output = self._app.output
        if self._unprinted:
            output.write_raw(_HOLD_DRAWING)
            self._app.renderer.erase()
            output.write_raw(self._take_unprinted())
            self._is_held = True
        if self._size != (size := shutil.get_terminal_size()):
            self._size = size
            self.on_resize()

    def _after_drawing(self) -> None:
        if self._is_held:
            self._is_held = False
            self._app.output.write_raw(_DRAW)
            self._app.output.flush()
        self._drawn = self._frame
        self.first_drawn.set()

    def _layout(self) -> Layout:
        picker, search = self._picker, SearchToolbar()
        picking = Condition(lambda: picker.is_open)
        typing = Window(
            BufferControl(
                self.draft.buffer,
                [AfterInput(lambda: [("dim", "" if self.draft.buffer.text else self._frame.placeholder)])],
                key_bindings=draft_keys(self.draft, self.entries.put_nowait),
                search_buffer_control=search.control,
                preview_search=True,
            ),
            height=Dimension(min=1, max=INPUT_ROWS),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=lambda line, wrap: "  " if line or wrap else [("bold ansicyan", PROMPT)],
        )
        filtering = BufferControl(
            picker.filter,
            [
                ConditionalProcessor(PasswordProcessor(), Condition(lambda: picker.is_secret)),
                BeforeInput(lambda: [("bold", f"{picker.title}: ")]),
            ],
            key_bindings=picker_keys(picker),
        )
        parts: list[AnyContainer] = [
            _text(lambda: _fragments(self._above())),
            ConditionalContainer(typing, ~picking),
            ConditionalContainer(Window(filtering, height=1), picking),
            search,
            _text(self._menu, Condition(lambda: bool(self._menu()))),
            _text(lambda: _fragments(self._frame.footer), Condition(lambda: not self._menu())),
        ]
        return Layout(HSplit(parts), typing)

    def _above(self) -> Lines:
        frame, buffer = self._frame, self.draft.buffer
        typed = min(INPUT_ROWS, buffer.document.line_count + len(buffer.text) // self.width)
        below = fragment_list_to_text(self._menu()).count("\n") + 1 + len(frame.footer)
        room = max(1, self._app.output.get_size().rows - typed - below)
        return [*frame.live, *frame.question_lines, ""][-room:]

    def _menu(self) -> StyleAndTextTuples:
        if self._picker.is_open and not self._picker.is_secret:
            height = max(1, min(PICKER_ROWS, self._app.output.get_size().rows - 4))
            return menu(self._picker.rows, self._picker.selected, height)
        if (state := self.draft.buffer.complete_state) and state.completions:
            rows = [Row("", each.display_text, each.display_meta_text) for each in state.completions]
            return menu(rows, state.complete_index)
        return []


class DumbScreen(ChatScreen):
    """For a terminal that cannot move its cursor. Keys work as ever, but only the last line is redrawn."""

    def __init__(self) -> None:
        super().__init__(DummyOutput())
        self._line = ""
        self._told: Sequence[str] = ()

    @property
    def width(self) -> int:
        return max(20, shutil.get_terminal_size().columns)

    def print_rest(self) -> None:
        self._write("")

    def _before_drawing(self) -> None:
        choices = [*self._frame.question_lines, *fragment_list_to_text(self._menu()).splitlines()]
        typed = PROMPT + self.draft.buffer.document.current_line_before_cursor
        if self._picker.is_open:
            typed = f"{self._picker.title}: {'' if self._picker.is_secret else self._picker.filter.text}"
        elif self.draft.buffer.complete_state:
            choices = list(self._frame.question_lines)
        if choices != self._told:
            self._told = choices
            self._unprinted += choices
        self._write(harmless(typed)[1 - self.width :])

    def _write(self, line: str) -> None:
        if self._unprinted or not line.startswith(self._line):
            sys.stdout.write(f"\r{' ' * len(self._line)}\r{self._take_unprinted()}")
            self._line = ""
        sys.stdout.write(line.removeprefix(self._line))
        sys.stdout.flush()
        self._line = line


def _text(fragments: Callable[[], StyleAndTextTuples], when: FilterOrBool = True) -> ConditionalContainer:
    return ConditionalContainer(Window(FormattedTextControl(fragments), dont_extend_height=True), when)


def _fragments(lines: Sequence[str]) -> StyleAndTextTuples:
    return [fragment for line in lines for fragment in _parsed(line)][:-1]


@lru_cache(maxsize=512)
def _parsed(line: str) -> StyleAndTextTuples:
    return to_formatted_text(ANSI(line + "\n"))
