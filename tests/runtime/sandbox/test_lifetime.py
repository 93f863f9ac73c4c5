"""The trial run before the first command, and what is left after the last."""

import os
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
import trio

from tests.runtime.sandbox.conftest import SECRETS, User
from tests.support.harness import eventually
from whalepod.system.sandbox import Sandbox, SandboxError, Unavailable, find_sandbox, trial
from whalepod.system.sandbox.seatbelt import Seatbelt
from whalepod.system.spawn import claimed_mark, spawn

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sandbox")


def stand_in(tmp_path, script):
    (program := tmp_path / "bwrap").write_text(f"#!/bin/bash\n{script}\n")
    program.chmod(0o755)
    return find_sandbox(str(tmp_path / "home"), SECRETS, program=str(program))


def test_a_sandbox_that_holds_is_found_and_the_trial_leaves_nothing(tmp_path, bwrap):
    assert isinstance(find_sandbox(str(tmp_path), SECRETS, program=bwrap), Sandbox)
    assert list(tmp_path.rglob("*")) == [tmp_path / "sandbox"]


def test_a_missing_one_says_how_to_get_it(tmp_path, bwrap, monkeypatch):
    monkeypatch.setattr(trial, "system_program", lambda name: None)
    assert "apt install bubblewrap" in find_sandbox(str(tmp_path), SECRETS).remedy


def test_a_blocked_one_gives_one_diagnosis_with_its_remedy(tmp_path, bwrap):
    script = f"""
open("/proc/sys/user/max_user_namespaces", "w").write("0")
import os, sys
os.execvp("setpriv", ["setpriv", "--bounding-set=-all", "--inh-caps=-all", sys.executable, "-c", '''
from whalepod.system.sandbox import *
print(find_sandbox({str(tmp_path)!r}, SecretChecks(bool, max), program={bwrap!r}))'''])
"""
    # The limit is that of the test's own user namespace.
    command = ["unshare", "--map-root-user", sys.executable, "-c", script]
    said = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True)
    assert said.startswith("Unavailable(reason='bubblewrap failed its trial run: ")
    assert "sudo sysctl" in said


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (
            'while [ "$1" != --chdir ]; do shift; done; cd $2; shift 3; exec "$@"',
            "could read files outside the workspace",
        ),
        (
            'for a; do [ "$a" = --unshare-net ] || all+=("$a"); done; exec BWRAP "${all[@]}"',
            "reach the network",
        ),
        ('exec BWRAP "${@/--ro-bind/--bind}"', "changed work/plain, work/.git/config"),
        ("exit 0", "ended with status 0"),
    ],
)
def test_one_that_does_not_hold_is_not_used(tmp_path, bwrap, script, fault):
    found = stand_in(tmp_path, script.replace("BWRAP", bwrap))
    assert isinstance(found, Unavailable)
    assert fault in found.reason


def test_the_one_for_macos_is_off_until_asked_for_and_then_needs_its_trial(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "off" in find_sandbox(str(tmp_path), SECRETS).reason
    assert "failed its trial" in find_sandbox(str(tmp_path), SECRETS, macos=True, program="false").reason


def test_the_profile_for_macos_follows_the_policy(tmp_path, kind):
    user = User(tmp_path, Seatbelt())
    user.commit({".env": ""})
    with user.sandbox.prepare(user.policy(kind)) as prepared:
        _, *parameters, _, profile, _ = prepared.launch.prefix
    paths = dict(each[2:].split("=", 1) for each in parameters)

    def last_rule(path):
        names = [name for name, folder in paths.items() if name[0] == "P" and path.is_relative_to(folder)]
        return [line for line in profile.splitlines() if line.split('"')[-2:-1] in [[n] for n in names]][-1:]

    def may(right, path):
        return any(rule.startswith("(allow") and right in rule for rule in last_rule(path))

    confined = kind == "confined"
    assert (may("read", user.work / "a"), may("write", user.work / "a")) == (True, confined)
    assert (may("read", user.work / ".env"), "(remote ip)" in profile) == (confined, confined)
    assert not may("write", user.work / ".git/hooks/pre-commit")
    assert not may("read", user.own_home / "history")
    assert not may("read", user.home / ".ssh")
    assert str(user.work) not in profile


def test_a_workspace_that_has_gone_is_an_error_and_leaves_nothing(user, kind):
    user.work.rmdir()
    with pytest.raises(SandboxError, match="folders that exist"):
        user.run(kind, "true")
    assert not list(user.own_home.glob("sandbox/*"))


def test_what_a_command_locks_or_buries_is_removed_and_no_link_is_followed(user):
    user.write({"~/kept/a": ""})
    bury = "python -c \"import os\nfor _ in range(1100): os.mkdir('d'); os.chdir('d')\""
    assert user.run("read_only", f"ln -s ~/kept link; mkdir -p a/b; chmod 0 a/b a; cd /tmp; {bury}").ok
    assert not list(user.own_home.glob("sandbox/*"))
    assert (user.home / "kept/a").exists()


def test_the_next_start_removes_what_a_killed_runtime_left_and_spares_a_living_one(user, bwrap):
    script = f"""
from whalepod.system.sandbox import *
secrets = SecretChecks(lambda path: path.endswith(".env"), lambda name, value: False)
sandbox = find_sandbox({str(user.own_home)!r}, secrets, program={bwrap!r})
prepared = sandbox.prepare(Policy(*{attrs.astuple(user.policy("read_only"))!r}))
print(flush=True)
input()
"""
    with user.sandbox.prepare(user.policy("read_only")) as living:
        own = set(user.own_home.glob("sandbox/*"))
        with subprocess.Popen(
            [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as other:
            other.stdout.readline()
            other.kill()
        assert len(set(user.own_home.glob("sandbox/*/")) - own) == 1
        find_sandbox(str(user.own_home), SECRETS, program=bwrap)
        assert set(user.own_home.glob("sandbox/*")) == own
        with user.start(living, "echo 1 > a; cat a") as process:
            assert process.communicate()[0] == "1\n"


def test_the_next_start_removes_a_folder_that_its_owner_could_not(user, bwrap):
    (left := user.own_home / "sandbox/0123456789ab/tmp").mkdir(parents=True)
    find_sandbox(str(user.own_home), SECRETS, program=bwrap)
    assert not left.parent.exists()


async def test_it_is_asked_to_stop_and_then_ended_like_any_command(user):
    os.mkfifo(user.work / "held")
    line = "trap 'echo > stopped; exit' TERM; setsid env -i sleep 600 > held & wait"
    with user.sandbox.prepare(user.policy("confined")) as prepared:
        async with claimed_mark(user.own_home) as mark:
            argv = [*prepared.launch.prefix, "bash", "-c", line]
            async with spawn(argv, prepared.launch.environment, cwd=user.work, mark=mark):
                held = await trio.open_file(user.work / "held")
            async with held:
                assert await held.read() == ""
    await eventually((user.work / "stopped").exists, 5)
