"""Linux: a view built from nothing, by bubblewrap.

`--die-with-parent` is left out on purpose. It follows the thread that spawned, which trio retires after ten
idle seconds, and it would turn every request to stop into a kill.
"""

import os
import re
from collections.abc import Iterator

from attrs import frozen

from ..shell import Launch
from .backend import Enclosure
from .layers import Bind, Layers, Overlay
from .paths import is_empty, is_within, outermost, text_of
from .policy import SandboxError
from .scratch import Scratch
from .view import SandboxView

_CAP_SYS_ADMIN = 21
# So that root still works on files of other owners. None of these reaches past the view.
_ROOTS_RIGHTS = ("CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN")
# With `-cin`, mount takes paths as they are, looks for no helper and writes no mtab.
MOUNT_THEN_RUN = 'cd "$1" && "$2" -cin --all --fstab fstab && shift 2 && exec "$@"'


@frozen
class Bubblewrap:
    program: str
    mounting: tuple[str, str] | None = None
    """`unshare` and `mount`, to lay the overlays with. Without them it takes bubblewrap 0.11."""
    name = "bubblewrap"

    def enclose(self, view: SandboxView, scratch: Scratch) -> Enclosure:
        layers = Layers(scratch, view.hidden, view.replaced, view.lent)
        binds = _private_folders(view, scratch)
        temp, own_home = os.path.realpath(view.policy.temp), os.path.realpath(view.policy.home)
        empty = set() if view.is_confined else _empty_caches(view)
        written = outermost(view.workspace | (view.caches - empty))
        if view.is_confined:
            # Being a mount also keeps a Git folder from being renamed and replaced.
            binds += [Bind(path, path, writable=True) for path in {*written, *view.workspace}]
            binds += [Bind(path, path) for path in view.guarded]
            binds += [Bind(temp, "/tmp", writable=True)] if "/tmp" not in written else []
        else:
            for path in written:
                layers.add(path, path)
            for path in view.lent:
                if is_within(path, *written) and not is_within(path, *(view.hidden - {own_home})):
                    layers.add(path, path, view.shown(path))
            if "/tmp" not in written:
                layers.add(temp, "/tmp")
        covered = [*written, *map(view.shown, written)]
        readable = outermost(path for path in view.readable if not is_within(path, *covered))
        binds += [Bind(path, path) for path in readable] + layers.binds

        steps = [(b.target, ["--bind" if b.writable else "--ro-bind", b.source, b.target]) for b in binds]
        steps += [(each.target, self._overlay_options(each)) for each in layers.overlays]
        steps += [("/dev", ["--dev", "/dev"]), ("/proc", ["--proc", "/proc"])]
        steps += [(path, ["--dir", path]) for path in empty]
        sealed = ["/", "/dev"]
        if view.is_confined and not is_within(view.user_home, *written):
            sealed.append(view.user_home)
        for path in outermost(view.hidden):
            # An overlay's mask hides what is in it.
            if view.is_confined if is_within(path, *written) else is_within(path, *readable):
                is_folder = os.path.isdir(path)
                steps.append((path, ["--tmpfs", path] if is_folder else ["--ro-bind", "/dev/null", path]))
                sealed += [path] * is_folder
        for link, says in view.links.items():
            if not is_within(link, *readable, *covered):
                steps.append((link, ["--symlink", says, link]))
        # A checkout is at both of its paths, since what a command writes down may name either.
        steps += [
            (view.shown(at), [*words[:-1], view.shown(at)]) for at, words in steps if view.shown(at) != at
        ]
        cwd = view.policy.cwd if view.policy.starts_at_real_path else view.shown(view.policy.cwd)
        steps = list(_fit_for_temp(steps, temp, view.user_home))
        steps.sort(key=lambda step: step[0].rstrip("/").count("/"))

        options = [*self._namespaces(view), *(word for _, words in steps for word in words)]
        options += [word for path in sealed for word in ("--remount-ro", path)]
        prefix = (*self._mounting(layers, scratch), self.program, *options, "--chdir", cwd, "--")
        # Each overlay is a file system of its own.
        environment = view.environment | {"TMPDIR": "/tmp", "GIT_DISCOVERY_ACROSS_FILESYSTEM": "1"}
        return Enclosure(Launch(prefix, environment), layers.changes)

    def _namespaces(self, view: SandboxView) -> list[str]:
        options = ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL"]
        options += [] if view.is_confined else ["--unshare-net"]
        if may_mount():
            return options + [word for right in _ROOTS_RIGHTS for word in ("--cap-add", right)]
        return [*options, "--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]

    def _overlay_options(self, overlay: Overlay) -> list[str]:
        if self.mounting:
            return ["--bind", overlay.upper, overlay.target]
        lower = [word for each in reversed(overlay.lower) for word in ("--overlay-src", each)]
        return [*lower, "--overlay", overlay.upper, overlay.work, overlay.target]

    def _mounting(self, layers: Layers, scratch: Scratch) -> list[str]:
        """Lays each overlay on its upper folder. Links keep odd names out of the options."""
        if not self.mounting or not layers.overlays:
            return []
        with open(f"{scratch.path}/fstab", "wb") as table:
            for overlay in layers.overlays:
                upper, work = os.path.basename(overlay.upper), os.path.basename(overlay.work)
                links = {f"{upper}.{depth}": layer for depth, layer in enumerate(overlay.lower)}
                for link, layer in links.items():
                    os.symlink(layer, f"{scratch.path}/{link}")
                options = f"lowerdir={':'.join(links)},upperdir={upper},workdir={work}"
                table.write(fstab_line("overlay", overlay.upper, options))
        unshare, mount = self.mounting
        user = [] if may_mount() else ["--map-root-user"]
        return [unshare, "--mount", *user, "/bin/sh", "-c", MOUNT_THEN_RUN, "bwrap", scratch.path, mount]


def fstab_line(source: str, target: str, layers: str | None) -> bytes:
    """For an overlay of these layers, or else a bind."""
    paths = (re.sub(r"[ \t\n\\]", lambda odd: f"\\{ord(odd[0]):03o}", each) for each in (source, target))
    # Without `volatile`, unmounting waits until all of the disk's pending writes are done. With an index,
    # a folder could not be one overlay's upper layer and another's lower one.
    how = f"overlay {layers},userxattr,volatile,index=off" if layers else "none rbind"
    return os.fsencode(f"{' '.join(paths)} {how}\n")


def _empty_caches(view: SandboxView) -> set[str]:
    """These need no overlay, which costs a millisecond: a folder in the private home does as well."""
    at_home = (each for each in view.caches if is_within(each, view.user_home))
    return {each for each in at_home if not is_within(each, *view.readable, *view.roots) and is_empty(each)}


def _private_folders(view: SandboxView, scratch: Scratch) -> list[Bind]:
    """Places that programs expect to write, all on disk and within the bound."""
    places = {"shm": "/dev/shm", "var-tmp": "/var/tmp"}
    if not is_within(view.user_home, *view.roots):
        places["home"] = view.user_home
        if view.is_confined:
            places["cache"] = view.environment.get("XDG_CACHE_HOME") or f"{view.user_home}/.cache"
    return [Bind(scratch.folder(name), os.path.realpath(path), True) for name, path in places.items()]


def _fit_for_temp(
    steps: list[tuple[str, list[str]]], temp: str, user_home: str
) -> Iterator[tuple[str, list[str]]]:
    """What is mounted under /tmp needs a place in the conversation's folder, where commands leave things."""
    for target, words in steps:
        if target.startswith("/tmp/") and not target.startswith(f"{user_home}/"):
            place = temp + target.removeprefix("/tmp")
            if words[0] == "--symlink" and os.path.islink(place):
                continue
            if os.path.realpath(place) != place:
                raise SandboxError(f"A link in {temp} is where {target} must be. Remove it.")
        yield target, words


def may_mount() -> bool:
    """Root needs no user namespace, in which files of other owners would be closed to it."""
    rights = re.search(r"^CapEff:\s*(\w+)", text_of("/proc/self/status"), re.MULTILINE)
    return os.getuid() == 0 and rights is not None and bool(int(rights[1], 16) >> _CAP_SYS_ADMIN & 1)
