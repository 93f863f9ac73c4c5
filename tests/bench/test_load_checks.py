"""The load test's checks and figures, against a scripted runtime that breaks one promise at a time."""

import itertools
import json
import math
import time

import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from whalepod_bench.load.client import Link, open_client
from whalepod_bench.load.driver import drive, plan_task
from whalepod_bench.load.model import ModelLog, Served
from whalepod_bench.load.page import render_page
from whalepod_bench.load.record import Record
from whalepod_bench.load.report import build_report
from whalepod_bench.load.scenario import Scenario
from whalepod_bench.load.spans import lanes, levels, percentiles, slot_seconds
from whalepod_bench.load.stamps import stamped
from whalepod_bench.load.tasks import COMMAND_LOG
from whalepod_bench.load.turn import Delays, Turn

QUIET = {"mix": {"chat": 1}, "reasoning_deltas": 0, "text_deltas": 3, "stops": 0, "steers": 0}
DONE = {"type": "streamDone", "status": "completed"}
GROUP = {"type": "streamTimelineToolGroup", "event": {"toolCallIds": ["a"]}}
RESULT = {"type": "toolCallResult", "toolCallId": "a", "toolName": "read_file", "status": "completed"}


def delta(start, count, event_id="e"):
    return {"type": "streamTimelineDelta", "eventId": event_id, "content": "".join(stamped(start, count))}


async def observe(events, on_prompt=lambda: None, **changes):
    """Run a scenario against a runtime that answers every prompt with these events."""
    to_client, from_runtime = trio.open_memory_channel(math.inf)
    scenario = Scenario(**QUIET | {"conversations": 1, "turns": 1} | changes)
    record = Record(scenario=scenario, target="a script", model=ModelLog([], []))

    async def answer(text):
        request = json.loads(text)
        answers = [{"type": "protocolReady", "requestId": request.get("requestId")}]
        if request["type"] == "sendMessage":
            on_prompt()
            name = request["clientRequestId"]
            ids = {"clientRequestId": name, "conversationId": name}
            record.stored[name] = "completed"
            turn = [{"type": "generationAccepted"}, *events]
            answers = [
                {"type": "messageQueued", **ids},
                *(each | ids | {"generationId": name} for each in turn),
            ]
        for each in answers:
            to_client.send_nowait(json.dumps(each))

    async with open_client(Link(answer, from_runtime.receive, 0), record.delays, scenario) as client:
        record.clients, record.started_at = [client], time.monotonic()
        await drive(scenario, [client])
        await client.ask("getSettings")
    record.ended_at = time.monotonic()
    return record


def breaches(record):
    report = build_report(record)
    found = [example for check in report["checks"] for example in check["examples"]]
    assert report["passed"] == (not found)
    return found


async def test_a_retried_attempt_that_is_taken_back_breaks_nothing():
    reset = {"type": "streamTimelineReset", "eventIds": ["old"]}
    assert breaches(await observe([delta(0, 2, "old"), reset, GROUP, RESULT, delta(0, 3), DONE])) == []


@pytest.mark.parametrize(
    ("events", "breach"),
    [
        ([delta(0, 3), DONE, DONE], "had 2 outcomes"),
        ([delta(0, 3), DONE, delta(3, 1)], "1 events after its outcome"),
        ([delta(0, 2), DONE], "shows 2 of 3 deltas"),
        ([delta(0, 2, "old"), delta(0, 3), DONE], "shows 5 of 3 deltas"),
        ([delta(0, 1), delta(2, 1), delta(1, 1), DONE], "out of order"),
        ([GROUP, delta(0, 3), DONE], "no result for a"),
        ([GROUP, RESULT, RESULT, delta(0, 3), DONE], "a second result for a"),
        ([DONE | {"status": "cancelled"}], "was cancelled unasked"),
        ([DONE | {"status": "cancelled"}], "ended as cancelled, and history has completed"),
        ([{"type": "streamError", "error": "boom", "code": "unavailable"}], "c0-t0 failed: boom"),
    ],
)
async def test_a_broken_promise_is_a_breach(events, breach):
    assert breach in " ".join(breaches(await observe(events)))


