"""`whalepod-bench compare`: the same workloads on Whalepod and on other agent runtimes."""

from .command import add_arguments, run

__all__ = ["add_arguments", "run"]
