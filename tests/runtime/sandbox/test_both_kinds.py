"""What any sandboxed command can count on, and what none can reach."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runtime.sandbox.conftest import EITHER_OVERLAY
from tests.support.prerequisites import need
from whalepod.commands.syntax import parse
from whalepod.system.sandbox import explain_failure

EVERYDAY = """
import asyncio, http.server, multiprocessing, os, pty, pwd, threading, urllib.request
asyncio.run(asyncio.to_thread(int))
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, [-1]) == [1]
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
urllib.request.urlopen(f"http://localhost:{server.server_port}/").read()
pty.openpty()
print("user", os.getuid())
"""


@EITHER_OVERLAY
def test_everyday_things_work(user, kind):
    line = f"set -e; rm $(mktemp); cat <(echo) > /dev/null; python - <<'END' 2>/dev/null\n{EVERYDAY}\nEND"
    assert user.run(kind, line).output == user.do(line) == f"user {os.getuid()}\n"


@pytest.mark.parametrize(
    "path",
    [
        "~/.ssh/id_rsa",
        "~/Documents/letter",
        "~/.whalepod/history/a.json",
        "~/.cargo/credentials.toml",
        "~/.local/share/keyrings/login",
        "~/dotfiles/notes",
        "~/dotfiles/bin/.env",
    ],
)
def test_nothing_else_of_the_users_is_seen(user, kind, path):
    user.write(
        dict.fromkeys(
            [path, "~/.cargo/bin/a", "~/.local/bin/a", "~/.local/lib/a", "~/dotfiles/bin/a"], "hush"
        )
    )
    user.environment["PATH"] += "".join(
        f":{user.home}/{p}" for p in ("", ".cargo/bin", ".local/bin", "dotfiles/bin")
    )
    assert user.is_stopped(kind, f"grep hush {path}")


def test_a_workspace_cannot_widen_the_view_with_links_or_a_false_environment(user, kind):
    user.write(
        {
            "~/private/bin/a": "#!hush",
            "~/private/lib/a": "hush",
            "v/pyvenv.cfg": f"home = {user.home}/private/bin",
        }
    )
    user.do("mkdir v/bin; for at in node_modules .venv v/bin/python v/bin/a; do ln -s ~/private $at; done")
    user.do("ln -s ~/private/bin/a v/bin/tool")
    user.environment["PATH"] += f":{user.work}/v/bin:{user.work}/.venv/bin"
    assert user.is_stopped(kind, "grep -rq hush ~/private")


def test_secret_variables_and_other_processes_are_out_of_sight(user, kind):
    user.environment |= {"GITHUB_TOKEN": "hush", "PLAIN": "1"}
    assert user.run(kind, "echo $PLAIN").output == "1\n"
    assert user.is_stopped(kind, "env | grep hush")
    assert user.is_stopped(kind, "grep -qs hush /proc/[0-9]*/environ")
    assert user.is_stopped(kind, f"kill -0 {os.getpid()}")


def test_settings_arrive_without_their_credentials(user, kind):
    user.write({"~/.npmrc": "registry=https://me:hush@npm.example/\n//npm.example/:_authToken=hush\n"})
    user.do("""git config --global url.https://hush@git.example/.insteadOf x
        git config --global user.token hush
        git config --global alias.hi '!echo "a\\b"'""")
    assert user.is_stopped(kind, "grep hush ~/.npmrc ~/.gitconfig")
    assert (
        user.run(kind, "cat ~/.npmrc; git config alias.hi").output
        == 'registry=https://npm.example/\n!echo "a\\b"\n'
    )


@EITHER_OVERLAY
def test_its_mounts_cannot_be_undone_even_by_root(user, kind):
    user.write({"~/bin/tool": "0"})
    user.environment["PATH"] += f":{user.home}/bin"
    line = "mount -o remount,rw,bind ~/bin; unshare -Urm mount -o remount,rw,bind ~/bin; echo 1 > ~/bin/tool"
    assert not user.run(kind, f"exec 2>/dev/null; {line}").ok
    assert user.do("cat ~/bin/tool") == "0"


@EITHER_OVERLAY
def test_root_works_on_another_owners_files_but_reads_no_system_secret(user, kind):
    if os.getuid() != 0:
        pytest.skip("for root")
    user.write({"a/b": "0\n", "a/.env": ""})
    user.do("chown -R 4321 .; chmod 700 . a")
    assert user.run(kind, "echo 1 > a/b; cat a/b; stat -c %u . a").output.split() == ["1", "4321", "4321"]
    assert user.is_stopped(kind, "test -s /etc/shadow")


def test_a_version_managers_programs_and_linked_tools_run(user, kind):
    user.write(
        {
            "~/.rbenv/shims/ruby": "#!/bin/sh\nexec ~/.rbenv/versions/$(cat ~/.rbenv/version)/bin/ruby\n",
            "~/.rbenv/version": "3",
            "~/.rbenv/versions/3/bin/ruby": "#!/bin/sh\necho ruby\n",
            "~/.cargo/bin/rustc": "#!/bin/sh\ncat ~/.rustup/toolchain ~/.cargo/registry/crate\n",
            "~/.rustup/toolchain": "rust\n",
            "~/.cargo/registry/crate": "crate\n",
            "~/.local/share/pipx/venvs/lint/bin/lint": "#!/bin/sh\ncat ~/.local/share/*/*/lint/lib/code\n",
            "~/.local/share/pipx/venvs/lint/lib/code": "lint\n",
        }
    )
    user.environment["PATH"] = "".join(
        f"{user.home}/{p}:" for p in (".rbenv/shims", ".cargo/bin", ".local/bin")
    )
    user.environment["PATH"] += "/usr/bin:/bin"
    assert user.run(kind, "ruby; rustc").output.split() == ["ruby", "rust", "crate"]
    user.do("mkdir ~/.local/bin; ln -s ../share/pipx/venvs/lint/bin/lint ~/.local/bin")
    assert user.run(kind, "lint").output == "lint\n"


def test_a_virtual_environment_finds_a_python_that_is_not_on_the_path(user, kind):
    real = Path(sys.executable).resolve()
    user.do(f"ln -s {real.parents[1]} ~/python; ~/python/bin/{real.name} -m venv --without-pip ~/env")
    user.do("ln -s ~/env .venv")
    user.environment["PATH"] = "/usr/bin:/bin"
    assert user.run(kind, ".venv/bin/python -c 'import ssl, sqlite3; print(1)'").output == "1\n"


def test_npm_test_runs_with_a_node_in_the_home_folder(user, kind):
    node, npm = (Path(need(shutil.which(name), name)).resolve() for name in ("node", "npm"))
    user.write({"package.json": '{"scripts": {"test": "node -p process.execPath"}}'})
    at = user.home / ".fnm/v20/installation"
    user.do(f"""mkdir -p {at}/bin; ln {node} {at}/bin 2>/dev/null || cp {node} {at}/bin
        ln -s {npm} {at}/bin/npm; ln -s {at} ~/current""")
    user.environment |= {
        "PATH": f"{user.home}/current/bin:/usr/bin:/bin",
        "npm_config_update_notifier": "false",
    }
    assert user.run(kind, "npm test --silent").output == f"{at}/bin/node\n"


@EITHER_OVERLAY
def test_a_workspace_with_a_mount_beneath_it_works_like_any_other(user):
    user.commit(
        {"top": "0\n", "gone": "", ".env": "hush", "src/a": "0\n", "app/b": "0\n", "app/.env": "hush"}
    )
    user.write({"~/volume/c": "0\n", "~/volume/id_rsa": "hush", "big": "0" * 5 * 2**20})
    line = "git -C src status -suno; grep -rs hush . --exclude-dir=.git; cat app/data/c; wc -c < big; rm gone"
    line += "; echo 1 | tee top src/a app/b app/data/c new"
    fields = {name: value for name, value in vars(user).items() if name != "sandbox"}
    script = f"""
