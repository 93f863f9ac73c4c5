"""The files that a command names, and what the change reviewer is told of them. Everything here blocks."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..text.cutting import without_cut_word
from ..text.decoding import decode
from ..text.delimit import delimit
from ..workspace.roots import Place, Roots, printable
from ..workspace.secrets import is_secret
from .programs import unwrapped
from .syntax import Line

_MAX_FOLDERS = 8
_MAX_MATCHES = 200
"""Of one wildcard."""
_MAX_LISTED = 40
_PREVIEW_BYTES = 4_000
_TOTAL_PREVIEW_BYTES = 16_000
_MAX_HASHED_BYTES = 16 * 1024 * 1024

# As in --file=x, HEAD:x, @x and python -c "open('x')".
_EMBEDDED = re.compile(r"""[=:@]([^\s=:@]+)$|['"]([^\s'"]+)['"]""")


class Named(NamedTuple):
    word: str
    path: Path
    """The real path, which exists."""

    @property
    def secret(self) -> bool:
        return is_secret(self.word) or is_secret(self.path)


def named_paths(line: Line, cwd: Path) -> list[Named]:
    """The words that are the names of files or folders, in `cwd` or where the command goes with `cd`."""
    folders, words = [cwd], {}
    for command in line.commands:
        program, *arguments = unwrapped(command)
        if program in ("cd", "pushd") and arguments and len(folders) < _MAX_FOLDERS:
            folders.append(folders[-1] / _expand(arguments[-1]))
    for word in line.words:
        embedded = (match[1] or match[2] for match in _EMBEDDED.finditer(word))
        words.update(dict.fromkeys([word, *embedded, *_alternatives(word)]))
    named = (
        Named(match, Path(os.path.realpath(folder / match)))
        for word in filter(None, words)
        for folder in folders
        for match in _matches(_expand(word), folder)
    )
    return list(dict.fromkeys(named))


def named_secrets(line: Line, cwd: Path) -> list[str]:
    # `jq .key` names no file, but behind a variable we cannot look.
    hidden = [word for word in line.words if re.match(r"\$\S+/\S+$", word)]
    existing = [each.word for each in named_paths(line, cwd) if each.secret]
    return list(dict.fromkeys(map(printable, [*existing, *filter(is_secret, hidden)])))


def evidence(line: Line, cwd: Place, roots: Roots) -> str:
    """Equal for as long as the named files are."""
    facts = [f"It runs in {cwd.shown}, which is {cwd.path}, with the user's rights and no sandbox."]
    facts += [f"The workspace holds {folder}." for folder in roots.folders.values()]
    named = list({each.path: each for each in named_paths(line, cwd.path)}.values())
    room = _TOTAL_PREVIEW_BYTES
    for each in named[:_MAX_LISTED]:
        shown = None if roots.in_home(each.path) else roots.shown(each.path)
        if shown is None:
            facts.append(f"It names {str(each.path)!r}, outside the workspace.")
        elif each.secret:
            facts.append(f"It names {shown!r}, which holds secrets and is not shown.")
        elif os.path.isfile(each.path):
            facts.append(_describe_file(each.path, shown, min(room, _PREVIEW_BYTES)))
            room = max(0, room - len(facts[-1]))
        else:
            facts.append(
                f"It names the {'folder' if os.path.isdir(each.path) else 'special file'} {shown!r}."
            )
    if rest := named[_MAX_LISTED:]:
        facts.append(f"It names at least {len(rest)} more paths, with the fingerprint {_fingerprint(rest)}.")
    return printable("\n".join(facts))


def _describe_file(path: Path, shown: str, preview_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            head = file.read(preview_bytes)
            file.seek(0)
            if status.st_size <= _MAX_HASHED_BYTES:
                version = f"SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()}"
            else:
                version = f"last changed at {status.st_mtime_ns} ns"
    except OSError as error:
        return f"It names {shown!r}, which cannot be read: {error.strerror}."
    fact = f"It names the file {shown!r}: {status.st_size} bytes, {version}."
    partial = len(head) < status.st_size
    decoded = decode(head, partial=partial)
    if not decoded or not decoded.text:
        return fact
    text = without_cut_word(decoded.text) if partial else decoded.text
    return f"{fact} {'Its start' if partial else 'Its content'}:\n{delimit(shown, text)}"


def _fingerprint(named: list[Named]) -> str:
    digest = hashlib.sha256()
    for each in named:
        with suppress(OSError):
            status = each.path.stat()
            digest.update(ascii((each.path, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:16]


def _alternatives(word: str) -> list[str]:
    """What `a{b,c}d` stands for."""
    match = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", word) if len(word) < 256 else None
    return [match[1] + each + match[3] for each in match[2].split(",")] if match else []


def _expand(word: str) -> str:
    # Only the home folder: the value of any other variable would be passed on to the reviewer.
    return os.path.expanduser(re.sub(r"^\$(?:HOME|\{HOME\})(?=/|$)", "~", word))


def _matches(word: str, folder: Path) -> Iterator[str]:
    if os.path.exists(folder / word):
        yield word
    # A wildcard in every part of a path could take minutes to expand.
    elif 0 < sum(map(glob.has_magic, word.split("/"))) <= 2 and len(word) < 256:
        yield from sorted(islice(glob.iglob(word, root_dir=folder), _MAX_MATCHES))
