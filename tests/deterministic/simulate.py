"""The real actors on a virtual clock, under a seeded scheduler and a user who does anything at any time.

python -m tests.deterministic.simulate FIRST_SEED COUNT
"""

import contextlib
import logging
import random
import sys
from itertools import count

import trio
import trio.testing
from attrs import evolve
from trio._core import _run as scheduler

from tests.deterministic.judge import Judge
from tests.deterministic.world import Injected, Life, World
from whalepod_actors import messages as m
from whalepod_actors.ports.bundle import Ports
from whalepod_actors.ports.workspace import UndoRequest
from whalepod_actors.rules.seen import Seen
from whalepod_actors.supervisor import Supervisor
from whalepod_protocol import events as ev
from whalepod_protocol.checkouts import CheckoutState
from whalepod_protocol.errors import WhalepodError
from whalepod_protocol.history import Conversation, Prompt
from whalepod_protocol.settings import Choices, Settings
from whalepod_protocol.usage import ModelInfo
from whalepod_protocol.workspace import Binding, Folder

MODES = ["plan", "default", "auto-approve", "full-access", "full-access"]
RARER_MOVES = [
    "continue",
    "compact",
    "retry",
    "repeat",
    "remove",
    "resume",
    "cap",
    "mode",
    "undo",
    "checkout",
]
MOVES = ["send"] * 6 + ["answer"] * 5 + ["guide", "stop", "retry", "merge"] * 2 + RARER_MOVES


def simulate(seed):
    """Gives the judge, with its breaches and the trace."""
    judge = Judge()
    random.seed(seed)
    scheduler._r.seed(seed)
    scheduler._ALLOW_DETERMINISTIC_SCHEDULING = True
    watcher, logger = _CrashWatcher(judge), logging.getLogger("whalepod")
    logger.addHandler(watcher)
    logger.propagate = False
    try:
        trio.run(
            _User(World(random.Random(seed), judge)).live, clock=trio.testing.MockClock(autojump_threshold=0)
        )
    finally:
        scheduler._ALLOW_DETERMINISTIC_SCHEDULING = False
        logger.removeHandler(watcher)
        logger.propagate = True
    return judge


def _now():
    return int(trio.current_time() * 1000)


class _CrashWatcher(logging.Handler):
    def __init__(self, judge):
        super().__init__()
        self._judge = judge

    def emit(self, record):
        _, others = ExceptionGroup("", [record.exc_info[1]]).split(Injected)
        self._judge.check(others is None, f"a crash that was not injected: {self.format(record)}")
        if record.args == ("conversation",):
            self._judge.forget_pictures(record.facts["actor"])


