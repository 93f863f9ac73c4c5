"""The runtimes that can be compared, and how to start each."""

import sys
from pathlib import Path
from typing import NamedTuple

from .workloads import Workload

DRIVERS = Path(__file__).with_name("peer-drivers")


class Peer(NamedTuple):
    command: tuple[str | Path, ...]
    """The workload's prompt and its number of conversations are appended."""
    needs: Path
    ours: bool = False
    concurrent: bool = True
    """Whether one process can hold many conversations."""
    speaks_messages: bool = False
    needs_client: bool = False
    edits: bool = False
    """Whether its driver gives it tools that edit files and run commands."""

    def can_run(self, workload: Workload) -> bool:
        """A team may be a process for each conversation, but streams are compared within one."""
        return self.concurrent or workload.conversations == 1 if workload.only_reads else self.edits


def known_peers(folder: Path) -> dict[str, Peer]:
    """By name, as `install.sh` lays them out in `folder`."""

    def library(environment: str, driver: str, speaks_messages: bool = False) -> Peer:
        python = folder / environment / "bin/python"
        return Peer((python, "-B", DRIVERS / driver), python, speaks_messages=speaks_messages)

    python = Path(sys.executable)
    pi = folder / "pi/node_modules/.bin/pi"
    opencode = folder / "opencode/node_modules/opencode-linux-x64/bin/opencode"
    whalepod = python.with_name("whalepod")
    return {
        "whalepod": Peer(
            ("sh", DRIVERS / "whalepod.sh", whalepod), whalepod, ours=True, concurrent=False, edits=True
        ),
        "whalepod-api": Peer((python, DRIVERS / "whalepod_api.py"), python, ours=True, edits=True),
        "whalepod-serve": Peer(
            ("sh", DRIVERS / "whalepod_serve.sh", whalepod),
            whalepod,
            ours=True,
            needs_client=True,
            edits=True,
        ),
        "pi": Peer(("sh", DRIVERS / "pi.sh", pi), pi, concurrent=False, edits=True),
        "pi-core": Peer(("node", DRIVERS / "pi_core.mjs", folder / "pi/node_modules"), pi, edits=True),
        "dsh": library("dsh", "dsh.py", speaks_messages=True),
        "opencode": Peer(
            ("sh", DRIVERS / "opencode.sh", opencode, folder / "opencode-config", python), opencode
        ),
        "openai-agents": library("agents", "openai_agents.py"),
        "langgraph": library("langgraph", "langgraph_agent.py"),
        "pydantic-ai": library("pydantic", "pydantic_ai_agent.py"),
    }
