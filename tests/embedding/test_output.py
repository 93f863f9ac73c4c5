import json
from dataclasses import dataclass
from typing import Literal, TypedDict

import attrs
import pydantic
import pytest

import whalepod
from tests.support.flavours import ask, every_flavour, flavours
from tests.support.simulation import Reply, call
from whalepod import InvalidInput


@dataclass
class Plain:
    line: int
    level: Literal["low", "high"] = "low"


@attrs.frozen
class Attrs:
    line: int = attrs.field(validator=attrs.validators.gt(0))
    level: Literal["low", "high"] = "low"


class Typed(TypedDict):
    line: int
    level: str


class Model(pydantic.BaseModel):
    line: int
    level: str | None


SCHEMA = {
    "type": "object",
    "properties": {"line": {"$ref": "#/$defs/n"}},
    "$defs": {"n": {"type": "integer"}},
}
GOOD = '{"line": 3, "level": "high"}'


@every_flavour
async def test_each_kind_of_type_is_asked_for_checked_and_asked_for_again(api):
    async with api.open([Reply('{"line": "three", "level": "low"}'), Reply(GOOD)]) as (runtime, sim):
        for kind in Plain, Attrs, Typed, Model, SCHEMA:
            outcome = await ask(runtime, f"Lint {kind}", output_type=kind)
            assert outcome.output == (dict if kind is SCHEMA else kind)(line=3, level="high")
            assert (outcome.status, outcome.text) == ("completed", GOOD)
            first, second = sim.chats[-2:]
            assert '"integer"' in first.messages[-1]["content"]
            assert "line" in second.messages[-1]["content"].partition("</note>")[0]
            assert second.messages[: len(first.messages)] == first.messages


@flavours("trio")
@pytest.mark.parametrize(
    "replies",
    [
        [Reply(f"```json\n{GOOD}\n```")],
        [Reply(f"Here it is:\r\n```\r\n{GOOD}\r\n```\r\nThat is all.")],
        [Reply(GOOD[:9], finish="length"), Reply(GOOD[9:])],
        [Reply("I will look.", calls=[call("list_directory", path=".")]), Reply(GOOD)],
        [Reply(calls=[call("subagent", description="Look", prompt="Inner")]), Reply(GOOD)],
    ],
)
async def test_an_answer_is_taken_at_once_however_it_comes(api, replies):
    async with api.open({"Go": replies, "Inner": Reply("Prose.")}) as (runtime, sim):
        assert (await ask(runtime, output_type=Plain)).output == Plain(3, "high")
    assert not any("was refused" in str(each.messages) for each in sim.chats)


@flavours("trio")
async def test_the_third_misfit_fails_the_turn_and_the_next_turn_is_free(api):
    script = [Reply("No."), Reply('{"line": -1}'), Reply('{"line": 0}'), Reply("Prose.")]
    async with api.open(script) as (runtime, sim):
        chat = await runtime.new_conversation()
        outcome = await chat.run("Go", output_type=Attrs)
        assert (outcome.error_code, outcome.output, len(sim.chats)) == ("bad_output", None, 3)
        assert "'line' must be > 0" in outcome.error
        assert (await chat.run("Again")).text == "Prose."
    assert sim.chats[0].body["tools"] == sim.chats[-1].body["tools"]


@flavours("trio")
async def test_the_model_is_told_where_null_is_allowed(api):
    async with api.open([Reply('[{"line": 1, "level": null}]')]) as (runtime, sim):
        assert (await ask(runtime, output_type=list[Model])).output == [Model(line=1, level=None)]
    assert '"null"' in sim.chats[0].messages[-1]["content"]


@flavours("trio")
async def test_a_type_that_cannot_be_checked_is_refused_before_anything_is_sent(api):
    async with api.open() as (runtime, sim):
        for wrong, why in [
            (type("Opaque", (), {}), "no schema"),
            (Plain(1), "."),
            ({"type": "thing"}, "not valid"),
            ({"$ref": "#/gone"}, "not in it"),
            ({"$ref": f"{sim.url}/schema.json"}, "not in it"),
            ({"description": "x" * 100_000}, "larger"),
        ]:
            with pytest.raises(InvalidInput, match=why):
                await ask(runtime, output_type=wrong)
        assert not sim.requests


@every_flavour
async def test_tools_take_and_give_those_types_and_learn_who_called(api):
    got = []

    @whalepod.tool(read_only=True)
    def report(one: Attrs, other: Model, by: whalepod.CalledBy) -> list:
        """Report."""
        got.append((one, other, by))
        return [one, other]

    fields = json.loads(GOOD)
    calls = [call("report", one=fields, other=fields), call("report", one=fields, other=fields, by="me")]
    async with api.open([Reply(calls=calls)], tools=[report]) as (runtime, sim):
        chat = await runtime.new_conversation()
        turn = await chat.send("Go")
        await turn.wait()
    assert got == [(Attrs(**fields), Model(**fields), (chat.id, turn.generation_id, (api.work.resolve(),)))]
    assert json.loads(sim.chats[-1].results[0]) == [fields, fields]
    assert "Unknown argument 'by'" in sim.chats[-1].results[1]
