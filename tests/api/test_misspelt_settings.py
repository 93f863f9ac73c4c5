"""No key of the settings is passed over in silence, and none keeps them from opening."""

import json

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

import whalepod
from tests.bridge.test_cli import whalepod as command
from tests.runtime.tools.mcp.test_servers import offered, problems
from tests.support.harness import rig, workspace_in
from tests.support.mcp_server import Fake
from tests.support.simulation import Reply, simulation
from tests.support.wire import connect, serve
from whalepod.models.client import DeepSeek
from whalepod.storage import document
from whalepod.storage.settings import read_settings
from whalepod_protocol.settings import DEFAULT_BASE_URL, McpServer, Settings


def save(tmp_path, values):
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home" / "settings.json").write_text(json.dumps(values))


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        ({"auto_context": False}, {"auto_context": False}),
        ({"autoContxt": "no"}, {"auto_context": False}),
        ({"auto_context": False, "autoContext": True}, {}),
        ({"serchEngine": "off", "Mode": "plan"}, {"search_engine": "off", "mode": "plan"}),
        ({"spendingLimit": 2}, {"spending_limit_usd": 2}),
        ({"base_url": "http://127.0.0.1:9"}, {"base_url": "http://127.0.0.1:9"}),
        ({"_baseUrl": "http://127.0.0.1:9", "baseUrl2": "http://127.0.0.1:9"}, {}),
        ({"Mode": "full-access", "max_concurrent": 99}, {}),
    ],
)
def test_a_guess_is_acted_on_only_if_it_allows_less(saved, meant):
    assert read_settings(saved)[0] == Settings(**meant)


@pytest.mark.parametrize(
    ("entry", "meant"),
    [
        ({"enabled": False, "disabled": False}, {"disabled": True}),
        ({"enabled": "false"}, {"disabled": True}),
        ({"enabled": True, "disabled": True}, {"disabled": True}),
        ({"enabled": True, "type": "stdio"}, {}),
        ({"disable": True}, {"disabled": True}),
        ({"enable": False}, {"disabled": True}),
        ({"excludeTools": "drop"}, {"disabled": True}),
        ({"read_only": True, "autoApprove": ["drop"], "trust": True}, {}),
        (
            {"command": ["bun", "x"], "environment": {"A": "b"}},
            {"command": "bun", "args": ("x",), "env": {"A": "b"}},
        ),
        ({"serverUrl": "https://a", "http_headers": {"A": "b"}}, {"url": "https://a", "headers": {"A": "b"}}),
    ],
)
def test_the_spellings_of_other_mcp_clients_are_obeyed(entry, meant):
    assert read_settings({"mcpServers": {"a": entry}})[0].mcp_servers == {"a": McpServer(**meant)}


NEAR = "auto_context mcp_servers Models enabled disable environment httpUrl includeTools disabledTools Prices"
KEYS = st.sampled_from(NEAR.split()) | st.text("_-A", max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.text("ab", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | st.just("command"), inner, max_size=2),
    max_leaves=5,
)
UNKNOWN = st.dictionaries(KEYS, VALUES, max_size=3)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(UNKNOWN, UNKNOWN, UNKNOWN)
def test_no_key_that_the_first_release_ignored_keeps_the_settings_from_opening(top, server, model):
    assert read_settings(top | {"effort": "low"})[0].effort == "low"
    nested = read_settings({"mcpServers": {"a": server | {"command": "b"}}, "models": {"c": model}})[0]
    assert (nested.mcp_servers["a"].command, list(nested.models)) == ("b", ["c"])


async def test_each_unknown_key_is_reported_once_in_a_conversation_and_no_value_is(tmp_path):
    prices = {"cacheHit": 1, "cacheMiss": 1, "output": 1, "offPeak": 1}
    server = {"command": "x", "enabled": False, "type": "stdio", "header": {"Authorization": "hunter2"}}
    save(tmp_path, {"auto_context": False, "models": {"m": {"prices": prices}}, "mcpServers": {"s": server}})
    async with rig(tmp_path, Reply("Hi.")) as r:
        chat = await r.runtime.new_conversation()
        await chat.run("One")
        await chat.run("Two")
    assert [each.partition("settings.json: ")[2] for each in problems(r)] == [
        "'auto_context' is not a setting. It is read as autoContext.",
        "'offPeak' in models['m'].prices is ignored. The nearest setting is offPeakFactor.",
        "'header' in mcpServers['s'] is ignored. The nearest setting is headers.",
    ]


