"""Writes the files that are derived from the protocol. It is for development, and is not installed."""
