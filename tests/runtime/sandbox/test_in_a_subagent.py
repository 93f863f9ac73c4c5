"""A subagent that only reads can mean a command in only one way."""

from tests.runtime.sandbox.test_in_a_runtime import user  # noqa: F401
from tests.support.api import shell
from tests.support.harness import rig, yes
from tests.support.simulation import Reply, call


async def test_its_commands_are_read_only_unasked_and_it_can_ask_for_no_more(tmp_path):
    asked = [shell("touch a; echo ran"), shell("touch b", unconfined=True), shell("touch c", readOnly=False)]
    script = {
        "Delegate": [Reply(calls=[call("subagent", description="Look", prompt="Inspect")]), Reply("Done.")],
        "Inspect": [Reply(calls=asked), Reply("Seen.")],
    }
    async with rig(tmp_path, script, approve=yes) as r:
        await r.run("Delegate")
    ran, *refused = r.sim.chats[-2].results
    assert ran.startswith("Exit code 0.\nran")
    assert [each[:8] for each in refused] == ["Refused:"] * 2
    assert list(r.work.iterdir()) == []
