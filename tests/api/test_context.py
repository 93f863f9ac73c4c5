"""What a runtime puts beside a prompt: the date, a repository's instructions, skills and the checklist."""

import os
import time
from datetime import date
from itertools import pairwise

import pytest
import trio

import whalepod
from tests.support.harness import rig, runtime_on, yes
from tests.support.repository import write
from tests.support.simulation import Reply, call, render, simulation
from whalepod_protocol import events
from whalepod_protocol.skills import Skill
from whalepod_protocol.todos import Todo, latest_todos


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    return home


def skill(name, *fields, body=None, under=".agents"):
    front = "\n".join(fields or [f"description: About {name}."])
    return {f"{under}/skills/{name}/SKILL.md": f"---\n{front}\n---\n{body or f'BODY OF {name}'}"}


DEPLOY = skill("deploy", "description: Ships it.", "disable-model-invocation: true", "argument-hint: [stage]")


def said(request):
    return "\n".join(message["content"] or "" for message in request.messages[1:])


def left_out(r):
    items = (item for event in r.heard(events.ContextGathered) for item in event.items)
    return [(item.label, item.note) for item in items if item.status == "omitted" and item.kind != "git"]


def todos(*statuses):
    steps = [{"content": f"Step {n}", "status": status, "id": n} for n, status in enumerate(statuses, 1)]
    return Reply(calls=[call("todo_write", todos=steps)])


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be changed here")
async def test_the_date_and_folder_are_a_note_and_a_new_day_keeps_the_prefix(tmp_path, monkeypatch):
    days = []
    try:
        async with rig(tmp_path) as r:
            chat = await r.runtime.new_conversation()
            for zone in ("WEST+12", "EAST-14"):
                monkeypatch.setenv("TZ", zone)
                time.tzset()
                days.append(date.today().isoformat())
                await chat.run("Go")
    finally:
        monkeypatch.undo()
        time.tzset()
    first, second = r.sim.chats
    system, opening = (message["content"] for message in first.messages)
    folder = os.path.realpath(r.work)
    assert opening == f'<note>Today is {days[0]}. The working folder is "{folder}".</note>\n\nGo'
    assert (days[0] in system, folder in system) == (False, False)
    assert days[1] in second.messages[-1]["content"]
    assert render(second).startswith(render(first))


async def test_a_package_gets_its_repositorys_instructions_and_skills(tmp_path):
    write(tmp_path, {".git/HEAD": "", "CLAUDE.md": "OUTER @docs/style.md", "docs/style.md": "STYLE"})
    write(
        tmp_path, skill("release", under=".claude") | skill("lint") | {".agents/skills/lint/a.md": "DETAIL"}
    )
    script = [Reply(calls=[call("load_skill", name="release"), call("read_file", path="../CLAUDE.md")])]
    async with rig(tmp_path, script, {"AGENTS.md": "INNER", **skill("lint", "description: Ours.")}) as r:
        await r.run()
    text = said(r.sim.chats[0])
    assert text.index("OUTER") < text.index("STYLE") < text.index("INNER")
    assert "lint: Ours.\nrelease: About release.\n" in text
    assert left_out(r) == [("../.agents/skills/lint", "./.agents/skills/lint has the same name")]
    assert ("BODY OF release" in r.results[0].result, r.results[1].status) == (True, "error")


async def test_only_the_user_calls_a_skill_that_is_not_for_the_model(tmp_path):
    load = Reply(calls=[call("load_skill", name="deploy")])
    helper = Reply(calls=[call("subagent", description="Ship", prompt="/deploy now")])
    script = {"Ship": [load, helper, Reply("No.")], "/deploy now": Reply("No."), "/deploy eu": [load]}
    async with rig(tmp_path, script, DEPLOY | skill("lint")) as r:
        chat = await r.runtime.new_conversation()
        offered = [Skill("deploy", "Ships it.", "[stage]"), Skill("lint", "About lint.")]
        assert await chat.skills() == await r.runtime.skills() == offered
        await chat.run("Ship")
        assert "Only the user" in r.results[0].result
        assert "/deploy now" in [request.prompt for request in r.sim.chats]
        assert not any(b"Ships it" in each.raw or b"BODY OF" in each.raw for each in r.sim.chats)

        await chat.run("/deploy eu")
        opening = r.sim.chats[-2].messages[-1]["content"]
        assert ("BODY OF deploy" in opening, opening.endswith("\n/deploy eu")) == (True, True)
        assert r.results[-1].status == "completed"
        assert (await chat.view()).conversation.messages[2].content == "/deploy eu"
    reason = "it sets disable-model-invocation, so only /deploy calls it"
    assert left_out(r) == [("./.agents/skills/deploy", reason)]


