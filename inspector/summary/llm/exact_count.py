"""The exact size of a compacted context, as counted by the Anthropic API. Counting is free, but sends the context.

The context is given as the parts that would be written: copies of the transcript's records, and additions such as the
summary. Redactions are the strings that must not leave the machine.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from inspector.config import Config
from inspector.errors import Refused
from inspector.llm.messages import as_messages
from inspector.summary.disclosure import Disclosure
from inspector.summary.llm.job import ModelJob, is_claude_model
from inspector.tokens.models import resolve_alias
from inspector.transcript.redaction import texts_in_line
from inspector.transcript.session import Session
from inspector.transcript.write_spec import Addition, Copy


def disclose_count(
    session: Session, parts: Sequence[Copy | Addition], config: Config, redactions: Sequence[str]
) -> Disclosure:
    """Describe what `count_exactly` would send. This sends nothing.

    Raises `Refused` if the API cannot count this session, or if there is no API key.
    """
    with _refusing_deep_nesting():
        job, blocks = _prepare(session, parts, config, redactions)
        messages = as_messages(blocks, job.redact)
        request = json.dumps(messages, ensure_ascii=False)
    copied = {part.entry for part in parts if isinstance(part, Copy)}
    return job.disclose(
        "the whole new context",
        keys=[item.key for item in session.live if not copied.isdisjoint(item.entries)],
        characters=len(request),
        tokens=sum(sum(part.tokens) if isinstance(part, Copy) else part.tokens for part in parts),
        requests=1 if messages else 0,
        billed=None,
        text="\n".join(texts_in_line(request.encode(errors="replace"))),
    )


def count_exactly(session: Session, parts: Sequence[Copy | Addition], config: Config, redactions: Sequence[str]) -> int:
    """Send the context's messages to the API, and return its count of their tokens.

    The client's system prompt, its tool definitions and thinking are not counted. Raises `Refused` if the API cannot
    count this session, if there is no API key, or if the request fails.
    """
    with _refusing_deep_nesting():
        job, blocks = _prepare(session, parts, config, redactions)
        return job.count_tokens(blocks)


@contextmanager
def _refusing_deep_nesting() -> Iterator[None]:
    """A tool call's input can be any JSON, and both we and the SDK walk it recursively."""
    try:
        yield
    except RecursionError as error:
        raise Refused("a tool call is nested too deeply to be counted; go by the estimate") from error


def _prepare(
    session: Session, parts: Sequence[Copy | Addition], config: Config, redactions: Sequence[str]
) -> tuple[ModelJob, list[tuple[str, dict[str, Any]]]]:
    """Return the job, and the context as content blocks that are each paired with their role."""
    # Models count differently, so the session's own comes first.
    model = session.model or resolve_alias(config.summary.model, config.env)
    serialiser = session.format.serialiser()
    blocks = serialiser.api_blocks(parts) if serialiser else None
    if blocks is None or not is_claude_model(model):
        raise Refused("the API counts only Claude Code sessions with a Claude model; go by the estimate")
    return ModelJob("api", model, config, redactions), list(blocks)
