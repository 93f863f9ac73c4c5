"""Views of a runtime at one moment."""

from __future__ import annotations

from typing import Literal

from .classes import frozen
from .events import PhaseChanged
from .history import Message, Prompt, Summary
from .workspace import LockHolder


@frozen
class LiveGeneration:
    conversation_id: str
    generation_id: str
    client_request_id: str
    prompt: Message
    answer: Message
    phase: PhaseChanged | None
    queue: list[Prompt]


@frozen
class Drafts:
    """Prompts that Stop or a restart held back."""

    conversation_id: str
    messages: list[Prompt]


@frozen
class Activity:
    """A conversation that is at work, or waiting to be."""

    conversation_id: str
    title: str
    state: Literal["queued", "running", "waiting_lock", "waiting_user"]
    generation_id: str | None = None
    holder: LockHolder | None = None


@frozen
class StatusChange:
    conversation: Summary
    """One that was deleted is `idle`."""
    from_elsewhere: bool = False
    """Another process has changed it, and no event tells how. What is shown of it must be loaded again."""


@frozen
class ActorStatistics:
    kind: str
    name: str
    state: str
    mailbox: int
    handled: int
    restarts: int
    children: list[ActorStatistics]


@frozen
class KeyStatus:
    source: Literal["none", "host", "environment", "keyring", "editor", "memory"]
    """`memory`: there is no keyring, so the key lasts only as long as the process."""
    masked: str = ""


@frozen
class Job:
    id: str
    conversation_id: str
    command: str
    started_at: int
    running: bool
    exit_code: int | None = None
