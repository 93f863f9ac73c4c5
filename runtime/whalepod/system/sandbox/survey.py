"""Finding a workspace's secret files, repositories and environments.

Judging every name takes too long to do for each command. So a folder is listed again only when it has
changed, and a survey costs one `stat` a folder.
"""

import os
import time
from typing import NamedTuple

from .paths import entries_of
from .policy import SandboxError, SecretChecks
from .repositories import BlockingGit

MAX_FOLDERS = 200_000
HOLDS_ONLY_PACKAGES = frozenset({"node_modules", "site-packages", "dist-packages", "__pycache__"})

_NOT_SEARCHED = HOLDS_ONLY_PACKAGES | {".git"}
# These count as dependency folders only if Git ignores them.
_DEPENDENCY_NAMES = frozenset(
    {"vendor", "target", "deps", "Pods", "bower_components", ".tox", ".nox", ".yarn", ".pixi", ".gradle"}
)
_DEPENDENCY_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
_ENVIRONMENT_LINKS = frozenset({".venv", "venv", "env", "node_modules"})
_SETTLED_NANOSECONDS = 2 * 10**9
"""Some file systems tell time this coarsely, so a folder that changed just now may change again unseen."""


class Findings(NamedTuple):
    secrets: list[str]
    """Files, and folders such as `.ssh` in which any file is one."""
    repositories: list[str]
    environments: list[str]
    """Python's virtual environments, and links that may lead to an environment outside."""


class _SurveyedFolder(NamedTuple):
    changed_at: int | None
    folders: list[str]
    findings: Findings | None


class RootSurvey:
    def __init__(self, root: str, secrets: SecretChecks, *, is_part: bool = False) -> None:
        """A part of a workspace may be a dependency folder, which is not searched."""
        self._root, self._secrets, self._is_part = root, secrets, is_part
        self._listings: dict[str, _SurveyedFolder] = {}

    def take(self, git: BlockingGit, skipped: str) -> Findings:
        total = Findings([], [], [])
        earlier, listings = self._listings, dict[str, _SurveyedFolder]()
        holds_packages = self._is_part and os.path.basename(self._root) in HOLDS_ONLY_PACKAGES
        folders = [] if holds_packages else [self._root]
        for folder in folders:
            try:
                changed_at = os.stat(folder).st_ctime_ns
            except OSError:
                continue
            listing = earlier.get(folder)
            if listing is None or listing.changed_at != changed_at:
                if folder == skipped:
                    continue
                listing = self._list(folder, changed_at, git)
            listings[folder] = listing
            folders += listing.folders
            if listing.findings:
                for whole, part in zip(total, listing.findings, strict=True):
                    whole += part
            if len(folders) > MAX_FOLDERS:
                raise SandboxError(f"{self._root} has over {MAX_FOLDERS:,} folders to check for secrets.")
        self._listings = listings
        return total

    def _list(self, folder: str, changed_at: int, git: BlockingGit) -> _SurveyedFolder:
        settled = changed_at if time.time_ns() - changed_at > _SETTLED_NANOSECONDS else None
        is_root = folder == self._root and not self._is_part
        is_secret = self._secrets.is_file
        all_secret = is_secret(f"{folder}/any")
        entries = entries_of(folder)
        # A file can be opened by name in a folder that cannot be listed.
        if not is_root and (all_secret or not (entries or os.access(folder, os.R_OK))):
            return _SurveyedFolder(settled, [], Findings([folder], [], []))
        names = {entry.name for entry in entries}
        found = Findings([], [folder] * (".git" in names), [folder] * ("pyvenv.cfg" in names))
        folders = []
        may_be_dependencies = os.path.basename(folder) in _DEPENDENCY_NAMES or names & _DEPENDENCY_MARKS
        if is_root or not may_be_dependencies or not git.ignored(os.path.dirname(folder), [folder]):
            inner = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
            names.difference_update(inner)
            folders = [f"{folder}/{name}" for name in inner if name not in _NOT_SEARCHED]
            for name in names if all_secret else self._secrets.suspects(names):
                if is_secret(path := f"{folder}/{name}"):
                    found.secrets.append(path)
            for name in names & _ENVIRONMENT_LINKS:
                if os.path.islink(path := f"{folder}/{name}") and not all_secret:
                    found.environments.append(path)
        return _SurveyedFolder(settled, folders, found if any(found) else None)
