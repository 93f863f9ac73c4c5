"""The guards that every change passes: planned for its preview, and checked again under the lock."""

from collections.abc import Callable
from contextlib import suppress

import trio

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.diffs import LineDiff, unified
from whalepod_protocol.timeline import Preview
from whalepod_protocol.workspace import FileChange

from ...workspace.diffs import diff_of_sections, line_diff
from ...workspace.roots import Place
from ...workspace.secrets import is_secret
from ...workspace.untouched import untouched_from_now
from ...workspace.writes import Write, blocks_of
from ..context import ToolContext
from .disk import digest_of
from .masks import refuse_new_masks
from .plans import FileStep, Plan, carry_out
from .sameness import is_same_edit
from .snapshot import Snapshot

MAX_EVIDENCE_CHARACTERS = 12_000
MAX_DIAGNOSTICS = 20
_MAX_STALE_DIFF_CHARACTERS = 4000
_FOLLOWED = "Other conversations had edited it since the preview, and their changes are kept."


class Proposal:
    def __init__(self, context: ToolContext, tool: str, *paths: str, follow: bool = True) -> None:
        self._context = context
        self._tool, self._paths, self._follow = tool, paths, follow
        self._places = self._resolve()
        self._sensitive = any(map(is_secret, paths)) or any(is_secret(place.path) for place in self._places)

    async def action(self, planner: Callable[..., Plan]) -> Action:
        """`planner` gets a `Snapshot` of each path, in a thread, and may raise `ToolError`."""
        self._planner = planner
        self._encodings = await self._ask_editor()
        try:
            await trio.to_thread.run_sync(self._draw_up)
        except ToolError as error:
            if not self._sensitive:
                raise
            return self._refusal(error)
        plan = self._plan
        moves = any(step.moved_from for step in plan.steps)
        preview = Preview(plan.title, None if moves else self._changes[0].lines, note=plan.note)
        is_edit = all(step.after is not None for step in plan.steps)
        return Action(
            "change",
            preview,
            self._run,
            self._sensitive,
            self._tool,
            self._evidence,
            is_edit=is_edit,
            guards_masks=True,
        )

    def _refusal(self, error: ToolError) -> Action:
        """Why a change fails can tell of the file's content, so for a secret one the user is asked first."""

        async def run(_: Progress) -> ToolResult:
            raise error

        note = "The change cannot be made. Telling the model why may show it lines of this file."
        return Action("change", Preview(f"Change {self._places[0].shown}", note=note), run, sensitive=True)

    def _resolve(self) -> list[Place]:
        return [self._context.roots.resolve(path, write=True, follow=self._follow) for path in self._paths]

    async def _ask_editor(self) -> list[str | None]:
        """The encoding of each file, if the editor has it open."""
        encodings = []
        for place in self._places:
            buffer = await self._context.editor.buffer(place.path)
            if buffer and buffer.has_unsaved_changes:
                raise ToolError(
                    f"{place.shown} has unsaved changes in the editor, which this would lose. "
                    "Ask the user to save or revert it."
                )
            encodings.append(buffer.encoding if buffer else None)
        return encodings

    def _draw_up(self) -> None:
        self._before = list(map(Snapshot, self._places, self._encodings))
        self._plan = self._plan_for(self._before)
        self._changes = self._changes_of(self._plan)

    def _plan_for(self, files: list[Snapshot]) -> Plan:
        plan = self._planner(*files)
        for step in plan.steps:
            refuse_new_masks(self._context, step)
        return plan

    def _changes_of(self, plan: Plan) -> tuple[FileChange, ...]:
        return tuple(step.change(self._diff(step)) for step in plan.steps)

    def _plan_now(self, present: list[Snapshot]) -> Plan | None:
        """The previewed change as it is to be made to these files, or None if the preview does not hold."""
        if [file.place for file in present] != self._places:
            return None
        if list(map(_content, present)) == list(map(_content, self._before)):
            return self._plan
        then, now, context = self._before[0], present[0], self._context
        if not (self._plan.anchors and then.digest and now.digest):
            return None
        if edits := context.writes.by_others(context.turn, now.place.path, then.digest, now.digest):
            with suppress(ToolError):
                if is_same_edit(self._plan, again := self._plan_for(present), edits):
                    return again
        return None

    def _diff(self, step: FileStep) -> LineDiff | None:
        # Diffs are stored with the conversation, so a secret file's show no more than they must.
        context = 0 if self._sensitive else 3
        if self._sensitive and (step.after is None or step.moved_from):
            return None
        file, shown = step.before, step.before.place.shown
        if step.sections:
            paths = "" if file.data is None else shown, "" if step.after is None else shown
            diff = diff_of_sections(step.sections(), *paths, context=context)
        else:
            diff = line_diff(shown, file.view, step.view, context=context)
        return diff and diff.with_texts(map(self._context.mask.keys, diff.texts))

    async def _evidence(self) -> str:
        return await trio.to_thread.run_sync(self._facts)

    def _facts(self) -> str:
        facts = [f"{self._plan.title}. {self._plan.note}".strip()]
        present = list(map(Snapshot, self._resolve(), self._encodings, self._before))
        # The facts stay the same, and so the verdict stands, for as long as the change does.
        for now in self._before if self._plan_now(present) else present:
            state = "no file yet" if now.data is None else f"{len(now.data)} bytes, SHA-256 {now.digest}"
            facts.append(f"{now.place.shown} is inside the workspace: {state}.")
        if self._sensitive:
            return "\n".join([*facts, "It may hold secrets, so its content is not shown."])
        step = self._plan.steps[0]
        # The reviewer gets the preview too, and only that of a move has no diff.
        if step.moved_from:
            added = (("", new) for _, new in step.views())
            shown = step.before.place.shown
            diff = diff_of_sections(added, "", shown, context=0, limit=MAX_EVIDENCE_CHARACTERS)
            facts.append(unified(diff))
        return "\n".join(facts)

    async def _run(self, progress: Progress) -> ToolResult:
        result = await trio.to_thread.run_sync(self._commit, await self._ask_editor())
        if not (written := self._plan.steps[0]).after:
            return result
        try:
            problems = await self._context.editor.diagnostics(written.before.place.path)
        except trio.Cancelled:
            progress.cancelled(result)
            raise
        if not problems:
            return result
        listed = "\n".join(problem[:300] for problem in problems[:MAX_DIAGNOSTICS])
        report = f"The editor now reports {len(problems)} error(s):\n{listed}"
        return result._replace(text=f"{result.text}\n{report}")

    def _commit(self, encodings: list[str | None]) -> ToolResult:
        if self._resolve() != self._places:
            raise ToolError(
                f"Stale: {self._paths[0]} leads elsewhere since the preview. Nothing was changed."
            )
        present = list(map(Snapshot, self._places, encodings, self._before))
        if (plan := self._plan_now(present)) is None:
            pairs = zip(self._before, present, strict=True)
            then, now = next((then, now) for then, now in pairs if _content(then) != _content(now))
            raise ToolError(
                f"Stale: {now.place.shown} changed after this call's preview, so nothing was written. "
                f"{self._way_on(present)}{what_changed(None if then.is_large else then.view, now)}"
            )
        changes = self._changes if plan is self._plan else self._changes_of(plan)
        writes = list(map(_write, plan.steps, changes))
        with self._context.writes.making(self._context.turn, writes):
            carry_out(plan, self._context.undo)
        seen = {}
        for step, write in zip(plan.steps, writes, strict=True):
            if step.known and (digest := write.after):
                seen[step.before.place.shown] = digest
                if step.view is not None and not step.before.is_large:
                    self._context.versions.keep(digest, step.view)
        report = " ".join(filter(None, [plan.report, plan.note, "" if plan is self._plan else _FOLLOWED]))
        stands = untouched_from_now(place.path for place in self._places)
        return ToolResult(report, changes=changes, seen=seen, stands=stands)

    def _way_on(self, present: list[Snapshot]) -> str:
        try:
            self._planner(*present)
        except ToolError:
            return "Read it again and redo your change."
        return "The call still applies: if it is still right, send it again as it is."


def _content(file: Snapshot) -> tuple[str | None, bool]:
    return file.digest, file.is_link


def _write(step: FileStep, change: FileChange) -> Write:
    after = None if step.after is None else digest_of(step.after)
    return Write(str(step.before.place.path), step.before.digest, after, blocks_of(change.lines))


def what_changed(old: str | None, now: Snapshot) -> str:
    """The end of a stale error. `old` is None if the earlier text is not known."""
    if now.data is None:
        return " It has been deleted."
    if old is None or now.is_large or now.view is None:
        return ""
    diff = line_diff(now.place.shown, old, now.view, context=1, limit=_MAX_STALE_DIFF_CHARACTERS)
    return f" What changed:\n{unified(diff)}" if diff else " Only its line endings or encoding changed."
