"""Reads a compaction back from its temporary file and checks it, before any client can see it.

The `WriteSpec` is what the writer was asked for: copies of records, and added texts. Each record that we write carries
an `origin`, which holds the id of its original and the tokens of its blocks. A resume sends the live records.

An *edit* is the first place where the new context differs from the old. The model's thinking is signed together with
all that precedes it, so the API refuses a request that has thinking after an edit.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

from inspector.compaction.redactions import is_derived
from inspector.errors import Refused
from inspector.integrity.check import find_errors_of_write
from inspector.integrity.rejections import is_voided_by_earlier_edit
from inspector.transcript.model import BlockKind, Entry, Role
from inspector.transcript.reader import open_session
from inspector.transcript.redaction import find_pieces, shows_secret
from inspector.transcript.session import Session
from inspector.transcript.write_spec import REMOVE, Copy, WriteSpec


def verify(path: Path, spec: WriteSpec, unedited_part_count: int) -> None:
    """Raise `Refused` if the file has a fault that breaks a resume, departs from `spec`, or holds a redacted string.

    `unedited_part_count` is the number of the spec's parts that come before the first edit. Changes nothing.
    """
    written = open_session(path)
    problems = [fault.message for fault in find_errors_of_write(written)]
    problems += _departures_from_spec(written, spec, unedited_part_count)
    problems += _leaks(written, spec) if spec.redactions else ()
    if problems:
        raise Refused(f"nothing was written, because the result failed its check: {problems[0]}")


def _leaks(written: Session, spec: WriteSpec) -> Iterator[str]:
    """Yield a problem if a redacted string is anywhere but in encoded media, or a piece of it is in a derived text.

    A derived text is one that was cut from others: a summary, a title, or what stands in for a cleared result. A cut
    may run through the string, so there a *piece* of 12 of its letters and digits in a row is a leak too.
    """
    with written.path.open("rb") as file:
        if any(shows_secret(line, spec.redactions) for line in file):
            yield "a redacted string is part of the file's own structure, such as an id; choose a longer one"
    derived = [entry for entry in written.entries if is_derived(entry)]
    texts = [spec.title, *(body.text for _, bodies in written.read(derived) for body in bodies)]
    if any(next(find_pieces(text, spec.redactions), None) for text in texts):
        yield "a summary, a shortened text or the title still holds a piece of a redacted string"


def _departures_from_spec(written: Session, spec: WriteSpec, unedited_part_count: int) -> Iterator[str]:
    live = [entry for item in written.live for entry in item.entries]
    live_call_ids = [block.call_id for entry in live for block in entry.blocks if block.kind is BlockKind.CALL]
    if live_call_ids != _planned_call_ids(spec):
        yield "the live tool calls are not those of the plan"
    if not _is_in_planned_order(live, spec):
        yield "the messages are not in the order of the plan"
    if moved := _first_moved_entry(spec):
        yield f"line {moved.line} of the source would move before a message that it follows"
    live_tokens = sum(sum(entry.origin.tokens) for entry in live if entry.origin)
    planned_tokens = sum(sum(part.tokens) if isinstance(part, Copy) else part.tokens for part in spec.parts)
    if live_tokens != planned_tokens:
        yield "what is live is not what the plan keeps"
    if any(round_.usage for round_ in written.rounds):
        yield "a copy still has its usage, which would set off auto-compaction"
    unedited_ids = {part.entry.id for part in spec.parts[:unedited_part_count] if isinstance(part, Copy)}
    if any(_holds_void_thinking(entry, unedited_ids) for entry in live):
        yield "thinking follows an edit, which invalidates it"


def _is_in_planned_order(live: list[Entry], spec: WriteSpec) -> bool:
    """Return whether the copies and the added texts are read back in the order in which they were asked for."""
    planned = [
        part.entry.id if isinstance(part, Copy) else ""
        for part in spec.parts
        if (sum(part.tokens) if isinstance(part, Copy) else part.tokens)
    ]
    read_back = [entry.origin.uuid for entry in live if entry.origin and sum(entry.origin.tokens)]
    # A format may spread one part over several records, or join additions.
    return [key for key, _ in groupby(read_back)] == [key for key, _ in groupby(planned)]


def _first_moved_entry(spec: WriteSpec) -> Entry | None:
    """Return a prompt or a reply that the spec puts after one that follows it in the source, if there is one.

    This goes by the source's own links, and not by how we grouped its records into rounds, so that a mistake in that
    grouping cannot pass. Results are left out: the client itself sends them after the whole reply.
    """
    positions = {entry: position for position, entry in enumerate(spec.source.chain)}
    messages = [
        part.entry
        for part in spec.parts
        if isinstance(part, Copy)
        and part.entry in positions
        and (part.entry.opens_round or part.entry.role is Role.REPLY)
    ]
    return next((earlier for earlier, later in pairwise(messages) if positions[later] < positions[earlier]), None)


def _planned_call_ids(spec: WriteSpec) -> list[str]:
    call_ids = []
    for part in spec.parts:
        if isinstance(part, Copy):
            for position, block in enumerate(part.entry.blocks):
                if block.kind is BlockKind.CALL and part.rewrites.get(position) is not REMOVE:
                    call_ids.append(part.new_call_ids.get(block.call_id, block.call_id))
    return call_ids


def _holds_void_thinking(entry: Entry, unedited_ids: set[str]) -> bool:
    """Return whether the record has thinking and is no copy of a record from before the first edit."""
    if entry.origin and entry.origin.uuid in unedited_ids:
        return False
    return any(is_voided_by_earlier_edit(block) for block in entry.blocks)
