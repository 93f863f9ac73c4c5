"""Files that a user hands over: images, and snapshots of text from outside the workspace."""

from .cache import Upload
from .classes import MAX_IMAGE_BYTES, MAX_TEXT_BYTES
from .intake import Attachments, is_private

__all__ = ["MAX_IMAGE_BYTES", "MAX_TEXT_BYTES", "Attachments", "Upload", "is_private"]
