"""A key in a real Secret Service: GNOME's keyring, on a D-Bus session of the test's own."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.prerequisites import need
from tests.support.simulation import Reply, simulation_in_thread

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Secret Service is Linux's keyring")

# With no folder of services, this bus starts no program by itself.
BUS = """<busconfig>
  <listen>unix:tmpdir=/tmp</listen>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""
UNTIL_UNLOCKED = """
import secretstorage, time
while True:
    try:
        if not secretstorage.Collection(secretstorage.dbus_init()).is_locked():
            break
    except secretstorage.SecretStorageException:
        pass
    time.sleep(0.05)
"""


@contextlib.contextmanager
def daemon(program, *arguments, **options):
    with subprocess.Popen(
        [need(shutil.which(program), program), *arguments], text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def desktop_session(home):
    """From logging in to logging out. Gives the session's variables."""
    (home / "bus.conf").write_text(BUS)
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
    options = ["--nofork", "--print-address", f"--config-file={home}/bus.conf"]
    with daemon("dbus-daemon", *options, env=env, stdout=subprocess.PIPE) as bus:
        env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
        options = ["--foreground", "--unlock", "--components=secrets"]
        with daemon("gnome-keyring-daemon", *options, env=env, stdin=subprocess.PIPE) as keyring:
            keyring.stdin.write("the user's password")
            keyring.stdin.close()
            subprocess.run([sys.executable, "-c", UNTIL_UNLOCKED], env=env, check=True, timeout=60)
            yield env


def test_a_key_survives_a_restart_of_whalepod_and_of_the_keyring(tmp_path):
    def whalepod(session, *arguments, typed=""):
        command = [sys.executable, "-m", "whalepod_bridge", *arguments]
        env = session | {"DEEPSEEK_BASE_URL": sim.url}
        return subprocess.run(command, cwd=tmp_path, env=env, input=typed, capture_output=True, text=True)

    with simulation_in_thread(Reply("Welcome back."), refusals=["Authentication Fails"]) as sim:
        with desktop_session(tmp_path) as session:
            assert whalepod(session, "run", "Hi").returncode == 1
            login = whalepod(session, "login", typed=f"{sim.key}\n")
            assert login.returncode == 0, login.stderr
        with desktop_session(tmp_path) as session:
            run = whalepod(session, "run", "Hi")
            assert "Welcome back." in run.stdout, run.stderr
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert "login.keyring" in [path.name for path in files]
    assert not [path for path in files if sim.key.encode() in path.read_bytes()]
