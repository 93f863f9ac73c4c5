"""The base of the messages that clients and editors exchange with a runtime."""

from typing import ClassVar


class Tagged:
    """Its `type` on the wire is its class's name with a small first letter, unless it sets another."""

    __slots__ = ()
    type: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.type = vars(cls).get("type") or cls.__name__[0].lower() + cls.__name__[1:]
