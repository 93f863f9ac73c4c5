"""A long stored conversation, for measuring and testing what must not grow with history."""

import time
from uuid import uuid4

from whalepod import Runtime
from whalepod.storage.files import FileStore
from whalepod_protocol.history import Conversation, Message
from whalepod_protocol.timeline import Text, TimelineEvent, ToolCall, ToolGroup

_ANSWER = """\
Answer {n}. The parser in `./src/parse.py` drops the **last** field:

```python
def fields(line: str) -> list[str]:
    return [each.strip() for each in line.split(",")[:{n}]]
```

- The slice ends one short.
- An empty line gives one empty field.
"""


def _turn(n: int, at: int) -> list[Message]:
    generation, text = str(uuid4()), _ANSWER.format(n=n)
    timeline: list[TimelineEvent] = [
        Text(str(uuid4()), "reasoning", "I should read the parser."),
        ToolGroup(str(uuid4()), 1, ["call"]),
        Text(str(uuid4()), "content", text),
    ]
    read = ToolCall("call", "read_file", '{"path": "./src/parse.py"}', status="completed", result="pass")
    answer = Message(str(uuid4()), "assistant", text, at, generation, generation_status="completed")
    answer.timeline, answer.tool_calls = timeline, [read]
    return [Message(str(uuid4()), "user", f"Question {n}", at, generation), answer]


async def store_long_conversation(runtime: Runtime, title: str, messages: int) -> str:
    """Gives its id. The model's transcript is empty, as after a compaction."""
    now, workspace = time.time_ns() // 1_000_000, runtime.workspace
    conversation = Conversation(
        str(uuid4()), title, now, now, runtime.settings.model, workspace.uri, workspace
    )
    conversation.messages = [message for n in range(messages // 2) for message in _turn(n + 1, now)]
    store = FileStore(runtime.home)
    store.create(conversation)
    async with store.claim(conversation.id) as claim:
        await claim.settle(claim.conversation, 0)
    return conversation.id
