"""One round of calls through a real runtime."""

from tests.support.harness import rig, workspace_in, yes
from tests.support.simulation import Reply
from tests.support.tools import plant


async def results_of(tmp_path, files, *calls, **options):
    """What the model is sent for each. The workspace is `tmp_path / "work"`, and all is approved."""
    plant(workspace_in(tmp_path), files)
    script = [Reply(calls=calls), Reply("Done.")]
    async with rig(tmp_path, script, **{"approve": yes, "sandbox": "off", **options}) as r:
        await r.run()
        return r.sim.chats[-1].results
