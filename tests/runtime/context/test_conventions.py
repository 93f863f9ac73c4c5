"""Instructions and skills as other agents' users lay them out, and what they must not reach."""

import pytest

from tests.support.context import Briefing, statuses
from tests.support.repository import write
from whalepod.context import imports, skills
from whalepod_actors.ports.workspace import Context

SKILL = "---\ndescription: Does things.\n---\n"


def reasons(context):
    return {item.label: item.note for item in context.items if item.status == "omitted"}


async def test_claude_md_counts_only_where_there_is_no_agents_md(tmp_path, work):
    write(work, {"AGENTS.md": "OURS", "CLAUDE.md": "THEIRS", "a/.claude/CLAUDE.md": "NESTED"})
    write(work, {"b/AGENTS.md": "B", "b/CLAUDE.md": "@AGENTS.md\n", "c/AGENTS.md": "C"})
    (work / "c/CLAUDE.md").symlink_to("AGENTS.md")
    chat = Briefing(tmp_path)
    first = await chat.turn()
    assert (reasons(first), "THEIRS" in first.text) == ({"./CLAUDE.md": "./AGENTS.md takes its place"}, False)
    near = statuses(await chat.near("./a/x", "./b/x", "./c/x"))
    assert near == dict.fromkeys(["./a/.claude/CLAUDE.md", "./b/AGENTS.md", "./c/AGENTS.md"], "included")
    assert await chat.turn() == Context()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_named_files_are_taken_in_once_and_withdrawn(tmp_path, work, ending):
    lines = ["@docs/a.md", "See @README, or ask @sam about @scope/name.", "`@no.md`", "```", "@no.md", "```"]
    write(
        work, {"README": "R", "no.md": "NO", "docs/a.md": "@../AGENTS.md @b\\ c.md", "docs/b c.md": "@a.md"}
    )
    (work / "AGENTS.md").write_bytes(ending.join([*lines, "- @gone.md"]).encode("utf-8-sig"))
    chat = Briefing(tmp_path)
    taken = dict.fromkeys(["./AGENTS.md", "./docs/a.md", "./README", "./docs/b c.md"], "included")
    assert statuses(await chat.turn()) == taken | {"./gone.md": "omitted"}
    assert await chat.turn() == Context()
    write(work, {"docs/a.md": "New"})
    assert '"./docs/b c.md" is no longer a part' in (await chat.turn()).text


@pytest.mark.parametrize("owner", ["work", "home"])
@pytest.mark.parametrize("name", ["../out.md", "{base}/out.md", "~/out.md", ".env", ".git/config"])
async def test_a_named_file_is_never_a_secret_or_outside(tmp_path, work, own_home, owner, name):
    write(tmp_path, {"out.md": "PRIVATE", f"{owner}/.env": "PRIVATE", f"{owner}/.git/config": "PRIVATE"})
    write(own_home, {"out.md": "PRIVATE"})
    write(tmp_path / owner, {"AGENTS.md": "@" + name.format(base=tmp_path)})
    context = await Briefing(tmp_path).turn(trusted=False)
    assert ("PRIVATE" in context.text, len(reasons(context))) == (False, 1)


async def test_the_workspace_cannot_name_or_link_its_way_into_the_repository(tmp_path, work):
    write(tmp_path, {".git/HEAD": "", "out.md": "PRIVATE", ".env": "PRIVATE", "AGENTS.md": "@.env"})
    write(work, {"AGENTS.md": "@../out.md\n@link.md"})
    (work / "link.md").symlink_to(tmp_path / "out.md")
    context = await Briefing(tmp_path).turn(trusted=False)
    assert ("PRIVATE" in context.text, set(reasons(context))) == (
        False,
        {"../.env", "../out.md", "./link.md"},
    )


async def test_nothing_above_counts_without_a_repository_or_in_one_of_dotfiles(tmp_path, work, own_home):
    write(tmp_path, {"AGENTS.md": "ABOVE"})
    assert await Briefing(tmp_path).turn() == Context()
    write(own_home, {".git/HEAD": "", "AGENTS.md": "ABOVE"})
    assert await Briefing(tmp_path, folders=[own_home / "project"]).turn(trusted=False) == Context()


async def test_named_files_are_bounded_in_depth_and_number(tmp_path, work):
    write(work, {"AGENTS.md": "@0.md"} | {f"{n}.md": f"@{n + 1}.md" for n in range(40)})
    assert list(reasons(await Briefing(tmp_path).turn())) == [f"./{imports.MAX_DEPTH}.md"]
    write(work, {"AGENTS.md": " ".join(f"@{n}.md" for n in range(40))})
    assert list(reasons(await Briefing(tmp_path).turn())) == [f"./{imports.MAX_FILES}.md"]


async def test_each_skill_that_is_left_out_is_listed_once_with_its_reason(tmp_path, work, own_home):
    write(work / ".agents/skills", {"a/SKILL.md": SKILL, "bare/SKILL.md": "Text", "empty/other.md": ""})
    (work / ".claude/skills").mkdir(parents=True)
    (work / ".claude/skills/a").symlink_to(work / ".agents/skills/a")
    write(own_home / ".claude/skills", {"a/SKILL.md": SKILL, "b/SKILL.md": SKILL})
    chat = Briefing(tmp_path)
    context = await chat.turn()
    assert "\na: Does things.\nb: Does things.\n" in context.text
    assert reasons(context) == {
        "./.agents/skills/bare": "it has no description in its front matter, so only /bare calls it",
        "./.agents/skills/empty": "its SKILL.md cannot be used, as it does not exist",
        "~/.claude/skills/a": "./.agents/skills/a has the same name",
    }
    assert await chat.turn() == Context()


async def test_skills_past_the_limit_are_counted(tmp_path, work):
    write(work / ".agents/skills", {f"{n:03}/SKILL.md": SKILL for n in range(skills.MAX_SKILLS + 50)})
    labels = list(reasons(await Briefing(tmp_path).turn()))
    assert (labels[0], labels[-1], len(labels)) == ("./.agents/skills/100", "20 more skills", 31)
