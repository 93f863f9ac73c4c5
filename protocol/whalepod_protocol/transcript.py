"""What the model is shown, in no provider's format. It only grows, so that prefixes stay cached."""

from typing import Literal

from .classes import frozen


@frozen
class Attachment:
    """A handle. The bytes of an image or a snapshot are kept elsewhere, under `id`."""

    kind: Literal["image", "snapshot", "path"]
    """`snapshot`: a file from outside the workspace. `path`: a file or folder inside it."""
    name: str
    id: str = ""
    media_type: str = ""
    size: int = 0
    start_line: int | None = None
    end_line: int | None = None
    text: str | None = None
    """Of a `path`: what was selected, as it was then. It is sent in place of what is at those lines."""
    location: str = ""
    """Of a `path`: its absolute path, if the sender knows it. It is given its `name` anew as it is sent."""


@frozen
class Call:
    id: str
    name: str
    arguments: str


@frozen
class ReasoningDetails:
    """A server's own record of a reply's reasoning, which it wants back. Only the model client reads it."""

    text: str
    digest: str
    """Of the text, and of the server and the model that it came from."""


# Compared by identity, so that a model client can keep each entry's encoded form in a weak dictionary.
@frozen(eq=False)
class Entry:
    role: Literal["user", "assistant", "tool"]
    content: str
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    call_id: str = ""
    attachments: tuple[Attachment, ...] = ()
    sources: dict[str, str] | None = None
    """Digests, by key, of the context that this entry carries; the same is not sent again."""
    keeps: int | None = None
    """Set on a summary: it replaces all that came before, but for this many entries at the end."""
    reasoning_details: ReasoningDetails | None = None


IMAGE_TOKENS = 1024


def estimate_tokens(text: str) -> int:
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // 3


def entry_tokens(entry: Entry) -> int:
    texts = (entry.content, entry.reasoning, *(call.arguments for call in entry.calls))
    attached = (IMAGE_TOKENS if each.kind == "image" else each.size // 3 for each in entry.attachments)
    return 8 + sum(map(estimate_tokens, texts)) + sum(attached)
