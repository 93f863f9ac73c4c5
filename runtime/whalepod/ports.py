"""What a host needs to write its own model, store, secret store, terminal, editor or front end."""

from whalepod_actors.kit import beside as beside
from whalepod_actors.ports.model import Listener as Listener
from whalepod_actors.ports.model import Model as Model
from whalepod_actors.ports.model import ModelError as ModelError
from whalepod_actors.ports.model import ModelReply as ModelReply
from whalepod_actors.ports.model import ModelRequest as ModelRequest
from whalepod_actors.ports.store import Claim as Claim
from whalepod_actors.ports.store import Leftovers as Leftovers
from whalepod_actors.ports.store import Listing as Listing
from whalepod_actors.ports.store import Store as Store
from whalepod_actors.ports.store import Trash as Trash
from whalepod_actors.ports.tools import ToolSpec as ToolSpec
from whalepod_protocol.codec import decode as decode
from whalepod_protocol.codec import encode as encode
from whalepod_protocol.history import Conversation as Conversation
from whalepod_protocol.history import Page as Page
from whalepod_protocol.history import Summary as Summary
from whalepod_protocol.history import Trashed as Trashed
from whalepod_protocol.journal import Record as Record
from whalepod_protocol.transcript import Call as Call
from whalepod_protocol.transcript import Entry as Entry
from whalepod_protocol.usage import Usage as Usage

from .host import ActiveEditor as ActiveEditor
from .host import Buffer as Buffer
from .host import Command as Command
from .host import Editor as Editor
from .host import Secrets as Secrets
from .host import Terminal as Terminal
from .net.endpoint import Endpoint as Endpoint
from .storage.conversations import is_blank as is_blank
from .storage.conversations import leftovers_of as leftovers_of
from .storage.import_notes import ImportNote as ImportNote
from .storage.paging import page_of as page_of
from .text import decoding as _decoding
from .workspace.binding import folders_of as folders_of
from .workspace.roots import Roots as Roots

decode_text = _decoding.decode
