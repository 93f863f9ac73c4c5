"""The mounts that show a checkout at the workspace's path, for commands whose writes last. Linux only.

The kernel allows one mount at a time of an overlay's upper folder. So the first command makes a namespace,
and any that starts while it runs joins that, from whichever process. Open descriptors alone keep it alive:
no program is left to end, and a crash leaves no mount behind.
"""

import os
import subprocess
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import trio

from whalepod_protocol.errors import Busy

from ..file_lock import FileLock, is_abandoned
from ..spawn import spawn
from .backend import Backend
from .bubblewrap import MOUNT_THEN_RUN, Bubblewrap, fstab_line, may_mount
from .paths import entries_of, is_within, system_program
from .policy import SandboxError
from .scratch import remove_folder
from .stand_in import StandIn

_ENTER = 'cd "$1" && shift && exec "$@"'
_WAIT = "echo && read -r _"
_SECONDS = 60


class Mounter(NamedTuple):
    """Programs of util-linux."""

    unshare: str
    mount: str
    nsenter: str

    @classmethod
    def of(cls, backend: Backend) -> "Mounter | None":
        """None where only bubblewrap may make namespaces, and on other systems."""
        if isinstance(backend, Bubblewrap) and backend.mounting and (nsenter := system_program("nsenter")):
            return cls(*backend.mounting, nsenter)
        return None


class MountUse:
    """One command's use of the mounts. Close it once all of the command's processes have ended."""

    def __init__(self, mounter: Mounter, stand_in: StandIn, removed: Iterable[str]) -> None:
        """A mount cannot be removed, so what is lent in the folders to be `removed` is not mounted."""
        self._mounter, self._stand_in, self._removed = mounter, stand_in, removed
        self._withheld: dict[str, int] = {}
        """Each with a descriptor, which tells whether it was removed even if another has taken its name."""
        self._held = ExitStack()
        self._paths: list[str] = []
        """By which another process opens the mount namespace and the user namespace."""

    async def open(self) -> None:
        """Raises `SandboxError`."""
        with ExitStack() as turn:
            try:
                if not await trio.to_thread.run_sync(self._join, turn):
                    await self._mount()
            except (OSError, Busy) as error:
                raise SandboxError(f"The checkout could not be mounted: {error}.") from None

    def prefix(self, cwd: str) -> tuple[str, ...]:
        """The words that run what follows them among the mounts."""
        mounts, users = self._paths
        user = () if may_mount() else (f"--user={users}", "--preserve-credentials")
        return (self._mounter.nsenter, f"--mount={mounts}", *user, "/bin/sh", "-c", _ENTER, "sh", cwd)

    def close(self) -> list[str]:
        """Gives the folders that are lent no more. It blocks."""
        with self._held, suppress(OSError, Busy), _turn(self._stand_in):
            spared = [folder for folder, held in self._withheld.items() if os.fstat(held).st_nlink]
            self._held.close()
            if not _users_of(self._stand_in):
                self._stand_in.set_lent(spared, lent=True)
                return self._stand_in.return_emptied()
        return []

    def _join(self, turn: ExitStack) -> bool:
        """If there is nothing to join, it gets ready to mount."""
        turn.enter_context(_turn(self._stand_in))
        if users := _users_of(self._stand_in):
            pid, *descriptors = users[0].stem.split("-")
            self._hold([f"/proc/{pid}/fd/{each}" for each in descriptors])
            return True
        lent, removed = self._stand_in.lent(), list(self._removed)
        for folder in lent:
            if is_within(folder, *removed):
                self._withheld[folder] = os.open(folder, os.O_RDONLY)
                self._held.callback(os.close, self._withheld[folder])
        self._stand_in.set_lent(self._withheld, lent=False)
        _write_table(self._stand_in, [folder for folder in lent if folder not in self._withheld])
        return False

    async def _mount(self) -> None:
        unshare, mount, _ = self._mounter
        to_root, back = ["--map-root-user"], [f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
        argv = [unshare, "--mount", *([] if may_mount() else to_root), "/bin/sh", "-c", MOUNT_THEN_RUN]
        argv += ["sh", f"{self._stand_in.state}/mounts", mount]
        argv += [*([] if may_mount() else [unshare, "--mount", *back]), "/bin/sh", "-c", _WAIT]
        said = b""
        async with spawn(argv, {"LC_ALL": "C"}, stderr=subprocess.STDOUT) as child:
            with trio.move_on_after(_SECONDS):
                said = bytes(await child.stdout.receive_some())
            if said == b"\n":
                return self._hold([f"/proc/{child.process.pid}/ns/{kind}" for kind in ("mnt", "user")])
        complaint = said.decode(errors="replace").partition("\n")[0] or "it took too long"
        raise SandboxError(f"The checkout could not be mounted: {complaint.rstrip('.')}.")

    def _hold(self, namespaces: list[str]) -> None:
        descriptors = []
        for path in namespaces:
            descriptors.append(descriptor := os.open(path, os.O_RDONLY))
            self._held.callback(os.close, descriptor)
        self._paths = [f"/proc/{os.getpid()}/fd/{each}" for each in descriptors]
        name = "-".join(map(str, [os.getpid(), *descriptors]))
        self._held.enter_context(FileLock.create(Path(self._stand_in.state, f"{name}.user")))


def is_mounted(stand_in: StandIn) -> bool:
    """Or about to be. It waits for no one."""
    try:
        with _turn(stand_in, wait_seconds=0):
            return bool(_users_of(stand_in))
    except Busy:
        return True


def _turn(stand_in: StandIn, wait_seconds: float = 2 * _SECONDS) -> FileLock:
    return FileLock.take(Path(stand_in.state, "turn.lock"), "another command is mounting it", wait_seconds)


def _users_of(stand_in: StandIn) -> list[Path]:
    """Those that are alive. Each holds a lock, whose name says where its namespaces are."""
    for lock in filter(is_abandoned, Path(stand_in.state).glob("*.user")):
        lock.unlink()
    return list(Path(stand_in.state).glob("*.user"))


def _write_table(stand_in: StandIn, lent: list[str]) -> None:
    """Links and relative paths keep odd names out of the options."""
    folder = f"{stand_in.state}/mounts"
    # An overlay leaves a folder that is closed to its owner, and a mark that bars its next use.
    for entry in entries_of(folder):
        with suppress(OSError):
            os.chmod(f"{entry.path}/work/work", 0o700)
    if os.path.lexists(folder):
        remove_folder(folder)
    os.mkdir(folder)
    with open(f"{folder}/fstab", "wb") as table:
        for n, upper in enumerate(lent):
            os.makedirs(f"{folder}/{n}/work")
            os.symlink(stand_in.shown(upper), f"{folder}/{n}/lower")
            os.symlink(upper, f"{folder}/{n}/upper")
            table.write(
                fstab_line("overlay", upper, f"lowerdir={n}/lower,upperdir={n}/upper,workdir={n}/work")
            )
        table.write(fstab_line(stand_in.tree, stand_in.place, None))
