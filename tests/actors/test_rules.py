"""What "always allow" covers, where it applies, and taking it back."""

import json

import pytest

import whalepod
from tests.support.harness import rig, runtime_on, workspace_in
from tests.support.simulation import Reply, call, simulation
from whalepod import Decision, InvalidInput, NotFound
from whalepod_actors.ports.tools import Action, LeadingWords
from whalepod_actors.rules.permissions import Verdict, authority_for
from whalepod_protocol import events
from whalepod_protocol.timeline import Preview

FILES = {"a": "1\n", "b": "2\n", "c": "3\n"}


def command(line, **more):
    return call("run_terminal_command", command=line, **more)


def edit(path):
    return call("edit_file", path=path, search=FILES[path].strip(), replace="x")


def in_turn(*calls):
    return [Reply(calls=[each]) for each in calls]


def verdict(decision="approve", risk="routine"):
    return {"change_review": Reply.json(decision=decision, risk=risk, confidence="high", reason="Because.")}


class Person:
    """Gives one answer, and rejects whatever else is asked."""

    def __init__(self, answer):
        self.answer, self.asked = answer, []

    def __call__(self, request):
        self.asked.append(request)
        return len(self.asked) == 1 and self.answer

    @property
    def offers(self):
        return [(offer.scope, offer.subjects) for offer in self.asked[0].question.scopes]


def statuses(r):
    return [result.status for result in r.results]


def save_rules(tmp_path, *rules):
    """As the first release wrote them."""
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home/rules.json").write_text(json.dumps({workspace_in(tmp_path).as_uri(): rules}))


@pytest.mark.parametrize("always", ["conversation", "workspace"])
async def test_leading_words_cover_other_arguments_and_no_other_command(tmp_path, always):
    person = Person(Decision(True, always, scope="words"))
    lines = ["git version | tail -60", "git version | tail -20", "tail a", "git init", "tail a > m"]
    async with rig(tmp_path, in_turn(*map(command, lines)), FILES, approve=person) as r:
        await r.run()
    assert person.offers == [("words", ("git version", "tail")), ("exact", (lines[0],))]
    assert statuses(r) == ["completed"] * 3 + ["rejected"] * 2


@pytest.mark.parametrize(
    ("scope", "second"), [(None, "completed"), ("exact", "completed"), ("edits", "rejected")]
)
async def test_always_is_no_wider_than_the_scope_that_was_offered_and_chosen(tmp_path, scope, second):
    person = Person(Decision(True, "workspace", scope=scope))
    async with rig(
        tmp_path, in_turn(command("tail a"), command("tail b"), edit("a")), FILES, approve=person
    ) as r:
        await r.run("one")
        await r.run("two")
    assert statuses(r) == ["completed", "rejected", "rejected", second, "rejected", "rejected"]


async def test_only_the_words_that_no_rule_covers_yet_are_offered(tmp_path):
    person = Person(False)
    async with rig(tmp_path, in_turn(command("make -j2 | tail")), approve=person, allow=["tail"]) as r:
        await r.run()
    assert person.offers[0] == ("words", ("make",))


async def test_all_edits_leave_out_moving_and_deleting(tmp_path):
    person = Person(Decision(True, "conversation", scope="edits"))
    script = in_turn(
        edit("a"),
        call("create_file", path="new", content="x"),
        call("apply_patch", path="b", diff="@@\n-2\n+x\n"),
        call("apply_patch", path="c", diff="--- a/c\n+++ /dev/null\n@@ -1 +0,0 @@\n-3\n"),
        call("delete_file", path="c"),
        call("move_file", path="c", to="d"),
    )
    async with rig(tmp_path, script, FILES, approve=person) as r:
        await r.run()
    assert statuses(r) == ["completed"] * 3 + ["rejected"] * 3


async def test_a_deletion_says_that_always_means_all_deletions(tmp_path):
    person = Person(False)
    async with rig(tmp_path, in_turn(call("delete_file", path="a")), FILES, approve=person) as r:
        await r.run()
    assert [offer.description for offer in person.asked[0].question.scopes] == ["deleting any file"]


async def test_rules_of_the_first_release_mean_what_they_meant(tmp_path):
    save_rules(tmp_path, "command in './': tail a", "edit_file")
    script = in_turn(
        *(command("tail a"), edit("b")),
        *(
            command("tail a b"),
            call("start_job", command="tail a"),
            call("create_file", path="n", content=""),
        ),
    )
    async with rig(tmp_path, script, FILES, approve=Person(False)) as r:
        await r.run()
        covers = [rule.covers.description for rule in await r.runtime.rules()]
    assert statuses(r) == ["completed"] * 2 + ["rejected"] * 3
    assert covers == ["exactly the command `tail a` in ./", "any call of the tool edit_file"]


