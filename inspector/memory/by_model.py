"""Memories from a session, chosen and worded by a model. It is shown what was said, and no tool output."""

import json
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from inspector.llm.failures import BadReply, TooLong
from inspector.memory.extract import standing
from inspector.memory.model import IMPORTANCES, LONGEST, Memory, MemoryType, distinct
from inspector.summary.llm.chunks import Piece, chunked, joined, keys_of, redactor, render, take
from inspector.summary.llm.merge import covered
from inspector.summary.llm.model_calls import SMALLEST_ROOM, room_for
from inspector.summary.llm.prompt import fenced
from inspector.summary.llm.summariser import Disclosure, ModelSummariser
from inspector.tokens.estimator import Estimator
from inspector.tokens.models import model_named
from inspector.transcript.model import BlockKind
from inspector.transcript.session import Session
from inspector.usage import Usage

_SYSTEM = "You pick out of a coding session the few things that are worth knowing in later ones. You have no tools."
_TASK = """\
List what would still help an assistant on this project weeks from now. The types are:
- preference: how the user wants work to be done, in general and not just for one task
- project: a lasting fact about the project that its code does not make obvious
- decision: a choice that the user made or agreed to, with its reason if one was given
- other: anything else that matters for the next few days

Leave out the progress of the task, guesses, and every key or password. Write each as one sentence that can be \
understood alone, in the user's language. Importance goes from 1 (trivia) to 5 (ignoring it would upset the user). \
A few good ones are better than many, and none is a fine answer.

Call no tool. Answer with a JSON array inside <memories></memories> and nothing else, in this form:
<memories>[{"type": "decision", "content": "…", "importance": 4, "round": 12}]</memories>"""
_ANSWER_TOKENS = 600


class Extraction(NamedTuple):
    memories: list[Memory]
    cost_usd: float | None
    requests: int


def disclose_extraction(session: Session, summariser: ModelSummariser, redactions: Sequence[str] = ()) -> Disclosure:
    """Sends nothing."""
    model = summariser.model_for(session)
    pieces, size = _pieces(session, model, redactions), Estimator.for_model(model).text
    requests = len(chunked(pieces, room_for(model, summariser.config), size))
    tokens, keys = sum(piece.tokens for piece in pieces), keys_of(pieces)
    cost = model_named(model).cost(Usage(tokens + requests * size(_prompt([])), 0, 0, requests * _ANSWER_TOKENS))
    content = f"the user's and the assistant's messages of {covered(keys) if keys else 'no round'}"
    rounds = tuple(key for key in keys if key > 0)
    return Disclosure(summariser.backend.endpoint, model, rounds, len(joined(pieces)), tokens, requests, cost, content)


def extract_by_model(
    session: Session,
    summariser: ModelSummariser,
    on_status: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
    redactions: Sequence[str] = (),
) -> Extraction:
    """Nothing is stored: `Store.remember` does that. Failures count towards the summariser's breaker."""
    found: list[Memory] = []
    with summariser.job(session, on_status, cancel) as calls:
        size, room = Estimator.for_model(calls.model).text, room_for(calls.model, calls.config)
        waiting, tries = _pieces(session, calls.model, redactions), calls.config.summary.too_long_retries
        while waiting:
            chunk, rest = take(waiting, room, size)
            calls.on_status(f"Reading {covered(keys_of(chunk))}")
            try:
                found += calls.ask(_SYSTEM, _prompt(chunk), lambda reply: _read(reply, session))
                waiting = rest
            except TooLong:
                if not tries:
                    raise
                tries, room = tries - 1, max(sum(piece.tokens for piece in chunk) // 2, SMALLEST_ROOM)
    return Extraction(distinct(found), calls.cost_usd, calls.requests)


def _pieces(session: Session, model: str, redactions: Sequence[str]) -> list[Piece]:
    kinds = (BlockKind.USER, BlockKind.TEXT, BlockKind.SUMMARY)
    return render(session, standing(session), Estimator.for_model(model).text, redactor(redactions), kinds)


def _prompt(chunk: Sequence[Piece]) -> str:
    return f"{fenced(joined(chunk), 'what a user and a coding assistant said, in numbered rounds')}\n\n{_TASK}"


def _read(reply: str, session: Session) -> list[Memory]:
    try:
        rows, _ = json.JSONDecoder().raw_decode(reply, reply.index("[", max(reply.find("<memories>"), 0)))
    except (ValueError, RecursionError) as error:
        raise BadReply("the model's answer is no list of memories; try again") from error
    memories = [memory for row in rows if (memory := _memory(row, session))]
    if rows and not memories:
        raise BadReply("the model's answer holds no well-formed memory; try again")
    return memories


def _memory(row: object, session: Session) -> Memory | None:
    match row:
        case {"type": str(kind), "content": str(content), "importance": int(importance), **rest} if (
            kind in tuple(MemoryType) and importance in IMPORTANCES and 0 < len(content.strip()) <= LONGEST
        ):
            number = rest.get("round")
            return Memory(
                type=MemoryType(kind),
                content=content.strip(),
                importance=importance,
                project=session.header.cwd,
                session=session.id,
                round=number if isinstance(number, int) and 0 < number <= len(session.rounds) else None,
            )
    return None
