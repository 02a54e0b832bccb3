"""Has a model choose and word the memories of a session. A memory is a sentence worth knowing in later sessions.

The model is shown what the user and the assistant said, and no tool output. `backend_name` says how it is reached
("api" or "claude"), and `redactions` are the strings that must neither leave the machine nor be remembered. A piece is
the text of one round, and a chunk is the run of pieces that goes into one request.
"""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from inspector.config import Config
from inspector.llm.failures import BadReply, TooLong
from inspector.memory.extract import items_not_rewound
from inspector.memory.model import IMPORTANCES, MAX_CONTENT_CHARS, Memory, MemoryType, without_duplicates
from inspector.memory.rules import may_hold_credential
from inspector.summary.disclosure import Disclosure
from inspector.summary.llm.chunks import (
    Piece,
    describe_keys,
    join_pieces,
    keys_of,
    render_items,
    split_into_chunks,
    take_chunk,
    total_tokens,
)
from inspector.summary.llm.job import SMALLEST_ROOM, ModelJob
from inspector.summary.llm.prompt import fence_as_data
from inspector.summary.request import JobControl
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
_ANSWER_TOKENS = 600  # the expected length of one reply, for the estimate of the cost
_KINDS_SENT = (BlockKind.USER, BlockKind.TEXT, BlockKind.SUMMARY)


class Extraction(NamedTuple):
    """The memories that a model found, and what it took."""

    memories: list[Memory]
    cost_usd: float | None  # None if the model's price is not known
    requests: int


def disclose_extraction(
    session: Session, backend_name: str, config: Config, redactions: Sequence[str], model: str = ""
) -> Disclosure:
    """Describe what `extract_by_model` would send, and estimate its cost. This sends nothing.

    Raises `NoAccess` if there are no credentials or no model to use.
    """
    job = ModelJob.for_session(session, backend_name, config, redactions, model)
    pieces = _render_conversation(session, job)
    keys = keys_of(pieces)
    requests = len(split_into_chunks(pieces, job.room, job.estimate_tokens))
    wording_tokens = requests * job.estimate_tokens(_prompt([]))
    return job.disclose(
        f"the user's and the assistant's messages of {describe_keys(keys) if keys else 'no round'}",
        keys=keys,
        characters=len(join_pieces(pieces)),
        tokens=total_tokens(pieces),
        requests=requests,
        billed=Usage(uncached=total_tokens(pieces) + wording_tokens, output=requests * _ANSWER_TOKENS),
        text=join_pieces(pieces),
    )


def extract_by_model(
    session: Session,
    backend_name: str,
    config: Config,
    redactions: Sequence[str],
    model: str = "",
    control: JobControl | None = None,
) -> Extraction:
    """Send the conversation to a model, and return the memories that it finds. Nothing is stored.

    This blocks, and reports through `control`. It raises a `ModelFailure` if no usable answer comes.
    """
    job = ModelJob.for_session(session, backend_name, config, redactions, model, control)
    waiting = _render_conversation(session, job)
    room = job.room  # the tokens that a chunk may hold
    retries_left = config.summary.too_long_retries
    memories: list[Memory] = []
    with job.explaining_failure():
        while waiting:
            chunk, rest = take_chunk(waiting, room, job.estimate_tokens)
            job.control.on_status(f"Reading {describe_keys(keys_of(chunk))}")
            try:
                memories += job.ask(_SYSTEM, _prompt(chunk), partial(_parse_reply, session=session))
                waiting = rest
            except TooLong:
                if not retries_left:
                    raise
                retries_left -= 1
                room = max(total_tokens(chunk) // 2, SMALLEST_ROOM)
    # The model never saw a redacted string, but it may have worked one out from the text around it.
    harmless = [memory for memory in memories if job.redact(memory.content) == memory.content]
    harmless = [memory for memory in harmless if not may_hold_credential(memory.content)]
    return Extraction(without_duplicates(harmless), job.cost_usd, job.requests)


def _render_conversation(session: Session, job: ModelJob) -> list[Piece]:
    return render_items(session, items_not_rewound(session), job.estimate_tokens, job.redact, _KINDS_SENT)


def _prompt(chunk: Sequence[Piece]) -> str:
    conversation = fence_as_data(join_pieces(chunk), "what a user and a coding assistant said, in numbered rounds")
    return f"{conversation}\n\n{_TASK}"


def _parse_reply(reply: str, session: Session) -> list[Memory]:
    """Read the JSON array that follows `<memories>`, or the first one if that tag is missing. Bad rows are skipped."""
    tag_position = max(reply.find("<memories>"), 0)
    try:
        rows, _end = json.JSONDecoder().raw_decode(reply, reply.index("[", tag_position))
    except (ValueError, RecursionError) as error:
        raise BadReply("the model's answer is no list of memories; try again") from error
    parsed = [_parse_row(row, session) for row in rows]
    memories = [memory for memory in parsed if memory is not None]
    if rows and not memories:
        raise BadReply("the model's answer holds no well-formed memory; try again")
    return memories


def _parse_row(row: object, session: Session) -> Memory | None:
    if not isinstance(row, dict):
        return None
    content, importance, round_number = row.get("content"), row.get("importance"), row.get("round")
    if row.get("type") not in tuple(MemoryType):
        return None
    if not isinstance(importance, int) or importance not in IMPORTANCES:
        return None
    if not isinstance(content, str) or not 0 < len(content.strip()) <= MAX_CONTENT_CHARS:
        return None
    round_exists = isinstance(round_number, int) and 0 < round_number <= len(session.rounds)
    return Memory(
        type=MemoryType(row["type"]),
        content=content.strip(),
        importance=importance,
        project=session.header.cwd,
        session=session.id,
        round=round_number if round_exists else None,
    )
