"""The SearXNG that Whalepod can start: its makers' image, run as a background job."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import trio

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.timeline import Preview

from ...commands.processes import BackgroundJob, Processes
from ...host import Command
from ...system.programs import find_program
from ...system.shell import shell_line

IMAGE = (
    "docker.io/searxng/searxng:2026.10.24-ef0ec03da"
    "@sha256:7c7cbe509429e82755104b2a95f52085a98633c95d53f44e4e905fa3a59f08c8"
)
START_SECONDS = 600
"""The first start downloads the image."""
MAX_RESTARTS = 3
_REMOVE_SECONDS = 15
_OTHER_WAYS = "The user can set searxngUrl to a running SearXNG, or searchEngine to deepseek."


class Container:
    def __init__(self, home: Path, processes: Processes, url: str) -> None:
        self._home, self._processes, self._url = home, processes, url
        self._name = f"whalepod-searxng-{os.urandom(4).hex()}"
        self._secret = os.urandom(16).hex()
        self._engine = ""
        self._job: BackgroundJob | None = None
        self._starts_left = 0
        self._starting = trio.Lock()

    @property
    def approved(self) -> bool:
        """Whether the user's consent still holds. Stopping the job, or too many crashes, ends it."""
        if self._job is None:
            return False
        return self._job.view.running or (self._job.view.exit_code is not None and self._starts_left > 0)

    async def offer(self, title: str) -> Preview:
        found = await trio.to_thread.run_sync(lambda: find_program("docker") or find_program("podman"))
        if not found:
            raise ToolError(
                f"Nothing answers at {self._url}, and there is no Docker or Podman to start SearXNG with. "
                + _OTHER_WAYS
            )
        self._engine = found
        note = (
            f"Nothing answers at {self._url}. Approve to download and start SearXNG's own image. "
            "It is reachable from this machine only, and stops when Whalepod does."
        )
        return Preview(f"Start SearXNG, then: {title}", command=self._run_line(), note=note)

    async def start(self, ready: Callable[[], Awaitable[bool]], show: Callable[[str], None]) -> None:
        """Return once it answers. The caller has the user's consent, new or still `approved`."""
        async with self._starting:
            if await ready():
                return
            if self._job is None or not self._job.view.running:
                self._starts_left = self._starts_left - 1 if self.approved else MAX_RESTARTS
                await self._remove()
                self._job = self._processes.start_job("", self._run_line(), self._home)
            await self._wait(self._job, ready, show)

    async def stop(self) -> None:
        with trio.CancelScope(shield=True):
            await self._remove()
            if self._job is not None:
                await self._job.stop()
                self._job = None

    async def _wait(
        self, job: BackgroundJob, ready: Callable[[], Awaitable[bool]], show: Callable[[str], None]
    ) -> None:
        with trio.move_on_after(START_SECONDS):
            while not await ready():
                if not job.view.running:
                    self._starts_left = 0
                    raise ToolError(f"SearXNG did not start. {_OTHER_WAYS}\n{job.screen.text()[-2000:]}")
                if news := job.unread.take(2000):
                    show(news)
                await trio.sleep(0.25)
            return
        raise ToolError(f"SearXNG is still starting after {START_SECONDS} seconds. Try again later.")

    async def _remove(self) -> None:
        # A container outlives a client that was killed before it could pass the signal on.
        if self._job is not None:
            line = shell_line([self._engine, "rm", "--force", self._name])
            with suppress(ToolError):
                await self._processes.run(Command(line, self._home, _REMOVE_SECONDS, {}), lambda _: None)

    def _run_line(self) -> str:
        settings = Path(__file__).with_name("searxng.yml")
        options = {
            "--name": self._name,
            "--publish": f"127.0.0.1:{urlsplit(self._url).port}:8080",
            "--volume": f"{settings}:/etc/searxng/settings.yml:ro,z",
            "--env": f"SEARXNG_SECRET={self._secret}",
        }
        return shell_line([self._engine, "run", "--rm", *chain.from_iterable(options.items()), IMAGE])
