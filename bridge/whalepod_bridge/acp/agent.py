"""The methods that a client calls."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import trio

from whalepod import Chat, InvalidInput, NotFound, Runtime, Settings, WhalepodError
from whalepod_protocol.codec import from_plain
from whalepod_protocol.history import Conversation

from . import options, shapes
from .listing import list_sessions
from .ports import AcpDocuments, AcpTerminal
from .rpc import AUTHENTICATION_REQUIRED, METHOD_NOT_FOUND, Json, Peer, RpcError
from .session import AcpSession

PROTOCOL_VERSION = 1

_HOW_TO_LOG_IN = "Run `whalepod login` in a terminal, or set DEEPSEEK_API_KEY in the agent's environment."
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {
        name: {} for name in ("list", "resume", "close", "delete", "additionalDirectories")
    },
    "_meta": {"whalepod": {"stopSubagent": True}},
}


class Agent:
    def __init__(self, runtime: Runtime, peer: Peer) -> None:
        self._runtime, self._peer = runtime, peer
        self._sessions: dict[str, AcpSession] = {}
        self._choosing = trio.Lock()
        self._methods: dict[str, tuple[type, Callable[[Any], Awaitable[Json]]]] = {
            "initialize": (shapes.Initialize, self._initialize),
            "authenticate": (dict, self._authenticate),
            "session/new": (shapes.NewSession, self._new),
            "session/load": (shapes.OpenSession, self._load),
            "session/resume": (shapes.OpenSession, self._resume),
            "session/list": (shapes.ListSessions, partial(list_sessions, runtime)),
            "session/close": (shapes.OfSession, self._close),
            "session/delete": (shapes.OfSession, self._delete),
            "session/prompt": (shapes.PromptRequest, self._prompt),
            "session/cancel": (shapes.OfSession, self._cancel),
            "session/set_mode": (shapes.SetMode, self._set_mode),
            "session/set_config_option": (shapes.SetOption, self._set_option),
            "_whalepod/stopSubagent": (shapes.OfToolCall, self._stop_subagent),
        }

    async def handle(self, method: str, params: Any) -> Json:
        if method not in self._methods:
            raise RpcError(METHOD_NOT_FOUND, f"There is no method {method!r:.80}.")
        shape, answer = self._methods[method]
        return await answer(from_plain(params, shape))

    # The connection

    async def _initialize(self, request: shapes.Initialize) -> Json:
        offers, host = request.client_capabilities or shapes.ClientCapabilities(), self._runtime.host
        if offers.fs and offers.fs.read_text_file:
            host.editor = AcpDocuments(self._peer, self._sessions)
        if offers.terminal:
            host.terminal = AcpTerminal(self._peer, self._sessions, self._runtime.redact)
        method: Json = {"id": "api-key", "name": "DeepSeek API key", "description": _HOW_TO_LOG_IN}
        if offers.auth and offers.auth.terminal:
            method |= {"type": "terminal", "args": ["--login"], "description": "Keep a key in the keyring."}
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentInfo": {"name": "whalepod", "title": "Whalepod", "version": version("whalepod")},
            "agentCapabilities": _CAPABILITIES,
            "authMethods": [method],
        }

    async def _authenticate(self, _: object = None) -> Json:
        endpoint = self._runtime.endpoint
        if not endpoint.loopback:
            self._runtime.host_changed()  # `whalepod login` may have kept a key since.
            if (await self._runtime.key_status()).source == "none":
                problem = f"There is no API key for {endpoint.origin}. {_HOW_TO_LOG_IN}"
                raise RpcError(AUTHENTICATION_REQUIRED, problem)
        return {}

    # Sessions

    async def _new(self, request: shapes.NewSession) -> Json:
        await self._authenticate()
        chat = await self._runtime.new_conversation(workspace=_folders(request))
        return {"sessionId": chat.id, **await self._open(chat, request)}

    async def _resume(self, request: shapes.OpenSession) -> Json:
        chat = await self._runtime.conversation(request.session_id)
        # The editor's folders count, so that nothing is changed in a project other than the one on screen.
        bound = (await _head_of(chat)).workspace_binding
        await self._runtime.set_workspace(_folders(request))
        if bound.revision != self._runtime.workspace.revision:
            await chat.rebind()
        return await self._open(chat, request)

    async def _load(self, request: shapes.OpenSession) -> Json:
        response = await self._resume(request)
        await self._session(request.session_id).replay()
        return response

    async def _open(self, chat: Chat, request: shapes.NewSession) -> Json:
        head, roots = await _head_of(chat), await chat.roots()
        session = self._sessions.setdefault(chat.id, AcpSession(self._runtime, chat, roots, self._peer))
        session.roots = roots
        await chat.use_mcp_servers({each.name: each.entry for each in request.mcp_servers or ()})
        self._peer.after_answering(partial(session.offer, await chat.skills()))
        return {"modes": options.modes(self._settings_of(head)), "configOptions": self._pickers(head)}

    async def _close(self, request: shapes.OfSession) -> Json:
        self._session(request.session_id).cancel()
        await self._sessions.pop(request.session_id).chat.end_programs()
        return {}

    async def _delete(self, request: shapes.OfSession) -> Json:
        self._sessions.pop(request.session_id, None)
        with suppress(NotFound):
            await (await self._runtime.conversation(request.session_id)).delete()
        return {}

    # Turns

    async def _prompt(self, request: shapes.PromptRequest) -> Json:
        session = self._session(request.session_id)
        reason = await session.prompt(request.prompt)
        with suppress(NotFound):  # It was deleted while it ran.
            head = await _head_of(session.chat)
            window = self._runtime.context_window(head)
            cost = {"amount": head.usage.cost_usd, "currency": "USD"}
            session.update("usage_update", {"used": head.context_tokens, "size": window, "cost": cost})
            session.update("session_info_update", {"title": head.title})
        with suppress(WhalepodError):  # The same, or its folder has gone.
            session.offer(await session.chat.skills(), if_changed=True)
        return {"stopReason": reason}

    async def _cancel(self, request: shapes.OfSession) -> Json:
        self._session(request.session_id).cancel()
        return {}

    async def _stop_subagent(self, request: shapes.OfToolCall) -> Json:
        return {"stopped": await self._session(request.session_id).stop_subagent(request.tool_call_id)}

    async def _set_mode(self, request: shapes.SetMode) -> Json:
        response = await self._set_option(shapes.SetOption(request.session_id, "mode", request.mode_id))
        self._session(request.session_id).update("config_option_update", response)
        return {}

    async def _set_option(self, request: shapes.SetOption) -> Json:
        session = self._session(request.session_id)
        # Editors send their saved choices all at once, and each one rewrites all three.
        async with self._choosing:
            head = await _head_of(session.chat)
            if request.config_id != "checkout":
                choice = options.choice(self._settings_of(head), request.config_id, request.value)
                await session.chat.choose(head.choices.overridden_by(choice))
                if choice.mode:
                    session.update("current_mode_update", {"currentModeId": choice.mode})
            elif (isolated := options.is_isolated(request.value)) != bool(head.checkout):
                await session.chat.isolate(isolated)
                session.roots = await session.chat.roots()
            return {"configOptions": self._pickers(await _head_of(session.chat))}

    def _pickers(self, conversation: Conversation) -> list[Json]:
        return [*options.pickers(self._settings_of(conversation)), *options.isolation(conversation)]

    def _settings_of(self, conversation: Conversation) -> Settings:
        return self._runtime.settings.with_choices(conversation.choices)

    def _session(self, session_id: str) -> AcpSession:
        if session_id not in self._sessions:
            raise NotFound(f"The session {session_id!r:.80} is not open.")
        return self._sessions[session_id]


async def _head_of(chat: Chat) -> Conversation:
    """The conversation without its messages."""
    return (await chat.view(before=0)).conversation


def _folders(request: shapes.NewSession) -> list[str]:
    folders = [request.cwd, *(request.additional_directories or ())]
    if not all(map(os.path.isabs, folders)):
        raise InvalidInput("`cwd` and `additionalDirectories` must be absolute paths.")
    return folders
