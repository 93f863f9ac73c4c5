"""What a host needs to write its own model, store, secret store, terminal, editor or front end."""

from whalepod_actors.ports.model import Listener, Model, ModelError, ModelReply, ModelRequest
from whalepod_actors.ports.store import Claim, Leftovers, Listing, Store, Trash
from whalepod_actors.ports.tools import ToolSpec
from whalepod_protocol.codec import decode, encode
from whalepod_protocol.history import Conversation, Page, Summary, Trashed
from whalepod_protocol.journal import Record
from whalepod_protocol.transcript import Call, Entry
from whalepod_protocol.usage import Usage

from .host import ActiveEditor, Buffer, Command, Editor, Secrets, Terminal
from .net.endpoint import Endpoint
from .storage.conversations import is_blank, leftovers_of
from .storage.import_notes import ImportNote
from .storage.paging import page_of
from .text.decoding import decode as decode_text
from .workspace.binding import folders_of
from .workspace.roots import Roots

__all__ = [
    "ActiveEditor",
    "Buffer",
    "Call",
    "Claim",
    "Command",
    "Conversation",
    "Editor",
    "Endpoint",
    "Entry",
    "ImportNote",
    "Leftovers",
    "Listener",
    "Listing",
    "Model",
    "ModelError",
    "ModelReply",
    "ModelRequest",
    "Page",
    "Record",
    "Roots",
    "Secrets",
    "Store",
    "Summary",
    "Terminal",
    "ToolSpec",
    "Trash",
    "Trashed",
    "Usage",
    "decode",
    "decode_text",
    "encode",
    "folders_of",
    "is_blank",
    "leftovers_of",
    "page_of",
]
