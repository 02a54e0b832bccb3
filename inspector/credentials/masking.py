"""Shows a text, or a hint at one credential in it, without giving the credentials away."""

import re

from inspector.credentials.search import MOST_NAME_CHARS, PRIVATE_KEY, Credential, find_credentials
from inspector.credentials.values import SHORTEST_TOKEN

MASK = "[masked]"

_DOTS = "••••"
_KINDS_WITHOUT_SHAPE = ("password", "url_password", "secret", "authorization")  # The kind "token" has a prefix to show.
_SHORTEST_WITH_ENDS_SHOWN = 20
# What may stand in a hint before the value: a name with its separator, an option, a scheme, or the start of a URL.
_NAME_BEFORE_VALUE = re.compile(
    r"(?:[a-z+]{2,16}://[\w.-]{0,24}:|(?<![\w\\-])[A-Za-z_][A-Za-z_.-]{1,39}[0-9]?\\*[\"']? ?[:=] ?"
    r"|--[a-z-]{2,24}[ =]|(?i:bearer|basic|password(?: is)?) )\\*[\"'`]?\Z"
)


def mask_credentials(text: str) -> str:
    """Return the text with `[masked]` in place of each likely credential. Mask a text before you shorten it."""
    pieces = []
    position = 0
    for credential in find_credentials(text):
        pieces += [text[position : credential.start], MASK]
        position = credential.end
    return "".join(pieces) + text[position:]


def hint_at(text: str, credential: Credential, earliest: int = 0) -> str:
    """Return a masked form of a credential, such as `DB_PASSWORD=••••` or `ghp_••••x9Tq`.

    Only a long one that a provider made shows any of its characters. The name before it is looked for no further
    back than `earliest`, which should be the end of the credential before.
    """
    if credential.kind == PRIVATE_KEY:
        return f"BEGIN PRIVATE KEY {_DOTS}"
    value = text[credential.start : credential.end]
    name = _NAME_BEFORE_VALUE.search(text, max(credential.start - MOST_NAME_CHARS, earliest), credential.start)
    label = re.sub(r"""[\\"'`]""", "", name[0]).lstrip() if name else ""
    if credential.kind in _KINDS_WITHOUT_SHAPE or len(value) < _SHORTEST_WITH_ENDS_SHOWN:
        return label + _DOTS
    return f"{label}{value[:4]}{_DOTS}{value[-4:] if len(value) >= 2 * SHORTEST_TOKEN else ''}"