@pytest.mark.parametrize(
    ("allow", "expected"),
    [
        ([], ["rejected", "rejected"]),
        (["edits"], ["completed", "rejected"]),
        (["tool:edit_file", "touch"], ["completed", "completed"]),
        (["exact:touch m"], ["rejected", "completed"]),
        (["exact:touch", "touch m && true"], ["rejected", "rejected"]),
    ],
)
async def test_where_no_one_can_be_asked_only_passed_rules_apply(tmp_path, allow, expected):
    save_rules(tmp_path, "edit_file", "command in './': touch m")
    async with rig(tmp_path, in_turn(edit("a"), command("touch m")), FILES, allow=allow) as r:
        await r.run()
    assert statuses(r) == expected


async def test_a_hosts_tool_can_be_allowed_by_name(tmp_path):
    @whalepod.tool
    def refund() -> None:
        """Pay it back."""

    async with rig(tmp_path, in_turn(call("refund")), tools=[refund], allow=["tool:refund"]) as r:
        await r.run()
    assert statuses(r) == ["completed"]


@pytest.mark.parametrize(
    "rule",
    ["", "bash", "python -c", "sudo", "uv run", "rm", "rm -rf a", "npm *", "a 'b", "tool:no", "start_job"],
)
async def test_a_rule_that_is_too_wide_or_means_nothing_is_refused(tmp_path, rule):
    with pytest.raises(InvalidInput, match=r"Cannot allow|No rule can allow"):
        async with whalepod.open_runtime(tmp_path, home=tmp_path / "home", allow=[rule]):
            pass


@pytest.mark.parametrize(
    ("line", "review", "asks"),
    [
        ("cat a", verdict("revise"), False),
        ("cat a", verdict(risk="critical"), True),
        ("cat .env", verdict(), True),
        ("cat ${X:-$(cat .env)}", verdict(), True),
        ("cat <<E\n$(cat .env)\nE", verdict(), True),
        ("cat a; fi )", verdict(risk="elevated"), True),
    ],
)
async def test_what_no_rule_covers(tmp_path, line, review, asks):
    save_rules(tmp_path, "words:cat", f"command in './': {line}")
    options = {"mode": "auto-approve", "approve": Person(False), "simulator": review}
    async with rig(tmp_path, in_turn(command(line)), {".env": "A=b", **FILES}, **options) as r:
        await r.run()
    assert statuses(r) == ["rejected"]
    assert [asked.tool_calls[0].can_always_allow for asked in r.heard(events.ConfirmationRequired)] == [
        False
    ] * asks


async def test_a_private_chat_keeps_its_rules_to_itself(tmp_path):
    person = Person(Decision(True, "workspace"))
    script = dict.fromkeys(["one", "two"], in_turn(command("echo confidential")))
    async with rig(tmp_path, script, approve=person) as r:
        chat = await r.runtime.new_conversation(private=True)
        await chat.run("one")
        await chat.run("two")
        assert not (tmp_path / "home/rules.json").exists()
    assert statuses(r) == ["completed"] * 2
    assert person.asked[0].question.conversation_only


@pytest.mark.parametrize("always", ["conversation", "workspace"])
async def test_a_revoked_rule_stays_revoked(tmp_path, always):
    person = Person(Decision(True, always, scope="words"))
    async with simulation(dict.fromkeys(["Go", "again"], in_turn(command("echo a | tail")))) as sim:
        async with runtime_on(sim, tmp_path, approve=person) as r:
            chat = (await r.start()).chat
            await r.until(events.StreamDone)
            echo, tail = await chat.rules()
            assert (echo.kept_for, echo.covers.subjects) == (always, ("echo",))
            await chat.revoke_rule(echo.id)
            with pytest.raises(NotFound, match="no rule"):
                await chat.revoke_rule(echo.id)
        async with runtime_on(sim, tmp_path, approve=person) as r:
            chat = await r.runtime.conversation(chat.id)
            assert await chat.rules() == [tail]
            await chat.run("again")
    assert statuses(r) == ["rejected"]


@pytest.mark.parametrize(
    ("risk", "rules", "authority"),
    [
        ("routine", [], "reviewer"),
        ("routine", ["words:make"], "reviewer"),
        ("routine", ["words:make", "this line"], "rule"),
        ("elevated", ["words:make"], "words"),
        ("elevated", [], None),
    ],
)
def test_the_authority_is_the_one_that_grants_the_most(risk, rules, authority):
    action = Action("change", Preview("Run"), None, rule="this line", commands=(LeadingWords(("make",)),))
    assert authority_for(action, Verdict("approve", risk, "high"), "auto-approve", rules) == authority
