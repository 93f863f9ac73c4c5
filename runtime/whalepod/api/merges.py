"""The `Checkouts` port on real folders, and a checkout as a host sees it."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, NamedTuple

import trio
from attrs import evolve

from whalepod_actors.ports.checkouts import Checked, CheckRun, Updated
from whalepod_actors.ports.tools import ToolError, ToolResult
from whalepod_actors.ports.workspace import TurnFacts
from whalepod_actors.rules import merges
from whalepod_protocol.checkouts import CheckoutState, CheckoutView, Merge, MergeReport
from whalepod_protocol.errors import WorkspaceError
from whalepod_protocol.history import Conversation
from whalepod_protocol.text import clip
from whalepod_protocol.workspace import Binding, FileChange, kind_of_change

from ..host import LEASES_VARIABLE
from ..masking.tool import MaskedTool, masked_changes
from ..masking.workspace import WorkspaceMasker
from ..system.disk import reporting
from ..system.environment import UNATTENDED, adding_to, child_environment
from ..system.git import Git
from ..system.spawn import claimed_mark
from ..tools.builtin import BoundBuiltin
from ..tools.commands import MAX_TIMEOUT_MS, run_terminal_command
from ..undo import shown
from ..undo.disk import Content
from ..workspace.binding import folders_of
from ..workspace.secrets import is_secret
from .core import Core
from .provisioning import provision
from .workspaces import UNTRUSTED

if TYPE_CHECKING:
    from ..workspace.checkouts.checkout import GitCheckout

_MAX_OUTPUT_LENGTH = 16_000
_MAX_DIFFED_BYTES = 64 * 2**20
_MAX_DIFF_CHARACTERS = 100_000
_MAX_SHOWN_CHARACTERS = 2_000_000


class LocalMerges(NamedTuple):
    core: Core

    async def state(self, binding: Binding) -> CheckoutState:
        if not (layout := self.core.checkouts.layout(binding.checkout)).exists:
            return CheckoutState()
        self.core.checkouts.measure_soon(layout)
        with reporting("look at the checkout"):
            return await (await self.core.checkouts.open(layout)).state()

    async def commit_message(self, conversation: Conversation) -> str:
        mask = await self._masker(conversation.working_binding)
        return merges.commit_message(conversation, lambda text: mask(self.core.pasted(text)))

    async def update(self, binding: Binding, *, with_conflicts: bool) -> Updated:
        async with self._changing(binding) as (checkout, _):
            return Updated(*await checkout.update(with_conflicts=with_conflicts))

    async def check(self, run: CheckRun, command: str, version: str, show: Callable[[str], None]) -> Checked:
        # Private, so that no undo data is stored for it.
        facts = TurnFacts(
            run.binding.checkout, run.merge_id, run.binding, run.settings, True, lambda _: None, ()
        )
        async with self._changing(run.binding) as (checkout, _):
            context = await self.core.workspaces.tool_context(facts)
            await provision(self.core, context)
            started = time.time()
            tool = MaskedTool(BoundBuiltin(run_terminal_command, context), context.mask, lambda _: False)
            cwd = context.roots.shown(next(iter(context.roots.folders.values())))
            try:
                action = await tool.prepare({"command": command, "cwd": cwd, "timeoutMs": MAX_TIMEOUT_MS})
                result = await action.run(_Progress(show))
            except ToolError as error:
                result = ToolResult(str(error), ok=False)
            finally:
                with trio.CancelScope(shield=True):
                    note = await checkout.put_back(version, started)
            # The model will be told it, and was not approved for any secret file that the command names.
            return Checked(result.ok, context.mask(result.text) + note)

    async def merge(
        self, binding: Binding, merge: Merge, checked: str, message: str | None
    ) -> MergeReport | None:
        from ..workspace.checkouts.commits import Committer

        mask = await self._masker(binding) if message else str
        async with self._changing(binding) as (checkout, git), self._as_user(git, merge.id) as as_user:
            committer = Committer(as_user, checkout.layout, message) if message else None
            report = await checkout.merge(merge, checked, committer)
        return report and evolve(report, output=clip(mask(report.output), _MAX_OUTPUT_LENGTH))

    async def undo(self, binding: Binding, merge_id: str | None, *, revert: bool) -> MergeReport | None:
        mask = await self._masker(binding)
        async with self._changing(binding) as (checkout, git), self._as_user(git, "undo") as as_user:
            report = await checkout.undo(merge_id, as_user, revert=revert)
        return report and evolve(report, output=clip(mask(report.output), _MAX_OUTPUT_LENGTH))

    async def discard(self, binding: Binding) -> None:
        checkouts = self.core.checkouts
        if (layout := checkouts.layout(binding.checkout)).exists:
            with reporting("discard the checkout"):
                await (await checkouts.open(layout)).save_patch()
            await checkouts.remove(layout)

    async def view(self, conversation: Conversation) -> CheckoutView:
        from ..workspace.checkouts.trees import contents

        message = await self.commit_message(conversation)
        if not (layout := self.core.checkouts.layout(conversation.id)).exists:
            return CheckoutView([], [], message, [])
        checkout = await self.core.checkouts.open(layout)
        with reporting("look at the checkout"):
            changes = await checkout.changes()
        ids = (blob.id for name, *blobs in changes if not is_secret(name) for blob in blobs if blob.exists)
        data = await contents(
            checkout.git, dict.fromkeys(ids), shown.MAX_DIFFED_FILE_BYTES, _MAX_DIFFED_BYTES
        )
        mask, record = await self._masker(conversation.working_binding), checkout.record

        def described() -> list[FileChange]:
            found, room = [], _MAX_SHOWN_CHARACTERS
            for name, (_, *blobs) in zip(checkout.shown(each.name for each in changes), changes, strict=True):
                before, after = (Content(data.get(blob.id)) if blob.exists else None for blob in blobs)
                limit = min(room, _MAX_DIFF_CHARACTERS)
                lines = shown.diff_of(name, before, after, limit) if limit > 0 else None
                room -= sum(map(len, lines.texts)) if lines else 0
                found.append(FileChange(name, kind_of_change(before, after), lines))
            return list(masked_changes(found, mask))

        return CheckoutView(
            [str(layout.tree / prefix) for prefix in record.prefixes],
            await trio.to_thread.run_sync(described),
            message,
            checkout.shown([*(f"{name}/" for name in record.ignored_folders), *record.missing]),
            tuple(checkout.shown(await checkout.unresolved())),
        )

    @asynccontextmanager
    async def _changing(self, binding: Binding) -> AsyncIterator[tuple["GitCheckout", Git]]:
        checkouts, folders = self.core.checkouts, folders_of(binding)
        if not self.core.host.trusts(folders):
            raise WorkspaceError(UNTRUSTED).coded("merge_untrusted")
        checkout = await checkouts.open(await checkouts.ready(binding))
        with reporting("merge"):
            yield checkout, await checkout.meet(folders)

    @asynccontextmanager
    async def _as_user(self, git: Git, holder_id: str) -> AsyncIterator[Git]:
        from ..workspace.checkouts.commits import as_user

        environment = (
            child_environment(self.core.keys.redact) | UNATTENDED | adding_to(LEASES_VARIABLE, holder_id)
        )
        async with claimed_mark(self.core.home) as mark:
            yield as_user(git, environment, mark)

    async def _masker(self, binding: Binding) -> WorkspaceMasker:
        tree = self.core.checkouts.layout(binding.checkout).tree
        mask = self.core.secrets.masker([*folders_of(binding), tree])
        await mask.catch_up()
        return mask


class _Progress(NamedTuple):
    show: Callable[[str], None]

    def output(self, text: str) -> None:
        self.show(text)

    async def delegate(self, prompt: str) -> ToolResult:
        raise ToolError("A check is one command, and starts no subagent.")

    def cancelled(self, result: ToolResult) -> None:
        """The merge was stopped, and has no use for it."""
