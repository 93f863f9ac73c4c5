"""What a command needs from outside the system and the workspace: programs, and their package caches."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial

from .paths import Version, entries_of, is_within, link_at, resolve, text_of, version_of

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys"),
    *("/nix/store", "/gnu/store", "/snap", "/var/lib/dpkg", "/home/linuxbrew/.linuxbrew"),
)

# Beside a `bin` there may be anything, as in ~/dotfiles. Only these are taken to belong to its programs.
_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_MORE_PARTS = ("share", "ssl", "conda-meta", "conf", "boot", "jmods", "release")
_GO_PARTS = ("src", "pkg", "api", "go.env", "VERSION")

# In these tables `$A|b` is the variable's value if it is set, and else `b` in the home folder.
_INSTALLED = (
    *("$RUSTUP_HOME|.rustup", "$VOLTA_HOME|.volta", "$PYENV_ROOT|.pyenv", "$NVM_DIR|.nvm/versions"),
    *(
        "$ASDF_DIR|.asdf",
        ".tool-versions",
        ".config/mise/config.toml",
        ".local/state/mise",
        ".sdkman/candidates",
    ),
    *("$UV_PYTHON_INSTALL_DIR|.local/share/uv/python", ".local/share/virtualenvs", ".local/share/hatch/env"),
    *(".ghcup", ".elan", ".opam", ".julia/juliaup", ".rvm", ".local/share/gem/ruby", ".gem/ruby"),
    *("$JAVA_HOME|", "$GOROOT|", "$DOTNET_ROOT|", "$ANDROID_HOME|", "$CONDA_PREFIX|"),
    *("$SSL_CERT_FILE|", "$SSL_CERT_DIR|", "$REQUESTS_CA_BUNDLE|", "$CURL_CA_BUNDLE|", "$PIP_CERT|"),
    *("$NODE_EXTRA_CA_CERTS|", "$GIT_SSL_CAINFO|"),
)
_CACHES = {
    "pip": ("$PIP_CACHE_DIR|.cache/pip",),
    "uv": ("$UV_CACHE_DIR|.cache/uv",),
    "poetry": (".cache/pypoetry",),
    "pre-commit": (".cache/pre-commit",),
    "npm": ("$npm_config_cache|.npm",),
    "corepack": (".cache/node/corepack",),
    "pnpm": (".local/share/pnpm/store",),
    "yarn": (".cache/yarn", ".yarn/berry"),
    "bun": (".bun/install/cache",),
    "deno": ("$DENO_DIR|.cache/deno",),
    "playwright": ("$PLAYWRIGHT_BROWSERS_PATH|.cache/ms-playwright",),
    "cargo": ("$CARGO_HOME/registry|.cargo/registry", "$CARGO_HOME/git|.cargo/git"),
    "go": ("$GOPATH/pkg|go/pkg", "$GOMODCACHE|", "$GOCACHE|.cache/go-build"),
    "mvn": (".m2/repository", ".m2/wrapper"),
    "gradle": (".gradle/caches", ".gradle/wrapper"),
    "dotnet": ("$NUGET_PACKAGES|.nuget/packages",),
    "composer": (".cache/composer",),
    "ccache": ("$CCACHE_DIR|.cache/ccache",),
}


def _locate(place: str, environment: Mapping[str, str], user_home: str) -> str | None:
    variable, _, default = place.rpartition("|")
    name, slash, below = variable[1:].partition("/")
    if os.path.isabs(value := environment.get(name, "")):
        return value + slash + below
    if default.startswith(".cache/") and os.path.isabs(caches := environment.get("XDG_CACHE_HOME", "")):
        return caches + default.removeprefix(".cache")
    return f"{user_home}/{default}" if default else None


def package_caches(environment: Mapping[str, str], user_home: str, *, make: bool) -> list[str]:
    """Those that exist. `make` adds those of installed programs, which could not make their own."""
    found, folders = [], environment.get("PATH", "").split(os.pathsep)

    def is_installed(program: str) -> bool:
        return any(os.access(f"{folder}/{program}", os.X_OK) for folder in folders)

    for program, places in _CACHES.items():
        for path in filter(None, (_locate(place, environment, user_home) for place in places)):
            if make and not os.path.lexists(path) and is_installed(program):
                try:
                    os.makedirs(path, exist_ok=True)
                except OSError:
                    continue
            if os.path.isdir(path) and not is_within(user_home, os.path.realpath(path)):
                found.append(path)
    return found


class Toolchains:
    """The system, and what an environment's `PATH` and a workspace's `environments` lead to."""

    def __init__(
        self,
        environment: Mapping[str, str],
        user_home: str,
        roots: Sequence[str],
        environments: Iterable[str],
        is_secret: Callable[[str], bool],
    ) -> None:
        self.paths: set[str] = set()
        """Real ones."""
        self.links: dict[str, str] = {}
        self.hidden: set[str] = set()
        self._user_home, self._roots, self._is_secret = user_home, roots, is_secret
        self._versions: dict[str, Version | None] = {}
        self._prefixes: set[str] = set()
        self._searched: set[str] = set()
        # Hundreds of links lead through the same few folders.
        self._resolve = partial(resolve, read=cache(link_at))

        for path in SYSTEM:
            self._add(path)
        for place in _INSTALLED:
            if installed := _locate(place, environment, user_home):
                self._add_screened(installed)
        for folder in filter(os.path.isabs, environment.get("PATH", "").split(os.pathsep)):
            self._add_programs(folder)
        for folder in environments:
            self._add_environment(folder)

    def is_current(self) -> bool:
        return all(version_of(path) == version for path, version in self._versions.items())

    def _add(self, path: str) -> str | None:
        """Its real path, if it is there and is not a folder for all of the user's things."""
        self._versions[path] = version = version_of(path)
        if not version:
            return None
        real, links = self._resolve(path)
        too_wide = (self._user_home, *(f"{self._user_home}/{each}" for each in (".local/share", ".config")))
        if any(is_within(each, real) for each in too_wide) or real in ("/tmp", "/var", "/run"):
            return None
        if self._is_secret(f"{real}/any"):
            return None
        self.paths.add(real)
        self.links |= links
        return real

    def _add_screened(self, path: str) -> str | None:
        """For a folder that people also put things in."""
        if (real := self._add(path)) and not is_within(real, *SYSTEM, *self._roots):
            for entry in entries_of(real):
                is_plain = entry.is_file(follow_symlinks=False)
                is_special = not (is_plain or entry.is_dir() or entry.is_symlink())
                is_certificate = entry.name.endswith(".pem") and "PRIVATE KEY" not in text_of(entry.path)
                if is_special or (is_plain and self._is_secret(entry.path) and not is_certificate):
                    self.hidden.add(entry.path)
        return real

    def _add_programs(self, folder: str) -> None:
        # A workspace's links are not the user's word for what may be seen.
        if is_within(folder, *self._roots) or not (real := self._add_screened(folder)):
            return
        if real in self._searched or is_within(real, *self._roots):
            return
        self._searched.add(real)
        if os.path.basename(real) == "shims":
            self._add_screened(os.path.dirname(real))
        self._add_installation(real)
        for entry in entries_of(real):
            if entry.is_symlink() and "/" in os.readlink(entry.path):
                self._add_program(entry.path)

    def _add_program(self, path: str) -> None:
        real, links = self._resolve(path)
        if is_within(real, *SYSTEM, *self._roots):
            self.links |= {link: says for link, says in links.items() if not is_within(link, *SYSTEM)}
        elif os.path.isfile(real) and os.access(real, os.X_OK) and not self._is_secret(real):
            self._add(path)
            self._add_installation(os.path.dirname(real))

    def _add_installation(self, programs: str) -> None:
        """What belongs with the programs in this real folder."""
        prefix, name = os.path.split(programs)
        if is_within(programs, *SYSTEM, *self._roots):
            return
        if programs.startswith("/opt/"):
            self._add_screened("/".join(programs.split("/")[:3]))
        if name not in ("bin", "sbin", "condabin") or prefix in self._prefixes:
            return
        self._prefixes.add(prefix)
        parts = [*_PARTS]
        if prefix != self._user_home and os.path.isdir(f"{prefix}/lib"):
            parts += _MORE_PARTS
        if os.path.exists(f"{prefix}/pkg/tool"):
            parts += _GO_PARTS
        for part in parts:
            (self._add_screened if part in ("bin", "conf", "ssl") else self._add)(f"{prefix}/{part}")
        if os.path.exists(f"{prefix}/pyvenv.cfg"):
            self._add_python(f"{prefix}/bin/python")

    def _add_environment(self, folder: str) -> None:
        """The workspace may be anyone's, so it is believed only where it leads to what it claims to."""
        self._versions[folder] = version_of(folder)
        real, links = self._resolve(folder)
        if os.path.basename(folder) == os.path.basename(real) == "node_modules":
            self._add(folder)
        elif settings := text_of(f"{real}/pyvenv.cfg"):
            self.links |= links
            self._add_installation(f"{real}/bin")
            if not os.path.islink(rules := f"{real}/.gitignore"):
                self._add(rules)
            self._add_python(f"{real}/bin/python")
            if base := re.search(r"^home *= *(/.*)", settings, re.MULTILINE):
                self._add_python(f"{base[1].strip()}/python3")

    def _add_python(self, path: str) -> None:
        self._versions[path] = version_of(path)
        if re.fullmatch(r"(python|pypy|graalpy)[\d.t]*", os.path.basename(self._resolve(path)[0])):
            self._add_program(path)
