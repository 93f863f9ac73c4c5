"""The one gate between a path that the model wrote and a place on disk."""

import copy
import errno
import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import WorkspaceError
from whalepod_protocol.workspace import Binding

from ..system.platform import WINDOWS
from .binding import folders_of
from .checkouts.layout import CheckoutLayout
from .checkouts.paths import Relocation

if TYPE_CHECKING:
    from .checkouts.lent import Lent

MAX_PATH_LENGTH = 4096
_NOT_RELATIVE = re.compile(r"[/\\]|~(?:[/\\]|$)|[A-Za-z]:[/\\]|file:|[A-Za-z][\w+.-]*://")
_UNSPEAKABLE = re.compile("[\0\ud800-\udfff]")
_OUTSIDE = (
    "For an installed dependency's source, run a read-only command. "
    "Anything else outside takes a command that is not read-only."
)
_ODD_SPACES = re.compile("[\u00a0\u202f]")
"""macOS puts one in the name of each screenshot."""


class Place(NamedTuple):
    path: Path
    """The real path."""
    shown: str
    """Its `./` name, which differs from the one asked for if a link or a look-alike led here."""


class Roots:
    """A run's folders, fixed when it starts."""

    def __init__(
        self,
        folders: Mapping[str, Path],
        home: Path,
        active_file: Path | None = None,
        *,
        checkout: CheckoutLayout | None = None,
        origins: Mapping[str, Path] | None = None,
    ) -> None:
        """All paths are real ones."""
        self.folders = folders
        self.home = home
        self.checkout = checkout
        """Set if the folders are in an isolated conversation's checkout."""
        self.origins = origins or folders
        """The workspace's own folders, by which trust goes."""
        self.relocation: Relocation | None = None
        """Set with `checkout`."""
        self.lent: Lent | None = None
        """Set if commands find the checkout at the workspace's path."""
        several = len(folders) > 1
        # Deepest first, so that a file in nested roots has one name.
        self._prefixes = [
            (os.path.join(folder, ""), f"./{alias}/" if several else "./", folder)
            for alias, folder in sorted(folders.items(), key=lambda item: -len(item[1].parts))
        ]
        holders = (
            folder
            for _, _, folder in self._prefixes
            if not several or (active_file and active_file.is_relative_to(folder))
        )
        self.editor_root = next(holders, None)
        """The only root, or else the one that held the active editor's file."""

    @classmethod
    def capture(cls, binding: Binding, home: Path, active_file: Path | None = None) -> Self:
        if binding.checkout:
            return cls._of_checkout(binding, CheckoutLayout(_real(home), binding.checkout), active_file)
        folders = {}
        for folder, path in zip(binding.folders, folders_of(binding), strict=True):
            if folder.scheme != "file" or not os.path.isdir(path):
                raise WorkspaceError(
                    f"This conversation's folder {path if folder.scheme == 'file' else folder.uri} is gone. "
                    "If it moved, open Whalepod in its new place and rebind the conversation to that "
                    "workspace: from the chat, or with `whalepod run --resume ID --workspace DIR`."
                ).coded("folder_gone", path=path if folder.scheme == "file" else folder.uri)
            folders[folder.alias] = _real(path)
        return cls(folders, _real(home), active_file and _real(active_file))

    @classmethod
    def _of_checkout(cls, binding: Binding, layout: CheckoutLayout, active_file: Path | None) -> Self:
        """It does not need the workspace, which may have moved."""
        origins = dict(zip((each.alias for each in binding.folders), folders_of(binding), strict=True))
        prefixes = layout.read().prefixes if layout.exists else [""] * len(origins)
        if len(prefixes) != len(origins):
            raise WorkspaceError("This conversation's checkout was made for a workspace with other folders.")
        folders = {alias: layout.tree / prefix for alias, prefix in zip(origins, prefixes, strict=True)}
        active_file = active_file and _counterpart(_real(active_file), origins, folders)
        roots = cls(folders, layout.home, active_file, checkout=layout, origins=origins)
        first = _real(next(iter(origins.values())))
        top = [first, *first.parents][: prefixes[0].count("/") + 1][-1]
        roots.relocation = Relocation(top, layout.tree)
        return roots

    def with_lent(self, lent: "Lent") -> Self:
        roots = copy.copy(self)
        roots.lent = lent
        return roots

    def counterpart(self, path: Path) -> Path:
        """A file of the workspace, as the checkout has it. Any other path stays as it is."""
        return _counterpart(path, self.origins, self.folders)

    def own_version(self, path: Path) -> Path:
        """Its counterpart, if the checkout has one."""
        return own if os.path.exists(own := self.counterpart(path)) else path

    def resolve(self, path: str, *, write: bool = False, follow: bool = True) -> Place:
        """Where `path` leads, whether or not anything is there yet. Raises `ToolError` if that is barred.

        Without `follow`, a link in last place stands for itself, as it does for deleting and moving.
        """
        root, parts = self._split(path)
        # Otherwise a write would make it again, empty, and a read would blame the file.
        if not os.path.isdir(root):
            raise ToolError(
                f"The workspace's folder {printable(str(root))} is gone: it was moved or deleted during this "
                "turn. Stop, and tell the user to open Whalepod in its new place."
            )
        try:
            real = Path(_locate(str(root), parts, follow))
            if self.lent:
                real = self.lent.followed(
                    real, lambda to: Path(_locate(to.anchor, [*to.parts[1:]], follow)), to_the_end=follow
                )
        except OSError as error:
            raise ToolError(f"Cannot use {path}: {error.strerror}.") from None
        shown = self.shown(real)
        if shown is None:
            raise ToolError(f"{path} leads outside the workspace through a link. {_OUTSIDE}")
        if self.in_home(real):
            raise ToolError(f"{path} is in Whalepod's own folder, which tools do not touch.")
        if write and any(map(is_git_folder, (*parts, *real.parts))):
            raise ToolError(f"{path} is inside .git, where file tools never write. Use a git command.")
        return Place(
            self.lent.reach(real, shown, write=write, removing=not follow) if self.lent else real, shown
        )

    def resolve_all(self, path: str) -> list[Place]:
        """Like `resolve`, but with several roots `./` stands for all of them."""
        if len(self.folders) > 1 and not self._parts(path):
            return [self.resolve(f"./{alias}") for alias in self.folders]
        return [self.resolve(path)]

    def respelt(self, path: str) -> str:
        """An absolute path inside a root in its `./` form, and any other as it is."""
        if not os.path.isabs(path) or len(path) > MAX_PATH_LENGTH or _UNSPEAKABLE.search(path):
            return path
        whole = Path(path)
        # Commands print the workspace's path for a checkout that stands in for it.
        if shown := self.shown(self.counterpart(whole)):
            return shown
        # A link may lead to the root, as /tmp does on macOS. To look at a share would contact its server.
        for folder in () if whole.drive.startswith("\\") else (*reversed(whole.parents), whole):
            if not os.path.isdir(folder):
                break
            if (real := self.counterpart(_real(folder))) in self.folders.values():
                return self.shown(real / whole.relative_to(folder)) or path
        return path

    def shown(self, path: Path) -> str | None:
        """The `./` name of a real path, or None if it is outside. It does not look at the disk."""
        full = os.path.join(path, "")
        for prefix, name, _ in self._prefixes:
            if full.startswith(prefix):
                shown = name + full[len(prefix) :].replace(os.sep, "/")
                return shown if shown == "./" else printable(shown[:-1])
        return None

    def shown_folder(self, folder: Path) -> str:
        """That of a folder inside a root, with the slash that its files' names follow."""
        return (self.shown(folder) or "").rstrip("/") + "/"

    def in_home(self, path: Path) -> bool:
        if self.checkout and path.is_relative_to(self.checkout.tree):
            return False
        # Case is folded because a real path keeps the caller's spelling on macOS.
        return os.path.join(path, "").casefold().startswith(os.path.join(self.home, "").casefold())

    def _split(self, path: str) -> tuple[Path, list[str]]:
        parts = self._parts(path)
        if not self.folders:
            raise ToolError("This conversation has no folder, so there are no files to work on.")
        if len(self.folders) == 1:
            return next(iter(self.folders.values())), parts
        if not parts or parts[0] not in self.folders:
            aliases = ", ".join(f"./{alias}/" for alias in self.folders)
            raise ToolError(f"This workspace has several roots. Start the path with one of: {aliases}")
        return self.folders[parts[0]], parts[1:]

    def _parts(self, path: str) -> list[str]:
        if len(path) > MAX_PATH_LENGTH or _UNSPEAKABLE.search(path):
            raise ToolError(
                f"A path must be valid text of at most {MAX_PATH_LENGTH} characters, without NUL."
            )
        path = self.respelt(path)
        parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
        # On Windows a colon would name a drive or a hidden stream.
        if _NOT_RELATIVE.match(path) or ".." in parts or (WINDOWS and ":" in path):
            meant = self.respelt(os.path.normpath(path.removeprefix("file://").replace("\\", "/")))
            if (".." in parts or path.startswith("file:")) and not re.match(
                r"[/\\]|\.\.(?:$|[/\\])|.*:", meant
            ):
                raise ToolError(
                    f"{path} is refused, as are all URIs and '..'. Write ./{meant.removeprefix('./')}"
                )
            example = f"./{next(iter(self.folders))}/src/a.py" if len(self.folders) > 1 else "./src/a.py"
            raise ToolError(f"{path} is not a workspace path, like {example}. {_OUTSIDE}")
        return parts


