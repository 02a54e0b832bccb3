"""An exact count of tokens, by the API."""

import threading
from collections.abc import Sequence

from inspector.config import Config
from inspector.errors import Refused
from inspector.llm.api import ApiBackend
from inspector.llm.messages import as_messages
from inspector.summary.llm.chunks import redactor
from inspector.summary.llm.model_calls import is_claude_model
from inspector.transcript.session import Session
from inspector.transcript.write_spec import Addition, Copy


def count_exactly(
    session: Session, parts: Sequence[Copy | Addition], config: Config, redactions: Sequence[str] = ()
) -> int:
    """Tokens of a new context's messages. The client's system prompt, its tools and thinking are not in it."""
    model, serialiser = session.model or config.summary.model, session.format.serialiser()
    blocks = serialiser.api_blocks(parts) if serialiser else None
    if blocks is None or not is_claude_model(model):
        raise Refused("the API counts only Claude Code sessions with a Claude model; go by the estimate")
    messages = as_messages(blocks, redactor(redactions))
    return ApiBackend(config.env).count_tokens(model, messages, threading.Event()) if messages else 0
