"""An exact count of tokens, by the API."""

import threading
from collections.abc import Iterator, Sequence

from inspector.config import Config
from inspector.errors import Refused
from inspector.llm.api import ApiBackend
from inspector.llm.messages import Json, as_messages, text_block
from inspector.summary.chunks import redactor
from inspector.summary.model_calls import is_claude_model
from inspector.transcript.formats.claude.bodies import raw_blocks
from inspector.transcript.formats.claude.reader import ClaudeCode
from inspector.transcript.model import Item, Kind, Role
from inspector.transcript.session import Session


def count_exactly(
    session: Session,
    items: Sequence[Item],
    texts: Sequence[str],
    config: Config,
    redactions: Sequence[str] = (),
    cancel: threading.Event | None = None,
) -> int:
    """Tokens of `texts` and the items' messages. The client's system prompt, its tools and thinking are not in it."""
    model = session.model or config.summary.model
    if session.format is not ClaudeCode or not is_claude_model(model):
        raise Refused("the API counts only Claude Code sessions with a Claude model; go by the estimate")
    parts = [*(("user", text_block(text)) for text in texts), *_parts(session, items)]
    messages = as_messages(parts, redactor(redactions))
    return ApiBackend(config.env).count_tokens(model, messages, cancel or threading.Event()) if messages else 0


def _parts(session: Session, items: Sequence[Item]) -> Iterator[tuple[str, Json]]:
    """This format stores the API's own blocks; what it keeps in another form goes as text."""
    for entry, record in session.records(entry for item in items for entry in item.entries):
        if entry.role is Role.UNSENT or any(block.kind is Kind.ERROR for block in entry.blocks):
            continue
        role = "assistant" if entry.role in (Role.REPLY, Role.STAND_IN) else "user"
        blocks = raw_blocks(record)
        if blocks is None:
            blocks = [text_block(body.text) for body in session.format.bodies(record, entry)]
        yield from ((role, block) for block in blocks)
