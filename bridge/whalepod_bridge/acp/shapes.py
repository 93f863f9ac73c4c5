"""The parameters that clients send, as far as we read them."""

from typing import ClassVar

from attrs import frozen

from whalepod_protocol.settings import McpServer


@frozen
class FileCapabilities:
    read_text_file: bool | None = None


@frozen
class AuthCapabilities:
    terminal: bool | None = None


@frozen
class ClientCapabilities:
    fs: FileCapabilities | None = None
    terminal: bool | None = None
    auth: AuthCapabilities | None = None


@frozen
class Initialize:
    protocol_version: int
    client_capabilities: ClientCapabilities | None = None


@frozen
class Pair:
    name: str
    value: str


@frozen
class McpServerEntry:
    name: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: tuple[Pair, ...] = ()
    url: str = ""
    headers: tuple[Pair, ...] = ()

    @property
    def entry(self) -> McpServer:
        env, headers = ({pair.name: pair.value for pair in pairs} for pairs in (self.env, self.headers))
        return McpServer(self.command, self.args, env, self.url, headers)


@frozen
class NewSession:
    cwd: str
    additional_directories: list[str] | None = None
    mcp_servers: list[McpServerEntry] | None = None


@frozen(kw_only=True)
class OpenSession(NewSession):
    session_id: str


@frozen
class ListSessions:
    cwd: str | None = None
    cursor: str | None = None


@frozen
class OfSession:
    session_id: str


@frozen
class OfToolCall(OfSession):
    tool_call_id: str


@frozen
class SetMode(OfSession):
    mode_id: str


@frozen
class SetOption(OfSession):
    config_id: str
    value: str


@frozen
class TextBlock:
    type: ClassVar[str] = "text"
    text: str


@frozen
class ImageBlock:
    type: ClassVar[str] = "image"
    data: str


@frozen
class LinkBlock:
    type: ClassVar[str] = "resource_link"
    uri: str


@frozen
class Resource:
    uri: str
    text: str | None = None
    blob: str | None = None


@frozen
class ResourceBlock:
    type: ClassVar[str] = "resource"
    resource: Resource


Block = TextBlock | ImageBlock | LinkBlock | ResourceBlock


@frozen
class PromptRequest(OfSession):
    prompt: list[Block]
