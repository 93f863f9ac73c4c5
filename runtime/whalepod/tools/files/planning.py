"""What the tools in `writing` do. Each only plans; `Proposal` guards the plan and carries it out."""

from whalepod_actors.ports.tools import Action, ToolError

from ...workspace.diffs import narrowed
from ...workspace.lines import replace, view_of
from ..context import ToolContext
from .disk import is_respelling
from .edits import Edited, edit
from .everywhere import replaced_everywhere
from .excerpt import excerpt_around, excerpt_beside
from .masks import unmasked_edit, unmasked_patch
from .notebooks import as_stored, changed
from .patch_format import Patch
from .patches import patched
from .placeholders import refuse_placeholders
from .plans import FileStep, Plan
from .proposal import Proposal, what_changed
from .snapshot import Snapshot


async def create_file(context: ToolContext, path: str, content: str) -> Action:
    def plan(file: Snapshot) -> Plan:
        new = as_stored(file, content)
        if file.data is None:
            return _creation(file, new)
        bom = (file.form or file.text()).bom
        _require_seen(context, file)
        is_verbatim = "\r" in new
        file, new = excerpt_beside(file, new.removeprefix("\ufeff") if bom else new)
        # Content that spells out CRLF means it. Otherwise each line keeps the ending that it had.
        if not is_verbatim and "\r" in (stored := file.text().text):
            new = replace(stored, narrowed(file.view or "", new))
        return _rewrite(file, new, "Overwrite", f"Overwrote {file.place.shown}.", known=True)

    return await Proposal(context, "create_file", path).action(plan)


async def edit_file(context: ToolContext, path: str, search: str, replace: str, replace_all: bool) -> Action:
    def plan(file: Snapshot) -> Plan:
        file.existing()
        if replace_all and (replaced := replaced_everywhere(file, search, replace)):
            step, count = replaced
            report = f"Edited {file.place.shown} in {count} places."
            return _checked(step._replace(known=_has_seen(context, file)), "Edit", report)
        file = excerpt_around(file, [search], search + replace)
        old_text, new_text = unmasked_edit(context.mask, file, search, replace)
        new, where, anchors = changed(
            file, lambda text: edit(text, old_text, new_text, everywhere=replace_all), old_text
        )
        report = f"Edited {file.place.shown} {where}."
        return _rewrite(file, new, "Edit", report, known=_has_seen(context, file), anchors=anchors)

    return await Proposal(context, "edit_file", path).action(plan)


async def apply_patch(context: ToolContext, path: str, diff: str) -> Action:
    def plan(file: Snapshot) -> Plan:
        file = excerpt_around(file, [hunk.quote for hunk in Patch(diff).hunks], diff)
        patch = Patch(unmasked_patch(context.mask, file, diff))
        shown = file.place.shown
        if patch.creates and file.data:
            raise ToolError(f"The diff creates {shown}, which exists. Read it and patch what is there.")
        if patch.deletes or any(mark != "+" for hunk in patch.hunks for mark, _ in hunk.lines):
            file.existing()

        def apply(text: str) -> Edited:
            new, anchors = patched(text, patch, had_bom=bool(file.text().bom))
            return Edited(new, "", anchors)

        new, _, anchors = changed(file, apply, diff)
        if patch.deletes:
            if new:
                raise ToolError(f"The diff deletes {shown}, but the file has lines that the diff does not.")
            if context.roots.resolve(path, follow=False) != file.place:
                raise ToolError(f"{path} is a link to {shown}. Use delete_file on the one that you mean.")
            return _deletion(file)
        if file.data is None:
            return _creation(file, new, mode=0o777 if patch.executable else 0o666)
        report = f"Patched {shown}."
        if patch.changes_mode:
            report += " Its mode was left as it is: use chmod."
        return _rewrite(file, new, "Patch", report, known=_has_seen(context, file), anchors=anchors)

    return await Proposal(context, "apply_patch", path).action(plan)


async def move_file(context: ToolContext, path: str, to: str) -> Action:
    def plan(source: Snapshot, target: Snapshot) -> Plan:
        data = source.existing()
        if source.is_link:
            raise ToolError(f"{source.place.shown} is a link, which a move could break. Use a command.")
        arrival = FileStep(target, data, known=_has_seen(context, source), moved_from=source.place.path)
        if source.is_large:
            arrival = arrival._replace(sections=lambda: (("", view) for view in source.views()))
        else:
            arrival = arrival._replace(view=source.view)
        route = f"{source.place.shown} to {target.place.shown}"
        if is_respelling(source.place.path, target.place.path):
            # To remove the old name would remove the file.
            note = "Only the case of its name changes, which undo leaves as it is."
            return Plan(f"Move {route}", (arrival,), f"Moved {route}.", note)
        if target.data is not None:
            raise ToolError(f"{target.place.shown} exists, and a move never overwrites.")
        return Plan(f"Move {route}", (arrival, _removal(source)), f"Moved {route}.")

    return await Proposal(context, "move_file", path, to, follow=False).action(plan)


async def delete_file(context: ToolContext, path: str) -> Action:
    return await Proposal(context, "delete_file", path, follow=False).action(_deletion)


def _creation(file: Snapshot, content: str, mode: int = 0o666) -> Plan:
    view = view_of(content.removeprefix("\ufeff"))
    step = FileStep(file, file.encode(content), view, known=True, mode=mode)
    return Plan(f"Create {file.place.shown}", (step,), f"Created {file.place.shown}.")


def _deletion(file: Snapshot) -> Plan:
    file.existing()
    note = "It is a link, and its target stays." if file.is_link else ""
    return Plan(f"Delete {file.place.shown}", (_removal(file),), f"Deleted {file.place.shown}.", note)


def _removal(file: Snapshot) -> FileStep:
    if file.is_large:
        return FileStep(file, None, sections=lambda: ((view, "") for view in file.views()))
    return FileStep(file, None)


def _rewrite(
    file: Snapshot, new: str, verb: str, report: str, *, known: bool, anchors: tuple[range, ...] = ()
) -> Plan:
    return _checked(FileStep(file, file.encode(new), view_of(new), known), verb, report, anchors)


def _checked(step: FileStep, verb: str, report: str, anchors: tuple[range, ...] = ()) -> Plan:
    file = step.before
    if step.after == file.data:
        raise ToolError(f"That would leave {file.place.shown} exactly as it is.")
    refuse_placeholders(file.place.shown, step.views)
    notes = []
    if all(old == new for old, new in step.views()):
        notes.append("Only line endings change.")
    if file.hard_links > 1:
        notes.append("It is split from its other hard links, which keep the old content.")
    return Plan(f"{verb} {file.place.shown}", (step,), report, " ".join(notes), anchors)


def _has_seen(context: ToolContext, file: Snapshot) -> bool:
    """An edit of content not seen leaves it unseen, or it would license overwriting another's change."""
    return not file.data or context.turn.seen(file.place.shown) == file.digest


def _require_seen(context: ToolContext, file: Snapshot) -> None:
    if _has_seen(context, file):
        return
    shown = file.place.shown
    if (digest := context.turn.seen(shown)) is None:
        raise ToolError(f"{shown} exists, and you have not read all of it. Read it first, or use edit_file.")
    raise ToolError(
        f"Stale: {shown} changed after you read it, so it was not overwritten. "
        f"Read it again, or use edit_file.{what_changed(context.versions.text(digest), file)}"
    )