async def test_tidying_up_waits_to_learn_of_a_conversation_whose_prompt_is_not_yet_stored():
    to_client, from_runtime = trio.open_memory_channel(math.inf)
    requests = []

    async def answer(text):
        requests.append(request := json.loads(text))
        if "requestId" in request:
            to_client.send_nowait(json.dumps({"type": "protocolReady", "requestId": request["requestId"]}))

    link, scenario = Link(answer, from_runtime.receive, 0), Scenario(**QUIET)
    async with open_client(link, Delays(), scenario) as client, trio.open_nursery() as nursery:
        client.start(Turn(plan_task(scenario, 0, 0), 0, 0))
        nursery.start_soon(client.delete_conversations)
        await trio.testing.wait_all_tasks_blocked()
        queued = {"type": "messageQueued", "conversationId": "late"}
        to_client.send_nowait(json.dumps(queued | {"clientRequestId": requests[1]["clientRequestId"]}))
    assert (requests[-1]["type"], requests[-1]["conversationId"]) == ("deleteConversation", "late")


async def test_a_silent_runtime_ends_the_run_with_a_lost_turn():
    assert breaches(await observe([], patience=0.05)) == ["c0-t0 had 0 outcomes"]


async def test_the_models_log_and_the_disk_are_checked(tmp_path):
    record = await observe([delta(0, 3), DONE], max_concurrent=1)
    record.model = ModelLog([Served(n, "0", 0, False, n, n + 1.5) for n in (0, 1)], ["Empty input messages"])
    record.workspaces = [tmp_path]
    (tmp_path / COMMAND_LOG).write_text("start:killed\nstart:a\nend:a\nstart:b\nstart:c\nend:b\n")
    assert breaches(record) == [
        "the model served 2 at once",
        "Empty input messages",
        "start:c came just before end:b",
    ]


async def test_a_threshold_fails_when_missed_or_unmeasured():
    limits = {"at_most": {"turns": 1, "latency_ms.stop.p99": 5}, "at_least": {"conversations": 2}}
    assert breaches(await observe([delta(0, 3), DONE], **limits)) == [
        "this run has no such figure",
        "it is 1",
    ]


async def test_a_stalled_client_still_counts_the_wait_of_later_arrivals():
    stalls = iter([0.2])
    record = await observe(
        [delta(0, 3), DONE], lambda: time.sleep(next(stalls, 0)), conversations=20, arrival_rate=1000
    )
    assert build_report(record)["latency_ms"]["queue_wait"]["p50"] > 100


async def test_the_page_keeps_error_text_as_text():
    page = render_page(build_report(await observe([{"type": "streamError", "error": "<script>"}])))
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_the_seed_decides_the_tasks():
    def plan(seed):
        return [plan_task(Scenario(seed=seed), number, 0) for number in range(50)]

    assert plan(1) == plan(1) != plan(2)


def test_percentiles_are_values_that_were_seen():
    assert percentiles(range(100, 0, -1)) == {"count": 100, "p50": 5e4, "p90": 9e4, "p99": 99e3, "max": 1e5}
    assert percentiles([])["p99"] is None


SPANS = st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8)).map(lambda s: (s[0], sum(s))), max_size=12)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(SPANS, SPANS, st.integers(1, 4))
def test_slot_use_equals_a_count_made_second_by_second(running, waiting, slots):
    counts = [
        [sum(start <= t < end for start, end in spans) for spans in (running, waiting)] for t in range(30)
    ]
    used = sum(min(slots, run) for run, wait in counts if wait)
    offered = sum(min(slots, run + wait) for run, wait in counts if wait)
    assert slot_seconds(running, waiting, slots) == (used, offered)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(SPANS.map(sorted))
def test_the_timeline_uses_as_few_lanes_as_the_peak_and_none_twice(spans):
    chosen = lanes(spans)
    assert len(set(chosen)) == max((level for _, level in levels(spans)), default=0)
    for (earlier, lane), (later, other) in itertools.combinations(zip(spans, chosen, strict=True), 2):
        assert lane != other or earlier[1] <= later[0]
