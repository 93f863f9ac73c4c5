import re

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whalepod import InvalidInput
from whalepod.tools.mcp.catalog import catalog_of, tool_name
from whalepod.tools.mcp.launch import ServerLaunch
from whalepod.tools.mcp.schema import acceptable
from whalepod_protocol.json_lines import LineSplitter
from whalepod_protocol.settings import McpServer

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)

KEYWORDS = "type properties required items anyOf enum minimum maxLength pattern $ref $defs description a"
ATOMS = [None, True, -1, 1.5, 2**70, "string", "any", "#", "#/$defs/a", "#/properties", "other.json", "(?<"]
junk = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner),
    max_leaves=15,
)
names = st.text("a_.é", max_size=4) | st.text("ab", min_size=60, max_size=70)


@quick
@given(junk)
def test_any_value_becomes_a_valid_schema_of_an_object(value):
    schema = acceptable(value)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"


def test_a_schema_keeps_its_meaning_but_for_patterns_and_dangling_references():
    kept = {"type": "array", "items": {"$ref": "#/$defs/Leg"}, "minItems": 1}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {
            "legs": kept,
            "pattern": {"type": "string", "pattern": "^[^\\0]+$"},
            "lost": {"$ref": "#/$defs/Gone"},
        },
        "required": ["legs"],
        "$defs": {"Leg": {"enum": ["left", None]}},
    }
    assert acceptable(schema) == {
        "type": "object",
        "properties": {
            "legs": kept,
            "pattern": {"type": "string", "description": "Must match: ^[^\\0]+$"},
            "lost": {},
        },
        "required": ["legs"],
        "$defs": schema["$defs"],
    }


@pytest.mark.parametrize("target", ["#/$defs/Trip", "#/$defs/Gone"])
def test_a_schema_behind_one_reference_is_brought_to_the_top(target):
    trip = {"properties": {"to": {"type": "string"}}}
    schema = acceptable({"$ref": target, "$defs": {"Trip": trip}})
    assert "$ref" not in schema
    assert schema["properties"] == (trip["properties"] if "Trip" in target else {})


@quick
@given(st.sets(st.tuples(names, names)))
def test_names_are_valid_and_unique(pairs):
    made = {tool_name(*pair) for pair in pairs}
    assert len(made) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in made)


def test_tools_past_the_size_limit_are_counted():
    listed = [{"name": f"t{n}", "description": "word " * 5000} for n in range(200)]
    catalog = catalog_of("big", listed, McpServer())
    assert len(catalog.specs) > 100
    assert catalog.left_out == 200 - len(catalog.specs) > 0


@quick
@given(st.lists(st.text("ab\n", max_size=5)))
def test_lines_do_not_depend_on_where_chunks_end(chunks):
    lines = LineSplitter()
    found = [line for chunk in [*chunks, "\n"] for line in lines.feed(chunk.encode())]
    assert found == "".join(chunks).encode().split()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (McpServer(), "either `command` or `url`"),
        (McpServer(url="http://mcp.invalid/mcp"), "must use https://"),
        (McpServer(url="ftp://mcp.invalid"), "not a web address"),
        (McpServer(url="https://mcp.invalid", headers={"A": "${NOT_SET_HERE}"}), "is not set"),
        (McpServer(url="https://mcp.invalid", headers={"A": "${DEEPSEEK_API_KEY}"}), "own key"),
        (McpServer(url="https://mcp.invalid", headers={"A": "a\r\nB: b"}), "line break"),
    ],
)
def test_an_entry_that_cannot_work_is_refused_before_anything_is_opened(entry, words, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-0123456789abcdef0123")
    with pytest.raises(InvalidInput, match=words):
        ServerLaunch(entry, str)