async def test_a_server_that_is_off_never_starts_and_tools_that_are_off_are_not_offered(tmp_path):
    off, on = Fake(tmp_path / "off"), Fake(tmp_path / "on")
    filters = {"includeTools": ["give", "look", "crash"], "disabled_tools": ["crash", "lok"]}
    async with rig(
        tmp_path, Reply("Hi."), mcp_servers={"off": off.entry(enabled=False), "on": on.entry(**filters)}
    ) as r:
        await r.run()
    assert (off.pids, offered(r)) == ([], ["mcp__on__give", "mcp__on__look"])
    assert problems(r) == ["The MCP server on has no tool 'lok', which its entry turns on or off."]


async def test_a_file_that_breaks_later_changes_nothing_and_is_reported(tmp_path):
    save(tmp_path, {"autoContext": False})
    async with whalepod.open_runtime(None, home=tmp_path / "home") as runtime:
        (tmp_path / "home" / "settings.json").write_text("{")
        (problem,) = await runtime.reload_settings()
        assert ("Invalid JSON" in problem, runtime.settings.auto_context) == (True, False)


@pytest.mark.parametrize(
    ("saved", "refused"),
    [
        ({"basUrl": "http://127.0.0.1:9"}, True),
        ({"api_base": "http://127.0.0.1:9"}, True),
        ({"base_url": "localhost:11434"}, True),
        ({"_baseUrl": "http://127.0.0.1:9", "colour": "blue"}, False),
        ({"baseUrl2": "http://127.0.0.1:9", "baseUrl": DEFAULT_BASE_URL}, False),
    ],
)
async def test_a_misspelt_endpoint_sends_nothing_to_the_default_one(tmp_path, monkeypatch, saved, refused):
    attempts = []

    async def attempt(*arguments):
        attempts.append(arguments)
        raise whalepod.ModelError("bad_key", "It would have been sent.")

    monkeypatch.setattr(DeepSeek, "_attempt", attempt)  # So that no case can reach the real endpoint.
    monkeypatch.delenv("DEEPSEEK_BASE_URL", raising=False)
    save(tmp_path, saved)
    async with whalepod.open_runtime(None, home=tmp_path / "home", api_key="sk-test") as runtime:
        outcome = await (await runtime.new_conversation()).run("Go")
        assert (not attempts, repr(next(iter(saved))) in outcome.error) == (refused, refused)
        save(tmp_path, {"baseUrl": "http://127.0.0.1:9"})
        await runtime.reload_settings()
        assert (await (await runtime.new_conversation()).run("Go")).error_code == "bad_key"


async def test_an_endpoint_that_the_host_gives_outranks_a_misspelt_one(tmp_path):
    save(tmp_path, {"basUrl": "http://127.0.0.1:9"})
    async with rig(tmp_path, Reply("Hi.")) as r:
        assert (await (await r.runtime.new_conversation()).run("Go")).text == "Hi."


@pytest.mark.slow
async def test_the_commands_report_it(tmp_path):
    save(tmp_path, {"efort": "low", "searchEngine": "off"})
    async with simulation(Reply("Hi.")) as sim:
        for arguments in ["run", "Hi"], ["config"], ["doctor"]:
            _, out, err = await command(sim, tmp_path, *arguments)
            assert "'efort' is ignored. The nearest setting is effort." in out + err


@pytest.mark.slow
async def test_a_running_server_takes_over_what_is_saved_elsewhere(tmp_path):
    workspace_in(tmp_path)
    async with simulation() as sim, serve(sim, tmp_path) as served, connect(served) as client:
        await command(sim, tmp_path, "config", "autoContext", "false")
        with trio.fail_after(30):
            while not [each for each in client.matching("settings") if not each["settings"]["autoContext"]]:  # noqa: ASYNC110
                await trio.sleep(0.02)


async def test_a_file_that_is_empty_while_it_is_saved_does_not_bring_back_the_defaults(tmp_path, monkeypatch):
    save(tmp_path, {"autoContext": False})
    async with whalepod.open_runtime(None, home=tmp_path / "home") as runtime:
        contents = [{"autoContext": False, "effort": "low"}, {}]
        monkeypatch.setattr(document, "read", lambda _: contents.pop())
        await runtime.reload_settings()
        assert (runtime.settings.auto_context, runtime.settings.effort) == (False, "low")
