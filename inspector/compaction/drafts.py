"""Edited summaries, kept on disk until they are written or discarded. A stored format: see docs/formats.md."""

from pathlib import Path
from typing import NamedTuple

import orjson

from inspector import files
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.plan import storage
from inspector.plan.plan import Plan
from inspector.summary.sections import TITLES, Summary
from inspector.transcript.lines import encode

VERSION = 1


class SavedDraft(NamedTuple):
    plan: Plan
    summary: Summary


def draft_path(transcript: Path, config: Config) -> Path:
    return config.data_folder / "drafts" / f"{files.key_of(transcript)}.json"


def save_draft(transcript: Path, draft: SavedDraft, config: Config) -> None:
    data = {
        "draft_version": VERSION,
        "transcript": str(transcript.absolute()),
        "plan": storage.to_json(draft.plan),
        "sections": draft.summary.sections,
    }
    files.replace(draft_path(transcript, config), encode(data))


def load_draft(transcript: Path, config: Config) -> SavedDraft | None:
    path = draft_path(transcript, config)
    if not path.exists():
        return None
    try:
        data = orjson.loads(files.read_text(path))
        if data["draft_version"] > VERSION:
            raise ValueError("a newer release saved it")
        sections = tuple(data["sections"])
        if [type(each) for each in sections] != [str] * len(TITLES):
            raise ValueError("it lacks sections")
        return SavedDraft(storage.from_json(data["plan"]), Summary(sections))
    except (ValueError, KeyError, TypeError, BadInput) as error:
        # Moved aside, so that the next edit cannot replace it.
        aside = path.replace(path.with_suffix(f".{path.stat().st_mtime_ns}.unread"))
        raise Refused(f"a saved draft could not be read ({error}); it is kept as {aside}") from error


def discard_draft(transcript: Path, config: Config) -> None:
    draft_path(transcript, config).unlink(missing_ok=True)
