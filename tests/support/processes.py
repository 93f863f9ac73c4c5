"""Watching real processes, and the command tools on a real folder."""

import subprocess
import sys
import textwrap
from contextlib import asynccontextmanager, contextmanager

import psutil
import trio

from tests.support.tools import Caller, make_context
from whalepod.commands.processes import Processes
from whalepod.masking.workspace import WorkspaceMasker

PATIENCE = 60


class Shell(Caller):
    def __init__(self, context, processes):
        super().__init__(context._replace(processes=processes), "execute", "job")
        self.processes = processes
        self.folder = next(iter(context.roots.folders.values()), None)

    async def command(self, line, **arguments):
        return await self.call("run_terminal_command", command=line, **arguments)

    async def proposal(self, line, **arguments):
        return await self.prepare("run_terminal_command", command=line, **arguments)

    async def cancelled_after(self, line, text):
        """Run it until it has shown `text`, and return what it reported as it was cancelled."""
        action = await self.proposal(line)
        self.progress.outputs.clear()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.run, action)
            await until(lambda: text in "".join(self.progress.outputs))
            nursery.cancel_scope.cancel()
        return self.progress.partial


@asynccontextmanager
async def open_shell(base, *, redact=None, **options):
    context = make_context(base, **options)
    async with trio.open_nursery() as nursery:
        yield Shell(
            context._replace(mask=WorkspaceMasker(redact)), Processes(context.roots.home, nursery, redact)
        )
        nursery.cancel_scope.cancel()


async def until(condition):
    with trio.fail_after(PATIENCE):
        while not (value := condition()):  # noqa: ASYNC110 (other processes set no event)
            await trio.sleep(0.01)
    return value


async def pid_in(path):
    """The pid that a command writes there with `echo`."""
    return int(await until(lambda: path.exists() and path.read_text()))


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def python(source, *arguments):
    """Another process, which is killed afterwards if it is still there."""
    argv = [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()
