"""attrs' `frozen` and `define`, with the same result, but attrs does its work on a class's first use.

It compiles the methods of each class, and most runs use few of the hundreds that are declared. Every field
must be annotated, and no method may use `super()` or `cached_property`.
"""

import inspect
from collections.abc import Callable
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING, Any, ClassVar, get_origin

import attrs

_WRITTEN_BY_ATTRS = (
    "__attrs_attrs__", "__attrs_props__", "__attrs_own_setattr__", "__match_args__", "__init__", "__repr__",
    "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__", "__setattr__", "__delattr__",
    "__getstate__", "__setstate__", "__replace__",
)  # fmt: skip

_completing = RLock()


class _Unwritten:
    """Stands where attrs would have put a member. Reading it completes the class."""

    def __init__(self, name: str, complete: Callable[[], type]) -> None:
        self._name, self._complete = name, complete

    def __get__(self, instance: object, owner: type) -> Any:
        member = inspect.getattr_static(self._complete(), self._name)
        return member.__get__(instance, owner) if hasattr(member, "__get__") else member


def _declare(decorate: Callable[..., type], declared: type | None = None, /, **options: Any) -> Any:
    if declared is None:
        return partial(_declare, decorate, **options)
    pending = [declared]

    def complete() -> type:
        with _completing:
            if pending:
                for base in shape.__bases__:
                    attrs.has(base)  # attrs looks at what it wrote for them.
                written = vars(decorate(pending[0], **options))
                for name in _WRITTEN_BY_ATTRS:
                    if name in written:
                        setattr(shape, name, written[name])
                    else:
                        delattr(shape, name)
                pending.clear()
        return shape

    hints: dict[str, object] = inspect.get_annotations(declared)
    fields = [name for name, hint in hints.items() if get_origin(hint) is not ClassVar]
    body = {
        name: each
        for name, each in vars(declared).items()
        if name not in (*fields, "__dict__", "__weakref__")
    }
    body |= {name: _Unwritten(name, complete) for name in _WRITTEN_BY_ATTRS}
    body["__qualname__"] = declared.__qualname__
    if options.get("slots", True):
        inherits_weakref = any(base.__weakrefoffset__ for base in declared.__bases__)
        body["__slots__"] = (*fields,) if inherits_weakref else (*fields, "__weakref__")
    shape: type = type(declared)(declared.__name__, declared.__bases__, body)
    return shape


if TYPE_CHECKING:
    from attrs import define as define
    from attrs import frozen as frozen
else:
    define, frozen = partial(_declare, attrs.define), partial(_declare, attrs.frozen)
