"""Running a command where the kernel limits what it sees and changes.

`find_sandbox` tries this machine's sandbox. `Sandbox.prepare` turns a `Policy` into a `Launch`: the words
to put before any command, and its environment. All of it blocks, but for `Prepared.wait_until_full`.
"""

from .explanation import WAYS_ON, explain_failure, explain_git
from .policy import Discarded, Kind, Policy, SandboxError, SecretChecks
from .sandbox import Prepared, Sandbox
from .trial import Unavailable, find_sandbox

__all__ = [
    "WAYS_ON",
    "Discarded",
    "Kind",
    "Policy",
    "Prepared",
    "Sandbox",
    "SandboxError",
    "SecretChecks",
    "Unavailable",
    "explain_failure",
    "explain_git",
    "find_sandbox",
]
