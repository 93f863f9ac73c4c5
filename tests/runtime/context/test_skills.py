import pytest

from tests.support.context import Briefing
from tests.support.repository import write
from tests.support.tools import Caller, make_context
from whalepod.context.skills import survey
from whalepod_actors.ports.tools import ToolError
from whalepod_actors.ports.workspace import Context


def skill(base, name, description="Does things.", body="BODY"):
    write(
        base,
        {f".agents/skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n---\n{body}"},
    )
    return base / ".agents/skills" / name


async def caller(base):
    context = make_context(base)
    return Caller(context._replace(skills=survey(context.roots).skills), "consult")


async def test_without_skills_there_is_no_tool(tmp_path, work):
    write(work, {".agents/skills/plain/notes.md": "No skill.", ".agents/skills/README": ""})
    assert not (await caller(tmp_path)).tools


async def test_only_names_and_descriptions_are_listed_and_only_once(tmp_path, work, own_home):
    folders = [skill(work, "release", "Of the project."), skill(own_home, "release"), skill(own_home, "pdf")]
    chat = Briefing(tmp_path)
    assert '">\nrelease: Of the project.\npdf: Does things.\n</context-' in (await chat.turn()).text
    assert await chat.turn() == Context()
    for folder in folders:
        (folder / "SKILL.md").unlink()
    assert "skills listed earlier are gone" in (await chat.turn()).text


@pytest.mark.parametrize(
    "description",
    [
        "Use: it's so",
        '"Use: it\'s so"',
        "'Use: it''s so'",
        ">-\n  Use:\n  it's so",
        "|\n  Use:\n\n  it's so\nx: y",
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_descriptions_as_people_write_them(tmp_path, work, description, ending):
    file = skill(work, "s", description) / "SKILL.md"
    file.write_bytes(file.read_text().replace("\n", ending).encode("utf-8-sig"))
    assert "\ns: Use: it's so\n</context-" in (await Briefing(tmp_path).turn()).text


async def test_the_tool_loads_a_body_and_the_files_beside_it(tmp_path, own_home):
    write(skill(own_home, "pdf"), {"forms/how.md": "DETAIL"})
    tools = await caller(tmp_path)
    assert "\nBODY\n" in (await tools.call("load_skill", name="pdf")).text
    assert "\nDETAIL\n" in (await tools.call("load_skill", name="pdf", file="forms/how.md")).text
    with pytest.raises(ToolError, match='The skills are: "pdf"'):
        await tools.call("load_skill", name="other")


@pytest.mark.parametrize("owner", ["work", "user"])
@pytest.mark.parametrize("file", ["../../../../private", "link", ".env", "absolute", "a\0b", "."])
async def test_the_tool_reads_nothing_else(tmp_path, owner, file):
    folder = skill(tmp_path / owner, "s")
    write(folder, {".env": "PRIVATE", "../../../../private": "PRIVATE"})
    (folder / "link").symlink_to(tmp_path / "private")
    with pytest.raises(ToolError, match="Cannot read"):
        await (await caller(tmp_path)).call(
            "load_skill", name="s", file=file.replace("absolute", f"{tmp_path}/private")
        )


async def test_a_linked_skill_counts_only_among_the_users_own(tmp_path, work, own_home):
    for base, name in ((work, "theirs"), (own_home, "mine")):
        (base / ".agents/skills").mkdir(parents=True)
        (base / ".agents/skills" / name).symlink_to(skill(tmp_path / "elsewhere", name))
    assert '">\nmine: Does things.\n</context-' in (await Briefing(tmp_path).turn()).text
