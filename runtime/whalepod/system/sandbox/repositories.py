"""Where Git keeps a workspace's history, and the few questions that we ask it. None starts a program."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..git import SAFE_CONFIG, TIMEOUT_SECONDS, joined, safe_environment, setting_of, split, top_of
from ..spawn import capture_blocking
from .paths import Version, entries_of, is_within, system_program, text_of, version_of
from .policy import SandboxError


class GitFolders(NamedTuple):
    top: str
    git_dir: str
    common_dir: str
    """Differs from `git_dir` in a linked worktree."""

    @classmethod
    def at(cls, top: str, roots: Sequence[str]) -> "GitFolders | None":
        """A command can write a `.git` that points anywhere, so a folder outside must point back."""
        entry = f"{top}/.git"
        pointer = text_of(entry).removeprefix("gitdir: ").strip()
        git_dir = os.path.realpath(os.path.join(top, pointer or entry))
        if not os.path.isfile(f"{git_dir}/HEAD"):
            return None

        def leads_to(relative: str, path: str) -> bool:
            return os.path.realpath(os.path.join(git_dir, relative.strip())) == path

        if is_within(git_dir, top, *roots):
            common_dir = os.path.realpath(os.path.join(git_dir, text_of(f"{git_dir}/commondir").strip()))
            return cls(top, git_dir, common_dir if is_within(common_dir, top, *roots) else git_dir)
        if leads_to(text_of(f"{git_dir}/gitdir"), entry):
            return cls(top, git_dir, os.path.dirname(os.path.dirname(git_dir)))
        submodule = re.search(r"^\s*worktree = (.+)", text_of(f"{git_dir}/config"), re.MULTILINE)
        return cls(top, git_dir, git_dir) if submodule and leads_to(submodule[1], top) else None

    @classmethod
    def above(cls, root: str, user_home: str) -> "GitFolders | None":
        """The one that `root` is a part of. A repository of the whole home folder is no project's."""
        while not os.path.lexists(f"{root}/.git"):
            if is_within(user_home, root := os.path.dirname(root)):
                return None
        return cls.at(root, ())

    def sources_of_programs(self) -> list[str]:
        """All that tells Git what to run. A path must exist to be guarded, so two may be made, empty."""
        if os.access(self.common_dir, os.W_OK):
            if not os.path.lexists(hooks := f"{self.common_dir}/hooks"):
                os.mkdir(hooks)
            is_read = "worktreeconfig" in text_of(f"{self.common_dir}/config").lower()
            if is_read and not os.path.lexists(own_config := f"{self.git_dir}/config.worktree"):
                os.close(os.open(own_config, os.O_CREAT | os.O_WRONLY, 0o666))
        # Other worktrees are out of sight, so Git would also prune them as gone.
        paths = [f"{self.common_dir}/{name}" for name in ("hooks", "config", "config.worktree", "worktrees")]
        paths += [f"{self.git_dir}/{name}" for name in ("commondir", "gitdir", "config.worktree")]
        paths += _in_submodules(f"{self.git_dir}/modules")
        return [*paths, *filter(os.path.isfile, [f"{self.top}/.git"])]


def _in_submodules(folder: str) -> Iterator[str]:
    for entry in entries_of(folder):
        if os.path.isfile(f"{entry.path}/HEAD"):
            yield from (f"{entry.path}/hooks", f"{entry.path}/config")
            yield from _in_submodules(f"{entry.path}/modules")
        elif entry.is_dir(follow_symlinks=False):
            yield from _in_submodules(entry.path)


class Setting(NamedTuple):
    scope: str
    file: str
    key: str
    value: str


