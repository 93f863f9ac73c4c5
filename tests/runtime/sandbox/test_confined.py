"""A confined command does real work in the workspace, and nowhere else."""

import socket
import urllib.request

import pytest

from whalepod.system.sandbox import SandboxError

CONFINED = "confined"


def test_it_writes_the_workspace_its_temporary_folder_and_package_caches(user):
    user.write({"~/bin/npm": "#!/bin/sh\necho 3 > ~/.npm/package\n", ".env": "0\n"})
    user.environment["PATH"] = f"{user.home}/bin:{user.environment['PATH']}"
    ran = user.run(CONFINED, "echo 1 > a && echo 2 > $TMPDIR/b && npm && mkdir ~/.cache/tool && cat .env")
    assert (ran.output, ran.discarded) == ("0\n", {})
    assert user.do(f"cat a {user.temp}/b ~/.npm/package") == "1\n2\n3\n"
    assert user.run(CONFINED, "cat /tmp/b").output == "2\n"


@pytest.mark.parametrize("path", ["~/.bashrc", "~/new", "~/bin/tool", "~/.gitconfig", "~/other/a"])
def test_other_writes_fail(user, path):
    user.write({"~/.bashrc": "", "~/bin/tool": "", "~/other/a": ""})
    user.environment["PATH"] += f":{user.home}/bin"
    assert user.is_stopped(CONFINED, f"echo >> {path}")


@pytest.mark.parametrize(
    "line",
    [
        "echo > .git/hooks/pre-commit",
        "git config core.pager program",
        "mv .git moved",
        "mv .git/hooks .git/moved",
        "echo > .husky/pre-commit",
        "echo >> shared.cfg",
        "echo > inner/.git/hooks/pre-commit",
        "git -C module config core.pager program",
        "echo > module/.git",
    ],
)
def test_what_git_would_run_cannot_be_changed(user, line):
    user.commit({".husky/pre-commit": "", "shared.cfg": ""})
    user.do("""set -e; git clone -q . inner; git -c protocol.file.allow=always submodule -q add ./inner module
        git config core.hooksPath .husky; git config include.path ../shared.cfg""")
    assert user.is_stopped(CONFINED, line)


def test_nor_can_git_be_given_hooks_where_it_had_none_or_be_led_elsewhere(user):
    user.commit({"a": ""})
    user.do("rm -r .git/hooks; git config extensions.worktreeConfig true")
    assert user.is_stopped(CONFINED, "mkdir -p .git/hooks && echo > .git/hooks/pre-commit")
    assert user.is_stopped(CONFINED, "git config --worktree core.pager program")
    assert user.run(CONFINED, "echo ../elsewhere > .git/commondir").ok
    assert not (user.work / ".git/commondir").exists()


@pytest.mark.parametrize("layout", ["plain", "worktree", "part"])
def test_it_commits_its_work_and_nothing_else(user, layout):
    user.commit({"app/a": "0\n", "app/.env": "0\n", "beside": "0\n"})
    user.do("git worktree add -q ~/linked; git worktree add -q ~/third")
    user.work = {"plain": user.work, "worktree": user.home / "linked", "part": user.work / "app"}[layout]
    ran = user.run(CONFINED, "echo 1 > new && git add . && git commit -qam More && git status --porcelain")
    assert (ran.status, ran.output) == (0, "")
    assert user.do("git show --name-only --relative --format=%an; git status -s").split() == ["Test", "new"]
    assert user.do("git ls-tree -r --full-tree HEAD").count("\n") == 4
    user.run(CONFINED, "git worktree prune")
    user.do("git -C ~/third status")
    assert user.is_stopped(CONFINED, "git config core.pager program")


def test_a_pointer_that_it_writes_opens_no_other_repository(user):
    user.do("git init -q ~/private; echo gitdir: ~/private/.git > .git")
    assert user.is_stopped(CONFINED, "cat ~/private/.git/HEAD")


def test_credentials_stay_hidden_where_the_workspace_is_the_home_folder(user):
    user.write({"~/.ssh/config": "hush", "~/.netrc": "hush", "~/.whalepod/history": "hush", "~/notes": ""})
    user.roots = [user.home]
    for name in (".ssh/config", ".netrc", ".whalepod/history"):
        assert user.is_stopped(CONFINED, f"grep hush ~/{name}")
    assert user.run(CONFINED, "echo > ~/notes").ok


def test_the_network_is_open_and_its_server_is_reached_from_outside_and_by_the_next_command(user):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert user.run(CONFINED, f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}").ok
    user.write({"page": "Hello"})
    serve = "python -u -m http.server -b 127.0.0.1 0 2>&1 & read; kill $!"
    with user.sandbox.prepare(user.policy(CONFINED)) as prepared, user.start(prepared, serve) as job:
        url = f"http://127.0.0.1:{job.stdout.readline().split()[5]}/page"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            assert page.read() == b"Hello"
        fetch = f"python -c \"import urllib.request as r; print(r.urlopen('{url}').read())\""
        assert user.run(CONFINED, fetch).output == "b'Hello'\n"
        job.communicate("\n")


def test_a_link_left_in_its_temporary_folder_is_not_followed_in_setting_up(user):
    if user.work.parts[1] != "tmp":
        pytest.skip("only a workspace under /tmp has a place in that folder")
    user.temp.mkdir(parents=True)
    (user.temp / user.work.parts[2]).symlink_to(user.home)
    with pytest.raises(SandboxError, match="A link in"):
        user.run(CONFINED, "true")
