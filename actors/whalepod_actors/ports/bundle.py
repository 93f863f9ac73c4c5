"""The ports of one runtime, together."""

from collections.abc import Callable

from whalepod_protocol.classes import frozen
from whalepod_protocol.events import Event
from whalepod_protocol.history import Conversation, Prompt, Summary

from .model import Model
from .store import StoreWithTrash
from .tracing import Tracer
from .workspace import Workspaces


@frozen
class Ports:
    model: Model
    store: StoreWithTrash
    workspaces: Workspaces
    publish: Callable[[Event], None]
    """Neither blocks nor raises."""
    now: Callable[[], int]
    """Epoch milliseconds."""
    redact: Callable[[str], str]
    attended: bool
    """Whether anyone can be asked."""
    allowed: frozenset[str] = frozenset()
    """The rules that the host passed."""
    note_prompt: Callable[[str], str] = str
    """Gives a prompt without the secrets pasted into it, which from then on are kept off the disk."""
    on_stranded: Callable[[str], None] = lambda conversation_id: None
    """A conversation has died for good with prompts in its queue."""
    on_status: Callable[[Summary], None] = lambda summary: None
    """Neither blocks nor raises."""
    is_awaited: Callable[[str], bool] = lambda generation_id: False
    """Whether that turn's outcome is handed to its sender, and so needs no mark."""
    resumes_queues: bool = False
    """Whether someone is there to release a queue that a failure has held."""
    tracer_for: Callable[[Conversation, Prompt], Tracer] = lambda conversation, prompt: Tracer()
