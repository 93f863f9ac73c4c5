"""A merge as a commit, and undoing that."""

import pytest

from tests.support.harness import rig
from tests.support.isolated import IDENTITY, LINES, git_state, isolated, on_repository, replacing
from tests.support.repository import shell, tree, write


def hook(work, name, script):
    write(work, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (work / ".git/hooks" / name).chmod(0o755)


def changed_lines(work, what):
    return shell(work, f"git {what} -U0 | grep '^+[^+]' || true").split()


async def test_the_commit_is_the_chats_work_alone_and_undo_takes_it_off(tmp_path):
    async with on_repository(tmp_path, {"a.txt": LINES, "b.txt": "b\n"}) as r:
        shell(r.work, f"{replacing('line 10', 'staged')}; git add a.txt; {replacing('line 18', 'unstaged')}")
        shell(
            r.work,
            "echo other >> b.txt; git add b.txt; echo u > untracked; echo i > intent; git add -N intent",
        )
        before = git_state(r.work), tree(r.work)
        chat, _ = await isolated(r, f"{replacing('line 1', 'chat')}; echo new > new.txt")
        report = await chat.merge(commit=True, message="Do the work")
        log = shell(r.work, "git log -1 --format='%H|%an|%ce|%s'")
        assert log == f"{report.commit}|The User|user@example.invalid|Do the work\n"
        assert changed_lines(r.work, "show") == ["+chat", "+new"]
        assert changed_lines(r.work, "diff --cached") == ["+staged", "+other"]
        assert changed_lines(r.work, "diff") == ["+unstaged", "+i"]
        assert (await chat.view()).conversation.checkout.merges[0].commit == report.commit

        assert (await chat.undo_merge()).status == "undone"
        assert (git_state(r.work), tree(r.work)) == before


async def test_it_goes_through_filters_hooks_and_signing(tmp_path):
    files = {".gitattributes": "*.up filter=case\n*.dos text\n", "x.dos": b"a\r\n"}
    async with on_repository(tmp_path, files, setup="git config filter.case.clean 'tr A-Z a-z'") as r:
        signer = "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED"
        hook(r.work, "signer", signer)
        shell(r.work, "git config commit.gpgSign true; git config gpg.program $PWD/.git/hooks/signer")
        hook(r.work, "pre-commit", "echo tidy >> plain; git add plain")
        hook(r.work, "commit-msg", 'printf "\\nHooked: yes\\n" >> "$1"')
        before = tree(r.work)
        chat, _ = await isolated(r, "echo LOUD > a.up; printf 'b\\r\\n' >> x.dos; echo plain > plain")
        assert (await chat.merge(commit=True)).status == "merged"
        assert (
            shell(r.work, "git show HEAD:a.up HEAD:plain; git cat-file -s HEAD:x.dos")
            == "loud\nplain\ntidy\n4\n"
        )
        commit = shell(r.work, "git cat-file commit HEAD")
        assert ("gpgsig SIGNED" in commit, "Hooked: yes" in commit) == (True, True)
        assert ((r.work / "a.up").read_text(), shell(r.work, "git status --porcelain")) == ("LOUD\n", "")
        assert (await chat.undo_merge()).status == "undone"
        assert (tree(r.work), shell(r.work, "git status --porcelain")) == (before, "")


HOOK = "mkdir -p .git/hooks; printf '#!/bin/sh\\n{}\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/*"


@pytest.mark.parametrize(
    ("user", "chat", "said"),
    [
        (HOOK.format("echo tidied >> a.txt; echo refused; exit 1"), ":", "refused"),
        (HOOK.format("git add -A") + "; echo mine > mine", ":", "./mine"),
        (HOOK.format("git add a.txt") + f"; {replacing('line 18', 'mine')}", ":", "./a.txt"),
        ("git config commit.gpgSign true; git config gpg.program false", ":", "sign"),
        (
            "echo 'new filter=f' > .gitattributes; git config filter.f.clean false; "
            "git config filter.f.required true",
            ":",
            "filter",
        ),
        (replacing("line 9", "mine"), replacing("mine", "ours"), "uncommitted lines"),
        ("echo mine > mine", "echo more >> mine", "uncommitted lines"),
        (":", "echo KEY=1 > .env", "secrets"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", ":", "middle of a merge"),
        ("git config user.name ''", ":", "empty ident"),
    ],
)
async def test_when_the_commit_cannot_be_made_nothing_lands(tmp_path, user, chat, said):
    async with on_repository(tmp_path, {"a.txt": LINES}) as r:
        shell(r.work, user)
        before = git_state(r.work), tree(r.work)
        chat, _ = await isolated(r, f"{replacing('line 1', 'chat')}; echo new > new; {chat}")
        report = await chat.merge(commit=True)
        assert (report.status, report.paths) == ("commit_failed", [])
        assert said in report.note + report.output
        assert (git_state(r.work), tree(r.work)) == before
        assert "./new" in (await chat.merge()).paths


@pytest.mark.parametrize(
    "afterwards",
    [
        "git commit -q --allow-empty -m later",
        "git init -q --bare ../far; git remote add far ../far; git push -q far HEAD",
    ],
)
async def test_a_commit_that_is_pushed_or_built_upon_can_only_be_reverted(tmp_path, afterwards):
    async with on_repository(tmp_path, {"a.txt": LINES}) as r:
        chat, _ = await isolated(r, "echo new > new")
        commit = (await chat.merge(commit=True, message="Add new")).commit
        shell(r.work, afterwards)
        before = git_state(r.work)
        assert ((await chat.undo_merge()).status, git_state(r.work)) == ("needs_revert", before)
        assert (await chat.undo_merge(revert=True)).status == "undone"
        assert (
            shell(r.work, "git log -1 --format=%s; git status --porcelain; ls") == 'Revert "Add new"\na.txt\n'
        )
        assert commit in shell(r.work, "git rev-list HEAD")


@pytest.mark.parametrize(
    "setup",
    [
        "git init -q work",
        "git init -q --object-format=sha256 work; cd work; git commit -q --allow-empty -m first",
        "git init -q main; cd main; git commit -q --allow-empty -m 1; git worktree add -q --detach ../work",
        "git init -q far; cd far; touch f; git add f; git commit -qm f; git clone -q --shared . ../work",
        "git init -q work; cd work; touch f; git add f; git commit -qm f; git update-index --split-index",
        "git init -q work; cd work; mkdir in out; touch in/f out/f; git add .; git commit -qm f; "
        "git sparse-checkout set --sparse-index in",
    ],
)
async def test_repositories_of_other_kinds(tmp_path, setup):
    shell(tmp_path, setup)
    shell(tmp_path / "work", IDENTITY)
    async with rig(tmp_path) as r:
        chat, folder = await isolated(r, "echo new > new")
        assert shell(folder, "git status --porcelain") == "?? new\n"
        assert (await chat.merge(commit=True)).paths == ["./new"]
        assert shell(r.work, "git show --format= --name-status; git status --porcelain") == "A\tnew\n"
        assert (await chat.undo_merge()).paths == ["./new"]
        assert shell(r.work, "git status --porcelain") == ""
