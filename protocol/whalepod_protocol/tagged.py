"""The base of the messages on the wire and of the records in a checkpoint."""

from typing import ClassVar


class Tagged:
    """Its `type` in JSON is its class's name with a small first letter, unless it sets another."""

    __slots__ = ()
    type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.type = vars(cls).get("type") or cls.__name__[0].lower() + cls.__name__[1:]
