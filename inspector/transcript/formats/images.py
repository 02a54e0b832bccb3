"""Reads the size and type of an image or a document from the start of its base64 data, and decodes no more."""

import base64
import struct

from inspector.transcript.model import Media

MAX_BASE64_BYTES = 5 * 2**20  # the model API's limit for one image
_HEAD_CHARS = 32  # These decode to 24 bytes, which end with a PNG's width and height.
_PDF_HEAD_CHARS = 1_368  # A PDF's signature may stand anywhere in its first 1,024 bytes.
_JPEG_HEAD_CHARS = 2**18  # A JPEG's size follows its metadata, which may hold a thumbnail.
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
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
    head = _first_bytes(data)
    # Sound and video begin with "RIFF" too.
    if not head.startswith(_SIGNATURES[media_type]) or (media_type == "image/webp" and head[8:12] != b"WEBP"):
        return f"is labelled {media_type}, which its bytes are not"
    return ""


def document_fault(media_type: str, data: str) -> str:
    """Return why the model API would refuse an encoded document, in the same form as `fault`."""
    if media_type != "application/pdf":
        return "is not labelled as a PDF, the only type that the API takes"
    if b"%PDF" not in _first_bytes(data, _PDF_HEAD_CHARS):
        return "is labelled as a PDF, which its bytes are not"
    return ""


def describe(data: str, is_document: bool = False) -> Media:
    """Return the size of encoded media in bytes and, for a PNG, a GIF or a JPEG, in pixels."""
    head = _first_bytes(data)
    sides: tuple[int, ...] = ()
    if head[12:16] == b"IHDR" and len(head) == 24:
        sides = struct.unpack(">II", head[16:24])
    elif head.startswith(_SIGNATURES["image/gif"]) and len(head) >= 10:
        sides = struct.unpack("<HH", head[6:10])
    elif head.startswith(_SIGNATURES["image/jpeg"]):
        sides = _jpeg_sides(_first_bytes(data, _JPEG_HEAD_CHARS))
    return Media(is_document, len(data), max(sides, default=0))


def _jpeg_sides(head: bytes) -> tuple[int, ...]:
    """Walk the segments, each of which is 0xFF, a marker and a length, to the one that opens the frame."""
    start = 2
    while start + 9 <= len(head) and head[start] == 0xFF:
        marker, length, _, height, width = struct.unpack_from(">BHBHH", head, start + 1)
        if marker in _JPEG_FRAME_MARKERS:
            return height, width
        start += 2 + length
    return ()


def _first_bytes(data: str, chars: int = _HEAD_CHARS) -> bytes:
    try:
        return base64.b64decode(data[:chars])
    except ValueError:
        return b""
