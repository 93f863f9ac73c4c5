"""Runs a runtime in a thread of its own, for `whalepod.aio` and `whalepod.sync`."""
