"""Saves and loads plans as JSON, and checks that a plan fits a session. docs/formats.md describes the format.

A plan says which rounds the next context keeps or summarises, and which blocks of the kept ones it replaces. It
names them by *key*: a round's number, or a negative number for an earlier summary. Its *basis* says what the session
was like when the plan was made. A round is *live* if the client would still send it.

The next context is a list of *segments*. One keeps rounds, of this transcript or of another that is its `source`; one
summarises rounds; and one inserts a new message, such as a file's content.

Version 2 adds `notes`, which stand in for most of the summary, and `instructions`, which say what the summary should
dwell on. A release that knows only version 1 would pass over both and write another summary, so it must refuse them.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from inspector import files
from inspector.errors import BadInput
from inspector.plan.context import Context
from inspector.plan.edits import EDITABLE
from inspector.plan.plan import Insert, Keep, Plan, Replacement, ReplacementKind, Segment, SessionRevision, Summarise
from inspector.plan.predict import block_at
from inspector.quantities import consecutive_runs
from inspector.transcript import safe_json
from inspector.transcript.write_spec import INSERTABLE, AdditionKind

VERSION = 2
_VERSION_WITHOUT_NOTES = 1  # A plan with neither notes nor instructions is still saved as this version.
_MOST_ROUNDS = 5_000_000  # A damaged range could otherwise fill the memory.
_Value = TypeVar("_Value")


def to_json(plan: Plan) -> dict[str, Any]:
    """Return the plan in its stored form, as the oldest version that holds all of it."""
    needs_version_2 = bool(plan.notes or plan.instructions)
    data = {
        "plan_version": VERSION if needs_version_2 else _VERSION_WITHOUT_NOTES,
        "basis": plan.basis._asdict(),
        "segments": [_segment_json(segment) for segment in plan.segments],
        "replacements": [replacement._asdict() for replacement in plan.replacements],
        "pins": sorted(plan.pins),  # rounds that stay word for word, whatever else the plan does
        "redactions": list(plan.redactions),  # strings to take out everywhere
        "summary_chars": plan.summary_chars,  # a length for the summary in place of the configured one
        "extract_memories": plan.extract_memories,  # whether a write also stores facts for later sessions
        "reasons": list(plan.reasons),  # sentences for the user on why a strategy chose this plan
        "files_to_restore": plan.files_to_restore,  # how many recently used files to insert again
    }
    if needs_version_2:
        # The notes are "own" if the user wrote them. Otherwise they are the client's.
        data |= {"notes": plan.notes, "notes_are_own": plan.notes_are_own, "instructions": plan.instructions}
    return data


def to_provenance(plan: Plan) -> dict[str, Any]:
    """Return the plan as a written transcript records it.

    That is without any of its texts, because the strings to redact are among them, and the others may quote those.
    Of the replacements it has only the `applied` ones, which are those in rounds that are kept and not pinned.
    """
    bare = replace(
        plan,
        segments=tuple(replace(part, text="") if isinstance(part, Insert) else part for part in plan.segments),
        replacements=tuple(replacement._replace(text="") for replacement in plan.applied),
        redactions=("",) * len(plan.redactions),
        notes="",
        instructions="",
    )
    return to_json(bare)


def from_json(data: Any) -> Plan:
    """Return the plan that `to_json` gave, in any version up to ours. Raises `BadInput` for anything else."""
    try:
        if data["plan_version"] > VERSION:
            raise BadInput("the plan was saved by a newer release of inspector; upgrade to use it")
        basis, budget = data["basis"], data.get("summary_chars")
        ranges = (
            run for segment in data["segments"] for kind in ("keep", "summarise") for run in segment.get(kind, ())
        )
        if sum(abs(last - first) for first, last in ranges) > _MOST_ROUNDS:
            raise ValueError("its ranges are too long")
        segments = tuple(map(_segment, data["segments"]))
        files_inserted = sum(isinstance(segment, Insert) and segment.kind is AdditionKind.FILE for segment in segments)
        return Plan(
            segments=segments,
            basis=SessionRevision(
                session_id=_typed(basis["session_id"], str),
                length=_typed(basis["length"], int),
                last_round=_typed(basis["last_round"], int),
                compactions=_typed(basis["compactions"], int),
                last_live=_typed(basis["last_live"], int),
            ),
            replacements=tuple(map(_replacement, data.get("replacements", ()))),
            pins=frozenset(_typed(key, int) for key in data.get("pins", ())),
            redactions=tuple(_typed(text, str) for text in _typed(data.get("redactions", []), list) if text),
            summary_chars=None if budget is None else max(_typed(budget, int), 0),
            extract_memories=bool(data.get("extract_memories")),
            reasons=tuple(_typed(reason, str) for reason in data.get("reasons", ())),
            notes=_typed(data.get("notes", ""), str),
            notes_are_own=bool(data.get("notes_are_own")),
            instructions=_typed(data.get("instructions", ""), str),
            files_to_restore=max(_typed(data.get("files_to_restore", files_inserted), int), 0),
        )
    except KeyError as error:
        raise BadInput(f"not a plan: it lacks {error}") from error
    except RecursionError as error:  # A message was to quote the wrong value.
        raise BadInput("not a plan: a value is nested too deeply") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise BadInput(f"not a plan: {error}") from error


def validate(plan: Plan, context: Context) -> None:
    """Raise `BadInput` unless every round and block that the plan names is in the session, and is named once."""
    named = [*plan.kept, *plan.summarised]
    if len(set(named)) != len(named):
        raise BadInput("the plan names a round twice")
    if unknown := [key for key in plan.summarised if key not in context.positions]:
        raise BadInput(f"the plan summarises round {unknown[0]}, which is not live")
    for segment in plan.segments:
        if isinstance(segment, Keep):
            for key in segment.keys:
                context.sized(key, segment.source)  # This raises if the transcript has no such round.
    for change in plan.applied:  # These are the replacements in rounds that are kept and not pinned.
        item = context.sized(change.key)
        block = block_at(item, change.ref)[0] if change.ref in item.refs else None
        if block is None or not (block.images if change.how is ReplacementKind.IMAGES else block.kind in EDITABLE):
            raise BadInput(f"the plan replaces a block of round {change.key} that is not there or cannot be replaced")
        if change.how is not ReplacementKind.SHORTENED and not change.text.strip():
            raise BadInput(f"the plan leaves a block of round {change.key} empty, which the API refuses")


def save(plan: Plan, path: Path) -> None:
    """Write the plan to a file. Raises `Refused` if that file exists and holds anything but a plan."""
    data = (json.dumps(to_json(plan), indent=2, ensure_ascii=False) + "\n").encode(errors="replace")
    if _holds_plan(path):
        files.replace(path, data)
    else:
        files.create(path, [data])


def _holds_plan(path: Path) -> bool:
    try:
        return path.is_file() and bool(load(path))
    except BadInput:
        return False


def load(path: Path) -> Plan:
    """Read a plan from a file. Raises `BadInput` if it holds none."""
    text = files.read_text(path)
    try:
        data = safe_json.loads(text)
    except ValueError as error:
        raise BadInput(f"{path} is not a plan: {error}") from error
    return from_json(data)


def _segment_json(segment: Segment) -> dict[str, Any]:
    if isinstance(segment, Insert):
        return {"insert": segment.kind, "text": segment.text, "target": segment.target}
    if isinstance(segment, Summarise):
        return {"summarise": [list(run) for run in consecutive_runs(segment.keys)]}
    keep = {"keep": [list(run) for run in consecutive_runs(segment.keys)]}
    return {**keep, "source": segment.source} if segment.source else keep


def _segment(data: dict[str, Any]) -> Segment:
    if "insert" in data:
        if AdditionKind(data["insert"]) not in INSERTABLE:
            raise ValueError(f"a {data['insert']} cannot be inserted")
        return Insert(AdditionKind(data["insert"]), _typed(data["text"], str), _typed(data.get("target", ""), str))
    if "summarise" in data:
        return Summarise(_keys(data["summarise"]))
    return Keep(_keys(data["keep"]), _typed(data.get("source", ""), str))


def _keys(ranges: list[list[int]]) -> tuple[int, ...]:
    """Expand inclusive ranges. One that runs from a summary to a round passes over 0, which is neither."""
    return tuple(key for first, last in ranges for key in range(first, last + 1) if key)


def _replacement(data: dict[str, Any]) -> Replacement:
    text, tokens = _typed(data["text"], str), _typed(data.get("tokens", 0), int)
    return Replacement(_typed(data["key"], int), _typed(data["ref"], str), ReplacementKind(data["how"]), text, tokens)


def _typed(value: object, kind: type[_Value]) -> _Value:
    if type(value) is not kind:
        raise TypeError(f"{value!r:.80} is not of type {kind.__name__}")
    return value
