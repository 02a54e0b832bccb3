"""Shows texts, or a hint at one credential, without giving the credentials away.

To *mask* is to hide what is likely a credential in something that is only shown. To *redact* is to remove what the user
has named from what is written, which `inspector.transcript.redaction` does.
"""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from urllib.parse import quote

from inspector.credentials.known import KnownSecrets, Span, hide
from inspector.credentials.search import MOST_NAME_CHARS, PRIVATE_KEY, Credential, find_credentials, texts_to_remove
from inspector.credentials.string_set import replace_spans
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
    """Return the text with `[masked]` in place of each credential that the text itself shows to be one.

    Mask a text before you shorten it.
    """
    return replace_spans(text, [(found.start, found.end) for found in find_credentials(text)], MASK)


def plain_spellings(secret: str) -> tuple[str, str]:
    """Return a secret as it is typed, and as it stands in a URL."""
    return secret, quote(secret, safe="")


class Masker:
    """Remembers the credentials of a whole session, and masks them where a text alone would not show them to be any.

    A password may be recognisable in one place only (`DB_PASSWORD=…`), and stand bare or cut short in others. Teach it
    every secret before you mask anything, because each new one makes it build its index again. A summary is
    made in one pass, so its `Quoter` learns as it goes, and looks only for whole secrets.
    """

    def __init__(self, respell: Callable[[str], str] = str) -> None:
        """`respell` gives the form that a secret has in the texts to mask, if those are changed beforehand."""
        self._respell = respell
        self._secret_by_text: dict[str, str] = {}  # A private key has a text for each line, and goes by the first.
        self._more_spellings: dict[str, str] = {}
        self._index: KnownSecrets | None = None
        self._masked: set[str] = set()

    @property
    def masked_count(self) -> int:
        """How many different secrets were masked so far. One that the transcript also holds cut short counts once."""
        return sum(not following.startswith(secret) for secret, following in pairwise([*sorted(self._masked), ""]))

    def learn(self, text: str) -> None:
        """Remember the credentials in a text."""
        for credential in find_credentials(text):
            self._remember(text[credential.start : credential.end], texts_to_remove(text, credential))

    def know(self, secrets: Iterable[str]) -> None:
        """Remember texts that were found to be secrets elsewhere."""
        for secret in secrets:
            if secret and secret not in self._secret_by_text:
                self._remember(secret, (secret,))

    def mask(self, text: str) -> str:
        """Return a text without the secrets that were remembered. It must not have been cut."""
        return self._hide(text, self._known.find_whole(text))

    def mask_derived(self, text: str) -> str:
        """Return a text that was made by cutting others, such as a summary, without the secrets or parts of them."""
        text, secrets = self._known.without_parts(self.mask(text), MASK)
        self._masked.update(self._secret_by_text[secret] for secret in secrets)
        return text

    def mask_quotation(self, text: str) -> str:
        """Return a derived text without the secrets that were remembered, and without any that only it shows."""
        return self.mask_derived(mask_credentials(text))

    def mask_unmarked_cut(self, text: str, most_chars: int) -> str:
        """Return a text that was cut off with no ellipsis, without the start of a secret in its last characters."""
        cut = self._known.find_unmarked_cut(text, most_chars)
        return self._hide(text, [cut] if cut else [])

    @property
    def _known(self) -> KnownSecrets:
        if self._index is None:
            self._index = KnownSecrets(self._secret_by_text, self._more_spellings.items())
        return self._index

    def _remember(self, value: str, texts: tuple[str, ...]) -> None:
        if value in self._more_spellings:
            return
        self._secret_by_text.update(dict.fromkeys(texts, texts[0]))
        self._more_spellings.update(dict.fromkeys((*plain_spellings(value), self._respell(value)), texts[0]))
        self._index = None

    def _hide(self, text: str, spans: list[Span]) -> str:
        if not spans:
            return text
        self._masked.update(self._secret_by_text[span.secret] for span in spans)
        return hide(text, spans, MASK)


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
