import asyncio
import contextlib
import contextvars
import enum
import functools
import re
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

import whalepod
from tests.support.flavours import ask, events_of, every_flavour, flavours
from tests.support.harness import yes
from tests.support.simulation import Reply, call
from whalepod import InvalidInput, ToolError, events
from whalepod.tools.registry import BUILTIN_TOOLS
from whalepod.tools.signature import Signature


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Line:
    unit_price: float
    colour: Colour = Colour.RED
    tags: set[str] = field(default_factory=set)


class Address(TypedDict):
    city: Annotated[str, "In English"]
    floor: "NotRequired[int]"


@dataclass
class Node:
    children: "list[Node]"


def order(
    lines: list[Line],
    to: Address,
    note: str | None,
    counts: dict[str, int] | None = None,
    speed: Literal[1, 2] = 1,
    code: int | str = 0,
):
    """Place
    an order."""
    return lines, to


GOOD = {"lines": [{"unit_price": 2, "colour": "blue", "tags": ["a"]}], "to": {"city": "Oslo"}}


def test_the_signature_gives_the_schema():
    def record(required, **properties):
        return {"type": "object", "properties": properties, "required": required}

    text, whole = {"type": "string"}, {"type": "integer"}
    line = record(
        ["unit_price"],
        unit_price={"type": "number"},
        colour=text | {"enum": ["red", "blue"]},
        tags={"type": "array", "items": text},
    )
    assert whalepod.tool(order).spec == (
        "order",
        "Place an order.",
        record(
            ["lines", "to"],
            lines={"type": "array", "items": line},
            to=record(["city"], city=text | {"description": "In English"}, floor=whole),
            note=text,
            counts={"type": "object", "additionalProperties": whole},
            speed=whole | {"enum": [1, 2]},
            code={"anyOf": [whole, text]},
        ),
    )


def test_arguments_arrive_as_their_types():
    assert Signature(order).bind(GOOD | {"code": "7", "speed": None}) == {
        "lines": [Line(2.0, Colour.BLUE, {"a"})],
        "to": {"city": "Oslo"},
        "note": None,
        "code": "7",
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lines": [{"unit_price": "2"}]}, "'lines': [0]['unit_price']: expected a number."),
        ({"lines": [{"unit_price": 2, "colour": "RED"}]}, "[0]['colour']: Input should be 'red' or 'blue'"),
        ({"lines": "ab"}, "should be a valid list"),
        ({"to": {}}, "The field 'city' is required"),
        ({"to": {"city": "Oslo", "flor": 1}}, "Unknown field 'flor'. The fields are: city, floor."),
        ({"counts": {"a": True}}, "['a']: expected an integer"),
        ({"speed": True}, "one of [1, 2]"),
        ({"code": []}, "expected an integer; expected a string"),
    ],
)
def test_a_bad_argument_is_named(change, message):
    with pytest.raises(ToolError, match=re.escape(message)):
        Signature(order).bind(GOOD | change)


KEYS = st.sampled_from(["unit_price", "colour", "tags", "city", "floor"])
JSON = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "red"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["lines", "to", "note", "counts", "speed", "code"]), JSON)
def test_any_json_binds_or_is_a_tool_error(name, value):
    try:
        assert {"lines", "to", "note"} <= Signature(order).bind(GOOD | {name: value}).keys()
    except ToolError as error:
        assert name in str(error)  # noqa: PT017


