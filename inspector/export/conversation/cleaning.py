"""Cleans each text that an export shows: it takes out control characters, applies the redactions, and masks the rest.

The whole session is searched for secrets before anything is written. Every text is cleaned before it is shortened,
compared or folded to a line. A *derived* text is one that was cut before we got it, such as a summary, so it may hold
part of a secret.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from inspector.credentials import MASK, Masker
from inspector.text import sanitise_for_terminal
from inspector.transcript.model import PREVIEW_CHARS, Body, Change
from inspector.transcript.redaction import REDACTED, index_of, redact_derived, redact_text, without_pointers

_SHORTEST_CUT_PREVIEW = PREVIEW_CHARS // 2  # A preview loses white space after it was cut.


class Cleaner:
    """Gives out a session's texts without the redactions, control characters, and the secrets that it was shown."""

    def __init__(self, redactions: Sequence[str]) -> None:
        self._redactions = tuple(redactions)
        self._masker = Masker(respell=self._as_partly_redacted)

    @property
    def masked_count(self) -> int:
        """How many different secrets were masked so far."""
        return self._masker.masked_count

    def learn(self, text: str) -> None:
        """Remember the credentials in a text."""
        self._masker.learn(_readable(text))  # Taking out a colour code can join the halves of a key.

    def know(self, secrets: Sequence[str]) -> None:
        """Remember texts that were found to be secrets elsewhere."""
        self._masker.know(map(_readable, secrets))

    def learn_body(self, body: Body) -> None:
        """Remember the credentials in all of a block's texts."""
        self.learn(body.text)
        for text in _other_texts(body):
            if text and text not in body.text:
                self.learn(text)

    def text(self, text: str) -> str:
        """Return a whole text, cleaned."""
        if not text:  # Most fields of a block are empty.
            return text
        return self._masker.mask(redact_text(_readable(redact_text(text, self._redactions)), self._redactions))

    def derived(self, text: str) -> str:
        """Return a derived text, cleaned, and without the path of the transcript that a summary gives the model."""
        return self._masker.mask_derived(redact_derived(without_pointers(self.text(text)), self._redactions))

    def preview(self, text: str) -> str:
        """Return the start of a text, cleaned. The index cuts it without a mark, perhaps in the middle of a secret."""
        was_cut, text = len(text) >= _SHORTEST_CUT_PREVIEW, self.text(text)
        if not was_cut:
            return text
        masked = self._masker.mask_unmarked_cut(text, PREVIEW_CHARS)
        redaction = index_of(self._redactions).find_unmarked_cut(text, PREVIEW_CHARS)
        if redaction and redaction.start <= len(masked.removesuffix(MASK)):  # Whichever begins first covers both.
            return text[: redaction.start] + REDACTED
        return masked

    def body(self, body: Body, is_derived: bool) -> Body:
        """Return a block's content with every text cleaned that a passage can show."""
        clean, block = self.text, body.block
        return replace(
            body,
            block=msgspec.structs.replace(
                block,
                target=self.preview(block.target),
                tool=clean(block.tool),
                more_targets=tuple(map(clean, block.more_targets)),
            ),
            text=self.derived(body.text) if is_derived else clean(body.text),
            changes=tuple(Change(old and clean(old), clean(new), everywhere) for old, new, everywhere in body.changes),
            todos=tuple(todo._replace(text=clean(todo.text), status=clean(todo.status)) for todo in body.todos),
            file=body.file and body.file._replace(path=clean(body.file.path), content=clean(body.file.content)),
            command=clean(body.command),
            user_words=clean(body.user_words),
            plan=clean(body.plan),
            report=clean(body.report),
            sender=clean(body.sender),
        )

    def _as_partly_redacted(self, secret: str) -> str:
        """Return what the redactions leave of a secret, which must still be masked unless it is nothing."""
        rest = redact_text(secret, self._redactions)
        return secret if rest == REDACTED else rest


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
