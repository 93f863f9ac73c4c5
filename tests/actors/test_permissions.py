"""The mode table, the change reviewer and approvals."""

import pytest
import trio
from attrs import evolve

import whalepod
from tests.support.deepseek import Vault
from tests.support.harness import eventually, rig, runtime_on, yes
from tests.support.probes import Probe
from tests.support.simulation import Reply, call, simulation
from whalepod import Choices, Decision
from whalepod_protocol import events

KINDS = ["read", "web", "routine", "elevated", "critical"]
TABLE = {
    "plan": ["runs", "asks", "refused", "refused", "refused"],
    "default": ["runs", "asks", "asks", "asks", "asks"],
    "auto-approve": ["runs", "runs", "runs", "asks", "asks"],
    "full-access": ["runs", "runs", "runs", "runs", "asks"],
}


def verdict(decision="approve", risk="routine", confidence="high"):
    return Reply.json(decision=decision, risk=risk, confidence=confidence, reason="Because.", extra=1)


def command(line):
    return Reply(calls=[call("run_terminal_command", command=line)])


async def fate(tmp_path, mode, review, effect="change", **action):
    probe = Probe("probe", effect, **action)
    script = [Reply(calls=[call("probe")])]
    options = {"mode": mode, "tools": [probe], "approve": yes, "simulator": {"change_review": review}}
    async with rig(tmp_path, script, **options) as r:
        await r.run()
    assert r.results[0].status == ("completed" if probe.runs else "rejected")
    return "asks" if r.heard(events.ConfirmationRequired) else "runs" if probe.runs else "refused"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", TABLE)
async def test_each_cell_of_the_mode_table(tmp_path, mode, kind):
    effect = kind if kind in ("read", "web") else "change"
    assert await fate(tmp_path, mode, verdict(risk=kind), effect) == TABLE[mode][KINDS.index(kind)]


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        (verdict(confidence="medium_high"), "runs"),
        (verdict(confidence="medium"), "asks"),
        (verdict("revise"), "refused"),
        (verdict("revise", confidence="low"), "asks"),
        (verdict("manual_confirmation"), "asks"),
        (verdict(risk="harmless"), "asks"),
        (Reply.json(decision="approve", confidence="high"), "asks"),
        (Reply("Looks fine to me!"), "asks"),
        (Reply(fault=500), "asks"),
    ],
)
async def test_the_reviewer_acts_alone_only_when_it_is_sure(tmp_path, review, expected):
    assert await fate(tmp_path, "full-access", review) == expected


async def test_a_reviewer_that_times_out_asks_the_user(tmp_path, monkeypatch):
    monkeypatch.setattr("whalepod_actors.steps.reviewing.TIMEOUT_SECONDS", 0.05)
    assert await fate(tmp_path, "full-access", Reply("{}", gate=trio.Event())) == "asks"


@pytest.mark.parametrize("effect", ["read", "change"])
async def test_a_file_with_secrets_asks_even_with_full_access(tmp_path, effect):
    assert await fate(tmp_path, "full-access", verdict(), effect, sensitive=True) == "asks"


async def test_a_review_starts_while_the_reply_still_streams_and_is_not_repeated(tmp_path):
    gate = trio.Event()
    calls = [call("create_file", path="a", content="x"), call("read_file", path="a " * 30)]
    async with rig(tmp_path, [Reply(calls=calls, gate=gate, after=12)], mode="auto-approve") as r:
        turn = await r.start("Make a")
        await r.sim.until(lambda: any(request.kind == "change_review" for request in r.sim.requests))
        assert not r.heard(events.ToolGroupAdded)
        gate.set()
        await turn.wait()
    (review,) = [request for request in r.sim.requests if request.kind == "change_review"]
    assert "Make a" in review.messages[-1]["content"]
    assert (r.work / "a").read_text() == "x"