def test_a_function_that_cannot_be_a_tool_is_refused():
    def path(where: threading.Thread): ...
    def tree(root: Node): ...
    def spread(*numbers: int): ...
    def unbound(self): ...
    def undefined(what: "Missing"): ...  # noqa: F821
    def unhashable(lines: set[Line]): ...
    def stream():
        yield

    for function, message in [
        (path, "`where` of the tool path: There is no schema"),
        (tree, "Node contains itself"),
        (spread, "by its name"),
        (unbound, "bound method"),
        (undefined, "'Missing' is not defined"),
        (unhashable, "A set"),
        (stream, "not yield"),
        ("name", "takes a function"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            whalepod.tool(function)


def test_tools_that_take_only_scalars_do_not_load_pydantic():
    program = """
import sys, typing, whalepod, whalepod.tools.registry
def refund(order: int, why: typing.Annotated[str | None, "Shown"] = None): ...
def refund_all(orders: list[int]): ...
for function in (refund, refund_all):
    whalepod.tool(function)
    print("pydantic" in sys.modules, "wcmatch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.splitlines() == ["False False", "True False"]


def test_the_model_cannot_override_what_a_partial_has_fixed():
    def balance(account: str, user: object): ...

    signature = Signature(functools.partial(balance, user="ann"))
    assert signature.spec.name == "balance"
    with pytest.raises(ToolError, match="Unknown argument 'user'"):
        signature.bind({"account": "1", "user": "bob"})


def test_every_built_in_tool_can_be_chosen_by_name():
    sources = (path.read_text() for path in Path(whalepod.__file__).parent.rglob("*.py"))
    assert set(BUILTIN_TOOLS) == set(re.findall(r"(?m)^@builtin\(.*\nasync def (\w+)", "".join(sources)))


@every_flavour
async def test_a_tool_asks_with_its_arguments_unless_it_is_read_only(api):
    asked = []

    @whalepod.tool(read_only=True, name="read_file")
    async def look():
        await api.sleep(0)
        return "Seen."

    def approve(request):
        asked.append(request.question.preview.command)
        return True

    script = [Reply(calls=[call("read_file"), call("order", **GOOD)])]
    options = {"workspace": None, "builtin_tools": (), "tools": [look, whalepod.tool(order)]}
    async with api.open(script, approve=approve, **options) as (runtime, sim):
        await ask(runtime)
    assert asked == ['order(lines=[{"unit_price": 2, "colour": "blue", "tags": ["a"]}], to={"city": "Oslo"})']
    assert list(sim.chats[-1].results) == [
        "Seen.",
        '[[{"unit_price": 2.0, "colour": "blue", "tags": ["a"]}], {"city": "Oslo"}]',
    ]


@flavours("trio")
@pytest.mark.parametrize("options", [{}, {"mode": "plan", "approve": yes}])
async def test_a_mutating_tool_does_not_run_unapproved_or_in_plan_mode(api, options):
    ran = []
    tools = [whalepod.tool(lambda: ran.append(1), name="act")]
    async with api.open([Reply(calls=[call("act")])], tools=tools, **options) as (runtime, _):
        heard = await events_of(await (await runtime.new_conversation()).send("Go"))
    assert [each.status for each in heard if isinstance(each, events.ToolCallResult)] == ["rejected"]
    assert not ran


@every_flavour
async def test_exceptions_go_back_to_the_model(api):
    @whalepod.tool
    async def fail(how: str):
        await api.sleep(0)
        raise {"own": ToolError("Try 2."), "group": ExceptionGroup("", [KeyError(1)])}[how]

    tools = [fail, whalepod.tool(lambda: sys.exit(3), name="leave")]
    script = [Reply(calls=[call("fail", how="own"), call("fail", how="group"), call("leave")])]
    async with api.open(script, tools=tools, approve=yes) as (runtime, sim):
        assert (await ask(runtime)).status == "completed"
    for result, text in zip(sim.chats[-1].results, ["Try 2.", "KeyError: 1", "SystemExit: 3"], strict=True):
        assert result.endswith(text)


@flavours("aio")
async def test_an_async_tool_runs_in_the_hosts_loop_and_context_and_may_call_the_runtime(api):
    tenant, loop = contextvars.ContextVar("tenant"), asyncio.get_running_loop()
    tenant.set("acme")

    @whalepod.tool(read_only=True)
    async def delegate():
        return [asyncio.get_running_loop() is loop, tenant.get(), (await ask(runtime, "inner")).text]

    script = {"outer": [Reply(calls=[call("delegate")])], "inner": Reply("42")}
    async with api.open(script, tools=[delegate]) as (runtime, sim):
        await ask(runtime, "outer")
    assert sim.chats[-1].results[0] == '[true, "acme", "42"]'


@every_flavour
@pytest.mark.parametrize("kind", ["plain", "async"])
async def test_a_stopped_tool_keeps_the_lock_until_it_has_really_returned(api, kind):
    log, release, heard = [], threading.Event(), []

    def plain(who: str):
        log.append(f"{who} in")
        release.wait(60)
        log.append(f"{who} out")

    async def waiting(who: str):
        log.append(f"{who} in")
        try:
            await api.until(release.is_set)
        finally:
            with contextlib.nullcontext() if api.name == "aio" else trio.CancelScope(shield=True):
                await api.until(release.is_set)
            log.append(f"{who} out")

    script = {who: [Reply(calls=[call("act", who=who)])] for who in ("first", "second")}
    tools = [whalepod.tool(plain if kind == "plain" else waiting, name="act")]
    async with api.open(script, tools=tools, approve=yes) as (runtime, _):
        first = await (await runtime.new_conversation()).send("first")
        await api.until(lambda: log)
        await first.stop()
        with runtime.events.listening(heard.append):
            second = await (await runtime.new_conversation()).send("second")
            await api.until(lambda: any(getattr(each, "phase", "") == "waiting_lock" for each in heard))
        assert first.outcome is None
        release.set()
        assert [(await turn.wait()).status for turn in (first, second)] == ["cancelled", "completed"]
    assert log == ["first in", "first out", "second in", "second out"]
    (result,) = [each for each in await events_of(first) if isinstance(each, events.ToolCallResult)]
    assert result.status == ("completed" if kind == "plain" else "cancelled")
