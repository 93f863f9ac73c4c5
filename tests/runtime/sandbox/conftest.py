"""A user with a home folder and a workspace, who can run one line in either sandbox or in none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

from tests.support.prerequisites import need
from whalepod.system.sandbox import Policy, Sandbox, SecretChecks
from whalepod.system.sandbox.bubblewrap import Bubblewrap
from whalepod.workspace.secrets import is_secret, suspects_among

SECRETS = SecretChecks(is_secret, lambda name, value: "TOKEN" in name.upper(), suspects_among)
EITHER_OVERLAY = pytest.mark.parametrize("backend", ["our mounts", "its overlays"], indirect=True)


@attrs.frozen
class Ran:
    status: int
    output: str
    discarded: dict[str, str]
    prepared: object = attrs.field(repr=False)

    @property
    def ok(self):
        return self.status == 0


class User:
    def __init__(self, base, backend):
        self.base, self.sandbox = base, Sandbox(backend, SECRETS)
        self.home = base / "user"
        self.work, self.own_home = self.home / "the work, 1: a\\b", self.home / ".whalepod"
        self.temp = self.own_home / "temp"
        self.work.mkdir(parents=True)
        self.roots = None
        path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
        self.environment = {"HOME": str(self.home), "PATH": path, "LC_ALL": "C"}
        self.write({"~/.gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})

    def write(self, files):
        """Paths are from the workspace, or from `~`. A script is made executable."""
        for name, text in files.items():
            path = self.home / name[2:] if name.startswith("~/") else self.work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def commit(self, files):
        self.write(files)
        self.do("git init -q && git add -A && git commit -qm Start")

    def policy(self, kind, **options):
        roots = tuple(map(str, self.roots or [self.work]))
        return Policy(
            kind, roots, str(self.work), str(self.own_home), str(self.temp), self.environment, **options
        )

    def start(self, prepared, line):
        prefix, environment = prepared.launch if prepared else ((), self.environment)
        return subprocess.Popen(
            [*prefix, "bash", "-c", line],
            cwd=self.work,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, kind, line):
        with self.sandbox.prepare(self.policy(kind)) as prepared, self.start(prepared, line) as process:
            output, _ = process.communicate()
            discarded = {os.path.relpath(each.path, self.work): each.change for each in prepared.discarded()}
        assert not output.startswith(("bwrap:", "mount:", "unshare:")), output
        return Ran(process.returncode, output, discarded, prepared)

    def do(self, line):
        """With no sandbox, where it must succeed."""
        with self.start(None, line) as process:
            output, _ = process.communicate()
        assert process.returncode == 0, output
        return output

    def is_stopped(self, kind, line):
        """Whether it fails in the sandbox. It is then run outside, to show that it can succeed."""
        stopped = not self.run(kind, line).ok
        self.do(line)
        return stopped


@pytest.fixture(scope="session")
def bwrap():
    if sys.platform != "linux":
        pytest.skip("bubblewrap is for Linux")
    return need(shutil.which("bwrap"), "bubblewrap")


@pytest.fixture
def backend(request, bwrap):
    if getattr(request, "param", "our mounts") == "our mounts":
        return Bubblewrap(bwrap, (shutil.which("unshare"), shutil.which("mount")))
    if "--overlay" not in subprocess.check_output([bwrap, "--help"], text=True):
        pytest.skip("this bubblewrap is older than 0.11")
    return Bubblewrap(bwrap)


@pytest.fixture
def user(tmp_path, backend):
    return User(tmp_path, backend)


@pytest.fixture(params=["read_only", "confined"])
def kind(request):
    return request.param
