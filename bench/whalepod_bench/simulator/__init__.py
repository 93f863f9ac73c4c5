"""A scripted stand-in for the DeepSeek API, served over real HTTP on loopback."""

from .background import simulator_in_thread
from .filler import words
from .reply import Call, Fault, Reply, call
from .request import Request
from .script import Script
from .script_file import load_script
from .server import Simulator, open_simulator

__all__ = [
    "Call",
    "Fault",
    "Reply",
    "Request",
    "Script",
    "Simulator",
    "call",
    "load_script",
    "open_simulator",
    "simulator_in_thread",
    "words",
]
