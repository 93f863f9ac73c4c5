"""From a policy to a command that is ready to start, and tidying up after it."""

import os
import shutil
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import trio

from whalepod_actors.kit import beside

from ..disk import statuses_under
from .backend import Backend
from .paths import is_within
from .policy import Discarded, Policy, SandboxError, SecretChecks
from .repositories import BlockingGit
from .scratch import Scratch
from .view import SandboxView, Views

_POLL_SECONDS = 0.2
_FASTEST_BYTES_A_SECOND = 4 * 2**30


class Sandbox:
    """One for a runtime, from `find_sandbox`. Threads may share it."""

    def __init__(self, backend: Backend, secrets: SecretChecks) -> None:
        self.backend = backend
        self._views = Views(secrets)
        # Commands that start together would each look up the same things, and fight for the interpreter.
        self._one_at_a_time = threading.Lock()

    def prepare(self, policy: Policy) -> "Prepared":
        """For one command. The first in a workspace judges every file's name. Raises `SandboxError`."""
        try:
            with self._one_at_a_time, ExitStack() as on_failure:
                os.makedirs(policy.temp, 0o700, exist_ok=True)
                on_failure.callback((scratch := Scratch(policy.home)).remove)
                prepared = Prepared(self.backend, self._views.of(policy, scratch.path), scratch)
                on_failure.pop_all()
                return prepared
        except OSError as error:
            raise SandboxError(f"The sandbox could not be set up: {error}.") from error


class Prepared:
    """Close it once all of the command's processes have ended."""

    def __init__(self, backend: Backend, view: SandboxView, scratch: Scratch) -> None:
        self.view, self._scratch = view, scratch
        for name, text in view.settings.items():
            copy = Path(scratch.folder(os.path.dirname(f"home/{name}")), os.path.basename(name))
            copy.write_bytes(os.fsencode(text))
        self.launch, self._changes = backend.enclose(view, scratch)
        self.max_written_bytes = min(view.policy.max_written_bytes, shutil.disk_usage(scratch.path).free // 2)
        # This file would lead Git to other hooks and configuration, and a mount cannot guard a missing one.
        redirections = [f"{each.common_dir}/commondir" for each in view.repositories if view.is_confined]
        self._forbidden = [path for path in redirections if not os.path.lexists(path)]

    async def wait_until_full(self) -> None:
        """Run it beside the command, and end the command if it returns."""
        room, counting = self.max_written_bytes, 0.0
        async with beside(self._keep_removing_forbidden):
            while room >= 0:
                # Less often where there is much to count.
                await trio.sleep(max(_POLL_SECONDS, room / _FASTEST_BYTES_A_SECOND, 5 * counting))
                began = time.monotonic()
                room = self.max_written_bytes - await trio.to_thread.run_sync(self._bytes_written)
                counting = time.monotonic() - began

    async def _keep_removing_forbidden(self) -> None:
        while self._forbidden:
            await trio.sleep(_POLL_SECONDS)
            await trio.to_thread.run_sync(self.remove_forbidden)

    def discarded(self) -> list[Discarded]:
        """The workspace's changes that will not last, ignored files aside. A Git folder counts as one."""
        repositories = sorted(self.view.repositories, key=lambda each: -len(each.top))
        found: set[Discarded] = set()
        by_repository: defaultdict[str, list[Discarded]] = defaultdict(list)
        for change in self._changes(*self.view.workspace):
            if owner := next(
                (r for r in repositories if is_within(change.path, r.git_dir, r.common_dir)), None
            ):
                # Git rewrites its index whenever it looks at the files.
                if os.path.basename(change.path) != "index":
                    found.add(Discarded(f"{owner.top}/.git", "modified"))
            elif owner := next((r for r in repositories if is_within(change.path, r.top)), None):
                by_repository[owner.top].append(change)
            else:
                found.add(change)
        git = BlockingGit(self.view.policy.environment)
        for top, changes in by_repository.items():
            ignored = git.ignored(top, (change.path for change in changes))
            found.update(change for change in changes if change.path not in ignored)
        return sorted(found)

    def remove_forbidden(self) -> None:
        """What would lead our next Git call astray. Unlike the rest of closing, it cannot wait."""
        for path in self._forbidden:
            with suppress(OSError):
                os.unlink(path)

    def close(self) -> None:
        self.remove_forbidden()
        self._scratch.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _bytes_written(self) -> int:
        return sum(each.st_blocks * 512 for each in statuses_under(self._scratch.path))
