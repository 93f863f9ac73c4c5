"""What a checkout takes from the user's repository. Nothing in that one is written."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from whalepod_protocol.errors import WorkspaceError

from ...system import disk
from ...system.git import Git, config_file, quoted, setting_of, split, together
from ...system.programs import find_program
from ..secrets import is_secret
from .layout import CheckoutLayout

_OF_THE_FILE_SYSTEM = ("filemode", "symlinks", "ignorecase", "precomposeunicode", "excludesfile")
_NOT_INHERITED = re.compile(
    r"core\.(worktree|bare|repositoryformatversion|sparsecheckout.*|fsmonitor|splitindex|untrackedcache)"
    r"|(extensions|submodule|include|includeif|index|maintenance)\..*"
)
"""Settings that describe the user's own Git folder. What `include` brings in is listed by itself."""
_OBJECT = re.compile(r"[0-9a-f]+|[^.].*\.(pack|idx|promisor)")
_NO_CONVERSION = b"* -text -crlf -filter -ident -working-tree-encoding\n"


def find(folders: Sequence[Path]) -> tuple[Git, tuple[str, ...]]:
    """Git at the top of the one repository that holds them, and each one's prefix in it. It blocks."""
    if not folders:
        raise WorkspaceError("An isolated conversation needs a workspace that is in a Git repository.").coded(
            "isolation_no_folder"
        )
    found = []
    for folder in folders:
        if not os.path.isdir(folder):
            raise WorkspaceError(
                f"The workspace {folder} is gone. The checkout is whole. If the workspace moved, open "
                "Whalepod in its new place and rebind the conversation: from the chat, or with "
                "`whalepod merge ID --workspace DIR`."
            )
        if (git := Git.find(folder)) is None:
            needs = f"An isolated conversation needs a Git repository, and {folder}"
            if not find_program("git"):
                raise WorkspaceError(f"{needs} needs Git installed.").coded("isolation_no_git")
            raise WorkspaceError(f"{needs} is in none: run `git init` there.").coded(
                "isolation_no_repository", folder=folder
            )
        found.append(git)
    if len({git.top for git in found}) > 1:
        raise WorkspaceError(
            "An isolated conversation needs all of its folders in one Git repository."
        ).coded("isolation_two_repositories")
    return found[0]._replace(folder=found[0].top), tuple(git.prefix for git in found)


