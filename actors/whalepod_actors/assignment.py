"""All that a generation is given. It holds no actor above it, so anything that can make one can start one."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from attrs import Factory, define, field, setters

from whalepod_protocol.events import Terminal
from whalepod_protocol.history import Prompt
from whalepod_protocol.settings import Mode, Settings

from .callers import Callers
from .gateway import Gateway
from .lending import Slot
from .ports.tracing import Tracer
from .ports.workspace import OpenWorkspace, TurnFacts
from .rules.budget import Budget
from .spending import Spending
from .turn_log import TurnLog
from .write_lock import WriteLock, WriteLocks


@define(kw_only=True, on_setattr=setters.frozen)
class Assignment:
    """The generation shares it with its steps and its tool calls. `attrs.evolve` makes one for a child."""

    prompt: Prompt
    settings: Settings
    """As they were when the turn began."""
    mode: Callable[[], Mode]
    """Asked anew each time, so that a change holds from the next call on."""
    log: TurnLog
    """The turn has been accepted in it by the time that the generation runs."""
    gateway: Callable[[], Gateway]
    """To the endpoint that the next request goes to, which may change in mid-turn."""
    open_workspace: Callable[[TurnFacts], Awaitable[OpenWorkspace]]
    locks: WriteLocks
    slot: Slot
    callers: Callers
    report: Callable[[Terminal], None]
    """Called once, however the turn ends. It must not block."""
    now: Callable[[], int]
    redact: Callable[[str], str]
    attended: bool
    """Whether anyone can be asked."""
    allowed: frozenset[str] = frozenset()
    """The rules that the host passed."""
    may_write: bool = True
    tracer: Tracer = Tracer()
    call_ids: set[str] = Factory(set)
    """Those used so far. Like `spending`, it is one for a turn and its subagents."""
    spending: Spending = field()

    workspace: OpenWorkspace = field(init=False, repr=False, on_setattr=setters.NO_OP)
    lock: WriteLock = field(init=False, repr=False, on_setattr=setters.NO_OP)

    @spending.default
    def _spending(self) -> Spending:
        limit = self.settings.spending_limit_usd
        return Spending(self.log, self.prompt.budget_usd, limit, attended=self.attended)

    @asynccontextmanager
    async def in_workspace(self) -> AsyncIterator[None]:
        """Sets `workspace` and `lock`. Opening can fail or be stopped, so it is part of the turn."""
        facts = self.log.facts(self.settings)._replace(output_schema=self.prompt.output_schema)
        with self.locks.of(facts.binding) as self.lock:
            self.workspace = await self.open_workspace(facts)
            yield

    @property
    def budget(self) -> Budget:
        return self.gateway().budget_for(self.settings)
