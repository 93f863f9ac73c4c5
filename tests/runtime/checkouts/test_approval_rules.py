"""An isolated conversation has the approval rules of its workspace."""

import pytest

from tests.support.isolated import isolated, on_repository
from tests.support.simulation import Reply, call
from whalepod import Decision

CALLS = {
    "words": call("run_terminal_command", command="git tag -f made"),
    "exact": call("run_terminal_command", command="echo more >> a.txt", cwd="./sub"),
    "edits": call("create_file", path="./new.txt", content="new\n"),
}


@pytest.mark.parametrize("scope", CALLS)
@pytest.mark.parametrize("saved_in_isolation", [False, True])
async def test_a_rule_holds_on_both_sides_until_it_is_revoked(tmp_path, scope, saved_in_isolation):
    asked = []

    def approve(request):
        asked.append(request)
        return len(asked) == 1 and Decision(True, "workspace", scope=scope)

    script = [Reply(calls=[CALLS[scope]]), Reply("Done.")]
    async with on_repository(tmp_path, {"sub/a.txt": "a\n"}, script, mode="default", approve=approve) as r:
        shared, (own, _), (other, _) = (
            await r.runtime.new_conversation(),
            await isolated(r),
            await isolated(r),
        )
        late, _ = await isolated(r)
        for chat in (own, shared, other) if saved_in_isolation else (shared, own, other):
            await chat.run("Go")
        assert (len(asked), [each.status for each in r.results]) == (1, ["completed"] * 3)
        (rule,) = await r.runtime.rules()
        assert await late.rules() == [rule]
        await r.runtime.revoke_rule(rule.id)
        await late.run("Go")
        assert (len(asked), r.results[-1].status) == (2, "rejected")