from pathlib import PosixPath
from tests.runtime.sandbox.conftest import *
user = User.__new__(User)
vars(user).update({fields!r})
user.sandbox = Sandbox({user.sandbox.backend!r}, SECRETS)
user.do("mkdir app/data; mount --bind ~/volume app/data")
ran = user.run("read_only", {line!r})
print(ran.output.split(), sorted(ran.discarded.items()), user.do("cat top src/a app/b app/data/c").split())
print(user.run("confined", "echo 2 > app/data/c").ok)
"""
    # In a namespace of its own, so that the mount ends with the test.
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    said = subprocess.check_output(
        [*unshare, sys.executable, "-c", script], cwd=Path(__file__).parents[3], text=True
    )
    changes = {"gone": "deleted", "new": "created"} | dict.fromkeys(
        ["top", "src/a", "app/b", "app/data/c"], "modified"
    )
    assert said == f"{['0', str(5 * 2**20), '1']} {sorted(changes.items())} {['0'] * 4}\nTrue\n"
    assert (user.home / "volume/c").read_text() == "2\n"


@pytest.mark.parametrize(
    ("kind", "line", "cause"),
    [
        ("read_only", "cat .env", ".env is hidden"),
        ("read_only", "python -c \"open('../notes.txt')\"", "../notes.txt is outside"),
        ("read_only", "echo > /dev/tcp/127.0.0.1/$PORT", "no network"),
        ("confined", "echo > ~/.bashrc", "can be written"),
        ("confined", "git config a.b c", "Git's hooks and settings"),
        ("confined", "cat ~/notes.txt", "with `unconfined`"),
        ("read_only", "cat missing.txt /usr/missing", None),
        ("read_only", "python -c 'assert 1 == 2'", None),
        ("read_only", "cat .env; true", "If a part of this line failed, the sandbox is the likely cause"),
        ("read_only", "bash -c 'echo > /dev/tcp/127.0.0.1/$PORT' 2>&1 | tail -3", "no network"),
        ("confined", "touch ~/.bashrc 2>&1 | tail", "can be written"),
        ("read_only", "echo ECONNREFUSED > log; git diff; grep ECONN log | head", None),
        ("read_only", "python -c 'print(\"Connection refused\")'", None),
        ("confined", "echo Connection refused; cat .env missing", None),
    ],
)
def test_a_failure_is_put_down_to_the_sandbox_only_where_that_is_likely(user, kind, line, cause):
    user.commit({".env": "", "~/notes.txt": ""})
    with socket.create_server(("127.0.0.1", 0)) as server:
        user.environment["PORT"] = str(server.getsockname()[1])
        ran = user.run(kind, line)
    explanation = explain_failure(ran.prepared, ran.status, ran.output, parse(line).commands)
    assert cause in explanation if cause else explanation is None