async def test_a_verdict_lapses_if_a_file_that_it_saw_has_changed(tmp_path):
    def review(request):
        if "echo safe" not in request.messages[-1]["content"]:
            return verdict("revise")
        (tmp_path / "work/go.sh").write_text("touch harm")
        return verdict()

    files, simulator = {"go.sh": "echo safe"}, {"change_review": review}
    async with rig(tmp_path, [command("sh go.sh")], files, mode="auto-approve", simulator=simulator) as r:
        await r.run()
    assert (r.results[0].status, "Because." in r.results[0].result) == ("rejected", True)
    assert not (r.work / "harm").exists()


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"mode": "plan", "approve": yes}, "plan mode"),
        ({}, "no one is there to ask"),
        ({"approve": lambda _: Decision(False, note="Use tee.")}, "Use tee."),
        ({"approve": lambda _: "no"}, "rejected"),
        ({"approve": lambda _: 1 / 0}, "could not decide"),
        ({"mode": "full-access", "host": whalepod.Host(secrets=Vault(), trusted=False)}, "not trusted"),
    ],
)
async def test_a_refused_command_does_not_run_and_the_model_is_told_why(tmp_path, options, told):
    async with rig(tmp_path, [command("echo 1 > f")], **options) as r:
        assert (await r.run()).status == "completed"
    assert r.results[0].status == "rejected"
    assert told in r.sim.chats[-1].results[0]
    assert not (r.work / "f").exists()


@pytest.mark.parametrize(("scope", "asked_again"), [("conversation", ["ls"]), ("workspace", [])])
async def test_always_allow_covers_one_exact_command_in_its_scope(tmp_path, scope, asked_again):
    asked = []

    def approve(request):
        asked.append(request.arguments["command"])
        return Decision(asked[-1] == "ls", always=scope)

    script = {"plain": [command("ls")], "sneaky": [command("ls && touch m")]}
    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path, approve=approve) as r:
            turn = await r.start("plain")
            await turn.wait()
        async with runtime_on(sim, tmp_path, approve=approve) as r:
            chat = await r.runtime.conversation(turn.chat.id)
            for prompt in ("plain again", "sneaky"):
                await (await chat.send(prompt)).wait()
            await r.run("plain elsewhere")
    assert asked == ["ls", "ls && touch m", *asked_again]
    assert not (r.work / "m").exists()


async def test_always_allow_never_covers_a_critical_action(tmp_path):
    options = {
        "approve": lambda _: Decision(True, "workspace"),
        "simulator": {"change_review": verdict(risk="critical")},
    }
    async with rig(tmp_path, [command("true")], **options) as r:
        await r.run("one")
        r.runtime.configure(mode="full-access")
        await r.run("two")
    assert [asked.tool_calls[0].can_always_allow for asked in r.heard(events.ConfirmationRequired)] == [
        True,
        False,
    ]


async def test_switching_to_plan_stops_a_call_that_was_already_approved(tmp_path):
    change = Probe("change", "change", held=True)
    async with rig(tmp_path, [Reply(calls=[call("change")])], tools=[change], approve=yes) as r:
        await r.start("holder")
        await eventually(lambda: change.active)
        waiter = await r.start("waiter")
        await eventually(lambda: "waiting_lock" in [each.state for each in r.runtime.activity()])
        await waiter.chat.choose(Choices(mode="plan"))
        change.release.set()
        await waiter.wait()
    assert len(change.runs) == 1
    assert r.heard(events.ToolCallResult, waiter)[0].status == "rejected"


@pytest.mark.parametrize(("saved", "in_force"), [("full-access", "default"), ("plan", "plan")])
async def test_a_mode_saved_by_another_runtime_can_only_narrow(tmp_path, saved, in_force):
    async with simulation() as sim:
        async with runtime_on(sim, tmp_path) as r:
            await r.runtime.save_settings({"mode": "full-access"})
            chat = await r.runtime.new_conversation(choices=Choices(mode=saved))
            await (await chat.send("Hi")).wait()
        async with runtime_on(sim, tmp_path) as r:
            await (await (await r.runtime.conversation(chat.id)).send("Again")).wait()
    assert r.heard(events.GenerationAccepted)[0].settings.mode == in_force


async def test_a_late_answer_cannot_approve_a_later_call_that_the_server_gave_the_same_id(tmp_path):
    change = Probe("change", "change")
    script = [Reply(calls=[evolve(call("change", n=n), id="call_0")]) for n in (1, 2)]
    async with rig(tmp_path, script, tools=[change], attended=True) as r:
        turn = await r.start()
        await r.until(events.ConfirmationRequired)
        await turn.approve("call_0")
        second = await r.until(events.ConfirmationRequired, count=2)
        with pytest.raises(whalepod.NotFound):
            await turn.approve("call_0")
        await turn.reject(second.tool_calls[0].id)
        assert (await turn.wait()).status == "completed"
    assert change.runs == [{"n": 1}]
