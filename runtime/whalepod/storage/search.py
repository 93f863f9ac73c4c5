"""Searching conversations: each word of a query must be in the title or in some message."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate

from attrs import evolve

from whalepod_actors.ports.store import Listing, Store
from whalepod_protocol.errors import NotFound, StorageError
from whalepod_protocol.history import Summary

from .paging import all_pages

_BEFORE, _AFTER = 24, 120


def words_of(query: str) -> list[str]:
    """What is in double quotes counts as one word."""
    return list(dict.fromkeys(quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|(\S+)', query)))


def found(summary: Summary, texts: Iterable[str], words: list[str]) -> Summary | None:
    """The summary, if all the words are there, with an excerpt around the first that the title lacks.

    No more of `texts` is read than it takes to know.
    """
    title, excerpt = summary.title.casefold(), ""
    if not (missing := [word for word in map(str.casefold, words) if word not in title]):
        return summary
    for text in texts:
        folded = text.casefold()
        if places := {word: at for word in missing if (at := folded.find(word)) >= 0}:
            excerpt = excerpt or _around(text, folded, min(places.values()))
            if not (missing := [word for word in missing if word not in places]):
                return evolve(summary, excerpt=excerpt)
    return None


async def search_by_pages(store: Store, query: str) -> Listing:
    """For a store that can look for one piece of text: it narrows the list, and its pages decide."""
    words = words_of(query)
    candidates = await store.listing(max(words, key=len, default=""))
    if not words:
        return candidates
    summaries, problems = [], list(candidates.problems)
    for summary in candidates.summaries:
        try:
            with suppress(NotFound):  # It was deleted meanwhile.
                messages = (await all_pages(store, summary.id)).messages
                if match := found(summary, (message.content for message in messages), words):
                    summaries.append(match)
        except StorageError as error:
            problems.append(str(error))
    return Listing(summaries, problems)


def _around(text: str, folded: str, at: int) -> str:
    if len(folded) != len(text):  # Folding makes two letters of some, such as ß.
        at = bisect_right(list(accumulate(len(letter.casefold()) for letter in text[: at + 1])), at)
    start, end = max(at - _BEFORE, 0), at + _AFTER
    if start and (space := text.find(" ", start, at)) >= 0:
        start = space
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
