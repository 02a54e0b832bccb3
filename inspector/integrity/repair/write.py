"""Repairs a transcript: runs the stages on a scratch copy, and writes the result as a new session.

The source is never touched. Like every write of ours, the new file carries two stamps that clients ignore: the
provenance, which names its source, and the seal, which ends the file with a hash of all before it. Undo relies on both.
"""

import hashlib
import tempfile
import uuid
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.config import Config
from inspector.errors import BadInput, NothingToDo, Refused
from inspector.integrity.check import Fault, find_errors_of_write, find_faults
from inspector.integrity.repair import by_format, compactions, contents, links, records, refusals
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.transcript import lines, sidecars
from inspector.transcript.ancestry import with_source_noted
from inspector.transcript.destination import new_session, serialiser_for
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.model import Entry
from inspector.transcript.provenance import Provenance, Seal
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

# Each stage relies on those above it having nothing left to do. One fault can hide another, and mending one can bring
# another about, so the list starts again from the top after every stage that changes something.
_STAGES = (
    records.take_back_torn_write,
    records.absorb_edits,
    by_format.mend_records,
    records.complete_records,
    records.separate_duplicates,
    compactions.restore_lost_boundary,
    records.separate_replies,
    compactions.restore_lost_summary,
    links.mend_kept_list,
    links.relink,
    links.remove_abandoned_compaction,
    compactions.replace_failed_summaries,
    contents.zero_stale_usage,
    refusals.mend_refused_blocks,
    contents.mend_blocks,
    refusals.forestall_refusals,
    contents.move_late_results,
    contents.answer_calls,
    contents.open_with_note,
)
_MOST_PASSES = 60  # This ends a repair whose stages undo each other. The final check then refuses the result.


class Repaired(NamedTuple):
    """The session that a repair wrote."""

    output: Path
    session_id: str
    changes: list[str]  # each names its line in the source
    remaining: list[Fault]  # the errors that no repair can mend


def repair(session: Session, config: Config, output: Path | None = None, branch: int | None = None) -> Repaired:
    """Write a repaired copy of a session to `output`, or by default to where its client finds new sessions.

    The files that lie beside the session, such as its subagents' transcripts, are copied too. `branch` is the line of a
    message whose branch is to resume. Raises `NothingToDo` if there is no fault and no `output`. Raises `Refused`,
    having written nothing, if the format cannot be written, the output exists, or an error would remain. An error that
    no repair can mend does not hold back the mending of others.
    """
    serialiser, record_editor = serialiser_for(session), session.format.record_editor()
    assert record_editor, "a format that can be written can be mended"
    chosen = None if branch is None else _message_on_line(session, record_editor, branch)
    if chosen is None:
        _refuse_if_nothing_helps(session, has_output=output is not None)
    session_id, output = new_session(session, output, config)
    with tempfile.TemporaryDirectory(prefix="inspector-") as folder:
        scratch_path = Path(folder, "repair.jsonl")
        source_length = _copy_ending_in_newline(session, scratch_path)
        copy = RepairCopy(scratch_path, record_editor, session_id, config)
        _mend(copy, chosen)
        remaining = [fault for fault in find_faults(copy.session) if fault.severity == "error" and not fault.repairable]
        with sidecars.copied(serialiser.sidecars(session, output), output, config) as sidecar_hashes:
            provenance = with_source_noted(_provenance(session, source_length, sidecar_hashes), session)
            files.create(output, _sealed_lines(copy, provenance), verify=_refuse_if_errors_remain)
    serialiser.register(session, output, session_id)
    changes = [f"line {change.source_line}: {change.description}" for change in sorted(copy.changes)]
    return Repaired(output, session_id, changes, remaining)


def _refuse_if_nothing_helps(session: Session, has_output: bool) -> None:
    faults = find_faults(session)
    errors = [fault for fault in faults if fault.severity == "error"]
    if errors and not any(fault.repairable for fault in errors):
        raise Refused(f"a repair cannot help: line {errors[0].line} {errors[0].message}")
    if not has_output and not any(fault.repairable for fault in faults):
        raise NothingToDo(f"{session.path} has no fault to repair")