class _User:
    def __init__(self, world):
        self.world, self.dice, self.judge = world, world.dice, world.judge
        self.ids = [f"c{n}" for n in range(self.dice.randint(1, 5))]
        self.request_ids, self.sent, self.turns = count(), [], []
        self.merges, self.undos = [], []
        for conversation_id in self.ids:
            name = self.dice.choice("ab")
            binding = Binding(name, name, "1", (Folder(name, name, name),))
            conversation = Conversation(conversation_id, "", 0, 0, "deepseek-flash", name, binding)
            conversation.checkout = self.dice.choice([None, None, CheckoutState()])
            world.disk.create(conversation)

    async def live(self):
        for _ in range(self.dice.randint(0, 2)):
            async with self.process() as (life, nursery):
                await self.meddle(nursery)
                life.dead = self.dice.random() < 0.7
                life.power_cut = life.dead and self.dice.random() < 0.5
                if life.dead:
                    self.judge.forget_pictures()
        async with self.process() as (life, nursery):
            await self.meddle(nursery)
            self.world.trouble = 0
            await self.see_it_through()
        copies = [await self.world.disk.read_trashed(trash_id) for trash_id in self.judge.trash]
        for conversation_id in self.ids:
            self.judge.compare(await self.world.restored(conversation_id), copies)

    @contextlib.asynccontextmanager
    async def process(self):
        life, judge, dice = Life(self.world), self.judge, self.dice

        def publish(event):
            if not life.dead:
                judge.hear(event, self.world.synced.get(event.conversation_id, []))
                if isinstance(event, ev.GenerationAccepted):
                    self.turns.append((event.conversation_id, event.generation_id, event.client_request_id))

        settings = Settings(
            mode=dice.choice(MODES),
            max_concurrent=dice.randint(1, 4),
            spending_limit_usd=dice.choice([None, None, 0.03]),
            models={"deepseek-flash": ModelInfo(context_window=dice.choice([4_000, 100_000]))},
        )
        judge.set_cap(settings.max_concurrent)
        self.life = life
        self.supervisor = Supervisor(Ports(life, life, life, publish, _now, str, attended=True), settings)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.supervisor.run)
            for conversation_id in self.ids:
                nursery.start_soon(self.ask, conversation_id, m.Recover())
            yield life, nursery
            self.supervisor.tell(m.Shutdown())
            nursery.cancel_scope.relative_deadline = 10
        judge.check(not nursery.cancel_scope.cancel_called, "something was still running or waiting at exit")
        judge.check(life.dead or not judge.running, "a run had no outcome at exit")
        judge.running.clear()

    async def ask(self, conversation_id, message):
        life = self.life
        with contextlib.suppress(WhalepodError):
            await self.supervisor.request(conversation_id, message)
            if isinstance(message, m.Send) and not life.dead:
                self.judge.acknowledged.add((conversation_id, message.prompt.client_request_id))

    async def meddle(self, nursery):
        for _ in range(self.dice.randint(3, 25)):
            conversation_id, message = self.next_move()
            if message is not None:
                nursery.start_soon(self.ask, conversation_id, message)
            await self.world.pause(1.5)

    def next_move(self):
        dice, judge = self.dice, self.judge
        move = dice.choice(MOVES)
        chat = dice.choice(self.ids)
        own = [turn for turn in self.turns if turn[0] == chat]
        _, generation, _ = (
            own[-1] if own and dice.random() < 0.8 else dice.choice(own or [(chat, "stale", "")])
        )
        prompt = Prompt(f"r{next(self.request_ids)}", "Do it", _now())
        match move:
            case "send":
                self.sent.append((chat, prompt))
                return chat, m.Send(evolve(prompt, timeout_seconds=dice.choice([None] * 9 + [1])))
            case "guide" | "continue" | "compact":
                return chat, m.Send(
                    evolve(prompt, task=move, source_generation_id=None if move == "compact" else generation)
                )
            case "retry":
                _, generation, _ = dice.choice(own[-3:] or [(chat, "stale", "")])
                seen = {each for _, each, _ in own[: dice.choice([None, None, -1])]}
                judge.agreed[prompt.client_request_id] = seen
                self.sent.append((chat, prompt := evolve(prompt, text="", replacing=generation)))
                return chat, m.Send(prompt, Seen(seen))
            case "repeat" | "remove" if self.sent:
                chat, prompt = dice.choice(self.sent)
                if move == "repeat":
                    return chat, m.Send(prompt, Seen(judge.agreed.get(prompt.client_request_id, ())))
                judge.withdrawn.add(prompt.client_request_id)
                return chat, m.EditPrompt(prompt.client_request_id, None)
            case "answer" if judge.questions:
                return self.answer(
                    judge.questions.pop(dice.randrange(len(judge.questions))), dice.random() < 0.8
                )
            case "stop" if (running := judge.subagents.get(generation)) and dice.random() < 0.7:
                return chat, m.Stop(generation, dice.choice(running))
            case "stop":
                return chat, m.Stop(generation)
            case "resume":
                return chat, m.ReleasePrompts()
            case "mode":
                return chat, m.Update(choices=Choices(mode=dice.choice(MODES)))
            case "undo" if self.undos and dice.random() < 0.3:
                return self.undos[-1][0], m.Stop(f"undo-{self.undos[-1][1]}")
            case "undo":
                self.undos.append((chat, generation))
                return chat, m.Undo(UndoRequest([generation]))
            case "merge":
                check = dice.choice([None, "test", "test"])
                self.merges.append((chat, f"{'checked' if check else 'plain'} {prompt.client_request_id}"))
                return chat, m.MergeWork(self.merges[-1][1], dice.random() < 0.5, check)
            case "checkout" if self.merges and dice.random() < 0.3:
                return self.merges[-1][0], m.Stop(self.merges[-1][1])
            case "checkout":
                return chat, dice.choice([m.UpdateWork, m.UnmergeWork, m.DiscardWork])("other")
            case "cap":
                judge.set_cap(cap := dice.randint(1, 4))
                self.supervisor.configure(evolve(self.supervisor.settings, max_concurrent=cap))
        return chat, None

    def answer(self, question, yes):
        if isinstance(question, ev.PhaseChanged):
            return question.conversation_id, m.AnswerSpending(question.generation_id, yes)
        decision = m.Decision(yes, self.dice.choice([None, None, "conversation"]))
        return question.conversation_id, m.Decide(question.generation_id, question.tool_calls[0].id, decision)

    async def see_it_through(self):
        """With no more faults and a user who agrees to everything, all work ends: nothing is wedged."""
        with trio.move_on_after(3600) as patience:
            await trio.sleep(1)
            for conversation_id in self.ids:
                await self.ask(conversation_id, m.ReleasePrompts())
            while any(map(self.supervisor.is_awake, self.ids)):
                while self.judge.questions:
                    await self.ask(*self.answer(self.judge.questions.pop(), True))
                await trio.sleep(2)
        self.judge.check(not patience.cancelled_caught, f"wedged: {self.supervisor.statistics()}")


if __name__ == "__main__":
    first, number = map(int, sys.argv[1:])
    failed = 0
    for seed in range(first, first + number):
        if breaches := simulate(seed).breaches:
            failed += 1
            print(f"seed {seed} {breaches[0]}", flush=True)
    print(f"{number - failed} passed, {failed} failed")
    sys.exit(bool(failed))
