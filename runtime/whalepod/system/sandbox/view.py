"""What a policy lets a command see and write, path by path. It is the same for every back end."""

import os
import stat
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from attrs import Factory, define

from .paths import entries_of, is_within, outermost, resolve
from .policy import Policy, SandboxError, SecretChecks
from .repositories import BlockingGit, GitFolders, KeptIndexes, KeptSettings, Setting
from .stand_in import MAX_LENT
from .survey import Findings, RootSurvey
from .toolchains import Toolchains, package_caches
from .user_settings import files_git_reads, git_settings, package_settings

# They name sockets and files that are out of sight.
_DEAD_VARIABLES = (
    *("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "TMUX", "GIT_CONFIG_GLOBAL", "TMP", "TEMP"),
)
_GIT_FILES = (".git", ".gitignore", ".gitattributes")
_SHARED_ENVIRONMENTS = ("node_modules", ".venv")
"""A package of a monorepo has these in a folder above it."""
_KEPT_ROOTS = 64
_KEPT_VARIABLES = 1024


@define
class SandboxView:
    """All paths are real. Where two nest, the inner one decides."""

    policy: Policy
    user_home: str
    roots: list[str]
    environment: dict[str, str]
    repositories: list[GitFolders]
    readable: set[str]
    links: dict[str, str]
    """Those that lead to the other paths, with what each says."""
    hidden: set[str]
    workspace: set[str] = Factory(set)
    """The roots and their Git folders. These and `caches` take writes, which last only if it is confined."""
    caches: set[str] = Factory(set)
    guarded: set[str] = Factory(set)
    """Parts of `workspace` that cannot be written."""
    replaced: dict[str, bytes] = Factory(dict)
    """Files in `workspace` that show another content."""
    settings: dict[str, str] = Factory(dict)
    """Files for the home folder, by their paths in it."""
    lent: list[str] = Factory(list)
    """The folders of a checkout that have the workspace's below them."""

    def shown(self, path: str) -> str:
        """Where the command finds it."""
        return self.policy.stand_in.shown(path) if self.policy.stand_in else path

    @property
    def is_confined(self) -> bool:
        return self.policy.kind == "confined"

    @property
    def shows_part_of_a_repository(self) -> bool:
        return not self.is_confined and any(not is_within(r.top, *self.roots) for r in self.repositories)

    def admit(self, path: str, to: set[str]) -> None:
        if os.path.exists(path):
            real, links = resolve(path)
            to.add(real)
            self.links |= links


class _Lookup(NamedTuple):
    environment: tuple[tuple[str, str], ...]
    user_home: str
    roots: tuple[str, ...]
    environments: tuple[str, ...]


class Views:
    """Makes views, and remembers what is slow to find out."""

    def __init__(self, secrets: SecretChecks) -> None:
        self._secrets = secrets
        self._survey = lru_cache(_KEPT_ROOTS)(lambda root: RootSurvey(root, secrets))
        self._survey_lent = lru_cache(MAX_LENT)(lambda part: RootSurvey(part, secrets, is_part=True))
        self._indexes = lru_cache(_KEPT_ROOTS)(lambda roots: KeptIndexes())
        self._is_secret_variable = lru_cache(_KEPT_VARIABLES)(secrets.is_variable)
        self._settings = lru_cache(_KEPT_ROOTS)(KeptSettings)
        self._toolchains: dict[_Lookup, Toolchains] = {}

    def of(self, policy: Policy, scratch: str) -> SandboxView:
        roots = outermost(map(os.path.realpath, policy.roots))
        if not roots or "/" in roots or not all(map(os.path.isdir, roots)):
            raise SandboxError("The sandbox needs a workspace of folders that exist, other than `/`.")
        user_home, links = resolve(policy.environment.get("HOME") or os.path.expanduser("~"))
        own_home, git = os.path.realpath(policy.home), BlockingGit(policy.environment)
        found = Findings([], [], [])
        for root in roots:
            for whole, part in zip(found, self._survey(root).take(git, own_home), strict=True):
                whole += part
        repositories = [GitFolders.at(top, roots) for top in found.repositories]
        stand_in = policy.stand_in
        for root in roots:
            if root not in found.repositories and (above := GitFolders.above(root, user_home)):
                repositories.append(above)
                if not stand_in:
                    found.environments.extend(_shared_environments(root, above.top))
        lent = stand_in.lent() if stand_in else []
        if stand_in:
            for folder in lent:
                secrets, _, environments = self._survey_lent(stand_in.shown(folder)).take(git, own_home)
                found.secrets.extend(map(stand_in.real, secrets))
                found.environments.extend(environments)
        environment = {
            name: value
            for name, value in policy.environment.items()
            if name not in _DEAD_VARIABLES and not self._is_secret_variable(name, value)
        }
        # By the workspace's paths, so that one answer serves all of its checkouts.
        shown = [[*map(stand_in.shown, each)] if stand_in else each for each in (roots, found.environments)]
        toolchains = self._toolchains_for(environment, user_home, shown[0], sorted(set(shown[1])))
        view = SandboxView(
            policy,
            user_home,
            roots,
            environment,
            list(dict.fromkeys(filter(None, repositories))),
            set(toolchains.paths),
            links | toolchains.links,
            {own_home, *toolchains.hidden, *filter(os.path.exists, self._for_root_only)},
            lent=lent,
        )
        for path in policy.borrowed:
            view.admit(path, view.readable)
        for root in policy.roots:
            view.admit(root, view.workspace)
        for repository in view.repositories:
            view.workspace |= {repository.git_dir, repository.common_dir}
        for cache in package_caches(environment, user_home, make=view.is_confined):
            if not (stand_in and is_within(os.path.realpath(cache), stand_in.place)):
                view.admit(cache, view.caches)
        settings = {root: self._settings(root).read(git, view.repositories) for root in roots}
        self._add_settings(
            view, next((settings[r] for r in roots if is_within(policy.cwd, r)), settings[roots[0]])
        )
        if view.is_confined:
            _confine(view, found.secrets, settings)
        else:
            self._hide(view, found.secrets, git, scratch)
        return view

    def _toolchains_for(
        self, environment: dict[str, str], user_home: str, roots: list[str], environments: list[str]
    ) -> Toolchains:
        paths = tuple(each for each in environment.items() if "/" in each[1] and "PWD" not in each[0])
        key = _Lookup(paths, user_home, tuple(roots), tuple(environments))
        if (known := self._toolchains.get(key)) is None or not known.is_current():
            if len(self._toolchains) >= _KEPT_ROOTS:
                self._toolchains = {}
            known = Toolchains(dict(paths), user_home, roots, environments, self._secrets.is_file)
            self._toolchains[key] = known
        return known

    @cached_property
    def _for_root_only(self) -> list[str]:
        """What an ordinary user's command could not read either, such as /etc/shadow."""
        return list(_closed_to_others(os.path.realpath("/etc"))) if os.getuid() == 0 else []

    def _add_settings(self, view: SandboxView, settings: list[Setting]) -> None:
        is_secret = self._is_secret_variable
        view.settings = package_settings(view.user_home, is_secret)
        view.settings[".gitconfig"] = git_settings(settings, is_secret)
        config_home = view.environment.get("XDG_CONFIG_HOME") or f"{view.user_home}/.config"
        for path in files_git_reads(settings, view.user_home, config_home):
            view.admit(path, view.readable)

    def _hide(self, view: SandboxView, secrets: list[str], git: BlockingGit, scratch: str) -> None:
        """Git is told not to look for what is out of sight, or it would report it as deleted."""
        view.hidden.update(secrets)
        for repository in view.repositories:
            top = repository.top
            pathspecs = [f":(literal){path}" for path in sorted(secrets) if is_within(path, top)]
            if not is_within(top, *view.roots):
                inside = [root for root in view.roots if is_within(root, top)]
                pathspecs += [f":(literal){path}" for path in _beside(top, inside)]
                for folder in {folder for root in inside for folder in _folders_above(root, top)}:
                    view.readable.update(
                        entry.path
                        for entry in entries_of(folder)
                        if entry.name in _GIT_FILES and entry.is_file(follow_symlinks=False)
                    )
            if index := self._indexes(tuple(view.roots)).without(git, repository, pathspecs, scratch):
                view.replaced[f"{repository.git_dir}/index"] = index


def _confine(view: SandboxView, secrets: list[str], settings: dict[str, list[Setting]]) -> None:
    # The project's own secrets stay, as its server needs them. The user's are here if a root holds the home.
    if not is_within(view.roots[0], os.path.realpath(view.policy.home)):
        view.hidden.update(path for path in secrets if path.startswith(f"{view.user_home}/."))
    guarded = []
    for _, file, key, value in chain(*settings.values()):
        guarded.append(file)
        if key.startswith("include") and key.endswith(".path"):
            guarded.append(os.path.join(os.path.dirname(file), value))
    for repository in view.repositories:
        guarded += repository.sources_of_programs()
        # With the rest of its repository out of sight, `git commit -a` would record that as deleted.
        view.readable.add(repository.top)
        for root, of_root in settings.items():
            if is_within(root, repository.top):
                hooks = [each.value for each in of_root if each.key == "core.hookspath"]
                guarded += [os.path.join(repository.top, path) for path in hooks]
    real = {os.path.realpath(path) for path in set(guarded) if os.path.exists(path)}
    view.guarded = {path for path in real - view.workspace if is_within(path, *view.workspace)}
    view.admit("/etc/resolv.conf", view.readable)


def _folders_above(root: str, top: str) -> Iterator[str]:
    while root != top:
        root = os.path.dirname(root)
        yield root


def _shared_environments(root: str, top: str) -> Iterator[str]:
    paths = (f"{folder}/{name}" for folder in _folders_above(root, top) for name in _SHARED_ENVIRONMENTS)
    return filter(os.path.isdir, paths)


def _beside(top: str, roots: list[str]) -> list[str]:
    """All in `top` that is neither one of these roots nor on the way to one."""
    above = {folder for root in roots for folder in _folders_above(root, top)}
    paths = {entry.path for folder in above for entry in entries_of(folder) if entry.name != ".git"}
    return sorted(paths - above - set(roots))


def _closed_to_others(folder: str) -> Iterator[str]:
    for entry in entries_of(folder):
        if entry.is_symlink():
            continue
        status = entry.stat()
        if status.st_mode & stat.S_IROTH:
            if entry.is_dir():
                yield from _closed_to_others(entry.path)
        elif entry.is_dir() or status.st_size:
            yield entry.path
