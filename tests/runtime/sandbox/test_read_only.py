"""A read-only command leaves nothing behind, and sees no secret."""

import os
import socket
import time

import pytest
import trio

from tests.runtime.sandbox.conftest import EITHER_OVERLAY
from whalepod.system.sandbox import survey

RO = "read_only"


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@EITHER_OVERLAY
def test_its_writes_work_and_are_thrown_away_and_named(user):
    names = ["edited", "touched", "gone", "script", "old/a", "remade/a", "remade/b"]
    user.commit({".gitignore": "build/\n*.log\n", **dict.fromkeys(names, "0\n")})
    user.write({"~/.cache/pip/wheel": "0\n", "~/.whalepod/temp/note": "0\n"})
    line = """set -e
        echo 1 | tee edited new a.log ~/new ~/.cache/pip/wheel /tmp/$$ >/dev/null; rm /tmp/$$
        touch touched; chmod +x script; rm -r gone old remade; mkdir remade build .tool; echo 0 > remade/a
        echo 1 > build/out; echo '*' > .tool/.gitignore; git commit -qam More; cat edited"""
    before = tree(user.home)
    ran = user.run(RO, line + "; cat /tmp/note; rm /tmp/note")
    assert (ran.output, tree(user.home)) == ("1\n0\n", before | {user.own_home / "sandbox": False})
    assert ran.discarded == {
        **dict.fromkeys([".git", "edited", "script"], "modified"),
        **dict.fromkeys(["gone", "old", "remade/b"], "deleted"),
        "new": "created",
    }
    user.do(line)
    assert (user.work / "edited").read_text() == "1\n"


def test_looking_around_discards_nothing(user):
    user.commit({"a.py": ""})
    assert user.run(RO, "touch a.py; git status; git log; python -c 'import a'").discarded == {}


@pytest.mark.parametrize("in_repository", [True, False])
@EITHER_OVERLAY
def test_secret_files_are_not_there_but_dependencies_are_whole(user, in_repository):
    secrets = [".env", "deep/er/id_rsa", "ignored/prod.key", ".aws/config", "src/vendor/a.pem"]
    ordinary = ["token.py", "node_modules/a/test.key", ".venv/lib/site-packages/certifi/cacert.pem"]
    if in_repository:
        user.commit({".gitignore": "ignored/\n/vendor/\n"})
        ordinary.append("vendor/a/ca.pem")
    user.write(dict.fromkeys(secrets, "hush\n") | dict.fromkeys(ordinary, "plain\n"))
    user.do("ln -s .env link")
    everything = "grep -R -s -e hush -e plain . | sort"
    assert user.run(RO, everything).output.split() == sorted(f"./{name}:plain" for name in ordinary)
    assert user.do(everything).count("hush") == len(secrets) + 1


def test_a_secret_that_appears_later_is_hidden_and_only_its_folder_is_listed_again(user, monkeypatch):
    monkeypatch.setattr(survey, "_SETTLED_NANOSECONDS", 20_000_000)
    user.write({"a/x": "", "b/x": ""})
    time.sleep(0.03)
    user.run(RO, "true")
    listed, entries_of = [], survey.entries_of
    monkeypatch.setattr(survey, "entries_of", lambda folder: listed.append(folder) or entries_of(folder))
    user.write({"b/.env": "hush"})
    assert user.is_stopped(RO, "cat b/.env")
    assert listed == [str(user.work / "b")]


@pytest.mark.parametrize("layout", ["plain", "compressed index", "worktree", "nested", "part"])
@EITHER_OVERLAY
def test_git_neither_misses_nor_shows_a_tracked_secret(user, layout):
    user.commit(
        {"app/.env": "old\n", "app/code": "0\n", "app/.ssh/known": "", "beside": "", ".gitignore": "*.o"}
    )
    top = user.work
    if layout == "compressed index":
        user.do("git update-index --index-version 4 --split-index")
    if layout == "worktree":
        user.do("git worktree add -q ~/linked")
        top = user.home / "linked"
    user.work = top / "app"
    user.roots = [{"nested": user.home, "part": user.work}.get(layout, top)]
    user.write({".env": "hush\n", "code": "1\n", "a.o": ""})
    assert user.run(RO, "git status --porcelain").output == " M app/code\n"
    assert "hush" not in user.run(RO, "git diff; git diff HEAD").output
    assert "+hush" in user.do("git diff; git add code")
    assert user.run(RO, "git status --porcelain").output == "M  app/code\n"


def test_setting_it_up_starts_no_program_that_the_repository_names(user):
    user.commit({".env": "0\n", "a": "0\n", "vendor/a": "", ".gitattributes": "* filter=x\n"})
    user.write({"~/program": "#!/bin/sh\ntouch ~/started\n"})
    user.do("""touch -d tomorrow a; git add a; cp ~/program .git/hooks/post-index-change
        git config filter.x.clean ~/program; git config core.fsmonitor ~/program""")
    user.run(RO, "echo > new")
    assert not (user.home / "started").exists()
    user.do("git status; test -e ~/started")


def test_it_has_no_network_but_its_own_loopback(user):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert user.is_stopped(RO, f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")


@pytest.mark.parametrize(
    "place", ["s", "~/s", "~/bin/s", pytest.param(f"\\0whalepod-test-{os.getpid()}", id="abstract")]
)
@EITHER_OVERLAY
def test_it_reaches_no_socket_of_another_program(user, place, monkeypatch):
    (user.home / "bin").mkdir()
    user.environment["PATH"] += f":{user.home}/bin"
    monkeypatch.chdir(user.work)
    address = place.replace("~", "..")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address.replace("\\0", "\0"))
        server.listen()
        assert user.is_stopped(
            RO, f"python -c \"from socket import *; socket(AF_UNIX).connect('{address}')\""
        )


def test_every_root_is_seen_and_none_is_changed(user):
    user.write({"~/other/a": "0\n", "~/other/.env": ""})
    (user.home / "link").symlink_to("other")
    user.roots = [user.work, user.home / "link"]
    ran = user.run(RO, "ls -A ~/link/; echo 1 > ~/link/a")
    assert (ran.output, ran.discarded) == ("a\n", {"../other/a": "modified"})
    assert user.do("cat ~/link/a") == "0\n"


@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm", "~"])
async def test_its_writes_are_on_disk_and_bounded(user, folder):
    with user.sandbox.prepare(user.policy(RO, max_written_bytes=2**20)) as prepared:
        with user.start(prepared, f"read; head -c 2M /dev/urandom > {folder}/big") as process:
            with trio.move_on_after(0.25) as waiting:
                await prepared.wait_until_full()
            assert waiting.cancelled_caught
            process.communicate("\n")
        await prepared.wait_until_full()
        assert [path.stat().st_size for path in user.own_home.glob("sandbox/*/**/big")] == [2 * 2**20]
