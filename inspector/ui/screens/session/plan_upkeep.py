"""Runs the slow work that keeps a plan up to date: its saved draft, the files that it puts back, and its true size.

A *plan* says what a compaction will leave. A summary that the user edited is on disk with its plan, as the *saved
draft*. The `PlanEditor` decides when each piece of work is due.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from inspector.errors import Refused
from inspector.plan.plan import Plan
from inspector.ui.screens.base import Base
from inspector.ui.screens.session.feed import SessionFeed
from inspector.ui.screens.session.state import SessionState

if TYPE_CHECKING:
    from inspector.api.plan_editor import FileChoice, Measurement


class PlanUpkeep:
    """Runs that work in the workers of a screen. `on_measured` is called when the plan's size is better known."""

    def __init__(
        self, page: Base[Any], state: SessionState, feed: SessionFeed, on_measured: Callable[[], object]
    ) -> None:
        self._page, self._state, self._feed, self._on_measured = page, state, feed, on_measured
        self._is_measuring = False

    def load_saved_plan(self) -> None:
        """Take in the plan that was saved with an edited summary, if there is one."""
        if self._state.snapshot is None:
            return
        page, editor = self._page, self._state.editor

        def read() -> Plan | None:
            self._feed.read()  # The watcher may not have noticed an undo yet.
            return editor.read_saved_plan()

        def resume(saved: Plan | None) -> None:
            editor.resume(saved)
            if saved:
                way = "p opens it." if editor.plan.summarised else "Split again, and p offers its text."
                page.tell(f"Your edited summary is still here. {way}")

        def unreadable(why: str) -> None:
            page.warn(why)
            editor.resume(None)

        page.job("draft", read, resume, unreadable)

    def choose_files(self, job_name: str, then: Callable[[], object] = lambda: None) -> None:
        """Bring the files that the plan puts back up to date with its kept rounds, and then call `then`."""
        editor = self._state.editor

        def take(choice: FileChoice) -> None:
            editor.take_files(choice)
            self.choose_files(job_name, then)  # The plan may have changed meanwhile.

        if editor.needs_files:
            self._page.job(job_name, editor.choose_files, take)
        else:
            then()

    def catch_up(self) -> None:
        """Choose the files and save the plan, if it has changed."""
        self.choose_files("files")
        if self._state.editor.needs_autosave:
            self._page.job("autosave", self._state.editor.autosave, failed=self._autosave_failed)

    def _autosave_failed(self, why: str) -> None:
        self._page.warn(f"The plan is no longer saved with your summary: {why}")

    def measure(self) -> None:
        """Replace the guess at the size of the plan, or of the split on offer, with what its preview would show."""
        state, editor = self._state, self._state.editor
        if self._is_measuring or not self._page.is_active:
            return
        plan = editor.plan_to_measure(None if state.following else state.cursor)
        if plan is None:
            return

        def take(measurement: Measurement) -> None:
            self._is_measuring = False
            editor.take_measurement(measurement)
            self._on_measured()

        self._is_measuring = True
        self._page.job("measure", lambda: editor.measure(plan), take)

    def save_now(self) -> None:
        """Save the plan on this thread, because the screen is closing."""
        if self._state.snapshot:
            with suppress(Refused, OSError):
                self._state.editor.autosave()
