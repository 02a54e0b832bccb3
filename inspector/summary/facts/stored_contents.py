"""Records what a summary holds as data, and finds that record again for a later compaction.

The *contents* of a summary are its messages with their identities, its paths, its to-dos, its other entries, and apart
from those the text that the user wrote into it. They are made from the final text, so they hold nothing that the user
took out. They go into the stamp of the summary's record. Where the client writes that record, they go into our data
folder, under the session's id and the digest of the text.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from inspector import files
from inspector.config import Config
from inspector.summary.facts.earlier_summary import CONTENTS_VERSION, Note, SummaryContents, take_apart
from inspector.summary.facts.messages import Message, identified
from inspector.summary.layout import NOTHING, Line, lines_of
from inspector.summary.sections import REQUEST, TITLES, Summary, opening_of, split_sections
from inspector.transcript import provenance, safe_json
from inspector.transcript.lines import encode
from inspector.transcript.model import Entry, Record
from inspector.transcript.redaction import RecordKeys, redact_derived, redact_record
from inspector.transcript.session import Session


def digest_of(text: str) -> str:
    """Return the hash by which contents are matched with the text that they describe."""
    return hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:32]


def describe(
    text: str, generated: str, messages: Sequence[Message], frame_openings: tuple[str, ...] = ()
) -> SummaryContents:
    """Return the contents of a summary's text. Every line that `generated` lacks counts as the user's.

    `generated` is the summary before the user changed it, and `messages` are those that it may quote.
    `frame_openings` are the first words of the lines that a client puts around its own summaries.
    """
    own_text: list[Note] = []
    remaining = text
    if text != generated:
        opening, sections = _opening_and_sections(text)
        generated_opening, generated_sections = _opening_and_sections(generated)
        passages = _new_passages(list(lines_of(opening)), set(lines_of(generated_opening)))
        own_text += [Note(REQUEST, None, passage) for passage in passages]
        bodies = []
        for position, (body, generated_body) in enumerate(zip(sections, generated_sections, strict=True)):
            lines, generated_lines = list(lines_of(body)), list(lines_of(generated_body))
            own_text += [Note(position, None, passage) for passage in _new_passages(lines, set(generated_lines))]
            still_there = set(lines)
            unchanged = [line.as_written for line in generated_lines if line.is_layout or line in still_there]
            bodies.append("\n".join(unchanged))
        remaining = Summary(tuple(bodies)).text
    contents = take_apart(remaining, frame_openings)
    contents.digest = digest_of(text)
    contents.messages = identified((message.text for message in contents.messages), messages)
    contents.own_text += own_text
    return contents


def revised(earlier: SummaryContents, old_text: str, new_text: str, frame_openings: tuple[str, ...]) -> SummaryContents:
    """Return the contents of a summary after the user changed its text. What was theirs before stays theirs."""
    own_lines = {line for note in earlier.own_text for line in note.text.split("\n") if line.strip()}
    # Those that stand in the list of the user's text already are recognised there.
    own_lines -= {line for note in take_apart(old_text, ()).own_text for line in note.text.split("\n")}
    generated = "\n".join(
        line for line in old_text.split("\n") if own_lines.isdisjoint((line, line.removeprefix("- ")))
    )
    contents = describe(new_text, generated, earlier.messages, frame_openings)
    contents.own_text, contents.until = list(dict.fromkeys(contents.own_text)), earlier.until
    return contents


def _opening_and_sections(text: str) -> tuple[str, list[str]]:
    """Return what precedes the first heading, and nine bodies. A text without headings is all in the first."""
    bodies = split_sections(text) or {REQUEST: text.strip()}
    return opening_of(text), [bodies.get(position, "") for position in range(len(TITLES))]


def _new_passages(lines: list[Line], known: set[Line]) -> list[str]:
    """Return each run of lines that are not known as one text, with the empty lines inside it."""
    passages: list[list[Line]] = [[]]
    for line in lines:
        if not line.text.strip() or not (line in known or line.is_layout):
            passages[-1].append(line)
        elif passages[-1]:
            passages.append([])
    texts = ("\n".join(line.text for line in passage).replace(NOTHING, "").strip("\n") for passage in passages)
    return [text if "\n" in text else text.removeprefix("- ").strip() for text in texts if text.strip()]


def recorded_contents(session: Session, entry: Entry, config: Config | None) -> SummaryContents | None:
    """Return the contents that were stored for this summary, or None if there are none that this release can read.

    If the text was changed by other means since, the contents follow it. The session's redactions are applied.
    """
    _, record = next(session.records([entry]))
    text = "\n".join(body.text for body in session.format.bodies(record, entry))
    stamp = record.get(provenance.KEY)
    stored = stamp.get(provenance.SUMMARY_KEY) if isinstance(stamp, dict) else None
    if stored is None and config:
        stored = _read_from_data_folder(digest_of(text), config)
    if not isinstance(stored, dict):
        return None
    is_current = stored.get("digest") == digest_of(text)
    if session.redactions:
        stored = redact_record(stored, session.redactions, RecordKeys((), ()), derived_keys=stored.keys())
    try:
        contents = msgspec.convert(stored, SummaryContents)
    except msgspec.ValidationError:
        return None
    if contents.version > CONTENTS_VERSION or not all(0 <= note.section < len(TITLES) for note in contents.own_text):
        return None
    text = redact_derived(text, session.redactions)
    contents.digest = digest_of(text)
    return contents if is_current else revised(contents, text, text, session.format.summary_frame)


def store_in_data_folder(contents: Record, session_id: str, config: Config) -> Path:
    """Store the contents of a summary whose record will have no stamp of ours. Raises `Refused` if that fails."""
    path = _folder(config) / f"{contents['digest']}.{digest_of(session_id)[:16]}.json"
    files.replace(path, encode({"session_id": session_id, **contents}))
    return path


def _read_from_data_folder(digest: str, config: Config) -> object:
    """Take the contents from any session, because a fork has the same summary under another id."""
    for path in sorted(_folder(config).glob(f"{digest}.*.json")):
        try:
            return safe_json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
    return None


def _folder(config: Config) -> Path:
    return config.data_folder / "summaries"
