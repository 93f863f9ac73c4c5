"""Whalepod as someone outside meets it: processes, a socket, and the files that they leave."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import trio

from tests.support.simulation import Reply, call
from tests.support.wire import connect, environment, serve


@contextlib.asynccontextmanager
async def served(sim, tmp_path, *arguments):
    """A `whalepod serve` in which routine changes run unasked: its process, and a client."""
    async with (
        serve(sim, tmp_path, "--mode", "auto-approve", *arguments) as server,
        connect(server) as client,
    ):
        yield server.process, client


async def run_json(sim, tmp_path, *arguments):
    """The exit code and the events of a `whalepod run`."""
    done = await trio.run_process(
        [sys.executable, "-m", "whalepod_bridge", "run", "--json", *map(str, arguments)],
        cwd=tmp_path / "work",
        env=environment(sim, tmp_path),
        stdin=subprocess.DEVNULL,
        capture_stdout=True,
        check=False,
    )
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


async def turn(client, text, **fields):
    """Its terminal event."""
    return await client.ending(await client.prompt(text, **fields))


async def load(client, conversation_id, **fields):
    return (await client.ask("loadConversation", id=conversation_id, **fields))["conversation"]


def ids(event):
    return {name: event[name] for name in ("conversationId", "generationId")}


def results(events):
    return [(each["status"], each["result"]) for each in events if each["type"] == "toolCallResult"]


def shell(command, **arguments):
    return call("run_terminal_command", command=command, **arguments)


def calling(*calls):
    return [Reply(calls=list(calls)), Reply("Finished.")]


def files_in(folder):
    files = {}
    # A running Whalepod may remove a file or a folder meanwhile, and `rglob` fails on the latter.
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        with contextlib.suppress(FileNotFoundError):
            if path.is_file():
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files
