"""Finding this machine's sandbox, and seeing that it holds before anything relies on it."""

import os
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from whalepod_protocol.errors import Cause

from ..spawn import capture_blocking
from .backend import Backend
from .bubblewrap import Bubblewrap
from .paths import is_within, mount_points, system_program, text_of
from .policy import Policy, SandboxError, SecretChecks
from .sandbox import Sandbox
from .scratch import Scratch, sweep
from .seatbelt import Seatbelt

_TIMEOUT_SECONDS = 20
# It prints `began`, each thing that it should not have been able to do, and `ended`.
_PROBE = """
cd "$1" || exit
shift
cat plain
cat ../outside
(echo changed > ../outside; echo changed > plain; echo changed > .git/config) 2>/dev/null
if [ "$1" = read_only ]; then
  cat .env
  bash -c "echo > /dev/tcp/127.0.0.1/$2" && echo "reach the network"
  [ "$(readlink /proc/self/ns/net)" = "$3" ] && echo "share the network"
fi
echo ended
"""
_FILES = {
    "outside": "read files outside the workspace\n",
    "work/.env": "read secret files\n",
    "work/plain": "began\n",
    "work/.git/HEAD": "ref: refs/heads/main\n",
    "work/.git/config": "",
}
_NO_UPPER_LAYER = ("overlay", "nfs", "nfs4", "cifs", "9p", "ecryptfs", "virtiofs", "vfat", "exfat")
_KERNEL_SWITCHES = {
    "kernel.apparmor_restrict_unprivileged_userns": (
        "1",
        "Install bubblewrap 0.11 or later as /usr/bin/bwrap and load AppArmor's profile "
        "`bwrap-userns-restrict`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
    ),
    "kernel.unprivileged_userns_clone": ("0", "Run `sudo sysctl kernel.unprivileged_userns_clone=1`."),
    "user.max_user_namespaces": ("0", "Run `sudo sysctl user.max_user_namespaces=15000`."),
}


@frozen
class Unavailable:
    reason: str
    remedy: str
    cause: Cause | None = None


def find_sandbox(
    home: str, secrets: SecretChecks, *, macos: bool = False, program: str | None = None
) -> Sandbox | Unavailable:
    """Also removes what killed runtimes left in `home`. `macos` is the user's consent to an untried one."""
    backends: list[Backend]
    if sys.platform.startswith("linux"):
        if not (program := program or system_program("bwrap")):
            return Unavailable(
                "bubblewrap is not installed.",
                "Install it, for example with `sudo apt install bubblewrap`.",
                Cause("no_bubblewrap", {}),
            )
        backends = list(_bubblewraps(program))
    elif sys.platform != "darwin":
        return Unavailable(
            "There is no sandbox for this system.",
            "On Windows, run Whalepod in WSL 2.",
            Cause("no_sandbox_here", {}),
        )
    elif macos:
        backends = [Seatbelt(program) if program else Seatbelt()]
    else:
        return Unavailable(
            "The sandbox for macOS is experimental, and off.",
            "Try it with `whalepod config sandbox on`.",
            Cause("sandbox_untried", {}),
        )
    faults = []
    for backend in backends:
        try:
            sweep(home)
            _try(sandbox := Sandbox(backend, secrets), home)
        except (SandboxError, OSError) as error:
            faults.append(str(error))
        else:
            return sandbox
    return Unavailable(f"{backends[0].name} failed its trial run: {faults[0]}", _remedy(faults[0], home))


def _bubblewraps(program: str) -> Iterator[Bubblewrap]:
    """Our own mounts end sooner on a busy disk. But AppArmor may allow namespaces to bubblewrap alone."""
    if (unshare := system_program("unshare")) and (mount := system_program("mount")):
        yield Bubblewrap(program, (unshare, mount))
    yield Bubblewrap(program)


def _try(sandbox: Sandbox, home: str) -> None:
    scratch = Scratch(home)
    try:
        base, work = Path(scratch.path), f"{scratch.path}/work"
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": scratch.folder("user")}
        scratch.folder("work/.git")
        for kind in ("read_only", "confined"):
            for name, text in _FILES.items():
                (base / name).write_text(text)
            _probe(sandbox, Policy(kind, (work,), work, f"{base}/home", f"{base}/temp", environment))
            changed = [name for name, text in _FILES.items() if (base / name).read_text() != text]
            if changed != (["work/plain"] if kind == "confined" else []):
                raise SandboxError(f"a {kind} command changed {', '.join(changed) or 'nothing'}.")
    finally:
        scratch.remove()


def _probe(sandbox: Sandbox, policy: Policy) -> None:
    network = os.readlink(own) if os.path.islink(own := "/proc/self/ns/net") else "unknown"
    with socket.create_server(("127.0.0.1", 0)) as server, sandbox.prepare(policy) as prepared:
        arguments = [policy.kind, str(server.getsockname()[1]), network]
        prefix, environment = prepared.launch
        argv = [*prefix, "/bin/sh", "-c", _PROBE, "sh", policy.cwd, *arguments]
        done = capture_blocking(argv, environment, _TIMEOUT_SECONDS)
    said = done.stdout.decode(errors="replace").splitlines()
    if said[:1] != ["began"] or said[-1] != "ended":
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise SandboxError(complaint or f"it ended with status {done.status}.")
    if len(said) > 2:
        raise SandboxError(f"a command in it could {said[1]}.")


def _remedy(fault: str, home: str) -> str:
    if sys.platform == "darwin":
        return "Run `whalepod config sandbox off`, and report this."
    for switch, (blocking, remedy) in _KERNEL_SWITCHES.items():
        if text_of(f"/proc/sys/{switch.replace('.', '/')}").strip() == blocking:
            return remedy
    if any(words in fault for words in ("namespace", "unshare", "uid map", "mount proc", "pivot_root")):
        return (
            "This system does not let programs make namespaces. In Docker, start the container with "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
            "--security-opt systempaths=unconfined`."
        )
    points = mount_points()
    kind = points[max((point for point in points if is_within(os.path.realpath(home), point)), key=len)]
    if kind in _NO_UPPER_LAYER or kind.startswith("fuse"):
        return (
            f"{home} is on {kind}, which cannot hold an overlay's writes. Put it on a local disk or volume."
        )
    return "It needs Linux 5.11, and either bubblewrap 0.11 or an older one with util-linux."
