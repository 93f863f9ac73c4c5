"""One run's context: everything that might go beside a prompt, in order of its claim on the budget."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

import trio

from whalepod_actors.ports.workspace import Context, TurnFacts
from whalepod_protocol.timeline import ContextItem
from whalepod_protocol.transcript import Attachment, Entry, entry_tokens

from ..host import ActiveEditor, Editor
from ..masking.workspace import WorkspaceMasker
from ..system.git import Git, together
from ..text.delimit import quote
from ..workspace.roots import Roots
from . import imports, instructions, skill_pieces, skills
from .attached import attached
from .changes import STATUS_KEY, changes
from .editing import EDITOR_KEY, SELECTION_KEY, editing
from .enclosing import folders_above_roots, name_of
from .packing import Packer, Piece

DATE_KEY = "date"
REPOSITORY_KEY = "repository"


class _OnDisk(NamedTuple):
    instructions: list[Piece]
    called: list[Piece]
    editor: list[Piece]
    skills: list[Piece]
    repositories: list[Git]
    above: str


class Gatherer:
    def __init__(
        self,
        turn: TurnFacts,
        roots: Roots,
        mask: WorkspaceMasker,
        editor: Editor,
        active: ActiveEditor | None,
        of_checkout: Sequence[Piece] = (),
        surveyed: skills.SkillSurvey | None = None,
        *,
        trusted: bool,
    ) -> None:
        self._roots, self._mask, self._editor, self._active = roots, mask, editor, active
        self._of_checkout = of_checkout
        self._surveyed = surveyed
        """The skills that were found as the turn opened, which are those that `load_skill` has."""
        self._is_subagent = bool(turn.subagent_id)
        self._automatic = turn.settings.auto_context
        # Our calls turn off every program that we know Git to start, but a newer Git may know of more.
        self._use_git = self._automatic and trusted and turn.binding.capabilities.git
        self._instructions: dict[str, list[Piece]] = {}
        """By folder, for each that this run has looked at."""

    async def context(
        self,
        attachments: Sequence[Attachment],
        told: Mapping[str, str],
        budget: int,
        words: str = "",
        forgotten: Sequence[Entry] = (),
    ) -> Context:
        """As `OpenWorkspace.context` describes it."""
        packer = Packer(told, budget, self._mask)
        packer.remark(DATE_KEY, date_and_folder(self._roots))
        files: list[tuple[Piece, str]] = []
        for each in attachments:
            if each.kind == "snapshot":
                tokens = entry_tokens(Entry("user", "", attachments=(each,)))
                packer.reserve(ContextItem("snapshot", each.name, tokens))
            elif each.kind == "path":
                files += await attached(self._roots, self._editor, each)
        reached = [path for _, path in files]
        reached += [key.removeprefix(instructions.KEY) for key in told if key.startswith(instructions.KEY)]
        # A subagent's prompt is the model's, which must not call what only the user may.
        words = "" if self._is_subagent else words
        found = await trio.to_thread.run_sync(self._look, reached, words, forgotten)
        statuses = await together(*(partial(changes, git, self._roots) for git in found.repositories))
        if any((files, found.instructions, found.called, found.editor, found.skills, *statuses)):
            await self._mask.catch_up()

        if found.above:
            packer.remark(REPOSITORY_KEY, found.above)
        packer.add([*self._of_checkout, *found.instructions])
        packer.withdraw(instructions.KEY, "{} is gone. Its instructions no longer apply.")
        packer.withdraw(imports.KEY, "{} is no longer a part of your instructions.")
        packer.add([*found.called, *(piece for piece, _ in files), *found.editor, *found.skills])
        packer.withdraw(EDITOR_KEY, "What you were told of the user's editor no longer holds.")
        packer.withdraw(SELECTION_KEY, "The user's earlier selection no longer holds.")
        packer.withdraw(skill_pieces.KEY, "The skills listed earlier are gone.")
        for pieces in statuses:
            packer.add(pieces)
        clean = self._use_git and len(found.repositories) == len(self._roots.folders)
        verdict = "has no uncommitted changes now" if clean else "may no longer be as its Git status showed"
        packer.withdraw(STATUS_KEY, "{} " + verdict + ".")
        return packer.context()

    async def context_near(self, paths: Collection[str], told: Mapping[str, str], budget: int) -> Context:
        """Instructions that apply now that work has reached these `./` files, or folders ending in `/`."""
        folders = instructions.folders_above(paths)
        if any(folder not in self._instructions for folder in folders):
            await trio.to_thread.run_sync(self._instructions_for, folders)
        packer = Packer(told, budget, self._mask)
        packer.add(self._instructions_for(folders))
        return packer.context()

    def _look(self, reached: list[str], words: str, forgotten: Sequence[Entry]) -> _OnDisk:
        roots = self._roots
        editor = editing(roots, self._active) if self._active and self._automatic else []
        reached = [*reached, *(piece.label for piece in editor if piece.kind == "editor" and piece.text)]
        reached += map(roots.shown_folder, roots.folders.values())
        self._instructions = {}
        rules = instructions.users_own(roots) + instructions.of_repositories(roots)
        rules += self._instructions_for(instructions.folders_above(reached))
        found = self._surveyed or skills.survey(roots)
        called = skill_pieces.called(roots, found, words) + skill_pieces.in_use(roots, found, forgotten)
        repositories = [Git.find(folder) for folder in roots.folders.values() if self._use_git]
        listing, above = skill_pieces.listing(found), _repository_above(roots)
        return _OnDisk(rules, called, editor, listing, list(filter(None, repositories)), above)

    def _instructions_for(self, folders: list[str]) -> list[Piece]:
        """It blocks only for folders that are new."""
        for folder in folders:
            if folder not in self._instructions:
                self._instructions[folder] = instructions.of_folder(self._roots, folder)
        return [piece for folder in folders for piece in self._instructions[folder]]


def _repository_above(roots: Roots) -> str:
    """Unwarned, the model takes a search that found nothing up there for proof. It blocks."""
    tops = {top for each in folders_above_roots(roots) for top in each.repository.folders.values()}
    names = ", ".join(quote(name_of(roots, top)) for top in sorted(tops))
    return names and (
        f"The workspace is only a part of the repository at {names}. File tools and read-only commands "
        "do not see the rest. Other commands do, after a cd."
    )


def date_and_folder(roots: Roots) -> str:
    """They are kept out of the system prompt, so that all days and projects share its cached prefix."""
    folders = ", ".join(quote(str(folder)) for folder in roots.folders.values())
    where = f" The working {'folders are' if len(roots.folders) > 1 else 'folder is'} {folders}."
    return f"Today is {date.today()}.{where if folders else ''}"
