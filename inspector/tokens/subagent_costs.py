"""Finds the requests that a session's subagents made. A subagent has a context and a transcript of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.tokens.costs import Cost, total_cost
from inspector.tokens.request_identity import identified_requests
from inspector.transcript.model import BlockKind, Round, ToolAction
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session
from inspector.usage import Request


@dataclass
class SubagentWork:
    """The requests of all of a session's subagents, and of theirs in turn, each once."""

    rounds: list[Round] = field(default_factory=list)
    others: list[Request] = field(default_factory=list)  # requests that are not rounds of a subagent's own file
    missing: int = 0  # subagents that ran, and whose transcripts are gone or cannot be read

    def add(self, request: Round | Request) -> None:
        if isinstance(request, Round):
            self.rounds.append(request)
        else:
            self.others.append(request)

    def cost(self, config: Config) -> Cost:
        """Return what this work cost."""
        return total_cost(self.rounds, self.others, config, self.missing)


def subagent_work(session: Session) -> SubagentWork:
    """Read the transcripts of the session's subagents."""
    work = SubagentWork()
    if not (session.header.side_requests or session.format.subagent_paths(session) or _agent_ids(session)):
        return work  # This spares most sessions the work of identifying their requests.
    own = list(identified_requests(session))
    # A subagent that was forked from its parent begins with copies of the parent's rounds.
    counted = {paid.identity for paid in own if not paid.is_echo}
    start = _first_own_request_time(session)
    for subagent in _subagents(session):
        if subagent is None:
            work.missing += 1
            continue
        for paid in identified_requests(subagent):
            is_another_sessions = isinstance(paid.request, Round) and paid.time < start
            if not (paid.identity in counted or paid.is_echo or is_another_sessions):
                counted.add(paid.identity)
                work.add(paid.request)
    for paid in own:  # The session's own file may echo a request that the subagent's file has too.
        if paid.identity not in counted:
            work.add(paid.request)
    return work


def _first_own_request_time(session: Session) -> float:
    """Return the time before which subagents worked for another session: a new file gets copies of its source's."""
    if not session.header.created_by:
        return 0
    return next((round_.reply.lines[0].time for round_ in session.rounds if round_.usage), float("inf"))


def _subagents(session: Session) -> Iterator[Session | None]:
    """Yield each subagent's transcript once, or None for one that cannot be had."""
    waiting = session.format.subagent_paths(session)
    seen = {session.path, *waiting}
    absent_ids = set()
    parent: Session | None = session
    while parent or waiting:
        for agent_id in _agent_ids(parent) if parent else ():
            path = session.subagent_path(agent_id)
            if path is None:
                absent_ids.add(agent_id)
            elif path not in seen:
                seen.add(path)
                waiting.append(path)
        parent = None
        if waiting:
            parent = _opened(waiting.pop())
            yield parent
    for agent_id in absent_ids:
        if not any(path.stem.endswith(agent_id) for path in seen):  # It may be filed in a deeper folder.
            yield None


def _agent_ids(session: Session) -> list[str]:
    """Return the ids of the subagents that the session's results name, but for results that inspector copied."""
    agent = ToolAction.AGENT  # It is looked up once, as this runs for every block of the file.
    results = dict.fromkeys(
        entry
        for entry in session.entries
        for block in entry.blocks
        if block.action is agent and block.kind is BlockKind.RESULT and not entry.origin
    )
    return [body.agent_id for _, bodies in session.read(results) for body in bodies if body.agent_id]


def _opened(path: Path) -> Session | None:
    try:
        return open_session(path)
    except (BadInput, Refused, OSError):
        return None