def is_git_folder(name: str) -> bool:
    # Windows drops trailing dots and spaces from a name.
    return name.rstrip(". ").casefold() == ".git"


def printable(name: str) -> str:
    """A file's name as text that can be sent anywhere, even if its bytes are not UTF-8."""
    return name if name.isascii() else _UNSPEAKABLE.sub("\ufffd", name)


def _counterpart(path: Path, origins: Mapping[str, Path], folders: Mapping[str, Path]) -> Path:
    if not any(map(path.is_relative_to, folders.values())):
        for alias, origin in origins.items():
            if path.is_relative_to(origin):
                return folders[alias] / path.relative_to(origin)
    return path


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _locate(root: str, parts: list[str], follow: bool) -> str:
    if parts and not follow:
        folder = _locate(root, parts[:-1], follow=True)
        return os.path.join(folder, _name_on_disk(folder, parts[-1]))
    try:
        return os.path.realpath(os.path.join(root, *parts), strict=True)
    except FileNotFoundError:
        pass
    path = root
    for part in parts:
        path = os.path.join(path, _name_on_disk(path, part))
    real = Path(os.path.realpath(path))
    # At a loop `realpath` gives up silently, and leaves the links after it unresolved.
    if any(map(os.path.islink, (real, *real.parents))):
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    return str(real)


def _name_on_disk(folder: str, name: str) -> str:
    """The exact name if it exists, else the only one that looks the same, else the name as given."""
    plain = name.isascii() and " " not in name
    if plain or os.path.lexists(os.path.join(folder, name)) or not os.path.isdir(folder):
        return name
    look = _look(name)
    alike = [each for each in os.listdir(folder) if _look(each) == look]
    return alike[0] if len(alike) == 1 else name


def _look(name: str) -> str:
    return unicodedata.normalize("NFC", _ODD_SPACES.sub(" ", printable(name)))
