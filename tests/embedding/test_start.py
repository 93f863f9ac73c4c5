"""What a process pays for at every start."""

import subprocess
import sys

import pytest

from tests.support.flavours import finish, start_python
from tests.support.simulation import simulation_in_thread

LIBRARIES = """
    asyncio chardet difflib filetype h11 httpx importlib.metadata jsonschema keyring mcp
    opentelemetry prompt_toolkit psutil pydantic pypdf rich tree_sitter
    urllib.request wcmatch
"""
OUR_MODULES = """
    whalepod.api.provisioning whalepod.api.hooks.turn whalepod.api.merges whalepod.commands.syntax
    whalepod.storage.export whalepod.storage.importer whalepod.system.sandbox whalepod.tools.files.planning
    whalepod.tools.files.proposal whalepod.tools.mcp.server whalepod.tools.web.pages
    whalepod.undo.baseline whalepod.undo.net whalepod.undo.rewind whalepod.undo.watch
    whalepod.workspace.checkouts.checkout whalepod_protocol.replies whalepod_protocol.requests
"""
# Other tests kill runtimes, and whichever starts next ends their commands, with psutil.
NO_ORPHANS = "from whalepod.system import tree\ntree.claims_of_the_dead = lambda folder: []"
HOSTS = {
    "api": """
import whalepod.sync as whalepod
with whalepod.open_runtime(".") as runtime:
    assert runtime.new_conversation().run("Go").status == "completed"
""",
    "run": """
from whalepod_bridge.cli import main
sys.argv[1:] = "run", "Go"
main()
""",
}


@pytest.mark.parametrize("host", HOSTS)
def test_a_turn_without_calls_imports_only_what_it_needs(host, tmp_path):
    source = f"import atexit, sys\natexit.register(lambda: print(*sys.modules))\n{NO_ORPHANS}{HOSTS[host]}"
    with simulation_in_thread([]) as sim:
        status, output = finish(start_python(sim, tmp_path, source=source))
    loaded = set(output.splitlines()[-1].split())
    assert status == 0, output
    assert "whalepod.models.client" in loaded
    assert loaded & {*LIBRARIES.split(), *OUR_MODULES.split()} == set()


@pytest.mark.parametrize("host", ["pass", "gc.disable()", "gc.freeze()"])
def test_importing_leaves_the_collector_as_the_host_had_it(host):
    source = f"""
import gc
kept = []
{host}
def state():
    watched = set(map(id, gc.get_objects()))
    return gc.isenabled(), gc.get_threshold(), id(kept) in watched, id(state) in watched
before = state()
from whalepod import open_runtime
assert state() == before
"""
    subprocess.run([sys.executable, "-c", source], check=True)
