"""Undo for a turn: what it changed is written down as steps, which can be walked back."""

from .store import UndoStore
from .turn import Effects, TurnUndo

__all__ = ["Effects", "TurnUndo", "UndoStore"]
