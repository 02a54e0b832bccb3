"""Turns the API's results into the plain values that `--json` prints."""

import os
from typing import Any

import msgspec


def as_json_value(result: object) -> Any:
    """Return a result, or a list of results, as dicts, lists, texts and numbers. Paths become texts."""
    return msgspec.to_builtins(result, enc_hook=os.fspath)
