"""Everything that Whalepod raises on purpose. Each message is fit to show to a user."""

from collections.abc import Callable
from typing import Self, overload

from attrs import frozen


@frozen
class Cause:
    """Exactly what went wrong, for a front end that says it in its own words, or in another language."""

    code: str
    values: dict[str, str]


class WhalepodError(Exception):
    code = "error"
    cause: Cause | None = None

    def coded(self, code: str, /, **values: object) -> Self:
        """Every error that a user of the page can meet has this. Its phrases are in `i18n/errors.ts`."""
        self.cause = Cause(code, {name: str(value) for name, value in values.items()})
        return self


class InvalidInput(WhalepodError):
    """A request, setting or argument is malformed or past a limit."""

    code = "invalid"


class NotFound(WhalepodError):
    """No such conversation, turn or queued prompt."""

    code = "not_found"


class Busy(WhalepodError):
    """The conversation is running, or another process is writing to it."""

    code = "busy"


class StorageError(WhalepodError):
    """The store could not be read or written."""

    code = "storage"


class WorkspaceError(WhalepodError):
    """The workspace's folders are missing, or cannot be locked."""

    code = "workspace"


class Closed(WhalepodError):
    """The runtime, or the actor that was asked, has stopped."""

    code = "closed"


@overload
def first_cause(error: Exception) -> Exception: ...
@overload
def first_cause(error: BaseException) -> BaseException: ...
def first_cause(error: BaseException) -> BaseException:
    """The first error in a nursery's group, however deep it lies. Any other error as it is."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def shown_cause(error: BaseException, redact: Callable[[str], str]) -> Cause | None:
    """Its values are parts of the message, so they need the same redaction."""
    if isinstance(error, WhalepodError) and (cause := error.cause):
        return Cause(cause.code, {name: redact(value) for name, value in cause.values.items()})
    return None


def reason_of(error: BaseException) -> str:
    """What went wrong in code that is not ours, where the kind of error is part of the news."""
    cause = first_cause(error)
    return str(cause) if isinstance(cause, WhalepodError) else f"{type(cause).__name__}: {cause}"
