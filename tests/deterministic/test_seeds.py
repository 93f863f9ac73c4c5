"""The simulation finds nothing in the actors as they are, and does find bugs that are planted in them."""

import contextlib

import pytest

from tests.deterministic.simulate import simulate
from tests.deterministic.world import Life
from whalepod_actors.call_order import CallOrder
from whalepod_actors.conversation import ConversationActor
from whalepod_actors.ledger import Ledger
from whalepod_actors.lending import Loan
from whalepod_actors.merge_line import MergeLine
from whalepod_actors.rules import turns
from whalepod_actors.rules.seen import Seen
from whalepod_actors.slots import Slots
from whalepod_actors.subagent_log import SubagentRecorder
from whalepod_actors.turn_log import TurnLog
from whalepod_actors.write_lock import WriteLock
from whalepod_protocol import events, journal
from whalepod_protocol.fold import State

pytestmark = pytest.mark.slow


def test_two_hundred_seeds_breach_nothing():
    judges = list(map(simulate, range(200)))
    assert {seed: judge.breaches for seed, judge in enumerate(judges) if judge.breaches} == {}
    assert any(judge.overlaps for judge in judges)
    assert any(judge.merges for judge in judges)
    assert any(judge.moves_during_checks for judge in judges)
    assert any(judge.subagents_at_once for judge in judges)
    assert any(judge.questions_at_once for judge in judges)


def test_a_seed_replays_exactly():
    for seed in range(5):
        assert simulate(seed).trace == simulate(seed).trace != simulate(seed + 1).trace


def commit_skips_the_disk_for(kind):
    commit = Ledger.commit

    async def hasty(self, *records):
        if isinstance(records[-1], kind):
            return [self.record(record) for record in records]
        return await commit(self, *records)

    return Ledger, "commit", hasty


def slots_are_not_counted():
    admit = Slots._admit
    return Slots, "_admit", lambda self, holder: (admit(self, holder), self._running.clear())


def lease_excludes_no_one():
    return WriteLock, "lease", lambda *_, **__: contextlib.nullcontext()


def open_calls_get_no_result():
    loose_ends = turns.loose_ends
    return turns, "loose_ends", lambda state: [r for r in loose_ends(state) if isinstance(r, journal.Told)]


def resets_are_not_journalled():
    keep = Ledger._keep
    return Ledger, "_keep", lambda self, record: isinstance(record, events.Reset) or keep(self, record)


def slot_is_never_given_back():
    want = ConversationActor._line_up
    return ConversationActor, "_line_up", lambda self: (setattr(self, "_has_slot", False), want(self))


def retry_rewinds_as_it_is_queued():
    send = ConversationActor._send

    async def hasty(self, message):
        position = await send(self, message)
        for prompt in self._ledger.state.conversation.queue[:1]:
            await self._rewind(prompt)
            self._ledger.record(journal.PromptQueued(prompt))
        return position

    return ConversationActor, "_send", hasty


def trash_keeps_nothing():
    async def keep_rewound(*_): ...

    return Life, "keep_rewound", keep_rewound


def every_turn_counts_as_seen():
    return Seen, "covers", lambda *_: True


def change_waits_for_no_read():
    return CallOrder, "is_first", lambda *_: True


def results_enter_as_they_come():
    return State, "_append_in_order", State._append


def calls_share_one_phase():
    enter = TurnLog.enter
    return TurnLog, "enter", lambda *args, by="", **details: enter(*args, **details)


def every_subagent_runs_on_its_parents_slot():
    return Slots, "_lent", lambda self, loans: set()


def parent_lends_nothing():
    return Slots, "lend", lambda self, lender, borrower: Loan(lender, borrower)


def subagents_intent_is_not_stored():
    async def commit(self, record):
        self.record(record)

    return SubagentRecorder, "commit", commit


def recovery_forgets_subagents():
    loose_ends = turns.loose_ends
    wrapped = events.SubagentEvent | journal.SubagentRecord
    return turns, "loose_ends", lambda state: [r for r in loose_ends(state) if not isinstance(r, wrapped)]


def merge_waits_for_no_turn():
    add = MergeLine.add
    return MergeLine, "add", lambda self, request: (add(self, request), self.advance(None))


@pytest.mark.parametrize(
    ("bug", "breach"),
    [
        (commit_skips_the_disk_for(journal.PromptQueued), "an acknowledged prompt is lost"),
        (commit_skips_the_disk_for(events.Terminal), "published before it was stored"),
        (commit_skips_the_disk_for(events.ToolCallMoved), "before its intent was stored"),
        (slots_are_not_counted(), "more runs than the cap"),
        (merge_waits_for_no_turn(), "a merge overlaps a turn"),
        (lease_excludes_no_one(), "two mutations overlap"),
        (open_calls_get_no_result(), "DeepSeek would refuse"),
        (resets_are_not_journalled(), "the restored timeline differs"),
        (slot_is_never_given_back(), "wedged"),
        (retry_rewinds_as_it_is_queued(), "before their retry started"),
        (trash_keeps_nothing(), "not in the trash"),
        (every_turn_counts_as_seen(), "an unseen turn was dropped"),
        (change_waits_for_no_read(), "a change overlaps a call of its turn"),
        (results_enter_as_they_come(), "results are out of order"),
        (calls_share_one_phase(), "the phase hides a question"),
        (every_subagent_runs_on_its_parents_slot(), "more runs than the cap"),
        (parent_lends_nothing(), "wedged"),
        (subagents_intent_is_not_stored(), "before its intent was stored"),
        (recovery_forgets_subagents(), "a subagent was left running"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_bug_is_caught(monkeypatch, bug, breach):
    monkeypatch.setattr(*bug)
    assert any(breach in found for seed in range(500) for found in simulate(seed).breaches)
