"""What every store does to a conversation in memory."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count

from attrs import evolve

from whalepod_actors.ports.store import Leftovers
from whalepod_protocol.copies import detached
from whalepod_protocol.history import Conversation, Message, Prompt, Summary
from whalepod_protocol.transcript import Attachment, Entry


def copy_of(conversation: Conversation, sharing: Sequence[Message] = ()) -> Conversation:
    """A copy that later changes to the original do not reach. `sharing` stands in for its first messages.

    What is frozen is shared, so each transcript entry keeps its identity.
    """
    rest = map(detached, conversation.messages[len(sharing) :])
    return evolve(conversation, queue=list(conversation.queue), messages=[*sharing, *rest])


def is_blank(conversation: Conversation) -> bool:
    return not conversation.messages and not conversation.queue


def images_of(conversation: Conversation) -> list[Attachment]:
    messages = (each for message in conversation.messages for each in (message, *message.subagents))
    entries = (entry for message in messages for entry in message.transcript)
    holders: list[Prompt | Message | Entry] = [*conversation.queue, *conversation.messages, *entries]
    return [each for holder in holders for each in holder.attachments if each.kind == "image"]


def leftovers_of(conversation: Conversation) -> Leftovers:
    turns = {message.generation_id for message in conversation.messages}
    return Leftovers(turns, {image.id for image in images_of(conversation)})


def mentions(conversation: Conversation, query: str) -> bool:
    texts = [conversation.title, *(message.content for message in conversation.messages)]
    return any(query.casefold() in text.casefold() for text in texts)


def numbered(title: str, taken: Collection[str], longest: int) -> str:
    """A title for a copy, such as "(2) Fix it". The number comes first, since tabs and lists cut the end."""
    stem = re.sub(r"^\(\d{1,3}\) ", "", title)
    titles = (f"({number}) {stem}"[:longest] for number in count(2))
    return next(each for each in titles if each != title and each not in taken)


def newest_first(summaries: Iterable[Summary]) -> list[Summary]:
    return sorted(summaries, key=lambda summary: (-summary.updated_at, summary.id))