def _message_on_line(session: Session, record_editor: RecordEditor, line: int) -> Entry:
    if not record_editor.can_choose_branch:
        raise Refused(f"a repair cannot choose the branch that {session.format.client} resumes")
    if session.compactions and 0 < line < session.compactions[-1].entry.line:  # The client may not read that far back.
        raise Refused(f"line {line} lies before the last compaction, whose rounds only a restore brings back")
    for entry in session.entries:
        if entry.line == line and (entry.reply or entry.opens_round):
            return entry
    raise BadInput(f"line {line} of {session.path} holds no prompt and no reply")


def _copy_ending_in_newline(source: Session, destination: Path) -> int:
    """Copy a session and return its length. With the newline, a half-written last line is mended like any cut one."""
    with source.storage.open() as contents, destination.open("w+b") as file:
        if contents.missing_history:
            raise Refused(f"nothing was written: the session {contents.missing_history}")
        file.writelines(contents.lines(end=contents.end))
        file.seek(max(file.tell() - 1, 0))
        if file.read() != b"\n":
            file.write(b"\n")
    return contents.end


def _mend(copy: RepairCopy, chosen: Entry | None) -> None:
    by_format.report_mended_by_copying(copy)
    records.mend_lines(copy)
    copy.apply(renumber=False)  # Where a record names another by its line, the lines were counted before the damage.
    if chosen:
        links.choose_branch(copy, chosen)
        copy.apply()
    for _ in range(_MOST_PASSES):
        if not _apply_first_stage_with_work(copy):
            break
    if copy.session.chain:
        # Some clients need a last record with the new session's id, or they would go on writing to the source.
        last_record = copy.record_editor.closing_record(copy.session, copy.session_id)
        if last_record:
            copy.extend_chain(last_record)
            copy.apply()


def _apply_first_stage_with_work(copy: RepairCopy) -> bool:
    """Return False if no stage has anything to change."""
    for stage in _STAGES:
        stage(copy)
        if copy.apply():
            return True
    return False


def _provenance(source: Session, source_length: int, sidecar_hashes: dict[str, str]) -> Provenance:
    """Describe the repair. It states no size, so that usage stays measured, and repeats an earlier write's facts."""
    earlier, created_by = source.header.provenance, source.header.created_by
    return Provenance(
        write_id=str(uuid.uuid4()),
        operation="repair",
        appended=False,
        source_path=str(source.path.absolute()),
        source_id=source.id,
        source_length=source_length,
        plan={},
        model=earlier.model if earlier else source.model,
        overhead=earlier.overhead if earlier else 0,
        window=earlier.window if earlier else 0,
        auto_compact_window=earlier.auto_compact_window if earlier else 0,
        tokens=0,
        sidecars=sidecar_hashes,
        has_whole_history=created_by is None or created_by.has_whole_history,
    )


def _sealed_lines(copy: RepairCopy, provenance: Provenance) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for line in _lines_before_seal(copy, provenance):
        digest.update(line)
        yield line
    seal = Seal(provenance.write_id, digest.hexdigest())
    yield lines.encode(copy.record_editor.stamp(copy.session, copy.session_id, seal))


def _lines_before_seal(copy: RepairCopy, provenance: Provenance) -> Iterator[bytes]:
    """Yield the new session's header if its format has one, the mended lines, and the provenance."""
    with copy.session.path.open("rb") as file:
        first_line = next(line for line in file if line.strip()).removeprefix(lines.BOM)
        first_record = lines.record_at(first_line, 0, exact=True)
        header, replaces_first_line = copy.record_editor.header(copy.session, copy.session_id, first_record)
        if header:
            yield lines.encode(header)
        if header and not replaces_first_line:
            copy.report(1, "added the missing header")
        old_lines = file if replaces_first_line else chain([first_line], file)
        yield from copy.record_editor.finished_lines(old_lines, copy.session_id)
    # The provenance comes last because the file may hold that of earlier writes, and the last one counts.
    yield lines.encode(copy.record_editor.stamp(copy.session, copy.session_id, provenance))


def _refuse_if_errors_remain(path: Path) -> None:
    for fault in find_errors_of_write(open_session(path)):
        raise Refused(f"nothing was written: line {fault.line} of the repaired session still {fault.message}")