class Repository(NamedTuple):
    """As it was when it was read."""

    git_dir: Path
    common_dir: Path
    object_format: str
    head: str
    """The commit; empty before the first."""
    head_tree: str
    branch: str
    """Its full name; empty if HEAD is detached."""
    refs: bytes
    settings: Mapping[str, str]
    own_settings: list[tuple[str, str]]
    """Those that are not the user's or the system's."""

    @classmethod
    async def read(cls, git: Git) -> Self:
        where = ("--absolute-git-dir", "--git-common-dir", "--show-object-format")
        places, branch, refs, config = await together(
            partial(git.run, "rev-parse", *where, "--revs-only", "HEAD^{commit}", "HEAD^{tree}"),
            partial(git.run, "symbolic-ref", "--quiet", "HEAD", fine=(1,)),
            partial(git.run, "for-each-ref", "--format=%(objectname) %(refname)"),
            partial(git.run, "config", "--list", "--show-scope", "-z"),
        )
        git_dir, common_dir, object_format, *head = os.fsdecode(places).splitlines()
        fields, settings, own = split(config), {}, []
        for scope, (key, value) in zip(fields[::2], map(setting_of, fields[1::2]), strict=True):
            settings[key] = value
            if scope in ("local", "worktree") and not _NOT_INHERITED.fullmatch(key):
                own.append((key, value))
        return cls(
            Path(git_dir),
            git.top / common_dir,
            object_format,
            "".join(head[:1]),
            "".join(head[1:]),
            os.fsdecode(branch).strip(),
            refs,
            settings,
            own,
        )

    @property
    def converts_line_ends(self) -> bool:
        return self.settings.get("core.autocrlf", "false").lower() not in ("false", "no", "off", "0")

    def with_its_objects(self, git: Git) -> Git:
        """For the time until they have all been linked."""
        objects = quoted((self.common_dir / "objects").as_posix())
        return git._replace(variables={**git.variables, "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects})

    # The rest blocks.

    def object_folders(self) -> list[Path]:
        """Its own, and those that it borrows from."""
        folders = [self.common_dir / "objects"]
        for folder in folders:
            with suppress(FileNotFoundError):
                lines = os.fsdecode((folder / "info" / "alternates").read_bytes()).splitlines()
                others = (Path(os.path.realpath(folder / each)) for each in lines if each[:1] not in "#")
                folders += [each for each in others if each not in folders]
        return folders

    def bytes_to_copy(self, layout: CheckoutLayout) -> int:
        """Of the objects that are on another disk, and so cannot be linked."""
        device = layout.folder.stat().st_dev
        far = (each for each in self.object_folders() if each.exists() and each.stat().st_dev != device)
        return sum(entry.stat().st_size for each in far for _, entry in _objects_in(each))

    def lend_objects(self, layout: CheckoutLayout) -> None:
        _link_objects(self.object_folders(), layout.objects)

    def make_store(self, layout: CheckoutLayout) -> None:
        inherited = (f"core.{name}" for name in _OF_THE_FILE_SYSTEM)
        settings = [(key, self.settings[key]) for key in inherited if key in self.settings]
        settings += [("core.looseCompression", "1"), ("core.fsync", "loose-object")]
        settings += [("core.fsyncMethod", "batch"), ("core.longPaths", "true"), ("gc.auto", "0")]
        self._make_git_folder(layout.store, settings, b"ref: refs/heads/none\n", "../../objects")
        (layout.store / "info" / "attributes").write_bytes(_NO_CONVERSION)
        (layout.store / "scratch").mkdir()
        for shared in self.git_dir.glob("sharedindex.*"):
            shutil.copy(shared, layout.store)
        self.share_excludes(layout)

    def share_excludes(self, layout: CheckoutLayout) -> None:
        with suppress(FileNotFoundError):
            shutil.copyfile(self.common_dir / "info" / "exclude", layout.store / "info" / "exclude")

    def make_clone(self, layout: CheckoutLayout) -> None:
        """The checkout's `.git`, with the same branch, tags and settings, and no hooks."""
        folder = layout.tree / ".git"
        head = f"ref: {self.branch}" if self.branch else self.head
        self._make_git_folder(folder, self.own_settings, os.fsencode(f"{head}\n"), layout.objects.as_posix())
        (folder / "packed-refs").write_bytes(self.refs)
        for name in ("shallow", "info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(self.common_dir / name, folder / name)

    def _make_git_folder(
        self, folder: Path, settings: list[tuple[str, str]], head: bytes, borrows_from: str
    ) -> None:
        for name in ("objects/info", "refs", "info"):
            (folder / name).mkdir(parents=True)
        own = [("core.repositoryFormatVersion", "0"), ("core.bare", "false")]
        if self.object_format != "sha1":
            own += [("core.repositoryFormatVersion", "1"), ("extensions.objectFormat", self.object_format)]
        (folder / "config").write_bytes(os.fsencode(config_file([*own, *settings])))
        (folder / "HEAD").write_bytes(head)
        (folder / "objects" / "info" / "alternates").write_bytes(os.fsencode(f"{borrows_from}\n"))


def exclude_secrets(layout: CheckoutLayout, copied: Iterable[str]) -> None:
    """Or the model's `git add -A` would put them into an object. It blocks."""
    path = layout.tree / ".git" / "info" / "exclude"
    escaped = (re.sub(r"([^\w/.-])", r"\\\1", name) for name in copied if is_secret(name))
    patterns = "".join("\n/" + name.replace("\\\n", "?") for name in escaped)
    if patterns and path.resolve() == path:
        with open(path, "ab") as file:
            file.write(os.fsencode(f"{patterns}\n"))


def link_objects_of(other: CheckoutLayout, layout: CheckoutLayout) -> None:
    """All that another checkout has. It blocks."""
    _link_objects([other.objects], layout.objects)
    _link_objects([other.store / "objects"], layout.store / "objects")


def _link_objects(sources: Sequence[Path], objects: Path) -> None:
    """A `git gc` may be moving them meanwhile, so this goes on until it has missed none. It blocks."""
    have, target = {(folder, entry.name) for folder, entry in _objects_in(objects)}, os.fspath(objects)
    missed = True
    while missed:
        listed = (each for source in sources for each in _objects_in(source))
        fresh = [(folder, entry) for folder, entry in listed if (folder, entry.name) not in have]
        missed = False
        for name in {folder for folder, _ in fresh}:
            (objects / name).mkdir(exist_ok=True)
        for folder, entry in fresh:
            have.add((folder, entry.name))
            try:
                _link_or_copy(entry.path, f"{target}/{folder}/{entry.name}")
            except FileNotFoundError:
                missed = True


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        pass
    except OSError:
        shutil.copyfile(source, f"{target}.part")
        os.replace(f"{target}.part", target)


def _objects_in(objects: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    # Packs last, since that is where loose objects go.
    for folder in [*(entry.name for entry in disk.entries(objects) if len(entry.name) == 2), "pack"]:
        yield from ((folder, each) for each in disk.entries(objects / folder) if _OBJECT.fullmatch(each.name))
