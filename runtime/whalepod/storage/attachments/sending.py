"""What attachments stand for by the time that their prompt is sent."""

import os
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.transcript import Attachment

from ...workspace.roots import Roots
from ...workspace.secrets import is_secret
from .intake import Attachments
from .kinds import MAX_IMAGE_BYTES, image_type

_SIGNATURE_BYTES = 8192


def lost_among(attachments: Iterable[Attachment], kept: Attachments) -> list[Attachment]:
    return [each for each in attachments if each.kind == "snapshot" and kept.snapshot(each.id) is None]


def locate(roots: Roots, attachment: Attachment) -> tuple[Attachment, bytes | None]:
    """The attachment as it is to be stored, and the file's bytes if it is an image. It blocks."""
    if attachment.location:
        if (name := roots.shown(Path(os.path.realpath(attachment.location)))) is None:
            raise InvalidInput(
                f"{attachment.location} is not in this conversation's workspace. "
                "Remove it and attach it again, to send a copy."
            ).coded("file_outside", name=attachment.location)
        attachment = evolve(attachment, name=name, location="")
    try:
        path = roots.resolve(attachment.name).path
        if not is_secret(attachment.name) and not is_secret(path):
            return attachment, None if attachment.text is not None else _image_at(path)
    except (ToolError, OSError):
        pass  # The turn's context says why it is left out.
    return evolve(attachment, text=None), None


def _image_at(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
        return start + file.read(MAX_IMAGE_BYTES) if image_type(start) else None


def read_to_attach(roots: Roots, path: Path) -> tuple[str, bytes | None]:
    """Its `./` name alone if a turn can read it in the workspace, or else its name and bytes. It blocks."""
    path = path.expanduser()
    try:
        shown = roots.shown(path.resolve(strict=True))
        if shown and path.is_dir():
            return shown, None
        with path.open("rb") as file:
            data = file.read(MAX_IMAGE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot attach {path}: {error.strerror}.").coded(
            "file_unreadable", name=path, detail=error.strerror
        ) from None
    return (shown, None) if shown and not image_type(data) else (path.name, data)
