"""Child processes that talk in lines of JSON."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from typing import IO, Any

import trio

_GRACE = 15


class RunFailed(Exception):
    """The run could not go on. The message says why."""


class Child:
    def __init__(self, name: str, process: trio.Process, errors: IO[bytes]) -> None:
        self.name = name
        self.process = process
        self._errors = errors

    @property
    def last_words(self) -> str:
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]

    async def tell(self, value: object) -> None:
        assert self.process.stdin
        with contextlib.suppress(trio.BrokenResourceError):  # `hear` will say why it has gone
            await self.process.stdin.send_all(f"{json.dumps(value)}\n".encode())

    async def hear(self) -> Any:
        assert self.process.stdout
        line = bytearray()
        async for data in self.process.stdout:
            line += data
            if line.endswith(b"\n"):
                return json.loads(line)
        raise RunFailed(f"The {self.name} exited: {self.last_words}")


async def serve_until_told(url: str) -> None:
    """For the child's side: say where it listens, then wait for a line on stdin, or its end."""
    print(json.dumps(url), flush=True)
    await trio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True)


@contextlib.asynccontextmanager
async def open_child(
    name: str, arguments: Sequence[str], environment: dict[str, str] | None = None
) -> AsyncIterator[Child]:
    """Run `python -m ARGUMENTS`, which must exit when its stdin closes. So it cannot outlive us."""
    with tempfile.TemporaryFile() as errors:
        process = await trio.lowlevel.open_process(
            [sys.executable, "-P", "-m", *arguments],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        assert process.stdin
        assert process.stdout
        try:
            yield Child(name, process, errors)
        finally:
            with trio.CancelScope(shield=True):
                await process.stdin.aclose()
                await process.stdout.aclose()
                with trio.move_on_after(_GRACE):
                    await process.wait()
                process.kill()
                await process.wait()
