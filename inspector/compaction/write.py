"""Writes a draft (a plan with its summary) as a new session, or onto the end of its source.

The result goes to a temporary file first, and is read back and verified there. Its first record carries the
*provenance*, which says what was done to which file. Its last is the *seal*, a hash by which undo knows it unchanged.
"""

import hashlib
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from inspector import files
from inspector.compaction import append
from inspector.compaction.arrivals import caught_up
from inspector.compaction.cautions import cautions
from inspector.compaction.draft import Draft
from inspector.compaction.redactions import saved_outputs
from inspector.compaction.source_links import update_links
from inspector.compaction.verify import verify
from inspector.errors import BadInput, NothingToDo, Refused
from inspector.integrity.faults import FaultKind
from inspector.notices import Notice
from inspector.plan import edits, plan_file
from inspector.quantities import format_rounds
from inspector.text import one_line
from inspector.tokens.limits import needs_large_window
from inspector.transcript import locks, sidecars
from inspector.transcript.ancestry import with_source_noted
from inspector.transcript.destination import new_session, resume_command, serialiser_for
from inspector.transcript.discovery import is_sample
from inspector.transcript.formats.base import UNKNOWN_PROCESS, Serialiser
from inspector.transcript.model import PREVIEW_CHARS, Role
from inspector.transcript.provenance import Provenance, Seal
from inspector.transcript.redaction import redact_derived
from inspector.transcript.titles import masked
from inspector.transcript.write_spec import Copy, WriteSpec

_TITLE_MARKS = {"compact": "compacted", "restore": "restored"}


@dataclass(frozen=True)
class Written:
    """What a write produced."""

    path: Path
    session_id: str
    draft: Draft  # as written: with any rounds that arrived after it was made
    command: str  # resumes the written session
    notices: list[Notice]


def check_writable(draft: Draft, in_place: bool = False) -> None:
    """Raise `Refused` if a write of this draft would be refused, as far as that can be known beforehand."""
    workspace, plan = draft.workspace, draft.plan
    serialiser = serialiser_for(workspace.session)
    if not workspace.context.items and not plan.segments:
        raise NothingToDo("nothing to do: the session has no live round")
    if not draft.prediction.changes:
        raise NothingToDo(" ".join(["nothing to do:", *(plan.reasons or ["the plan keeps everything as it is"])]))
    if not draft.assembly.parts:
        raise Refused("the plan drops everything, which leaves nothing to resume")
    if in_place and (reason := workspace.session.storage.why_unchangeable):
        raise Refused(f"{reason}; write a new session")
    if in_place and is_sample(workspace.session.path):
        raise Refused("a bundled sample is never changed; write a new session")
    if in_place and plan.redactions:
        raise Refused("writing in place only appends, so it cannot redact; write a new session")
    if in_place and (current_file := workspace.session.format.continued_in(workspace.session)):
        raise Refused(f"the session has gone on in {current_file}, so no client would see a write to this file")
    if in_place and any(damage.kind == FaultKind.BYTE_ORDER_MARK for damage in workspace.session.damage):
        raise Refused("the file starts with a byte order mark, so its client refuses it; write a new session")
    if in_place and (process_id := serialiser.client_holding(workspace.session, workspace.config)):
        raise _open_in_client(process_id)


def require_summary(draft: Draft) -> None:
    """Raise `BadInput` if the draft summarises something, and its summary is empty."""
    if draft.plan.summarised and not draft.text.strip():
        raise BadInput("the summary is empty")


def _open_in_client(process_id: int) -> Refused:
    return Refused(
        f"{append.describe_client(process_id)} has this session open, and its next prompt would undo the write; "
        "close it, or write a new session"
    )


def write_draft(
    draft: Draft, output: Path | None = None, in_place: bool = False, operation: str = "compact"
) -> Written:
    """Create a session, in the client's folder or at `output`, or append to the source. Raises `Refused`.

    A refused write changes nothing. `operation` is "compact" or "restore", and is recorded in the file.
    """
    require_summary(draft)
    if in_place:
        return _write_in_place(draft, operation)
    draft, notices = _caught_up(draft)
    check_writable(draft)
    source, config = draft.workspace.session, draft.workspace.config
    serialiser = serialiser_for(source)
    session_id, path = new_session(source, output, config)
    side_files, moved_paths = serialiser.sidecars(source, path), {}
    # The model may be told to read a saved output, so a redacted session gets redacted copies of its own.
    for name, saved in saved_outputs(source).items() if draft.plan.redactions else ():
        if copy := serialiser.saved_output_place(path, saved.name):
            side_files.append((saved, copy))
            moved_paths[name] = str(copy)
    warnings = cautions(draft)  # These read the source, so they come first: no failure may follow the write.
    with sidecars.copied(side_files, path, config, draft.plan.redactions) as digests:
        spec = replace(
            _write_spec(draft, session_id, operation, False, source.length, digests), moved_paths=moved_paths
        )
        files.create(
            path, _sealed(serialiser, spec), lambda staged: verify(staged, spec, draft.assembly.unedited_part_count)
        )
    serialiser.register(source, path, session_id)
    notices += update_links(source, spec.provenance, path, session_id, config)
    notices += (Notice("resuming", text) for text in serialiser.resume_notices(path, session_id))
    if process_id := serialiser.client_holding(source, config):
        client = append.describe_client(process_id)
        text = f"Warning: the old session is still open in {client}, which will not see this."
        notices.append(Notice("source_is_open", text))
    return _written(draft, path, session_id, notices, warnings)


