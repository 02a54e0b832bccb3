"""What the first bytes of a base64 image tell."""

import base64
import struct

MAX_BASE64_BYTES = 5 * 2**20
_SIGNATURES = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "image/gif": b"GIF8", "image/webp": b"RIFF"}


def pixels(data: str) -> int:
    """The area of a PNG; 0 for anything else."""
    head = _decode(data[:32])
    if len(head) < 24 or not head.startswith(_SIGNATURES["image/png"]):
        return 0
    width, height = struct.unpack(">II", head[16:24])
    return int(width * height)


def fault(media_type: str, data: str) -> str:
    """Why the API would refuse the image, or nothing."""
    if len(data) > MAX_BASE64_BYTES:
        return f"is {len(data) / 2**20:.1f} MB, over the API's limit of 5 MB"
    if media_type not in _SIGNATURES:
        return "is of a type that the API does not take"
    if not _decode(data[:32]).startswith(_SIGNATURES[media_type]):
        return f"is labelled {media_type}, which its bytes are not"
    return ""


def _decode(data: str) -> bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        return b""
