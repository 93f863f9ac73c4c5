"""Which turns a client has been shown. A retry may drop no others."""

from collections.abc import Container, Sequence
from typing import NamedTuple


class Seen(NamedTuple):
    followed: Container[str]
    """The turns that it heard of one by one. Another process may have made others in between."""
    loaded: Container[str] = ()
    """The turns that it was given in a page, and so with all that came before them."""

    def covers(self, generation_ids: Sequence[str]) -> bool:
        """Those that end a conversation, in order."""
        for generation_id in reversed(generation_ids):
            if generation_id in self.loaded:
                break
            if generation_id not in self.followed:
                return False
        return True
