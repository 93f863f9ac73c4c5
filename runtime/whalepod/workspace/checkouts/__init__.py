"""Isolated conversations' checkouts. Only `layout` is imported by a runtime that has none."""
