"""Keeps attached files for the model: images on disk, and snapshots and private images in memory."""

import contextlib
import hashlib
import re
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import trio

from whalepod_protocol.errors import NotFound
from whalepod_protocol.transcript import Attachment

from ...system.disk import in_thread
from ..recent import Recent
from .cache import ImageCache, Upload
from .kinds import check_image, image_type, text_of

_PRIVATE = "private-"
_T = TypeVar("_T")


class Attachments:
    def __init__(self, home: Path, *, disk_bytes: int = 512 << 20, memory_bytes: int = 128 << 20) -> None:
        self._cache = ImageCache(home / "attachments", disk_bytes)
        self._private_images = Recent[bytes](memory_bytes)
        self._snapshots = Recent[str](memory_bytes // 4)

    async def add(self, name: str, data: bytes, *, private: bool) -> Attachment:
        """Keep an image or a text file, or raise `InvalidInput` saying why it cannot be attached."""
        name = "".join(filter(str.isprintable, name))[-255:] or "file"
        attachment, text = await _on_disk(self._take, name, data, private)
        if text is not None:
            self._snapshots.put(attachment.id, text, len(text))
        elif private:
            self._private_images.put(attachment.id, data, len(data))
        return attachment

    async def image(self, image_id: str) -> tuple[str, bytes]:
        """Its media type and bytes, or `NotFound`."""
        data = self._private_images.get(image_id)
        if _is_on_disk(image_id):
            with contextlib.suppress(OSError):
                data = await trio.to_thread.run_sync(self._cache.get, image_id)
        if not data or not (media_type := image_type(data)):
            raise NotFound("This image is no longer kept. Attach it again.").coded("image_gone")
        return media_type, data

    def snapshot(self, snapshot_id: str) -> str | None:
        """None after a restart, or once newer snapshots have taken its room."""
        return self._snapshots.get(snapshot_id)

    async def use(self, conversation_id: str, attachments: Iterable[Attachment]) -> None:
        """Note that a conversation shows these. It may be repeated, and is free if none is a stored image."""
        if image_ids := {each.id for each in attachments if _is_on_disk(each.id)}:
            await _on_disk(self._cache.use, conversation_id, image_ids)

    async def release(self, conversation_id: str) -> list[Upload]:
        """Undo every `use`, and return the uploads that are now unused. The local copies stay for a while."""
        return await _on_disk(self._cache.release, conversation_id)

    async def erase(self, image_ids: Iterable[str], conversation_ids: set[str]) -> list[Upload]:
        """Those conversations are done with these images. Remove the unused, and give their uploads."""
        on_disk = set(filter(_is_on_disk, image_ids))
        return await _on_disk(self._cache.erase, on_disk, conversation_ids) if on_disk else []

    async def upload_of(self, image_id: str, url: str) -> Upload | None:
        if not _is_on_disk(image_id):
            return None
        return await trio.to_thread.run_sync(self._cache.upload_of, image_id, url)

    async def record_upload(self, image_id: str, upload: Upload) -> None:
        with contextlib.suppress(OSError):  # The upload still works, and still expires.
            await trio.to_thread.run_sync(self._cache.record_upload, image_id, upload)

    async def forget_upload(self, image_id: str, url: str) -> None:
        await _on_disk(self._cache.forget_upload, image_id, url)

    def _take(self, name: str, data: bytes, private: bool) -> tuple[Attachment, str | None]:
        if media_type := image_type(data):
            check_image(name, data)
            image_id = (_PRIVATE if private else "") + hashlib.sha256(data).hexdigest()
            if not private:
                self._cache.put(image_id, data)
            return Attachment("image", name, image_id, media_type, len(data)), None
        text = text_of(name, data)
        return Attachment("snapshot", name, str(uuid.uuid4()), "text/plain", len(text.encode())), text


def is_private(image_id: str) -> bool:
    return image_id.startswith(_PRIVATE)


def _is_on_disk(image_id: str) -> bool:
    """Ids come from clients and from history files, and this kind becomes a path."""
    return re.fullmatch(r"[0-9a-f]{64}", image_id) is not None


async def _on_disk(operation: Callable[..., _T], *arguments: object) -> _T:
    return await in_thread("write to the image cache", lambda: operation(*arguments))
