"""Writes a mended copy of a session. The source is never touched."""

import hashlib
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.config import Config
from inspector.errors import NothingToDo, Refused
from inspector.integrity.check import find_faults
from inspector.integrity.repair import compactions, contents, structure
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.transcript import lines, sidecars
from inspector.transcript.destination import new_session, serialiser_for
from inspector.transcript.provenance import Provenance, Seal
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

# Each works on what the one before it left: a fault can hide another, or bring one about when it is mended.
_STAGES = (
    structure.take_back_torn_write,
    structure.complete_records,
    structure.separate_duplicates,
    compactions.restore_lost_boundary,
    compactions.restore_lost_summary,
    structure.mend_kept_list,
    structure.relink,
    compactions.rewrite_summaries,
    contents.zero_stale_usage,
    contents.mend_blocks,
    contents.move_late_results,
    contents.answer_calls,
    contents.open_with_note,
)
_MOST_EDITS = 60


class Repaired(NamedTuple):
    output: Path
    session_id: str
    changes: list[str]  # each names its line in the source


def repair(session: Session, config: Config, output: Path | None = None) -> Repaired:
    serialiser, record_editor = serialiser_for(session), session.format.record_editor()
    assert record_editor, "a format that can be written can be mended"
    if output is None and not find_faults(session):
        raise NothingToDo(f"{session.path} has no fault to repair")
    session_id, output = new_session(session, output, config)
    with tempfile.TemporaryDirectory(prefix="inspector-") as folder:
        copy = Path(folder, "repair.jsonl")
        length = _copy(session.path, copy)
        bench = RepairCopy(copy, record_editor, session_id, config)
        _mend(bench)
        with sidecars.copied(serialiser.sidecars(session, output), output, config) as digests:
            files.create(output, _stamped(bench, _provenance(session, length, digests)), _verify)
    return Repaired(output, session_id, [f"line {line}: {change}" for line, change in sorted(bench.changes)])


def _copy(source: Path, copy: Path) -> int:
    """The source's length. The copy ends in a newline, which makes a half-written line a cut one."""
    with lines.open_transcript(source) as original, copy.open("w+b") as file:
        shutil.copyfileobj(original, file)
        length = file.tell()
        file.seek(max(length - 1, 0))
        if file.read() != b"\n":
            file.write(b"\n")
    return length


def _mend(bench: RepairCopy) -> None:
    structure.mend_lines(bench)
    bench.apply(renumber=False)  # A record that is named by its line was counted before the damage.
    for _ in range(_MOST_EDITS):
        for stage in _STAGES:
            stage(bench)
            if bench.apply():
                break
        else:
            break
    if bench.session.chain and (record := bench.record_editor.last_word(bench.session, bench.session_id)):
        bench.extend_chain(record)
        bench.apply()


def _provenance(source: Session, length: int, copied: dict[str, str]) -> Provenance:
    """It states no size of its own, so measured usage stays measured. What an earlier write stated still holds."""
    earlier = source.header.provenance
    return Provenance(
        write_id=str(uuid.uuid4()),
        operation="repair",
        appended=False,
        source_path=str(source.path.absolute()),
        source_id=source.id,
        source_length=length,
        plan={},
        model=earlier.model if earlier else source.model,
        overhead=earlier.overhead if earlier else 0,
        window=earlier.window if earlier else 0,
        auto_compact_window=earlier.auto_compact_window if earlier else 0,
        tokens=0,
        sidecars=copied,
    )


def _stamped(bench: RepairCopy, provenance: Provenance) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for line in _body(bench, provenance):
        digest.update(line)
        yield line
    yield lines.encode(
        bench.record_editor.stamp(bench.session, bench.session_id, Seal(provenance.write_id, digest.hexdigest()))
    )


def _body(bench: RepairCopy, provenance: Provenance) -> Iterator[bytes]:
    """The provenance comes last, as the file may hold that of earlier writes and the last one counts."""
    with bench.session.path.open("rb") as file:
        first = next(line for line in file if line.strip()).removeprefix(lines.BOM)
        header, replaces = bench.record_editor.header(
            bench.session, bench.session_id, lines.record_at(first, 0, exact=True)
        )
        if header:
            yield lines.encode(header)
        if header and not replaces:
            bench.say(1, "added the missing header")
        if not replaces:
            yield first
        yield from file
    yield lines.encode(bench.record_editor.stamp(bench.session, bench.session_id, provenance))


def _verify(path: Path) -> None:
    for fault in find_faults(open_session(path)):
        if fault.severity == "error":
            raise Refused(f"nothing was written: line {fault.line} of the repaired session still {fault.message}")
