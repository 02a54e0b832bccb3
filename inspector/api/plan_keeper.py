"""Keeps a plan from being lost, and knows which of the user's typing is saved nowhere.

A plan says what the next context holds. Once the user has edited a summary, that summary and its plan are on disk as
the session's *saved draft*. From then on, every change to the plan is copied into that draft.
"""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.config import Config
from inspector.errors import Refused
from inspector.plan.plan import Plan, Replacement, ReplacementKind
from inspector.transcript.write_spec import AdditionKind

if TYPE_CHECKING:
    from inspector.api.saved_drafts import DraftSlot


class PlanKeeper:
    """Looks after the plans of one transcript. The methods that touch the disk may be called from any thread."""

    def __init__(self, transcript: Path, config: Config) -> None:
        self._transcript, self._config = transcript, config
        self.stored: list[Plan] = []  # the plans that were written as a session, or saved to a file
        # Whether changes are copied into the saved draft: not before its own plan was taken in, nor after a failure.
        self.draft_follows = False
        self._changed: Plan | None = None  # the latest plan, until the saved draft has it
        self._saving = threading.Lock()

    @cached_property
    def slot(self) -> "DraftSlot":
        """The access to the saved draft, which the editor of the summary shares."""
        from inspector.api.saved_drafts import DraftSlot

        return DraftSlot(self._transcript, self._config)

    @property
    def needs_autosave(self) -> bool:
        """Whether `autosave` has anything to do."""
        return self.draft_follows and self._changed is not None

    def note_change(self, plan: Plan) -> None:
        """Remember the user's latest plan for the next `autosave`."""
        self._changed = plan

    def read_saved_plan(self) -> Plan | None:
        """Return the plan of the saved draft, if there is one. Raises `Refused` if the draft cannot be read."""
        saved = self.slot.load()
        if saved is None:
            return None
        plan = saved.plan
        if not plan.files_to_restore and any(insert.kind is AdditionKind.FILE for insert in plan.inserts):
            return replace(plan, files_to_restore=self._config.files.max_files)  # Old drafts lack the number.
        return plan

    def autosave(self) -> None:
        """Copy the latest plan into the saved draft, if there is one. A failure is raised, and ends the copying."""
        with self._saving:
            plan = self._changed
            if plan is None or not self.draft_follows:
                return
            try:
                self.slot.update_plan(plan)
            except (Refused, OSError):
                self.draft_follows = False
                raise
            if self._changed is plan:
                self._changed = None

    def unsaved_in(self, plan: Plan) -> list[str]:
        """Return, in words, the kinds of typing in this plan that are neither stored nor in the saved draft."""
        redactions, edited = set(plan.redactions), _edited_blocks(plan)
        safe_plans = list(self.stored)
        if (redactions or edited) and self.draft_follows:
            with suppress(Refused, OSError):
                self.autosave()
            if saved := self.slot.peek():
                safe_plans.append(saved.plan)
        for safe in safe_plans:
            redactions -= set(safe.redactions)
            edited -= _edited_blocks(safe)
        return [kind for kind, left in (("a redaction", redactions), ("text that you edited", edited)) if left]


def _edited_blocks(plan: Plan) -> set[Replacement]:
    return {replacement for replacement in plan.replacements if replacement.how is ReplacementKind.EDITED}
