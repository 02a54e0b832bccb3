"""Decompresses Zstandard, in which Codex keeps old sessions and OpenClaw its larger records."""

import sys
from typing import BinaryIO

_CHUNK_BYTES = 2**20


def decompress(source: BinaryIO, most_bytes: int) -> bytes:
    """Return the data of all the frames in `source`.

    Raises `ValueError` if it is damaged or holds more than `most_bytes`, with words that can follow the source's name.
    """
    # It is loaded late because most sessions are not compressed.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    chunks, size = [], 0
    try:
        with zstd.ZstdFile(source) as file:
            while chunk := file.read(_CHUNK_BYTES):
                chunks.append(chunk)
                size += len(chunk)
                if size > most_bytes:
                    raise ValueError(f"is over the limit of {most_bytes >> 20:,} MiB when decompressed")
    except (zstd.ZstdError, EOFError) as error:
        if "not enough memory" in str(error):
            raise MemoryError from error
        raise ValueError(f"cannot be decompressed: {error}") from error
    return b"".join(chunks)