@pytest.mark.parametrize("prompt", ["/deployment", "/deploy/a.py is slow", "Do not /deploy", "/usr is full"])
async def test_any_other_slash_is_text(tmp_path, prompt):
    async with rig(tmp_path, (), DEPLOY) as r:
        await r.run(prompt)
    assert (r.sim.chats[0].prompt, b"BODY OF" in r.sim.chats[0].raw) == (prompt, False)


async def test_skills_in_use_and_the_checklist_outlast_compactions_and_a_restart(tmp_path):
    load = Reply(calls=[call("load_skill", name="lint")])
    work = [load, todos("pending", "pending"), todos("completed", "in_progress"), Reply("word " * 3000)]
    async with simulation({"/deploy": work, "More": Reply("word " * 3000), "Last": Reply("Yes.")}) as sim:
        async with runtime_on(sim, tmp_path, DEPLOY | skill("lint") | skill("unused")) as r:
            chat = await r.runtime.new_conversation()
            await chat.run("/deploy")
            assert all(render(new).startswith(render(old)) for old, new in pairwise(sim.chats))
        for _ in range(3):
            async with runtime_on(sim, tmp_path) as r:
                chat = await r.runtime.conversation(chat.id)
                await chat.run("More")
                await (await chat.compact()).wait()
                await chat.run("Last")
            text = said(sim.chats[-1])
            assert not any(message["role"] == "tool" for message in sim.chats[-1].messages)
            assert [text.count(f"BODY OF {name}") for name in ("deploy", "lint", "unused")] == [1, 1, 0]
            assert "<todos>\ncompleted: Step 1\nin_progress: Step 2\n</todos>" in text
            assert "Today is" in text


async def test_the_checklist_is_the_latest_that_was_taken_even_if_it_is_an_earlier_one_again(tmp_path):
    script = [todos("pending"), todos("completed"), todos("pending"), todos("done"), todos(*["pending"] * 51)]
    async with rig(tmp_path, script, mode="plan") as r:
        turn = await r.start()
        await turn.wait()
        assert latest_todos((await turn.chat.view()).conversation.messages) == [Todo("Step 1", "pending")]
    assert [result.status for result in r.results] == ["completed"] * 3 + ["error"] * 2
    assert "in_progress" in r.results[3].result
    assert "at most 50" in r.results[4].result


async def test_a_hosts_own_todo_write_stays_its_own(tmp_path):
    def todo_write(text: str) -> str:
        """Note something down."""
        return f"Noted {text}."

    script = [Reply(calls=[call("todo_write", text="milk")])]
    async with rig(tmp_path, script, tools=[whalepod.tool(todo_write)], approve=yes) as r:
        await r.run()
    assert (r.results[0].result, r.heard(events.ToolGroupAdded)[0].tool_calls[0].kind) == (
        "Noted milk.",
        None,
    )


async def test_a_checkout_of_a_package_has_the_repositorys_instructions(tmp_path):
    write(tmp_path / "repo", {"AGENTS.md": "OUTER", "work/a.py": "", **skill("lint")})
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@b.test commit -qm First"):
        await trio.run_process(["git", *command.split()], cwd=tmp_path / "repo")
    async with simulation(()) as sim:
        options = {"home": tmp_path / "home", "base_url": sim.url, "api_key": sim.key}
        async with whalepod.open_runtime(tmp_path / "repo/work", **options) as runtime:
            chat = await runtime.new_conversation(isolated=True)
            assert [each.name for each in await chat.skills()] == ["lint"]
            await chat.run("/lint")
    assert ("OUTER" in said(sim.chats[0]), "BODY OF lint" in said(sim.chats[0])) == (True, True)
