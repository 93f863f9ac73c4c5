"""Showing a command's output while it runs."""

from collections.abc import Callable

import trio

from whalepod_actors.kit import beside

from ..host import Command, Terminal
from ..masking.masker import Masker
from .screen import Screen

_BATCH_CHARACTERS = 4_000
_BATCH_SECONDS = 0.1
_EAGER_CHARACTERS = 200_000
"""After so much, batches come ten times less often."""


async def run_showing(
    terminal: Terminal, command: Command, screen: Screen, mask: Masker, show: Callable[[str], None]
) -> int | None:
    """Run it onto the screen, and pass on what is new there at a bounded rate."""
    written, reader = trio.Event(), screen.reader()

    def show_news() -> int:
        if text := reader.take(_BATCH_CHARACTERS):
            show(text)
        return len(text)

    def on_output(chunk: bytes) -> None:
        screen.feed(chunk)
        written.set()

    async def follow() -> None:
        nonlocal written
        shown = 0
        while True:
            await written.wait()
            written = trio.Event()
            shown += show_news()
            await trio.sleep(_BATCH_SECONDS * (1 if shown < _EAGER_CHARACTERS else 10))

    try:
        async with beside(follow):
            # Ahead of the screen, since a batch or a cut could leave half a secret for no one to recognise.
            with mask.filtering(on_output) as feed:
                return await terminal.run(command, feed)
    finally:
        show_news()
