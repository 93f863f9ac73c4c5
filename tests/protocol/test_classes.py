"""A class that attrs completes on its first use is the class that attrs would have made at once."""

import copy
import inspect
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import ClassVar

import attrs
import pytest

from whalepod_protocol import classes
from whalepod_protocol.events import Delta


def declare(decorate, **options):
    @decorate(kw_only=True, **options)
    class Base:
        kind: ClassVar[str] = "base"
        id: str = ""

    @decorate(**options)
    class Child(Base):
        size: int = attrs.field(validator=attrs.validators.ge(0))
        names: tuple[str, ...] = attrs.Factory(tuple)

        def doubled(self):
            return 2 * self.size

    return Child


def matched(shape):
    match shape(3):
        case shape(size, names):
            return size, names


USES = [
    lambda shape: repr(shape(1, id="a")).partition(" object at ")[0],
    lambda shape: (shape(1) == shape(1), shape(1) != shape(2), shape(1) == (1,)),
    lambda shape: shape(1) < shape(2),
    lambda shape: len({shape(1), shape(1)}),
    lambda shape: shape(-1),
    lambda shape: setattr(shape(1), "size", 2),
    lambda shape: setattr(shape(1), "size", -1),
    lambda shape: setattr(shape(1), "other", 2),
    lambda shape: delattr(shape(1), "size"),
    lambda shape: (shape.kind, shape(2).doubled(), hasattr(shape(1), "__dict__"), shape.__qualname__),
    lambda shape: shape.__hash__ is None,
    lambda shape: [(each.name, each.type, each.kw_only, each.inherited) for each in attrs.fields(shape)],
    lambda shape: attrs.astuple(attrs.evolve(shape(1), size=2)),
    lambda shape: attrs.astuple(copy.deepcopy(shape(1, ("a",), id="b"))),
    lambda shape: list(inspect.signature(shape).parameters),
    lambda shape: weakref.ref(shape(1))(),
    lambda shape: attrs.astuple(attrs.make_class("Own", ["more"], (shape,), kw_only=True)(1, more=2)),
    matched,
]


def result(use, shape):
    try:
        return use(shape)
    except Exception as error:
        return type(error)


@pytest.mark.parametrize("name", ["frozen", "define"])
@pytest.mark.parametrize("options", [{}, {"slots": False}, {"eq": False}, {"repr": False}, {"order": True}])
def test_whichever_use_comes_first_gives_what_attrs_gives(name, options):
    for use in USES:
        ours, theirs = (declare(getattr(module, name), **options) for module in (classes, attrs))
        assert result(use, ours) == result(use, theirs), inspect.getsource(use)
        attrs.fields(ours)
        assert vars(ours).keys() == vars(theirs).keys()


def test_a_plain_subclass_reaches_the_constructor_through_super():
    class Own(declare(classes.frozen)):
        def __init__(self):
            super().__init__(7)

    assert Own().size == 7


def test_an_event_can_be_pickled():
    delta = Delta(*(each.name for each in attrs.fields(Delta)))
    assert pickle.loads(pickle.dumps(delta)) == delta


def test_threads_may_make_the_first_use_at_once():
    shapes, together = [declare(classes.frozen) for _ in range(30)], Barrier(4, timeout=60)

    def use_all(_):
        return [(together.wait(), shape(1))[1] for shape in shapes]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(use_all, range(4))
    finally:
        sys.setswitchinterval(interval)
    assert others == [first] * 3