def _write_in_place(draft: Draft, operation: str) -> Written:
    source, config = draft.workspace.session, draft.workspace.config
    check_writable(draft, in_place=True)
    serialiser, path = serialiser_for(source), source.path.absolute()
    with locks.locked(path, config), serialiser.client_kept_out(source, config) as is_kept_out:
        if not is_kept_out:
            raise _open_in_client(UNKNOWN_PROCESS)
        append.wait_until_quiet(path)
        length, opening = append.end_of(path)
        if draft.workspace.reader.read() is not source or draft.plan.basis.length != source.length:
            raise edits.stale(path)
        spec, warnings = _write_spec(draft, source.id, operation, True, length, {}), cautions(draft)
        with files.staged(config.data_folder, _sealed(serialiser, spec, opening), files.path_key(path)) as staged:
            verify(staged, spec, draft.assembly.unedited_part_count)
            append.append(path, staged.read_bytes(), length)
    return _written(draft, path, source.id, update_links(source, spec.provenance, path, source.id, config), warnings)


def _caught_up(draft: Draft) -> tuple[Draft, list[Notice]]:
    """Return the draft for the file as it is now, keeping the rounds that have arrived since the plan was made."""
    workspace, plan = draft.workspace.refreshed(), draft.plan
    if plan.basis == workspace.context.basis:
        return draft, []
    plan, arrived = caught_up(plan, workspace)
    notices = []
    if arrived:
        text = f"Kept what arrived after the preview: round {format_rounds(arrived)}."
        notices.append(Notice("rounds_arrived", text))
    return Draft(workspace, plan, draft.summary), notices


def _write_spec(
    draft: Draft, session_id: str, operation: str, appended: bool, length: int, copied: dict[str, str]
) -> WriteSpec:
    """Return all that the format's writer needs. `length` is the source's, and `copied` the files copied beside it."""
    source, status, plan = draft.workspace.session, draft.workspace.status, draft.plan
    # The title may be the start of a prompt, which the ellipsis marks as cut. It is sanitised before it is redacted.
    title = redact_derived(one_line(source.title, 400) + "…", plan.redactions)[:-1]
    title = one_line(masked(title, is_cut=len(source.title) == PREVIEW_CHARS), 80)
    if appended:
        title = source.header.title or title
    else:
        title = f"{re.sub(r' [(](compacted|restored|repaired)[)]$', '', title)} ({_TITLE_MARKS[operation]})"
    provenance = Provenance(
        write_id=str(uuid.uuid4()),
        operation=operation,
        appended=appended,
        source_path=str(source.path.absolute()),
        source_id=source.id,
        source_length=length,
        plan=plan_file.to_provenance(plan),
        model=source.model,
        overhead=status.overhead,
        window=status.limits.window,
        auto_compact_window=status.limits.auto_compact_window,
        tokens=draft.prediction.after,
        sidecars=copied,
    )
    provenance = with_source_noted(provenance, source)
    return WriteSpec(source, session_id, title, draft.assembly.parts, provenance, status.tokens, plan.redactions)


def _sealed(serialiser: Serialiser, spec: WriteSpec, opening: bytes = b"") -> Iterator[bytes]:
    """Yield the bytes of the write, ending with the seal. `opening` goes first, to end an unfinished line."""
    digest = hashlib.sha256(opening)
    yield opening
    for line in serialiser.lines(spec):
        digest.update(line)
        yield line
    yield serialiser.closing_line(spec, Seal(spec.provenance.write_id, digest.hexdigest()))


def _written(draft: Draft, path: Path, session_id: str, notices: list[Notice], warnings: list[Notice]) -> Written:
    source, limits = draft.workspace.session, draft.workspace.status.limits
    replies = (part for part in draft.assembly.parts if isinstance(part, Copy) and part.entry.role is Role.REPLY)
    # The client takes the model from the last reply, but not a window larger than that model's usual one.
    model = "" if any(replies) else source.model
    if needs_large_window(source, limits):
        model = serialiser_for(source).with_large_window(source.model)
    command = resume_command(source, path, session_id, draft.workspace.config, model)
    return Written(path, session_id, draft, command, notices + warnings)
