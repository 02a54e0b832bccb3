"""What the first request after a compaction costs, given how much of the prompt cache is still valid."""

import time

from inspector.compaction.workspace import Workspace
from inspector.tokens.cache_life import cache_minutes, lives_an_hour
from inspector.tokens.models import model_named
from inspector.usage import Usage


def is_cache_cold(workspace: Workspace) -> bool:
    """Return whether the session has been idle for so long that its prompt cache has expired."""
    minutes = min(cache_minutes(workspace.session.rounds), workspace.config.microcompact.cache_minutes)
    last_reply = max((item.time for item in workspace.context.items[-3:]), default=0)
    return last_reply > 0 and time.time() - last_reply > minutes * 60


def next_request_cost(workspace: Workspace, tokens: int, cached: int, is_cold: bool = False) -> float | None:
    """Return the dollars for a request of `tokens`, of which `cached` are read from the cache and the rest written.

    `is_cold` says that the cache has expired, so nothing is read from it. Otherwise the *overhead*, which is the system
    prompt and the tools, stays in it whatever a plan does to the conversation.
    """
    session = workspace.session
    cached = 0 if is_cold else min(max(cached, workspace.context.overhead), tokens)
    written = tokens - cached
    for_an_hour = written if lives_an_hour(session.rounds) else 0
    usage = Usage(cache_write=written, cache_read=cached, cache_write_hour=for_an_hour)
    last_usage = session.rounds[-1].usage if session.rounds else None
    return model_named(session.model, workspace.config).billed_like(last_usage).cost(usage)
