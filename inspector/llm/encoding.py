"""Makes transcript text safe to encode, for a request to a model or for SQLite."""

import re

_SURROGATE = re.compile(r"[\ud800-\udfff]")


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate with U+FFFD. Transcripts hold such halves of emoji, and UTF-8 cannot carry them."""
    return _SURROGATE.sub("\ufffd", text)
