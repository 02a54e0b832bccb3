"""Reads an image's size and type from the first bytes of its base64 data, without decoding the rest."""

import base64
import struct

MAX_BASE64_BYTES = 5 * 2**20  # the model API's limit for one image
_HEAD_CHARS = 32  # These decode to 24 bytes, which end with a PNG's width and height.
_SIGNATURES = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "image/gif": b"GIF8", "image/webp": b"RIFF"}


def pixels(data: str) -> int:
    """Return the width times the height of a PNG, or 0 for anything else."""
    head = _first_bytes(data)
    if len(head) < 24 or not head.startswith(_SIGNATURES["image/png"]):
        return 0
    width, height = struct.unpack(">II", head[16:24])
    return int(width * height)


def fault(media_type: str, data: str) -> str:
    """Return why the model API would refuse an image, as words that follow "the image", or "" if it would not."""
    if len(data) > MAX_BASE64_BYTES:
        return f"is {len(data) / 2**20:.1f} MB, over the API's limit of 5 MB"
    if media_type not in _SIGNATURES:
        return "is of a type that the API does not take"
    if not _first_bytes(data).startswith(_SIGNATURES[media_type]):
        return f"is labelled {media_type}, which its bytes are not"
    return ""


def _first_bytes(data: str) -> bytes:
    try:
        return base64.b64decode(data[:_HEAD_CHARS])
    except ValueError:
        return b""
