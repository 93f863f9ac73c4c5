"""What belongs to the operating system stays in `system/`, and the host's process is left as it was."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
PACKAGES = (
    "protocol/whalepod_protocol",
    "actors/whalepod_actors",
    "runtime/whalepod",
    "bridge/whalepod_bridge",
)

PER_SYSTEM = (
    r"\bsys\.platform\b|\bos\.(name|uname)\b|\b(has|get)attr\(os,"
    r"|^\s*(import|from) (fcntl|msvcrt|resource|termios|tty|pty|pwd|grp|winreg|ctypes|platform)\b"
)
STARTS_A_PROGRAM = (
    r"\b(open_process|run_process|Popen)\(|\bsubprocess\.(run|call|check_\w+)\("
    r"|\bos\.(system|popen|fork|(posix_)?spawn\w*|exec\w+)\("
)
CHANGES_THE_PROCESS = (
    r"\bsys\.modules(?!\.get\()\b|\b(setrlimit|set_custom_\w+|inject_into_ssl)\(|\bos\.(chdir|umask|putenv)\("
    r"|\bos\.environ\[.*\] = |\bsignal\.signal\(|\bgc\.(disable|freeze|set_threshold)\("
)
RESTORES_IT = "runtime/whalepod/system/collector.py"


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (PER_SYSTEM, ("runtime/whalepod/system/", "bridge/whalepod_bridge/system/")),
        (STARTS_A_PROGRAM, ("runtime/whalepod/system/spawn.py", "runtime/whalepod/system/watcher.py")),
        (
            CHANGES_THE_PROCESS,
            ("bridge/whalepod_bridge/system/", "bridge/whalepod_bridge/cli/", RESTORES_IT),
        ),
    ],
    ids=["code for one system", "starting a program", "changing the process"],
)
def test_it_is_done_only_in_its_place(pattern, allowed):
    found = [
        path.relative_to(TOP).as_posix()
        for package in PACKAGES
        for path in (TOP / package).rglob("*.py")
        if re.search(pattern, path.read_text(encoding="utf-8"), re.MULTILINE)
    ]
    assert found
    assert [path for path in found if not path.startswith(allowed)] == []


def test_the_command_makes_room_for_many_queued_conversations(tmp_path, monkeypatch):
    monkeypatch.setenv("WHALEPOD_HOME", str(tmp_path))
    pytest.importorskip("resource")
    program = """if True:
        import atexit, resource
        from whalepod_bridge.cli import main
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
        atexit.register(lambda: print(resource.getrlimit(resource.RLIMIT_NOFILE)))
        main()
    """
    done = subprocess.run(
        [sys.executable, "-c", program, "config"], capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("(1000, 1000)\n")
