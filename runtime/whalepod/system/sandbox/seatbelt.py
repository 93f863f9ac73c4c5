"""macOS: a profile for `sandbox-exec`. It has not been run on a Mac.

Nothing can be shown in another's place there. So a read-only command's writes fail, a secret file is listed
but cannot be opened, and it has no loopback, which would be that of every other program too.
"""

import os
from collections.abc import Iterable

from attrs import frozen

from ..shell import Launch
from .backend import Enclosure
from .paths import is_within
from .scratch import Scratch
from .view import SandboxView

_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple"),
    *("/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app"),
    *("/private/var/db/timezone", "/private/var/db/dyld", "/private/var/select"),
)
_ANY_PROGRAM = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))"""
_NETWORK = """(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""


@frozen
class Seatbelt:
    program: str = "/usr/bin/sandbox-exec"
    name = "sandbox-exec"

    def enclose(self, view: SandboxView, scratch: Scratch) -> Enclosure:
        settings, cache = scratch.folder("home"), scratch.folder("cache")
        temp = os.path.realpath(view.policy.temp)
        own_temp = temp if view.is_confined else scratch.folder("tmp")
        lasting = {*view.workspace, *view.caches, temp}
        writable = {own_temp, cache, *(lasting if view.is_confined else ())}
        readable = {*_SYSTEM, *view.readable, *lasting, settings}
        rules = [
            *_each("allow file-read*", (path for path in readable if not is_within(path, *writable))),
            *_each("allow file-read* file-write*", writable),
            *_each("allow network-bind network-inbound network-outbound", [own_temp]),
            *_each("deny file-write*", view.guarded),
            *_each("deny file-read-data file-write*", view.hidden),
        ]
        # The last rule that matches decides.
        rules.sort(key=lambda rule: rule[1].count("/"))
        lines = [_ANY_PROGRAM, _NETWORK * view.is_confined]
        lines += [f'({rule} (subpath (param "P{n}")))' for n, (rule, _) in enumerate(rules)]
        # Renaming a Git folder would carry its hooks out from under their rule.
        fixed = sorted(view.workspace)
        lines += [f'(deny file-write-unlink (literal (param "F{n}")))' for n in range(len(fixed))]
        # Paths go as parameters, so that none is ever read as a part of the profile.
        paths = [f"-DP{n}={path}" for n, (_, path) in enumerate(rules)]
        paths += [f"-DF{n}={path}" for n, path in enumerate(fixed)]
        environment = view.environment | {
            "TMPDIR": own_temp,
            "GIT_CONFIG_GLOBAL": f"{settings}/.gitconfig",
            "NPM_CONFIG_USERCONFIG": f"{settings}/.npmrc",
            "XDG_CONFIG_HOME": f"{settings}/.config",
            "XDG_CACHE_HOME": cache,
        }
        return Enclosure(
            Launch((self.program, *paths, "-p", "\n".join(lines), "--"), environment), lambda *_: ()
        )


def _each(rule: str, paths: Iterable[str]) -> list[tuple[str, str]]:
    return [(rule, path) for path in sorted(paths)]
