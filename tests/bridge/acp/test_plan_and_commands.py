import asyncio

from tests.support.acp import editor_on
from tests.support.repository import write
from tests.support.simulation import Reply, call, simulation_in_thread

SKILL = "---\ndescription: Cut a release.\nargument-hint: [version]\n---\nBODY"
STEP = {"content": "Tag it", "status": "in_progress"}


def test_skills_are_commands_and_the_checklist_is_the_plan(tmp_path):
    def commands(editor):
        return [update["availableCommands"] for update in editor.of("available_commands_update")]

    async def main(sim):
        async with editor_on(sim, tmp_path, {".agents/skills/release/SKILL.md": SKILL}) as editor:
            session = await editor.new()
            await editor.until(lambda: commands(editor))
            release = {"name": "release", "description": "Cut a release.", "input": {"hint": "[version]"}}
            assert commands(editor) == [[release]]

            write(editor.work, {".claude/skills/tag/SKILL.md": SKILL})
            await editor.say(session, "/release 2")
            await editor.until(lambda: len(commands(editor)) == 2)
            assert commands(editor)[1] == [release, release | {"name": "tag"}]
            assert b"BODY" in sim.chats[0].raw

            await editor.agent.load_session(cwd=str(editor.work), mcp_servers=[], session_id=session)
            await editor.until(lambda: len(commands(editor)) == 3)
            assert [plan["entries"] for plan in editor.of("plan")] == [[STEP | {"priority": "medium"}]] * 2

    calls = [call("todo_write", todos=[STEP]), call("todo_write", todos=[STEP | {"content": ""}])]
    with simulation_in_thread([Reply(calls=calls)]) as sim:
        asyncio.run(main(sim))
