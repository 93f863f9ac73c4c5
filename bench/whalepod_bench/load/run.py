"""One run of a scenario, from setting up to the last look at history."""

import contextlib
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

import attrs
import psutil
import trio

from whalepod.models.endpoint import is_deepseek
from whalepod.net.endpoint import Endpoint
from whalepod.ports import beside
from whalepod_protocol.codec import from_plain
from whalepod_protocol.settings import Choices, Settings
from whalepod_protocol.usage import MODELS

from ..groups import ungrouped
from ..simulator.request import Json
from . import meter, model
from .child import Child, open_child
from .client import Allowed, Client, Link, open_client
from .driver import drive
from .record import Record
from .report import build_report
from .resources import sample
from .scenario import Scenario
from .server import Server
from .targets import Address, ModelAddress, Place, embed, join_bridge, start_bridge
from .tasks import fill_workspace

_SAMPLE_EVERY = 0.25


@attrs.frozen(kw_only=True)
class Setup:
    in_process: bool = False
    bridge: Address | None = None
    """A running bridge to use, in place of one of our own."""
    server: Server | None = None
    simulator_port: int = 0
    allow_commands: bool = False
    confirm_spending: Callable[[Scenario, Settings, bool], None]
    """Called before anything is sent to a model that is not our simulator. It raises to refuse.

    The flag says whether the model's prices apply.
    """
    on_progress: Callable[[Record], None]

    @property
    def target(self) -> str:
        return "a running bridge" if self.bridge else "in process" if self.in_process else "a bridge process"


async def run_scenario(scenario: Scenario, setup: Setup) -> Json:
    record = Record(scenario=scenario, target=setup.target)
    if scenario.against_one:
        alone = attrs.evolve(
            scenario, conversations=1, duration=None, against_one=False, at_most={}, at_least={}
        )
        if not (report := await run_scenario(alone, setup))["passed"]:
            return report
        record.seconds_alone = report["seconds"]
    with ungrouped(), tempfile.TemporaryDirectory(prefix="whalepod-load-") as scratch:
        async with contextlib.AsyncExitStack() as stack:
            child, endpoint = await _provide_model(stack, scenario, setup)
            links = await _reach_runtimes(stack, record, setup, endpoint, Path(scratch))
            record.clients = [
                await stack.enter_async_context(open_client(link, record.delays, scenario)) for link in links
            ]
            if setup.bridge:
                stack.push_async_callback(_delete_conversations, record)
            simulated = await _agree_terms(record, setup, endpoint.url)
            await _measure(record, setup, {link.pid for link in links})
            await child.tell("log")
            log = await child.hear()
            if setup.server:
                record.timed = [meter.Timed(*each) for each in log]
                relay, server = (Endpoint.parse(each.url).origin for each in (endpoint, setup.server))
                for turn in record.turns:
                    turn.error = turn.error.replace(relay, server)
            elif simulated:
                served, refusals = log
                record.model = model.ModelLog([model.Served(*each) for each in served], refusals)
            for client in record.clients:
                await _read_history(record, client)
        return build_report(record)


async def _provide_model(
    stack: contextlib.AsyncExitStack, scenario: Scenario, setup: Setup
) -> tuple[Child, ModelAddress]:
    """The simulator, or the relay to the user's server."""
    if setup.server:
        relay = await stack.enter_async_context(open_child("relay", [meter.__name__]))
        await relay.tell(attrs.asdict(scenario))
        await relay.tell(setup.server.url)
        return relay, ModelAddress(await relay.hear(), setup.server.key)
    simulator = await stack.enter_async_context(
        open_child("simulator", [model.__name__, str(setup.simulator_port)])
    )
    await simulator.tell(attrs.asdict(scenario))
    return simulator, ModelAddress(await simulator.hear(), model.KEY)


async def _reach_runtimes(
    stack: contextlib.AsyncExitStack, record: Record, setup: Setup, endpoint: ModelAddress, scratch: Path
) -> list[Link]:
    if setup.bridge:
        return [await stack.enter_async_context(join_bridge(setup.bridge))]
    links = []
    for number in range(record.scenario.workspaces):
        place = Place(
            scratch / f"workspace-{number}", scratch / "home", endpoint, record.scenario.max_concurrent
        )
        await trio.to_thread.run_sync(fill_workspace, place.workspace, record.scenario)
        record.workspaces.append(place.workspace)
        links.append(await stack.enter_async_context((embed if setup.in_process else start_bridge)(place)))
    return links


async def _agree_terms(record: Record, setup: Setup, own_url: str) -> bool:
    """Learn from the runtime what it talks to, and settle what may run. True if that is our simulator."""
    settings: Settings = from_plain((await record.clients[0].ask("getSettings"))["settings"], Settings)
    record.scenario = attrs.evolve(record.scenario, max_concurrent=settings.max_concurrent)
    simulated = not setup.server and settings.base_url.removesuffix("/").removesuffix("/v1") == own_url
    if not simulated:
        settings = settings.with_choices(Choices(record.scenario.model))
        if setup.server:
            settings = attrs.evolve(settings, base_url=setup.server.url)
        at_deepseek = (
            setup.server.is_deepseek if setup.server else is_deepseek(Endpoint.parse(settings.base_url))
        )
        # Another server may answer to one of DeepSeek's names, which the runtime would price as DeepSeek's.
        record.priced = at_deepseek or settings.model not in MODELS or settings.model in settings.models
        setup.confirm_spending(record.scenario, settings, record.priced)
    allowed: Allowed = "nothing" if setup.bridge else "everything" if simulated else "edits"
    for client in record.clients:
        client.allowed = "everything" if setup.allow_commands else allowed
    return simulated


async def _measure(record: Record, setup: Setup, pids: set[int]) -> None:
    def look() -> None:
        # The process may be another user's. One that has died is reported by its connection.
        with contextlib.suppress(psutil.Error):
            record.samples.append(sample([psutil.Process(pid) for pid in pids]))
        setup.on_progress(record)

    async def keep_looking() -> None:
        while True:
            await trio.sleep(_SAMPLE_EVERY)
            look()

    record.started_at = time.monotonic()
    look()
    with trio.open_signal_receiver(signal.SIGINT) as interrupts:
        async with beside(keep_looking, partial(_raise_interrupt, interrupts)):
            await drive(record.scenario, record.clients)
    record.ended_at = time.monotonic()
    look()


async def _raise_interrupt(interrupts: AsyncIterator[int]) -> None:
    """Left to itself, Ctrl-C could land in a connection's task, which tidying up still needs."""
    await anext(interrupts)
    raise KeyboardInterrupt


async def _delete_conversations(record: Record) -> None:
    with trio.move_on_after(record.scenario.patience):
        await record.clients[0].delete_conversations()


async def _read_history(record: Record, client: Client) -> None:
    for conversation_id in {turn.conversation_id for turn in client.turns if turn.generation_id}:
        with trio.move_on_after(record.scenario.patience) as patience:
            if record.scenario.isolated:
                checkout = await client.ask("getCheckout", conversationId=conversation_id)
                if folders := checkout.get("folders"):
                    record.checkouts[conversation_id] = Path(folders[0])
            page = await client.ask("loadConversation", id=conversation_id)
            while page["type"] == "conversationLoaded":
                for message in page["conversation"]["messages"]:
                    if "generationStatus" in message:
                        record.stored[message["generationId"]] = message["generationStatus"]
                if not page["start"]:
                    break
                page = await client.ask("loadConversation", id=conversation_id, before=page["start"])
        if patience.cancelled_caught:
            return
