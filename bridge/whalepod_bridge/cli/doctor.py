"""`whalepod doctor`."""

import argparse
import os
import secrets
import shutil
import tempfile
from collections.abc import Awaitable
from pathlib import Path

import trio

import whalepod
from whalepod import Runtime, StorageError, WhalepodError
from whalepod_protocol.settings import DEFAULT_BASE_URL

from ..text import one_line
from .printer import GREEN, RED, YELLOW, Printer

TOOL_ROUND_SECONDS = 120
LOW_DISK_BYTES = 100 * 1024 * 1024
_NEXT_LINE = "\n" + " " * 16
"""Of a finding, under its first."""


class _Advice(WhalepodError):
    """Worth knowing, but chats work."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The tool round makes two small requests to the model, in a scratch folder."


async def run(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="whalepod-doctor-") as scratch:
        return 0 if await _examine(Path(scratch)) else 1


async def _examine(scratch: Path) -> bool:
    printer = Printer()
    word = secrets.token_hex(4)
    await trio.Path(scratch / "word.txt").write_text(word)

    async def check(name: str, probe: Awaitable[str]) -> bool:
        try:
            mark, style, finding = "ok", GREEN, await probe
        except _Advice as advice:
            mark, style, finding = "note", YELLOW, str(advice)
        except WhalepodError as error:
            mark, style, finding = "FAIL", RED, str(error)
        printer.write(f"{mark:5}", style, answer=True)
        printer.write(f"{name:11}{finding}\n", answer=True)
        return mark != "FAIL"

    async with whalepod.open_runtime(scratch, effort="none") as runtime:
        await check("settings", _settings(runtime))
        stores = await check("storage", _storage(runtime))
        await check("checkouts", _checkouts(runtime))
        await check("sandbox", _sandbox(runtime))
        chats = (
            await check("key", _key(runtime))
            and await check("endpoint", _endpoint(runtime))
            and await check("tool round", _tool_round(runtime, word))
        )
        searches = await check("search", _search(runtime))
    return stores and chats and searches


async def _settings(runtime: Runtime) -> str:
    if problems := await runtime.reload_settings():
        raise _Advice(_NEXT_LINE.join(problems))
    return "every key is known"


async def _storage(runtime: Runtime) -> str:
    def probe() -> int:
        with tempfile.TemporaryFile(dir=runtime.home, buffering=0) as file:
            file.write(b"probe")
            os.fsync(file.fileno())
        return shutil.disk_usage(runtime.home).free

    try:
        free = await trio.to_thread.run_sync(probe)
    except OSError as error:
        raise StorageError(f"Could not write to {runtime.home}: {error.strerror}.") from None
    if free < LOW_DISK_BYTES:
        raise WhalepodError(
            f"The disk of {runtime.home} is nearly full. Free some space, or set WHALEPOD_HOME."
        )
    summaries, problems = await runtime.history()
    if problems:
        raise _Advice(" ".join(problems))
    return f"{len(summaries)} conversations in {runtime.home}"


async def _checkouts(runtime: Runtime) -> str:
    checkouts, bound = await runtime.checkouts(), runtime.settings.checkouts_max_gb
    if not checkouts:
        return "none"
    summaries = {each.id: each for each in (await runtime.history()).summaries}
    used = sum(each.bytes for each in checkouts)
    lines = [f"{len(checkouts)}, with {used / 1e6:,.0f} MB of the {bound:g} GB that `checkoutsMaxGb` allows"]
    for each in checkouts:
        about = "deleted, or not begun"
        if (summary := summaries.get(each.conversation_id)) and summary.unmerged:
            about = f"{one_line(summary.title, 40)} (unmerged files: {summary.unmerged.files})"
        lines.append(f"{each.conversation_id}  {each.bytes / 1e6:,.0f} MB  {each.repository}  {about}")
    listing = _NEXT_LINE.join(lines)
    if used > 0.9 * bound * 1e9:
        raise _Advice(
            f"{listing}{_NEXT_LINE}Free some with `whalepod merge ID --discard`, or empty the trash."
        )
    return listing


async def _sandbox(runtime: Runtime) -> str:
    if reason := await runtime.check_sandbox():
        raise _Advice(f"{reason} Without one, no command is read-only or confined.")
    return "it held in a trial run"


async def _key(runtime: Runtime) -> str:
    status = await runtime.key_status()
    if status.source != "none":
        return f"{status.masked} from the {status.source}"
    advice = "There is none. Run `whalepod login`, or set DEEPSEEK_API_KEY."
    raise (WhalepodError if runtime.endpoint.origin == DEFAULT_BASE_URL else _Advice)(advice)


async def _endpoint(runtime: Runtime) -> str:
    await runtime.check_endpoint()
    return f"{runtime.settings.base_url} answers"


async def _tool_round(runtime: Runtime, word: str) -> str:
    chat = await runtime.new_conversation(private=True)
    turn = await chat.send(
        "Read word.txt with read_file, and reply with just its content.", timeout=TOOL_ROUND_SECONDS
    )
    outcome = await turn.wait()
    if outcome.status != "completed":
        raise WhalepodError(outcome.error)
    if word not in outcome.text:
        raise WhalepodError(
            f"{runtime.settings.model} answered without reading the file. Choose a model that can call tools."
        )
    return f"{runtime.settings.model} read a file and answered"


async def _search(runtime: Runtime) -> str:
    settings = runtime.settings
    if settings.search_engine == "off":
        return "turned off"
    if not await runtime.check_search():
        raise _Advice(
            f"Nothing answers at {settings.searxng_url}. The first search offers to start SearXNG "
            "in a container; or run `whalepod config searchEngine deepseek`."
        )
    return f"{settings.search_engine} answers"
