"""Keeps the plan from being lost: a saved draft follows it, and leaving asks about what is saved nowhere."""

import threading
from contextlib import suppress
from functools import reduce
from pathlib import Path

from inspector.config import Config
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.plan import Plan, Replacement, ReplacementKind
from inspector.ui.screens.session.forecast import Forecast, has_files


class Keeping(Forecast):
    def __init__(self, path: Path, config: Config) -> None:
        super().__init__(path, config)
        self.stored: list[Plan] = []  # those that were written, or saved to a file
        self._draft_follows = False  # Not before its own plan has been read, nor after a failure.
        self._changed: Plan | None = None  # until the draft has it
        self._following_plan = threading.Lock()

    @property
    def unsaved(self) -> str:
        typed = _typed(self._planner.plan).difference(*map(_typed, self.stored)) if self._planner else set()
        if not typed:
            return ""
        from inspector.api.saved_drafts import draft_path

        if self._draft_follows and draft_path(self.path, self.config).exists():
            return ""
        kinds = sorted({"a redaction" if isinstance(each, str) else "text that you edited" for each in typed})
        return f"The plan holds {' and '.join(kinds)}; ctrl+s would save it. Leave it behind?"

    def opened(self) -> None:
        self.load_saved_plan()

    def on_unmount(self) -> None:
        with suppress(Refused, OSError):
            self._update_draft()

    def load_saved_plan(self) -> None:
        def read() -> Plan | None:
            from inspector.api.saved_drafts import load_draft

            self.prepare()  # An undo may have come too lately for the watcher.
            saved = load_draft(self.path, self.config)
            return saved.plan if saved else None

        def unread(why: str) -> None:
            self.tell(why, warning=True)
            self._take_saved_plan(None)

        self._draft_follows = False
        self.job("draft", read, self._take_saved_plan, unread)

    def _take_saved_plan(self, saved: Plan | None) -> None:
        planner = self._planner
        self._draft_follows = saved is None or planner is not None
        if saved is None or planner is None:
            return
        begun = None if planner.untouched else planner.manual_edits
        if not planner.plan.summarised:
            with suppress(Refused):  # The session has changed under it.
                planner.apply(saved)
        plan = begun.onto(planner.plan, planner.context) if begun else planner.plan
        if (plan := reduce(edits.redact, saved.redactions, plan)) != planner.plan:
            planner.apply(plan)
        self.wants_files |= has_files(plan)
        if begun:
            self.plan_changed()
        self.repaint()
        way = "p opens it." if planner.plan.summarised else "Split again, and p offers its text."
        self.tell(f"Your edited summary is still here. {way}")

    def plan_changed(self, repaint: bool = True) -> None:
        super().plan_changed(repaint)
        self._changed = self.planner.plan

    def cursor_rested(self) -> None:
        super().cursor_rested()
        if self._changed and self._draft_follows:
            self.job("follow plan", self._update_draft, failed=self._draft_failed)

    def _update_draft(self) -> None:
        with self._following_plan:
            if self._draft_follows and (plan := self._changed):
                from inspector.api.saved_drafts import update_plan

                update_plan(self.path, plan, self.config)
                if self._changed is plan:
                    self._changed = None

    def _draft_failed(self, why: str) -> None:
        self._draft_follows = False
        self.tell(f"The plan is no longer saved with your summary: {why}", warning=True)


def _typed(plan: Plan) -> set[str | Replacement]:
    return {*plan.redactions, *(each for each in plan.replacements if each.how is ReplacementKind.EDITED)}
