import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import whalepod
from tests.support.flavours import ask, every_flavour, finish, flavours, start_python
from tests.support.simulation import Reply, call, simulation_in_thread

CHAT = "chat deepseek-flash"


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # The public setter works only once in a process.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return exporter.get_finished_spans


def tree(spans, parent=None):
    children = (each for each in spans if (each.parent and each.parent.span_id) == parent)
    return [(each.name, *tree(spans, each.context.span_id)) for each in children]


@whalepod.tool(read_only=True)
async def stock(item: str) -> str:
    """How many are in stock."""
    with trace.get_tracer("shop").start_as_current_span("query"):
        return "Marmalade: 3"


@every_flavour
async def test_spans_nest_under_the_senders_and_hold_no_content(api, spans):
    script = {
        "Go": [Reply(calls=[call("subagent", description="Count", prompt="Marmalade")]), Reply("Marmalade.")],
        "Marmalade": [Reply(calls=[call("stock", item="Marmalade")])],
    }
    async with api.open(script, tools=[stock]) as (runtime, _):
        with trace.get_tracer("shop").start_as_current_span("order"):
            outcome = await ask(runtime)
    subagent = ("invoke_agent subagent", (CHAT,), ("execute_tool stock", ("query",)), (CHAT,))
    turn = ("invoke_agent whalepod", (CHAT,), ("execute_tool subagent", subagent), (CHAT,))
    assert tree(spans()) == [("order", turn)]
    used = [each.attributes["gen_ai.usage.input_tokens"] for each in spans() if each.name == CHAT]
    assert sum(used) == spans()[-2].attributes["gen_ai.usage.input_tokens"] == outcome.usage.input_tokens
    assert not any("Marmalade" in each.to_json() for each in spans())


@flavours("trio")
async def test_failures_are_told_by_kind_and_a_refusal_or_a_stop_is_none(api, spans):
    calls = [call("read_file", path="Marmalade"), call("create_file", path="a", content="")]
    script = {"Go": [Reply(calls=calls), Reply(fault=402)], "Wait": Reply(fault="stall")}
    async with api.open(script) as (runtime, sim):
        await ask(runtime)
        async with await (await runtime.new_conversation()).send("Wait"):
            await api.until(lambda: len(sim.chats) == 3)
    assert [(each.attributes["whalepod.outcome"], each.attributes.get("error.type")) for each in spans()] == [
        ("completed", None),
        ("error", "ToolError"),
        ("rejected", None),
        ("error", "no_balance"),
        ("error", "no_balance"),
        ("cancelled", None),
        ("cancelled", None),
    ]
    assert not any("Marmalade" in each.to_json() for each in spans())


@flavours("trio")
@pytest.mark.parametrize("private", [False, True])
async def test_content_is_recorded_on_request_but_never_a_key_or_a_private_chat(
    api, spans, monkeypatch, private
):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    script = [Reply(calls=[call("stock", item="Quince")]), Reply("Damson")]
    async with api.open(script, tools=[stock]) as (runtime, sim):
        await (await runtime.new_conversation(private=private)).run(f"Medlar {sim.key}")
    recorded = "".join(each.to_json() for each in spans())
    assert {word in recorded for word in ("Medlar", "Quince", "Marmalade", "Damson")} == {not private}
    assert sim.key not in recorded


def test_a_plain_turn_loads_nothing_for_spans_hooks_or_schemas(tmp_path):
    source = """
        import sys, whalepod.sync as whalepod
        with whalepod.open_runtime(".") as runtime:
            print(runtime.new_conversation().run("Go").status)
        unwanted = "opentelemetry", "jsonschema", "whalepod.api.hooks."
        print([name for name in sys.modules if name.startswith(unwanted)])
    """
    with simulation_in_thread([Reply(calls=[call("list_directory", path=".")])]) as sim:
        assert finish(start_python(sim, tmp_path, source=source)) == (0, "completed\n[]\n")