class BlockingGit:
    """Without Git, or where it refuses a folder, every answer is empty."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = safe_environment(environment)

    def files_read(self) -> list[str]:
        """Where it looks for the system's settings and the user's, unless it was built to look elsewhere."""
        variables, home = self.environment, self.environment.get("HOME", "")
        prefix = os.path.realpath(system_program("git") or "/").removesuffix("/bin/git")
        system = [variables.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"), f"{prefix}/etc/gitconfig"]
        config_home = variables.get("XDG_CONFIG_HOME") or f"{home}/.config"
        return [
            *system,
            variables.get("GIT_CONFIG_GLOBAL", f"{home}/.gitconfig"),
            f"{config_home}/git/config",
        ]

    def settings(self, folder: str) -> list[Setting]:
        fields = self._run(folder, "config", "--list", "--show-scope", "--show-origin", "-z")
        top = top_of(Path(folder)) or folder
        return [
            Setting(scope, os.path.join(top, origin.removeprefix("file:")), *setting_of(entry))
            for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=False)
        ]

    def ignored(self, folder: str, paths: Iterable[str]) -> set[str]:
        """Those of the absolute `paths` that the rules of the repository at `folder` ignore."""
        return set(self._run(folder, "check-ignore", "--no-index", "-z", "--stdin", given=paths))

    def index_without(self, repository: GitFolders, pathspecs: Sequence[str], copy: str) -> bytes | None:
        """The index, marked so that Git does not miss these files. None if it tracks none of them."""
        entries = self._run(repository.top, "ls-files", "--stage", "-z", "--", *pathspecs)
        # A file in conflict cannot be marked, and Git would then mark none.
        names = [name for about, _, name in (each.partition("\t") for each in entries) if about[-1] == "0"]
        if not names:
            return None
        with open(f"{repository.git_dir}/index", "rb") as index, open(copy, "wb") as file:
            file.write(index.read())
        # With a real time, Git would check recently changed files, through the repository's filters.
        os.utime(copy, (0, 0))
        self._run(repository.top, "update-index", "--skip-worktree", "-z", "--stdin", given=names, index=copy)
        with open(copy, "rb") as marked:
            return marked.read()

    def _run(self, folder: str, *arguments: str, given: Iterable[str] = (), index: str = "") -> list[str]:
        if not (program := system_program("git")):
            return []
        # Asked for its configuration, it would list these too.
        options = [] if arguments[0] == "config" else [f for each in SAFE_CONFIG for f in ("-c", each)]
        environment = self.environment | ({"GIT_INDEX_FILE": index} if index else {})
        try:
            done = capture_blocking(
                [program, "-C", folder, *options, *arguments], environment, TIMEOUT_SECONDS, joined(given)
            )
        except OSError as error:
            raise SandboxError(f"Git failed in {folder}: {error}.") from None
        return split(done.stdout)


class KeptSettings:
    """Keeps a folder's settings for as long as the files that Git reads them from say the same.

    Settings that include other files, or come from one that we did not expect, are asked for each time.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._kept: tuple[object, list[Setting]] | None = None

    def read(self, git: BlockingGit, repositories: Iterable[GitFolders]) -> list[Setting]:
        files = [*git.files_read(), f"{self._folder}/.git"]
        for top, git_dir, common_dir in repositories:
            if is_within(self._folder, top):
                files += [f"{common_dir}/config", f"{git_dir}/config.worktree"]
        # Read first, so that a change while Git runs shows next time.
        texts = {file: text_of(file) for file in files}
        sources = git.environment, texts, [version_of(file) for file in files if texts[file]]
        if (kept := self._kept) and kept[0] == sources:
            return kept[1]
        settings = git.settings(self._folder)
        origins = {each.file for each in settings}
        # A file that says something but gave nothing was refused, as for its owner, or was not needed.
        is_plain = origins == {file for file, text in texts.items() if "=" in text}
        if is_plain and not any(each.key.startswith("include") for each in settings):
            self._kept = sources, settings
        return settings


class KeptIndexes:
    """Keeps each repository's marked index until the real one changes."""

    def __init__(self) -> None:
        self._kept: dict[GitFolders, tuple[Version, list[str], bytes | None]] = {}

    def without(
        self, git: BlockingGit, repository: GitFolders, pathspecs: list[str], scratch: str
    ) -> bytes | None:
        if not pathspecs or not (version := version_of(f"{repository.git_dir}/index")):
            return None
        kept = self._kept.get(repository)
        if kept is None or kept[:2] != (version, pathspecs):
            marked = git.index_without(repository, pathspecs, f"{scratch}/index")
            kept = self._kept[repository] = version, pathspecs, marked
        return kept[2]
