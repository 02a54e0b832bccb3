"""Parses and writes JSON so that running short of memory raises `MemoryError`, and is never taken for bad JSON.

orjson cannot be trusted with that. It reports a buffer that it cannot get as a decode error, and it crashes the process
if it cannot get an object. It also asks for twelve times the size of its input. So large inputs go to msgspec, which
does none of this, and orjson runs near a limit only after the room for its worst case has been found.
"""

import re
from typing import Any

import msgspec
import orjson

from inspector import low_memory

_LARGE_BYTES = 2**20
_WORST_BYTES_PER_BYTE = 48  # orjson's buffer, and the objects for a text such as `[{},{},…]`
_SPARE_BYTES = 2**21  # Python asks the system for memory a megabyte at a time.
_NINETEEN_DIGITS = re.compile(rb"[:,\[]\s*-?[0-9]{19}")
_ENCODER = msgspec.json.Encoder()
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


def loads(source: bytes | str) -> Any:
    """Return what `orjson.loads` does. Raises `ValueError` if the text is not JSON."""
    is_large = len(source) >= _LARGE_BYTES
    if is_large:
        source = source.encode() if isinstance(source, str) else source
        if not may_hold_long_integer(source):  # msgspec would keep it exact.
            try:
                return msgspec.json.decode(source)
            except RecursionError:  # orjson reads deeper.
                pass
            except msgspec.DecodeError as error:
                raise ValueError(str(error)) from None
    if is_large or low_memory.HAS_LIMIT:
        _find_room(len(source))
    try:
        return orjson.loads(source)
    except orjson.JSONDecodeError as error:
        if "memory" in error.msg:  # It also says so of some damage, such as many brackets that never close.
            _find_room(len(source))
        raise


def dumps(value: object) -> bytes:
    """Return a value as compact JSON. Raises `TypeError` for an integer over 64 bits, or nesting over 254 deep."""
    if not low_memory.HAS_LIMIT:
        return orjson.dumps(value)
    encoded = bytearray()
    try:
        _ENCODER.encode_into(value, encoded)  # Its `encode` crashes if it cannot enlarge a buffer of its own.
    except (RecursionError, UnicodeEncodeError) as error:
        raise TypeError(str(error)) from error
    if len(encoded) >= _LARGE_BYTES:  # The two libraries differ only in how they spell an exponent.
        return bytes(encoded)
    _find_room(len(encoded))
    return orjson.dumps(value)


def may_hold_long_integer(data: bytes) -> bool:
    """Return whether the JSON may hold an integer over 64 bits, of which `loads` makes a float."""
    # The first test is the quicker, and the second passes over the digits in most strings.
    return b"0" * 19 in data.translate(_DIGITS_TO_ZERO) and _NINETEEN_DIGITS.search(data) is not None


def _find_room(json_bytes: int) -> None:
    """Raise `MemoryError` unless orjson can have all that it may need. The memory is asked for, but never touched."""
    low_memory.reserve(json_bytes * _WORST_BYTES_PER_BYTE + _SPARE_BYTES).close()
