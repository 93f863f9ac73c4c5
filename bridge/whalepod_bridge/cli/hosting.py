"""What a command does beside its runtime: keeping a log, and following the settings."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from whalepod import Runtime
from whalepod_protocol.codec import dumps
from whalepod_protocol.errors import Closed, InvalidInput, first_cause

LOG_BYTES = 10 * 1024 * 1024
SETTINGS_SECONDS = 1


async def follow_settings(runtime: Runtime) -> None:
    """What is turned off in one window, by hand or with `whalepod config` must not stay on in another."""
    while True:
        await trio.sleep(SETTINGS_SECONDS)
        try:
            await runtime.reload_settings()
        except Closed:
            return


class JsonFormatter(logging.Formatter):
    """One object a line. Of a crash it gives the type and the place: its message could quote anything."""

    def format(self, record: logging.LogRecord) -> str:
        line = {"at": int(record.created * 1000), "level": record.levelname, "event": record.getMessage()}
        line |= getattr(record, "facts", {})
        if record.exc_info and record.exc_info[1]:
            error = first_cause(record.exc_info[1])
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{each.filename}:{each.lineno}" for each in frames]
        return dumps(line).decode()


@contextmanager
def logging_to(path: str | None) -> Iterator[None]:
    if path is None:
        yield
        return
    from logging.handlers import RotatingFileHandler

    try:
        handler = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    except OSError as error:
        raise InvalidInput(f"Cannot write the log {path}: {error.strerror}.") from None
    handler.setFormatter(JsonFormatter())
    logger = logging.getLogger("whalepod")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.close()
