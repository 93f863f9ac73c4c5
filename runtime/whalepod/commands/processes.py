"""One runtime's commands and background jobs."""

import math
import os
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import trio
from attrs import evolve

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import WhalepodError
from whalepod_protocol.status import Job

from ..host import Command, Terminal
from ..masking.masker import Masker
from ..system.claims import claims_folder
from ..system.environment import UNATTENDED, child_environment
from ..system.spawn import claimed_mark
from ..system.tree import end_orphans
from ..text.redaction import Redactor
from .executor import execute, launch_for
from .screen import Screen

MAX_RUNNING_JOBS = 16
MAX_ENDED_JOBS = 16
"""Older ones are forgotten."""
_JOB_CHARACTERS = 1_000_000


class BackgroundJob:
    def __init__(self, view: Job) -> None:
        self.view = view
        self.screen = Screen(_JOB_CHARACTERS)
        self.unread = self.screen.reader()
        self.ended = trio.Event()
        self.scope = trio.CancelScope()

    async def stop(self) -> None:
        self.scope.cancel()
        await self.ended.wait()


class Processes:
    """The headless `Terminal`. Cancelling the nursery ends every job."""

    can_enclose = True

    def __init__(self, home: Path, nursery: trio.Nursery, redact: Redactor | None = None) -> None:
        self._home, self._nursery = home, nursery
        self._jobs: dict[str, BackgroundJob] = {}
        self._job_numbers = count(1)
        self.redact = redact or Redactor()
        self.on_jobs_changed: Callable[[], None] = lambda: None

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> int | None:
        async def show(chunk: bytes) -> None:
            on_output(chunk)

        launch = await launch_for(command, child_environment(self.redact))
        async with claimed_mark(self._home) as mark:
            return await execute(command, launch, mark, show)

    async def end_orphans(self) -> None:
        """End what runtimes that were killed have left running."""
        await trio.to_thread.run_sync(lambda: end_orphans(claims_folder(self._home)))

    def jobs(self) -> list[Job]:
        return [job.view for job in self._jobs.values()]

    def jobs_of(self, conversation_id: str) -> dict[str, BackgroundJob]:
        return {key: job for key, job in self._jobs.items() if job.view.conversation_id == conversation_id}

    def start_job(
        self,
        conversation_id: str,
        line: str,
        cwd: Path,
        mask: Masker | None = None,
        through: Terminal | None = None,
    ) -> BackgroundJob:
        if sum(job.running for job in self.jobs()) >= MAX_RUNNING_JOBS:
            raise ToolError(f"{MAX_RUNNING_JOBS} jobs are running, which is the limit. Stop one first.")
        for ended in [job for job in self.jobs() if not job.running][:-MAX_ENDED_JOBS]:
            del self._jobs[ended.id]
        # The random part keeps an id from before a restart from naming a new job.
        key = f"job{next(self._job_numbers)}-{os.urandom(2).hex()}"
        job = BackgroundJob(Job(key, conversation_id, line, time.time_ns() // 1_000_000, running=True))
        command = Command(line, cwd, math.inf, UNATTENDED)
        self._nursery.start_soon(self._run_job, job, through or self, command, mask or Masker(self.redact))
        self._jobs[key] = job
        self.on_jobs_changed()
        return job

    async def stop_job(self, job_id: str) -> None:
        """Returns once its processes have ended. A stale id affects nothing."""
        if job := self._jobs.get(job_id):
            await job.stop()

    async def stop_jobs_of(self, conversation_id: str) -> None:
        """Stop and forget them."""
        jobs = self.jobs_of(conversation_id)
        for job in jobs.values():
            job.scope.cancel()
        for key, job in jobs.items():
            await job.stop()
            self._jobs.pop(key, None)
            self.on_jobs_changed()

    async def _run_job(self, job: BackgroundJob, terminal: Terminal, command: Command, mask: Masker) -> None:
        status = None
        try:
            with job.scope, mask.filtering(job.screen.feed) as feed:
                status = await terminal.run(command, feed)
        except WhalepodError as error:
            job.screen.feed(str(error).encode(errors="replace"))
        finally:
            job.view = evolve(job.view, running=False, exit_code=status)
            job.ended.set()
            self.on_jobs_changed()
