"""The one place where what a tool says is masked, whoever wrote the tool."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import trio
from attrs import evolve

from whalepod_actors.kit import describe
from whalepod_actors.ports.tools import Action, Progress, Tool, ToolError, ToolResult, ToolSpec
from whalepod_protocol.errors import WhalepodError
from whalepod_protocol.workspace import FileChange

from ..text.redaction import REDACTED
from .masker import Masker
from .secret_files import pieces_of
from .workspace import WorkspaceMasker

MASK_IS_NO_VALUE = (
    f"{REDACTED} stands for a secret, such as an API key, that you are not shown. "
    "Leave the text that holds it as it is, refer to it by its variable or file, or ask the user. "
    "If you mean the word itself, spell it another way."
)


class MaskedTool(NamedTuple):
    tool: Tool
    mask: WorkspaceMasker
    was_shown: Callable[[str], bool]
    """Whether the model has been sent this text."""

    @property
    def spec(self) -> ToolSpec:
        return self.tool.spec

    async def prepare(self, arguments: Mapping[str, Any]) -> Action:
        await self.mask.catch_up()
        try:
            action = await self.tool.prepare(arguments)
        except Exception as error:
            is_unexplained = isinstance(error, ToolError) and MASK_IS_NO_VALUE not in str(error)
            if is_unexplained and self._repeats_mask(arguments):
                raise ToolError(f"{self.mask(str(error))}\n{MASK_IS_NO_VALUE}") from None
            raise _masked_error(error, self.mask) from None
        # A file tool knows what it would write, and looks at that instead.
        if action.effect == "change" and not action.guards_masks and self._repeats_mask(arguments):
            raise ToolError(f"Nothing ran: {MASK_IS_NO_VALUE}")
        confined = action.run_confined and partial(self._run, action._replace(run=action.run_confined))
        # While it runs, the turn's masker spares what it reveals. No other call may profit from that.
        action = action._replace(overlaps=action.overlaps and not action.reveals)
        return action._replace(run=partial(self._run, action), run_confined=confined)

    def _repeats_mask(self, arguments: Mapping[str, Any]) -> bool:
        return REDACTED in str(arguments) and self.was_shown(REDACTED)

    async def _run(self, action: Action, progress: Progress) -> ToolResult:
        mask, approved = self.mask, []
        if action.effect == "change":
            await mask.catch_up()
        if action.reveals:
            approved = await trio.to_thread.run_sync(
                lambda: [next(pieces_of(path), "") for path in action.reveals]
            )
        with mask.sparing(approved):
            try:
                result = await action.run(_MaskedProgress(progress, mask))
            except Exception as error:
                raise _masked_error(error, mask) from None
            if action.effect == "change" and (action.sensitive or not action.guards_masks):
                # It may have made a secret and printed it. A Stop must not cost the result of finished work.
                with trio.CancelScope(shield=True):
                    await mask.catch_up(thoroughly=True)
            return result if result.approved else _masked(result, mask)


class _MaskedProgress(NamedTuple):
    progress: Progress
    mask: Masker

    def output(self, text: str) -> None:
        self.progress.output(self.mask(text))

    def cancelled(self, result: ToolResult) -> None:
        self.progress.cancelled(_masked(result, self.mask))

    async def delegate(self, prompt: str) -> ToolResult:
        return await self.progress.delegate(prompt)


def masked_changes(changes: Iterable[FileChange], mask: Masker) -> tuple[FileChange, ...]:
    return tuple(
        evolve(change, lines=change.lines and change.lines.with_texts(mask.pieces(change.lines.texts)))
        for change in changes
    )


def _masked(result: ToolResult, mask: Masker) -> ToolResult:
    return result._replace(text=mask(result.text), changes=masked_changes(result.changes, mask))


def _masked_error(error: Exception, mask: Masker) -> Exception:
    if (text := mask(describe(error))) == describe(error):
        return error
    # Only a `ToolError` promises that nothing was changed.
    return (ToolError if isinstance(error, ToolError) else WhalepodError)(text)
