"""What an import tells the user that is no failure."""

from typing import Literal, Self


class ImportNote(str):
    """A sentence in English. A front end can word it anew from `code` and `value`."""

    code: Literal["mode", "baseUrl", "history"]
    value: str

    @classmethod
    def of(cls, code: Literal["mode", "baseUrl", "history"], value: str, text: str) -> Self:
        note = cls(text)
        note.code, note.value = code, value
        return note
