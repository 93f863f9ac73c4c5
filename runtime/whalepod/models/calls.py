"""Tool calls, put together from their fragments."""

import re
import uuid
from collections.abc import Callable
from typing import Any

from whalepod_protocol import codec
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.transcript import Call

from .surrogates import mend

MAX_CALLS = 1024

_ESCAPE = re.compile(r"\\.", re.DOTALL)


class _Draft:
    """Follows strings and braces as the arguments grow, so that each character is looked at once."""

    def __init__(self, call_id: str, given_id: str) -> None:
        self.id, self.given_id = call_id, given_id
        self.name = ""
        self.fragments: list[str] = []
        self.whole = False
        """Whether the outermost brace has closed."""
        self._depth = 0
        self._in_string = self._opened = False
        self._open_escape = ""

    def extend(self, fragment: str) -> None:
        self.fragments.append(fragment)
        if self.whole:
            return
        text = _ESCAPE.sub("", self._open_escape + fragment)
        self._open_escape = "\\" if text.endswith("\\") else ""
        stretches = text.split('"')
        outside = "".join(stretches[self._in_string :: 2])
        self._in_string ^= len(stretches) % 2 == 0
        self._opened |= "{" in outside
        self._depth += outside.count("{") - outside.count("}")
        self.whole = self._opened and self._depth <= 0

    def call(self) -> Call:
        arguments = mend("".join(self.fragments))
        return Call(self.id, mend(self.name), arguments.rstrip() if self.whole else arguments)


class CallAssembler:
    def __init__(self) -> None:
        self.drafts: list[_Draft] = []
        self._by_index: dict[int | None, _Draft] = {}
        self._announced = 0

    def add(self, fragment: dict[str, Any]) -> int:
        """Take one element of a delta's `tool_calls`, and return how many characters it added."""
        function = fragment.get("function") or {}
        index, given_id = fragment.get("index"), fragment.get("id") or ""
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):  # Some servers send the object itself.
            arguments = "" if arguments is None else codec.dumps(arguments).decode()
        if not isinstance(name, str) or not isinstance(given_id, str):
            raise TypeError
        draft = self._by_index.get(index)
        if draft is None or _begins_another(draft, given_id, name, arguments):
            draft = self._begin(index, given_id)
        draft.name = draft.name or name
        if arguments:
            draft.extend(arguments)
        return len(arguments) + len(name)

    def announce(self, call_ready: Callable[[Call], None]) -> None:
        """Pass on the calls that have become whole, in order. One that is broken holds back the rest."""
        while self._announced < len(self.drafts) and (draft := self.drafts[self._announced]).whole:
            call = draft.call()
            if call.name and is_json_object(call.arguments):
                self._announced += 1
                call_ready(call)
            else:
                self._announced = MAX_CALLS

    def calls(self, *, cut: bool) -> list[Call]:
        """No arguments mean `{}`, unless the reply was cut before they came."""
        for draft in self.drafts:
            if not draft.fragments and not (cut and draft is self.drafts[-1]):
                draft.extend("{}")
        return [draft.call() for draft in self.drafts]

    def _begin(self, index: int | None, given_id: str) -> _Draft:
        if len(self.drafts) == MAX_CALLS:
            raise OverflowError
        call_id = mend(given_id)
        if not call_id or any(call_id == other.id for other in self.drafts):
            call_id = str(uuid.uuid4())
        self._by_index[index] = self._by_index[None] = draft = _Draft(call_id, given_id)
        self.drafts.append(draft)
        return draft


def _begins_another(draft: _Draft, given_id: str, name: str, arguments: str) -> bool:
    """Some servers give every call the index 0, and some repeat the id and name in each fragment."""
    if not name or not draft.name:
        return False
    if given_id and draft.given_id and given_id != draft.given_id:
        return True
    return draft.whole and (name != draft.name or bool(arguments.strip()))


def is_json_object(text: str) -> bool:
    try:
        return isinstance(codec.loads(text), dict)
    except InvalidInput:
        return False
