"""Makes the text of tools and replies fit to be quoted, by masking credentials and removing placeholders.

A *placeholder* is what a client or inspector wrote where there was no text, such as "(no content)". What the user typed
is left as it is: only a redaction takes that out.
"""

import re
from dataclasses import replace

from inspector.credentials import MASK, find_credentials, mask_credentials
from inspector.credentials.masking import plain_spellings
from inspector.credentials.string_set import StringSet, replace_spans
from inspector.plan.plan import CLEARED, IMAGE_CLEARED
from inspector.transcript.model import BlockKind, Body, Change, ToolAction
from inspector.transcript.session import Session

_OUR_PLACEHOLDER = re.compile(rf"(?:{re.escape(CLEARED)}|{re.escape(IMAGE_CLEARED)})(?: \(round [^)]*\))?")
_SHORTEST_REMEMBERED_WORD = 8  # A shorter password that is a name, such as `my-app`, would be found in paths.
_NAME_OR_NUMBER = re.compile(r"[A-Za-z_.-]+|[0-9]+")
_LONGEST_SEARCHED_CHARS = 100_000  # No summary quotes from the middle of a longer text.
_NEVER_MASKED = (BlockKind.USER, BlockKind.COMMAND, BlockKind.SUMMARY, BlockKind.THINKING)


class Quoter:
    """Cleans the blocks of one session. It remembers each credential, and masks it later even where it stands bare."""

    def __init__(self, session: Session) -> None:
        self._without_placeholders = session.format.without_placeholders
        self._credentials: StringSet[str] = StringSet()

    def cleaned(self, body: Body) -> Body:
        """Return a copy of the block's content that is safe to cut and to quote."""
        block = body.block
        if block.kind in _NEVER_MASKED:
            return body
        if block.kind is BlockKind.RESULT and block.action is ToolAction.READ and not _may_be_settings(block.target):
            return body  # Only names are taken from source code, so searching it would cost time for nothing.
        text = self._masked(_OUR_PLACEHOLDER.sub("", self._without_placeholders(body.text)))
        if text == body.text and not (body.plan or body.report or body.todos):
            return body
        return replace(
            body,
            text=text,
            command=self.mask(body.command),
            todos=tuple(todo._replace(text=self._masked(todo.text)) for todo in body.todos),
            plan=self._masked(body.plan),
            report=self._masked(self._without_placeholders(body.report)),
            changes=tuple(Change(old and self.mask(old), self.mask(new), every) for old, new, every in body.changes),
        )

    def mask(self, text: str) -> str:
        """Return a short text without the credentials that it shows, or that any cleaned block showed."""
        return mask_credentials(self._credentials.replace(text, MASK))

    def _masked(self, text: str) -> str:
        if len(text) > _LONGEST_SEARCHED_CHARS:
            half = _LONGEST_SEARCHED_CHARS // 2
            text = f"{text[:half].rpartition(' ')[0]}\n…\n{text[-half:].partition(' ')[2]}"
        spans = [(start, end) for _, start, end in find_credentials(text)]
        for start, end in spans:
            if not _may_be_ordinary(text[start:end]):
                self._credentials.update(plain_spellings(text[start:end]))
        return replace_spans(text, spans, MASK)


def _may_be_ordinary(credential: str) -> bool:
    return len(credential) < _SHORTEST_REMEMBERED_WORD and _NAME_OR_NUMBER.fullmatch(credential) is not None


def _may_be_settings(path: str) -> bool:
    return re.search(r"\.env|secret|credential|config|settings|\.(?:pem|key|ya?ml|toml|ini)$", path) is not None
