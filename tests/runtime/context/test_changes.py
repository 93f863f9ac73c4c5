import pytest
import trio

from tests.support.context import Briefing, statuses
from tests.support.repository import Turn, repository, shell, tree, write
from whalepod.context import changes
from whalepod.system import git
from whalepod_actors.ports.workspace import Context

STATUS, STAGED, UNSTAGED = "Git status of ./", "Staged changes in ./", "Unstaged changes in ./"


async def test_staged_and_unstaged_changes_are_sent_once_and_withdrawn(tmp_path, work):
    chat = Briefing(tmp_path)
    repository(work, {"a": "0\n", "é [b]*": "0\n", "c": "0\n"})
    assert await chat.turn() == Context()
    shell(work, "echo staged > a; git add a; echo unstaged | tee é*; echo 1 > c; touch new")
    context = await chat.turn()
    assert statuses(context) == dict.fromkeys([STATUS, STAGED, UNSTAGED], "included")
    for expected in ("M  ./a\n", "?? ./new\n", "+++ ./a\n", "+staged\n", "+++ ./é [b]*", "+unstaged\n"):
        assert expected in context.text
    assert await chat.turn() == Context()

    write(work, {"c": "again\n"})
    text = (await chat.turn()).text
    assert "+again" in text
    assert "staged\n" not in text

    shell(work, "git add -A; git commit -qm second")
    assert (await chat.turn()).text == '<note>"./" has no uncommitted changes now.</note>'
    assert await chat.turn() == Context()


@pytest.mark.parametrize(
    "script",
    [
        "echo PRIVATE >> .env",
        "echo PRIVATE >> .env; git add -A",
        "git mv .env innocent; echo PRIVATE >> innocent",
        "git rm -q .env",
        "rm a; mkdir a; echo PRIVATE > a/id_rsa; git add -A",
    ],
)
async def test_secrets_are_left_out(tmp_path, work, script):
    shell(repository(work, {".env": "PRIVATE=1\n", "a": "0\n", "token.py": "0\n"}), script)
    write(work, {"token.py": "ordinary\n"})
    context = await Briefing(tmp_path).turn()
    assert "+ordinary" in context.text
    assert " M ./token.py\n" in context.text
    assert "PRIVATE" not in context.text
    assert "secrets" in context.items[0].note


async def test_one_huge_diff_does_not_crowd_out_the_rest(tmp_path, work):
    repository(work, {"a.lock": "", "b": "", "c.bin": b"\0", "d": ""})
    chinese = "这是一个中文注释，用来说明这个函数的作用。"
    write(
        work,
        {"a.lock": "line\n" * 50_000, "b": "small\n", "c.bin": b"\0\1", "d": (chinese * 3).encode("gbk")},
    )
    context = await Briefing(tmp_path).turn()
    assert statuses(context)[UNSTAGED] == "cut"
    assert len(context.text) < 8000
    for expected in ("+small", "Binary files", chinese):
        assert expected in context.text


async def test_very_many_changes_are_bounded(tmp_path, work):
    repository(work, {f"f{n}": "" for n in range(150)})
    write(work, {f"f{n}": "line\n" * 500 for n in range(150)})
    context = await Briefing(tmp_path).turn()
    assert statuses(context) == {STATUS: "cut", UNSTAGED: "cut"}
    assert len(context.text) < 30_000


async def test_a_root_inside_a_repository_shows_only_its_own_changes(tmp_path):
    top = repository(tmp_path / "top", {"sub/a": "0\n", "beside": "0\n"})
    shell(top, "echo inside > sub/a; echo OUTSIDE > beside")
    text = (await Briefing(tmp_path, folders=[top / "sub", tmp_path / "other"]).turn()).text
    assert " M ./sub/a\n" in text
    assert "+++ ./sub/a\n" in text
    assert "beside" not in text


async def test_changes_staged_before_the_first_commit_are_shown(tmp_path, work):
    shell(work, "git init -q; echo first > a; git add a")
    assert "+first" in (await Briefing(tmp_path).turn()).text


async def test_a_broken_repository_is_an_omitted_item(tmp_path, work):
    write(repository(work, {}), {".git/index": "damaged"})
    assert statuses(await Briefing(tmp_path).turn()) == {STATUS: "omitted"}


async def test_a_git_that_hangs_is_stopped(tmp_path, work, monkeypatch):
    shell(repository(work, {}), "mkfifo .git/pipe; git config include.path pipe")
    monkeypatch.setattr(changes, "MAX_SECONDS", 0.1)
    monkeypatch.setattr(git, "move_on_after_awake", lambda seconds: trio.move_on_after(seconds / 100))
    assert "took more than" in (await Briefing(tmp_path).turn()).items[0].note
    assert "took more than" in (await Turn(tmp_path).run("touch a")).notice.text


async def test_git_does_not_run_in_an_untrusted_workspace(tmp_path, work, monkeypatch):
    write(repository(work, {}), {"a": "1"})
    monkeypatch.delattr(trio.lowlevel, "open_process")
    assert await Briefing(tmp_path).turn(trusted=False) == Context()


async def test_the_configuration_cannot_point_git_at_another_folder(tmp_path, work):
    write(tmp_path, {"outside/a": "PRIVATE"})
    shell(repository(work, {"a": "0"}), f"git config core.worktree {tmp_path}/outside")
    assert await Briefing(tmp_path).turn() == Context()


async def test_the_environment_cannot_point_git_at_another_repository(tmp_path, work, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(repository(tmp_path / "other", {"b": "0"}) / ".git"))
    repository(work, {"a": "0"})
    assert await Briefing(tmp_path).turn() == Context()


@pytest.mark.parametrize(
    "setting",
    [
        "git config core.fsmonitor $P",
        "git config diff.external $P",
        "git config diff.x.textconv $P",
        "git config diff.x.command $P",
        "git config filter.x.clean $P",
        "git config filter.x.process $P; git config filter.x.required true",
        "git config -f .git/more filter.x.clean $P; git config include.path more",
        "echo '* filter=a.B' > .gitattributes; git config filter.a.B.clean $P",
        "echo '* filter=a=b' > .gitattributes; git config filter.a=b.clean $P",
        "mkdir .git/hooks; cp $P .git/hooks/post-index-change",
        "git -C module config core.fsmonitor $P; git -C module config filter.x.clean $P",
    ],
)
async def test_no_program_that_a_repository_names_is_started(tmp_path, work, setting):
    write(tmp_path, {"program": f"#!/bin/sh\ntouch {tmp_path}/started\n"})
    (tmp_path / "program").chmod(0o755)
    files = {".gitattributes": "* diff=x filter=x\n", "a": "0\n", "b": "0\n", "stale": "0\n"}
    repository(work / "module", files)
    repository(work, files)
    shell(work, f"echo 1 > a; git add a; echo 1 > b; P={tmp_path}/program; {setting}")
    shell(work, "touch -t 200101010000 stale module/stale")
    before = tree(work / ".git")

    context = await Briefing(tmp_path).turn()
    turn = Turn(tmp_path)
    await turn.run("echo 2 | tee a b stale")
    report = await turn.undo()
    assert not (tmp_path / "started").exists()
    assert tree(work / ".git") == before
    if "a=b" not in setting:
        assert {STAGED, UNSTAGED} <= statuses(context).keys()
        assert report.reverted == ["./a", "./b", "./stale"]

    shell(work, "git status || :; git diff || :")
    assert (tmp_path / "started").exists(), "plain Git would not have started it either"
