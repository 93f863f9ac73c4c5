"""A change's hunks: their numbers and counts, their text for those who want it, and stored text."""

import json
import re
import shutil
from pathlib import Path

from attrs import evolve
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.support.harness import rig, yes
from tests.support.simulation import Reply, call
from tests.support.wire import connect
from whalepod.masking.masker import Masker
from whalepod.workspace.diffs import line_diff
from whalepod.workspace.lines import split_lines
from whalepod_bridge.server.listener import open_bridge
from whalepod_protocol.diffs import read_unified, unified

WRITTEN_BY_THE_FIRST_RELEASE = Path(__file__).parent / "text_diffs"
AWKWARD = ["a\n", "b\r\n", "\n", "-- c\n", "++ d\n", "@@ -1,1 +1,1 @@\n", "\\ No newline\n", "鲸\u2028\x0c\n"]
texts = st.builds(
    lambda lines, last: "".join(lines) + last,
    st.lists(st.sampled_from(AWKWARD), max_size=30),
    st.sampled_from(["", "z"]),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts, texts, texts, texts, st.sampled_from([0, 3]), st.sampled_from([40, 200, 10**6]))
def test_hunks_stand_at_their_numbers_and_counts_survive_a_cut(head, old, new, tail, context, limit):
    assume(old != new)
    old, new = head + old + tail, head + new + tail
    whole = line_diff("./f", old, new, context=context)
    diff = line_diff("./f", old, new, context=context, limit=limit)
    old_lines, new_lines = split_lines(old), split_lines(new)
    for hunk in diff.hunks:
        assert "".join(old_lines[hunk.old_start - 1 :]).startswith(hunk.before)
        assert "".join(new_lines[hunk.new_start - 1 :]).startswith(hunk.after)
    kinds = [kind for kind, _ in whole.rows()]
    assert (diff.added, diff.removed) == (kinds.count("added"), kinds.count("removed"))
    assert diff.new_length == len(new_lines) == len(old_lines) + diff.added - diff.removed
    assert diff.cut == (diff.hunks != whole.hunks)
    assert read_unified(unified(whole)) == evolve(whole, new_length=None)
    assert unified(read_unified(unified(diff))) == unified(diff)


async def test_a_large_new_file_is_counted_whole_and_its_lines_travel_once(tmp_path):
    content = "".join(f"value_{number} = {number} + {number}\n" for number in range(6000))
    script = [Reply(calls=[call("create_file", path="big.py", content=content)]), Reply("Made.")]
    async with rig(tmp_path, script, approve=yes) as r, open_bridge(r.runtime) as address:
        turn = await r.start()
        (change,) = (await turn.wait()).changes
        assert (change.lines.added, change.lines.removed, change.lines.cut) == (6000, 0, True)
        assert change.diff.startswith("--- /dev/null\n+++ b/big.py\n@@ -0,0 +1,")

        async def sent(**handshake):
            async with connect(address) as client:
                await client.ask("initializeProtocol", protocolVersion=5, **handshake)
                loaded = await client.ask("loadConversation", id=turn.chat.id)
            return loaded["conversation"]["messages"][1]["toolCalls"][0]["changes"][0]

        assert await sent() == {"path": "./big.py", "kind": "created", "diff": change.diff}
        with_hunks = await sent(hunks=True)
        assert (set(with_hunks), with_hunks["lines"]["added"]) == ({"path", "kind", "lines"}, 6000)
    stored = (tmp_path / "home" / "history" / f"{turn.chat.id}.json").read_text(encoding="utf-8")
    assert ('"hunks"' in stored, '"diff"' in stored) == (True, False)


async def test_a_history_and_a_checkpoint_with_only_the_text_of_diffs_open_whole(tmp_path):
    shutil.copytree(WRITTEN_BY_THE_FIRST_RELEASE, tmp_path / "home")
    files = [*(tmp_path / "home").glob("history/*"), *(tmp_path / "home").glob("checkpoints/*")]
    written = {
        json.loads(text): None
        for file in files
        for text in re.findall(r'"diff":("(?:[^"\\]|\\.)*")', file.read_text(encoding="utf-8"))
    }
    for _ in ("as it was written", "as it was saved again"):
        async with rig(tmp_path) as r, open_bridge(r.runtime) as address, connect(address) as client:
            loaded = await client.ask("loadConversation", id=files[0].stem)
            calls = [call for message in loaded["conversation"]["messages"] for call in message["toolCalls"]]
            assert [change["diff"] for call in calls for change in call.get("changes", ())] == [*written]
    patched, deleted, _, big = map(read_unified, written)
    assert [(hunk.old_start, hunk.new_start) for hunk in patched.hunks] == [(147, 147), (197, 198)]
    assert (deleted.new_path, deleted.removed, big.old_path, big.cut) == ("", 2, "", True)


def test_a_key_is_masked_though_its_header_and_its_changed_line_are_in_different_runs():
    old, new, same = ("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" + letter * 32 for letter in "xyz")
    header, end = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
    diff = line_diff("./f", *(f"{header}\n{line}\n{same}\n{end}\n" for line in (old, new)))
    masked = unified(diff.with_texts(Masker().pieces(diff.texts)))
    assert f"\n-[redacted]\n+[redacted]\n [redacted]\n {end}\n" in masked
