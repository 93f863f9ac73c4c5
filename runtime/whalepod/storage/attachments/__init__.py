"""Files that a user hands over: images, and snapshots of text from outside the workspace."""

from .cache import Upload
from .intake import Attachments, is_private
from .kinds import MAX_IMAGE_BYTES, MAX_TEXT_BYTES

__all__ = ["MAX_IMAGE_BYTES", "MAX_TEXT_BYTES", "Attachments", "Upload", "is_private"]
