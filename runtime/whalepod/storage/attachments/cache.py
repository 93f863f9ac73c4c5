"""Images on disk. Each fact is a file of its own, so processes share the folder without a lock.

images/IMAGE              the bytes, named by their SHA-256
uses/IMAGE.CONVERSATION   empty: this conversation shows the image
uploads/IMAGE.ENDPOINT    the copy that we uploaded there
"""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from whalepod_protocol import codec
from whalepod_protocol.errors import InvalidInput

from ...system.disk import make_folder, replace

# An image that no conversation uses stays this long, for a draft or a conversation in the trash.
UNUSED_SECONDS = 31 * 24 * 3600


class Upload(NamedTuple):
    url: str
    """The endpoint's."""
    file_id: str
    expires_at: float


class ImageCache:
    """Every method blocks."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._images, self._uses, self._uploads = folder / "images", folder / "uses", folder / "uploads"
        self._max_bytes = max_bytes

    def put(self, image_id: str, data: bytes) -> None:
        replace(self._images / image_id, [data])
        self._trim(spare=image_id)

    def get(self, image_id: str) -> bytes:
        return (self._images / image_id).read_bytes()

    def use(self, conversation_id: str, image_ids: Iterable[str]) -> None:
        make_folder(self._uses)
        for image_id in image_ids:
            (self._uses / _paired(image_id, conversation_id)).touch(0o600)

    def release(self, conversation_id: str) -> list[Upload]:
        """Returns the uploads that no conversation needs any more, and forgets them."""
        released = set()
        for use in self._uses.glob(_paired("*", conversation_id)):
            use.unlink(missing_ok=True)
            released.add(use.stem)
        orphaned = []
        for image_id in released - self._used():
            with contextlib.suppress(FileNotFoundError):
                os.utime(self._images / image_id)  # its time as unused starts now
            orphaned += self._take_uploads(image_id)
        self._trim()
        return orphaned

    def erase(self, image_ids: set[str], conversation_ids: set[str]) -> list[Upload]:
        """Remove the images that no other conversation uses. Returns their uploads, and forgets them."""
        for use in self._uses.glob("*"):
            if use.stem in image_ids and any(
                use.name == _paired(use.stem, each) for each in conversation_ids
            ):
                use.unlink(missing_ok=True)
        orphaned = []
        for image_id in image_ids - self._used():
            (self._images / image_id).unlink(missing_ok=True)
            orphaned += self._take_uploads(image_id)
        return orphaned

    def upload_of(self, image_id: str, url: str) -> Upload | None:
        return _read_upload(self._uploads / _paired(image_id, url))

    def record_upload(self, image_id: str, upload: Upload) -> None:
        replace(self._uploads / _paired(image_id, upload.url), [codec.dumps(list(upload))])

    def forget_upload(self, image_id: str, url: str) -> None:
        (self._uploads / _paired(image_id, url)).unlink(missing_ok=True)

    def _take_uploads(self, image_id: str) -> list[Upload]:
        uploads = []
        for path in self._uploads.glob(f"{image_id}.*"):
            uploads.append(_read_upload(path))
            path.unlink(missing_ok=True)
        return [upload for upload in uploads if upload]

    def _used(self) -> set[str]:
        return {use.stem for use in self._uses.glob("*")}

    def _trim(self, spare: str = "") -> None:
        """The bound is on unused images, of which the oldest go first. One that is used is never dropped."""
        used, now, unused = self._used(), time.time(), []
        for path in self._images.glob("*"):
            if path.name not in used:
                with contextlib.suppress(FileNotFoundError):
                    status = path.stat()
                    unused.append((status.st_mtime, status.st_size, path))
        total = sum(size for _, size, _ in unused)
        for modified, size, path in sorted(unused):
            if path.name != spare and (total > self._max_bytes or modified < now - UNUSED_SECONDS):
                path.unlink(missing_ok=True)
                total -= size
        for path in self._uploads.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime < now - UNUSED_SECONDS:  # long expired
                    path.unlink()


def _paired(image_id: str, other: str) -> str:
    return f"{image_id}.{hashlib.sha256(other.encode()).hexdigest()[:32]}"


def _read_upload(path: Path) -> Upload | None:
    """A record that is missing or damaged only costs another upload."""
    try:
        url, file_id, expires_at = codec.loads(path.read_bytes())
        return Upload(str(url), str(file_id), float(expires_at))
    except (OSError, InvalidInput, TypeError, ValueError):
        return None
