"""Sparing Python's garbage collector work that can free nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def long_lived() -> Iterator[None]:
    """What the block makes, as imports do, joins the oldest generation unexamined. No setting stays."""
    if not gc.isenabled() or gc.get_freeze_count():
        yield  # The host runs the collector its own way.
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()
        gc.enable()
