"""Gets images to the model: by Files API id where there is such an API, and inline otherwise."""

import base64
import contextlib
import os
import time
from collections.abc import Iterable
from urllib.parse import quote
from weakref import WeakValueDictionary

import trio

from whalepod_actors.ports.model import ModelError
from whalepod_protocol.errors import NotFound, WhalepodError
from whalepod_protocol.transcript import Attachment

from ..net.endpoint import Endpoint
from ..net.transport import HttpRequest
from ..storage.attachments import Attachments, Upload, is_private
from .api import Api
from .encoding import Dialect, Part
from .failures import Refusal

EXPIRY_SECONDS = 7 * 24 * 3600
_RENEW_SECONDS = 3600
_DELETE_SECONDS = 5


class Images:
    def __init__(self, api: Api, attachments: Attachments) -> None:
        self._api, self._attachments = api, attachments
        self._without_files_api: set[Endpoint] = set()
        self._uploading: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()

    async def parts(self, dialect: Dialect, images: Iterable[Attachment]) -> dict[str, Part | None]:
        """Message parts by image id. An image that is gone has None."""
        parts: dict[str, Part | None] = dict.fromkeys(image.id for image in images)
        for image_id in parts:
            with contextlib.suppress(NotFound):
                parts[image_id] = await self._part(dialect, image_id)
        return parts

    async def forget(self, endpoint: Endpoint, images: Iterable[Attachment], said: str) -> None:
        """Drop the uploads that the server says it has lost; all of them, if it names none."""
        uploads = {image.id: await self._attachments.upload_of(image.id, endpoint.url) for image in images}
        known = {image_id: upload for image_id, upload in uploads.items() if upload}
        for image_id in [each for each in known if known[each].file_id in said] or known:
            await self._attachments.forget_upload(image_id, endpoint.url)

    async def delete(self, uploads: Iterable[Upload]) -> None:
        """Best effort: a file that cannot be deleted now still expires."""

        async def delete(upload: Upload) -> None:
            with contextlib.suppress(WhalepodError):
                endpoint = Endpoint.parse(upload.url)
                url = f"{endpoint.url}/files/{quote(upload.file_id, safe='')}"
                await self._api.document(endpoint, HttpRequest("DELETE", url))

        with trio.move_on_after(_DELETE_SECONDS):
            async with trio.open_nursery() as nursery:
                for upload in uploads:
                    nursery.start_soon(delete, upload)

    async def _part(self, dialect: Dialect, image_id: str) -> Part:
        endpoint = dialect.endpoint
        # A private chat leaves no file with the provider either.
        if dialect.native and not is_private(image_id) and endpoint not in self._without_files_api:
            async with self._uploading.setdefault(image_id, trio.Lock()):
                upload = await self._attachments.upload_of(image_id, endpoint.url)
                if not upload or upload.expires_at < time.time() + _RENEW_SECONDS:
                    upload = await self._upload(endpoint, image_id)
            if upload:
                return {"type": "file", "file_id": upload.file_id}
        media_type, data = await self._attachments.image(image_id)
        encoded = await trio.to_thread.run_sync(lambda: base64.b64encode(data).decode())
        return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{encoded}"}}

    async def _upload(self, endpoint: Endpoint, image_id: str) -> Upload | None:
        """None if it failed: a chat never depends on the Files API."""
        media_type, data = await self._attachments.image(image_id)
        try:
            answer = await self._api.document(endpoint, _upload_request(endpoint, media_type, data))
        except ModelError as error:
            if isinstance(error, Refusal) and error.status in (404, 405, 501):
                self._without_files_api.add(endpoint)
            return None
        if not isinstance(answer, dict) or not isinstance(file_id := answer.get("id"), str):
            return None
        upload = Upload(endpoint.url, file_id, time.time() + EXPIRY_SECONDS)
        await self._attachments.record_upload(image_id, upload)
        return upload


def _upload_request(endpoint: Endpoint, media_type: str, data: bytes) -> HttpRequest:
    fields = {
        "purpose": "user_data",
        "expires_after[anchor]": "created_at",
        "expires_after[seconds]": EXPIRY_SECONDS,
    }
    boundary = os.urandom(16).hex()
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    form = "".join(f'{part}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
    form += f'{part}"file"; filename="{media_type.replace("/", ".")}"\r\nContent-Type: {media_type}\r\n\r\n'
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    body = b"".join([form.encode(), data, f"\r\n--{boundary}--\r\n".encode()])
    return HttpRequest("POST", f"{endpoint.url}/files", headers, [body])
