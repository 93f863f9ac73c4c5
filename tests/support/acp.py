"""An editor, made of the official ACP SDK, that runs the real `whalepod acp`."""

import asyncio
import contextlib
import sys

import acp
from acp import schema

from tests.support.harness import workspace_in
from tests.support.wire import environment

COMMAND = [sys.executable, "-m", "whalepod_bridge", "acp"]


def plain(model):
    return model.model_dump(by_alias=True, exclude_none=True)


SILENCE = object()
"""As a buffer's text: the editor does not answer for it."""


class Editor:
    def __init__(self, work):
        self.work = work
        self.updates, self.questions, self.withdrawn, self.released = [], [], [], []
        self.answers = []
        """Option ids, in order. When they run out, a question stays open."""
        self.buffers, self.terminals = {}, {}

    async def new(self, **options):
        return (
            await self.agent.new_session(**{"cwd": str(self.work), "mcp_servers": [], **options})
        ).session_id

    async def say(self, session, *blocks):
        prompt = [schema.TextContentBlock(text=each) if isinstance(each, str) else each for each in blocks]
        return (await self.agent.prompt(session_id=session, prompt=prompt)).stop_reason

    def of(self, kind):
        return [update for update in self.updates if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.of(kind))

    @property
    def cards(self):
        """Each tool call as it now stands."""
        cards = {}
        for update in self.updates:
            if update["sessionUpdate"] == "tool_call":
                assert update["toolCallId"] not in cards
                cards[update["toolCallId"]] = dict(update)
            elif update["sessionUpdate"] == "tool_call_update":
                cards[update["toolCallId"]] |= update
        return list(cards.values())

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    # What the agent calls

    async def session_update(self, session_id, update, **_):
        self.updates.append(plain(update))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append({**plain(tool_call), "options": [option.option_id for option in options]})
        try:
            await self.until(lambda: self.answers)
        except asyncio.CancelledError:
            self.withdrawn.append(tool_call.tool_call_id)
            raise
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        outcome = schema.AllowedOutcome(option_id=answer) if answer else schema.DeniedOutcome()
        return schema.RequestPermissionResponse(outcome=outcome)

    async def read_text_file(self, session_id, path, **_):
        await self.until(lambda: self.buffers.get(path) is not SILENCE)
        if path not in self.buffers:
            raise acp.RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=self.buffers[path])

    async def create_terminal(self, session_id, command, args, cwd, **_):
        self.terminals[key := f"{session_id} {len(self.terminals)}"] = await asyncio.create_subprocess_exec(
            command, *args, cwd=cwd, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE
        )
        return schema.CreateTerminalResponse(terminal_id=key)

    async def release_terminal(self, session_id, terminal_id, **_):
        self.released.append((await self.terminals[terminal_id].communicate())[0].decode())


@contextlib.asynccontextmanager
async def editor_on(sim, tmp_path, files=None, *, env=(), **capabilities):
    editor = Editor(workspace_in(tmp_path, files))
    variables = environment(sim, tmp_path) | dict(env)
    async with acp.spawn_agent_process(editor, *COMMAND, env=variables, cwd=tmp_path) as (agent, _):
        editor.agent = agent
        editor.hello = await agent.initialize(acp.PROTOCOL_VERSION, schema.ClientCapabilities(**capabilities))
        yield editor
