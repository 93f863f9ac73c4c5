"""Where a checkout's parts are, and what is written down about it. Everything here blocks."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple, TypeVar

from whalepod_protocol.checkouts import Merge
from whalepod_protocol.classes import frozen
from whalepod_protocol.codec import from_plain, to_plain
from whalepod_protocol.errors import InvalidInput, NotFound

from ...system import disk

T = TypeVar("T")

_ID = re.compile(r"[\w-]+", re.ASCII)
_ASIDE = ".removed"


@frozen
class Landed:
    merge: Merge
    before: str
    after: str
    """The workspace's trees."""
    base: str
    work: str
    """The record's base before and after."""
    subject: str = ""


@frozen
class Record:
    """Names are from the repository's top, as Git spells them. Trees are in the checkout's `store`."""

    top: str
    """Where the repository was, the last time that it was needed."""
    prefixes: tuple[str, ...]
    """For each of the workspace's folders: its name and a slash, or nothing for the top."""
    base: str
    """The tree that the checkout and the workspace have both come from."""
    ignored_folders: tuple[str, ...] = ()
    """The workspace's top-most ones. They are not copied."""
    copied: tuple[str, ...] = ()
    """Ignored files and untracked secrets. They are in no tree."""
    missing: tuple[str, ...] = ()
    """Those that could not be copied."""
    conflicts: tuple[str, ...] = ()
    """Where an update has left markers."""
    landed: tuple[Landed, ...] = ()


class CheckoutLayout(NamedTuple):
    home: Path
    id: str
    """The conversation's."""

    @classmethod
    def all_in(cls, home: Path) -> list["CheckoutLayout"]:
        names = (entry.name for entry in disk.entries(home / "checkouts") if entry.is_dir())
        return [cls(home, name) for name in sorted(names) if _ID.fullmatch(name)]

    @classmethod
    def with_landings(cls, home: Path) -> list["CheckoutLayout"]:
        """Those with a landing that is under way, or was cut short."""
        return [cls(home, each.name) for each in disk.entries(home / "landings") if _ID.fullmatch(each.name)]

    @property
    def folder(self) -> Path:
        if not _ID.fullmatch(self.id):
            raise NotFound(f"There is no conversation {self.id!r:.140}.")
        return self.home / "checkouts" / self.id

    @property
    def tree(self) -> Path:
        """The files, with a `.git` that is the model's to use. Nothing of ours depends on that one."""
        return self.folder / "tree"

    @property
    def objects(self) -> Path:
        """Hard links to the repository's Git objects, which outlast its `git gc` and its moving."""
        return self.folder / "objects"

    @property
    def store(self) -> Path:
        """Our own Git folder, out of the model's reach."""
        return self.folder / "store"

    @property
    def checkout_index(self) -> Path:
        """These two only keep the files' times, so that Git need not read every file."""
        return self.store / "checkout.index"

    @property
    def workspace_index(self) -> Path:
        return self.store / "workspace.index"

    @property
    def unused(self) -> Path:
        """There until its first turn. Till then its conversation may never be stored."""
        return self.folder / "unused"

    @property
    def lending(self) -> Path:
        """What the mounts of its lent folders need."""
        return self.folder / "lending"

    @property
    def furnished(self) -> Path:
        """Written once it has its copies of ignored files, and again after its set-up command."""
        return self.folder / "furnished.json"

    @property
    def landing(self) -> Path:
        return self.home / "landings" / self.id

    @property
    def discarded(self) -> Path:
        return self.folder.with_suffix(".discarded.patch")

    @property
    def exists(self) -> bool:
        """The record is written last and removed first."""
        return os.path.exists(self.folder / "record.json")

    def read(self) -> Record:
        return load(self.folder / "record.json", Record)

    def write(self, record: Record) -> None:
        save(self.folder / "record.json", record)

    def remove(self) -> None:
        self._forget()
        disk.remove_tree(self.folder)

    def set_aside(self) -> None:
        """It is gone at once. Its files, which may take minutes to remove, are left to `sweep`."""
        self._forget()
        with suppress(FileNotFoundError):
            self.folder.rename(self.folder.with_suffix(f".{os.urandom(4).hex()}{_ASIDE}"))

    def _forget(self) -> None:
        (self.folder / "record.json").unlink(missing_ok=True)
        self.landing.unlink(missing_ok=True)

    @property
    def size(self) -> int:
        """In bytes, as last noted."""
        with suppress(OSError, ValueError):
            return int((self.folder / "size").read_bytes())
        return 0

    def note_size(self, size: int) -> None:
        (self.folder / "size").write_text(str(size))

    def measure(self) -> None:
        found = disk.statuses_under(self.folder)
        # A file with other links takes no room of its own.
        size = sum(each.st_size for each in found if each.st_nlink <= 1 and not S_ISDIR(each.st_mode))
        # Into the file that is there, so as to make none in a checkout that is being removed.
        with suppress(OSError), open(self.folder / "size", "r+") as file:
            file.write(f"{size:<20}")


def sweep(home: Path, conversation_id: str = "") -> None:
    """Remove what was set aside: of that conversation, or of all."""
    for entry in disk.entries(home / "checkouts"):
        if entry.name.startswith(conversation_id) and entry.name.endswith(_ASIDE):
            disk.remove_tree(Path(entry.path))


def load(path: Path, shape: type[T]) -> T:
    try:
        return from_plain(json.loads(path.read_bytes()), shape)
    except (InvalidInput, ValueError) as error:
        raise disk.Damaged(f"{path} is damaged: {error}") from None


def save(path: Path, value: object) -> None:
    # The codec's own encoder would replace the bytes of a file name that is not UTF-8.
    disk.replace(path, [json.dumps(to_plain(value)).encode()])
