"""Gives a session's title in a form that can be stored or shown without the secrets in it."""

import re

from inspector.transcript.model import PREVIEW_CHARS
from inspector.transcript.session import Session

# The detector does not know a key that is cut short, so any long word with a digit goes where a title was cut.
_CUT_KEY = r"(?<![\w+/-])(?=\S*\d)[A-Za-z0-9_+-]{12,}"


def masked_title(session: Session) -> str:
    """Return the session's title without its secrets. A key that the title's end cuts short is left out too."""
    return masked(session.title, is_cut=len(session.title) == PREVIEW_CHARS)


def masked(title: str, is_cut: bool) -> str:
    """Return a title without its secrets. `is_cut` says that its end was cut off with no ellipsis to show it."""
    from inspector.credentials import mask_credentials  # Its patterns are slow to compile, and the app starts here.

    return mask_credentials(re.sub(_CUT_KEY + ("(?:…|$)" if is_cut else "…"), "…", title))
