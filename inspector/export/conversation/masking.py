"""Takes credentials, and the texts that the user redacts, out of all that an export shows.

The whole session is searched before anything is written, because a password may be recognisable in one place only
(`DB_PASSWORD=…`) and stand bare in others. Every text is masked before it is shortened, compared or folded to a line.
A *derived* text is one that was cut before we got it, such as a summary, so it may hold part of a secret.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from urllib.parse import quote

import msgspec

from inspector.credentials import MASK, PRIVATE_KEY, find_credentials
from inspector.text import sanitise_for_terminal
from inspector.transcript.model import PREVIEW_CHARS, Body, Change
from inspector.transcript.redaction import REDACTED, redact_derived, redact_text, without_pointers

_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{16,}={0,2}")
_START_CHARS = 4  # Spellings are filed under their start, and a cut that leaves less than this gives nothing away.
_SHORTEST_CUT_PREVIEW = PREVIEW_CHARS // 2  # A preview loses white space after it was cut.


class Masker:
    """Learns the secrets of a session, and then gives out its texts without them and without control characters."""

    def __init__(self, redactions: Sequence[str], keep_secrets: bool) -> None:
        self._redactions, self._keep_secrets = tuple(redactions), keep_secrets
        self._secrets_by_start: dict[str, dict[str, str]] = {}  # Each inner table gives the secret of a spelling.
        self._secrets: set[str] = set()
        self._masked: set[str] = set()

    @property
    def masked_count(self) -> int:
        """How many different secrets were masked so far. One that the transcript also holds cut short counts once."""
        return sum(not following.startswith(secret) for secret, following in pairwise([*sorted(self._masked), ""]))

    def learn(self, text: str) -> None:
        """Remember the credentials in a text."""
        if self._keep_secrets:
            return
        text = _readable(text)  # Taking out a colour code can join the halves of a key.
        for credential in find_credentials(text):
            value = text[credential.start : credential.end]
            # Tools number and indent the lines of a private key, so each line is masked by itself too.
            self._remember(value, _KEY_LINE.findall(value) if credential.kind == PRIVATE_KEY else [])

    def know(self, secrets: Sequence[str]) -> None:
        """Remember texts that were found to be secrets elsewhere."""
        for secret in secrets if not self._keep_secrets else ():
            if (readable := _readable(secret)) not in self._secrets:
                self._remember(readable, [])

    def _remember(self, value: str, lines: list[str]) -> None:
        secret = lines[0] if lines else value
        self._secrets.update(lines or [value])
        partly_redacted = redact_text(value, self._redactions)
        for spelling in {value, *lines, json.dumps(value)[1:-1], quote(value, safe=""), partly_redacted}:
            if spelling != REDACTED:
                self._secrets_by_start.setdefault(spelling[:_START_CHARS], {})[spelling] = secret

    def learn_body(self, body: Body) -> None:
        """Remember the credentials in all of a block's texts."""
        self.learn(body.text)
        for text in _other_texts(body):
            if text and text not in body.text:
                self.learn(text)

    def text(self, text: str) -> str:
        """Return a whole text, masked."""
        text = redact_text(_readable(redact_text(text, self._redactions)), self._redactions)
        present = [
            (spelling, secret)
            for start, secrets in self._secrets_by_start.items()
            if start in text
            for spelling, secret in secrets.items()
            if spelling in text
        ]
        for spelling, secret in sorted(present, key=lambda pair: -len(pair[0])):  # One may hold another.
            if spelling in text:
                text = text.replace(spelling, MASK)
                self._masked.add(secret)
        return text

    def derived(self, text: str) -> str:
        """Return a derived text, masked, and without the path of the transcript that a summary gives the model."""
        text = redact_derived(without_pointers(self.text(text)), self._redactions)
        return REDACTED.join(map(self._without_pieces, text.split(REDACTED)))

    def preview(self, text: str) -> str:
        """Return the start of a text, masked. The index cuts it without a mark, perhaps in the middle of a secret."""
        was_cut, text = len(text) >= _SHORTEST_CUT_PREVIEW, self.text(text)
        for position in range(max(len(text) - PREVIEW_CHARS, 0), len(text) - _START_CHARS + 1) if was_cut else ():
            end = text[position:]
            if any(redaction.startswith(end) for redaction in self._redactions):
                return text[:position] + REDACTED
            for spelling, secret in self._secrets_by_start.get(end[:_START_CHARS], {}).items():
                if spelling.startswith(end):
                    self._masked.add(secret)
                    return text[:position] + MASK
        return text

    def body(self, body: Body, is_derived: bool) -> Body:
        """Return a block's content with every text masked that a passage can show."""
        mask, block = self.text, body.block
        return replace(
            body,
            block=msgspec.structs.replace(
                block,
                target=self.preview(block.target),
                tool=mask(block.tool),
                more_targets=tuple(map(mask, block.more_targets)),
            ),
            text=self.derived(body.text) if is_derived else mask(body.text),
            changes=tuple(Change(old and mask(old), mask(new), everywhere) for old, new, everywhere in body.changes),
            todos=tuple(todo._replace(text=mask(todo.text), status=mask(todo.status)) for todo in body.todos),
            file=body.file and body.file._replace(path=mask(body.file.path), content=mask(body.file.content)),
            command=mask(body.command),
            user_words=mask(body.user_words),
            plan=mask(body.plan),
            report=mask(body.report),
            sender=mask(body.sender),
        )

    def _without_pieces(self, text: str) -> str:
        secrets = sorted(self._secrets)
        without = redact_derived(text, secrets)
        if REDACTED in without:
            for secret in self._secrets - self._masked:
                if REDACTED in redact_derived(text, [secret]):
                    self._masked.add(secret)
        return without.replace(REDACTED, MASK)


def _readable(text: str) -> str:
    """Return the text without control characters. Each state of a progress bar gets a line of its own."""
    return sanitise_for_terminal(text.replace("\r\n", "\n").replace("\r", "\n"))


def _other_texts(body: Body) -> Iterator[str]:
    yield from (body.command, body.user_words, body.plan, body.report, body.sender, body.block.tool)
    yield from (body.block.target, *body.block.more_targets)
    yield from (text or "" for change in body.changes for text in (change.old, change.new))
    yield from (text for todo in body.todos for text in (todo.text, todo.status))
    if body.file:
        yield from (body.file.path, body.file.content)
