"""A tool says once how it looks, and its calls carry that."""

from tests.support.harness import rig
from tests.support.simulation import Reply, call
from whalepod.tools.builtin import builtin
from whalepod.tools.registry import BUILTIN_TOOLS
from whalepod_actors.ports.tools import Action, ToolResult
from whalepod_protocol import events
from whalepod_protocol.codec import from_plain, to_plain
from whalepod_protocol.looks import Look
from whalepod_protocol.timeline import Preview, ToolCall


@builtin(kind="search", subject="whole_word")
async def count_word(context, unit: str, whole_word: str):
    """Count a word."""

    async def run(_):
        return ToolResult("3")

    return Action("read", Preview("Count"), run)


async def test_a_new_tools_look_is_on_the_wire_and_in_history(tmp_path, monkeypatch):
    monkeypatch.setitem(BUILTIN_TOOLS, "count_word", count_word)
    script = [Reply(calls=[call("count_word", unit="lines", wholeWord="whale"), call("unknown")])]
    async with rig(tmp_path, script) as r:
        await r.run()
        assert r.results[0].result == "3"
        new, unknown = to_plain(r.heard(events.ToolGroupAdded)[0])["toolCalls"]
    assert (new["kind"], new["subject"]) == ("search", "wholeWord")
    assert not unknown.keys() & {"kind", "subject"}
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*.json"))
    assert b'"kind":"search","subject":"wholeWord"' in stored


def test_a_call_that_was_stored_with_only_a_name_looks_as_a_new_one_does():
    for name in ("read_file", "find_files", "move_file", "start_job", "search_web", "load_skill"):
        stored = from_plain({"toolCallId": "1", "toolName": name, "arguments": "{}"}, ToolCall)
        assert Look(stored.kind, stored.subject) == BUILTIN_TOOLS[name].look


def test_each_subject_is_a_parameter():
    for tool in BUILTIN_TOOLS.values():
        assert tool.look.subject in tool.signature.spec.parameters["properties"]
