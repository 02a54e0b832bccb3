"""Keeps an edited summary on disk with its plan, as the *saved draft* of its transcript.

A write *shelves* the draft, which puts it aside under another name, and undoing that write brings it back.
docs/formats.md describes the file.
"""

import threading
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import orjson

from inspector import files
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.plan import plan_file
from inspector.plan.plan import Plan
from inspector.summary.sections import TITLES, Summary
from inspector.transcript.lines import encode

VERSION = 1
_SHELF_DAYS = 30
_CHANGING = threading.Lock()  # The Session screen saves the plan, and the Preview the summary.


class SavedDraft(NamedTuple):
    """A summary with the plan that the user had last."""

    plan: Plan
    summary: Summary
    summary_of: tuple[int, ...] | None = None  # if the plan has been changed since the summary was made

    @property
    def covered(self) -> tuple[int, ...]:
        """The keys of the rounds and earlier summaries that the summary was made for."""
        return self.plan.summarised if self.summary_of is None else self.summary_of


def draft_path(transcript: Path, config: Config) -> Path:
    """Return the file of a transcript's saved draft, which need not exist."""
    return _folder(config) / f"{files.path_key(transcript)}.json"


def keep_text(summary: str, config: Config) -> Path:
    """Store a summary as a new Markdown file that replaces no draft, and return its path."""
    path = _folder(config) / f"{uuid.uuid4()}.md"
    files.create(path, [summary.encode(errors="replace")])
    return path


def _folder(config: Config) -> Path:
    return config.data_folder / "drafts"


def save_draft(transcript: Path, draft: SavedDraft, config: Config) -> None:
    """Replace the transcript's saved draft. Raises `Refused` if it cannot be written."""
    with _CHANGING:
        _write(transcript, draft, config)


def update_plan(transcript: Path, plan: Plan, config: Config) -> None:
    """Put this plan into the saved draft, if there is one. Raises `Refused` if it cannot be read or written."""
    with _CHANGING:
        if (saved := load_draft(transcript, config)) and saved.plan != plan:
            _write(transcript, SavedDraft(plan, saved.summary, saved.covered), config)


def _write(transcript: Path, draft: SavedDraft, config: Config) -> None:
    data = {
        "draft_version": VERSION,
        "transcript": str(transcript.absolute()),
        "plan": plan_file.to_json(draft.plan),
        "sections": draft.summary.sections,
        "summary_of": draft.covered,
    }
    files.replace(draft_path(transcript, config), encode(data))


def load_draft(transcript: Path, config: Config) -> SavedDraft | None:
    """Return the saved draft, or None. One that cannot be read is moved aside, and `Refused` is raised."""
    path = draft_path(transcript, config)
    if not path.exists():
        return None
    try:
        data = orjson.loads(files.read_text(path))
        if data["draft_version"] > VERSION:
            raise ValueError("a newer release saved it")
        sections = tuple(data["sections"])
        if [type(section) for section in sections] != [str] * len(TITLES):
            raise ValueError("it lacks sections")
        plan = plan_file.from_json(data["plan"])
        covered = tuple(map(int, data.get("summary_of", plan.summarised)))
        return SavedDraft(plan, Summary(sections), None if covered == plan.summarised else covered)
    except (ValueError, KeyError, TypeError, BadInput) as error:
        # Moved aside, so that the next edit cannot replace it.
        aside = path.replace(path.with_suffix(f".{path.stat().st_mtime_ns}.unread"))
        raise Refused(f"a saved draft could not be read ({error}); it is kept as {aside}") from error


def discard_draft(transcript: Path, config: Config) -> None:
    """Delete the saved draft, if there is one."""
    with _CHANGING:
        draft_path(transcript, config).unlink(missing_ok=True)


def shelve_draft(transcript: Path, written: Path, size_before: int, config: Config) -> None:
    """Put the draft aside after a write. `size_before` is the size that an undo would leave, or 0 for a new file.

    Drafts that were shelved long ago are deleted.
    """
    path, shelved = draft_path(transcript, config), _shelved_path(written, size_before, config)
    with _CHANGING:
        for old in path.parent.glob("*.written"):
            if time.time() - old.stat().st_mtime > _SHELF_DAYS * 86_400:
                old.unlink()
        if path.exists():
            path.replace(shelved).touch()


def unshelve_draft(transcript: Path, written: Path, config: Config) -> None:
    """Bring the draft back after the last write to `written` was undone, unless another has been begun since."""
    path = draft_path(transcript, config)
    shelved = _shelved_path(written, written.stat().st_size if written.exists() else 0, config)
    with _CHANGING:
        if shelved.exists() and not path.exists():
            shelved.replace(path)


def _shelved_path(written: Path, size: int, config: Config) -> Path:
    return draft_path(written, config).with_suffix(f".{size}.written")
