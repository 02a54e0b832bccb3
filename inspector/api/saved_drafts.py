"""Keeps an edited summary on disk with its plan, as the *saved draft* of its transcript.

A write *shelves* the draft, which puts it aside under another name, and undoing that write brings it back.
docs/formats.md describes the file.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.plan import plan_file
from inspector.plan.plan import Plan
from inspector.summary.layout import probably_generated
from inspector.summary.sections import TITLES, Summary
from inspector.transcript import locks, safe_json
from inspector.transcript.lines import encode

VERSION = 1
_SHELF_DAYS = 30
_CHANGING = threading.RLock()  # One thread may save the plan while another saves the summary.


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


class DraftSlot:
    """One editor's access to a transcript's saved draft. It never replaces what another editor has saved meanwhile."""

    def __init__(self, transcript: Path, config: Config) -> None:
        self._transcript, self._config = transcript, config
        self._seen: SavedDraft | None = None  # as this editor last read or wrote it
        self._spare_file = _folder(config) / f"{uuid.uuid4()}.md"

    def load(self) -> SavedDraft | None:
        """Return the saved draft, or None, and take it as seen. Raises `Refused` if it cannot be read."""
        with _CHANGING:
            self._seen = load_draft(self._transcript, self._config)
            return self._seen

    def peek(self) -> SavedDraft | None:
        """Return the saved draft without taking it as seen, or None if there is none that can be read."""
        with suppress(Refused, OSError):
            return load_draft(self._transcript, self._config)
        return None

    def save(self, draft: SavedDraft) -> None:
        """Replace the saved draft. Raises `Refused` if that fails, or if another editor has saved another summary."""
        with self._locked():
            if self._holds_anothers_summary():
                files.replace(self._spare_file, draft.summary.text.encode(errors="replace"))
                raise Refused(
                    f"another window has saved its own summary of this session; yours is in {self._spare_file}"
                )
            _write(self._transcript, draft, self._config)
            self._seen = draft

    def update_plan(self, plan: Plan) -> None:
        """Put this plan into the draft, if this editor has seen one. Raises `Refused` if another has changed it."""
        if self._seen is None:
            return
        with self._locked():
            saved = load_draft(self._transcript, self._config)
            if saved is None or saved.plan == plan:
                return
            if saved.summary != self._seen.summary or plan_file.to_json(saved.plan) != plan_file.to_json(
                self._seen.plan
            ):
                raise Refused("another window has changed the saved draft")
            self._seen = SavedDraft(plan, saved.summary, saved.covered)
            _write(self._transcript, self._seen, self._config)

    def discard(self) -> None:
        """Delete the saved draft, unless its summary is another editor's."""
        if self._seen is not None:
            with self._locked():
                if not self._holds_anothers_summary():
                    draft_path(self._transcript, self._config).unlink(missing_ok=True)

    def shelve(self, written: Path, size_before: int) -> None:
        """Put the draft aside after a write, unless its summary is another editor's."""
        with self._locked():
            if not self._holds_anothers_summary():
                shelve_draft(self._transcript, written, size_before, self._config)

    def _holds_anothers_summary(self) -> bool:
        saved = load_draft(self._transcript, self._config)
        return saved is not None and (self._seen is None or saved.summary != self._seen.summary)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with _CHANGING, locks.locked(draft_path(self._transcript, self._config), self._config):
            yield


def _write(transcript: Path, draft: SavedDraft, config: Config) -> None:
    data = {
        "draft_version": VERSION,
        "transcript": str(transcript.absolute()),
        "plan": plan_file.to_json(draft.plan),
        "sections": draft.summary.sections,
        "generated": draft.summary.generated or draft.summary.sections,
        "generated_is_guessed": draft.summary.generated_is_guessed,
        "summary_of": draft.covered,
    }
    files.replace(draft_path(transcript, config), encode(data))


def load_draft(transcript: Path, config: Config) -> SavedDraft | None:
    """Return the saved draft, or None. One that cannot be read is moved aside, and `Refused` is raised."""
    path = draft_path(transcript, config)
    if not path.exists():
        return None
    text = files.read_text(path)  # A failure of the disk may pass, and is no reason to move the draft aside.
    try:
        data = safe_json.loads(text)
        if data["draft_version"] > VERSION:
            raise ValueError("a newer release saved it")
        sections = tuple(data["sections"])
        generated = tuple(data["generated"] if "generated" in data else map(probably_generated, sections))
        if [type(section) for section in (*sections, *generated)] != [str] * 2 * len(TITLES):
            raise ValueError("it lacks sections")
        is_guessed = bool(data.get("generated_is_guessed", "generated" not in data))
        plan = plan_file.from_json(data["plan"])
        covered = tuple(map(int, data.get("summary_of", plan.summarised)))
        return SavedDraft(
            plan,
            Summary(sections, None if generated == sections else generated, is_guessed),
            None if covered == plan.summarised else covered,
        )
    except (ValueError, KeyError, TypeError, AttributeError, BadInput) as error:
        # Moved aside, so that the next edit cannot replace it.
        aside = path.replace(path.with_suffix(f".{path.stat().st_mtime_ns}.unread"))
        raise Refused(f"a saved draft could not be read ({error}); it is kept as {aside}") from error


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


def unshelve_draft(transcript: Path, written: Path, config: Config, size_before: int) -> None:
    """Bring the draft back after the last write to `written` was undone, unless another has been begun since."""
    path = draft_path(transcript, config)
    shelved = _shelved_path(written, size_before, config)
    with _CHANGING:
        if shelved.exists() and not path.exists():
            shelved.replace(path)


def _shelved_path(written: Path, size: int, config: Config) -> Path:
    return draft_path(written, config).with_suffix(f".{size}.written")
