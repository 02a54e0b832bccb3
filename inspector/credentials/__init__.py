"""Finds likely credentials in text, and masks them. `search` says what counts as one."""

from inspector.credentials.masking import MASK, Masker, hint_at, mask_credentials
from inspector.credentials.search import PRIVATE_KEY, Credential, count_credentials, find_credentials, texts_to_remove

__all__ = [
    "MASK",
    "PRIVATE_KEY",
    "Credential",
    "Masker",
    "count_credentials",
    "find_credentials",
    "hint_at",
    "mask_credentials",
    "texts_to_remove",
]
