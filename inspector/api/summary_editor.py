"""Edits the summary of one plan, keeps the edits safe, and writes the result.

A *plan* says what the next context holds, and a *draft* is a plan with its summary. A summary has nine sections. The
*offline* summary is built from the transcript, and can be built again at any time. Any other is the user's *own*: it
was edited, or came from a chosen summariser. An own summary is kept on disk with its plan, as the session's *saved
draft*. A write puts that draft aside, and undoing the write brings it back.

Methods that change the summary or the plan are quick, and belong on one thread. Those marked "Slow" change neither,
and may run on another thread; where they return a summary or a plan, `take_summary` or `take_plan` takes it in.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike

from inspector.api import registries, saved_drafts, writing
from inspector.api.drafts import PreparedDraft
from inspector.api.options import OFFLINE_SUMMARISER
from inspector.api.plan_keeper import PlanKeeper
from inspector.api.requests import PreparedRequest
from inspector.api.session import OpenSession
from inspector.compaction.draft import Draft, offline_draft, request_for
from inspector.compaction.file_inserts import with_files
from inspector.compaction.memories import with_memories
from inspector.errors import BadInput, NothingToDo, Refused, describe_error
from inspector.plan.edits import with_inserts
from inspector.plan.plan import Plan, ReplacementKind
from inspector.plan.predict import Prediction, describe_plan
from inspector.quantities import format_rounds
from inspector.summary.losses import Loss, with_loss
from inspector.summary.required_parts import complete
from inspector.summary.sections import TITLES, Summary, opening_of, parse
from inspector.transcript.model import is_round
from inspector.transcript.redaction import redact_derived
from inspector.transcript.write_spec import AdditionKind

_redacted = lru_cache(maxsize=64)(redact_derived)  # A front end draws every section again after each key.


@dataclass(frozen=True, kw_only=True)
class NewSummary:
    """A summary that is ready for `SummaryEditor.take_summary`."""

    summary: Summary
    instructions: str  # what it was asked to dwell on; taking the summary puts these into the plan
    is_own: bool = False
    was_saved: bool = False  # it is the saved draft's summary, as the user left it
    replaces_saved: bool = True  # whether taking it overwrites or discards the saved draft
    remark: str = ""  # for the user, such as what it cost


class SummaryEditor:
    """The summary of one plan. `PlanEditor.preview` makes one. A method that cannot do its work raises `Refused`.

    `keeper` gives access to the saved draft, and is told the plan of each write.
    `on_plan_changed` is called with the plan whenever its files,
    memories or instructions change. `restore` is the draft that the plan came from, if it brings rounds back.
    """

    def __init__(
        self,
        session: OpenSession,
        plan: Plan,
        keeper: PlanKeeper,
        on_plan_changed: Callable[[Plan], object] | None = None,
        restore: PreparedDraft | None = None,
    ) -> None:
        self.session, self.plan = session, plan
        self.summary: Summary | None = None  # None until one is taken, and for a plan that summarises nothing
        self.is_own = False
        self._stored_plans, self._slot = keeper.stored, keeper.slot
        self.save_failure = ""  # why the last `save` failed, or "" if it did not
        self._on_plan_changed, self._restore = on_plan_changed, restore
        self._revision = self._saved_revision = 0  # They differ while the saved draft is behind.
        self._saving = threading.Lock()
        self._last_written: Plan | None = None

    # What there is to show

    @property
    def description(self) -> str:
        """The plan in words, such as "summarise 1–99, keep 100–231"."""
        return describe_plan(self.plan, self.session.workspace.context)

    @property
    def idle_edits_warning(self) -> str:
        """A warning if text that the user edited away would be written after all, and otherwise ""."""
        edited = {edit.key for edit in self.plan.replacements if edit.how is ReplacementKind.EDITED}
        idle = sorted(edited & {*self.plan.summarised, *self.plan.pins})
        if not idle:
            return ""
        where = f"round {format_rounds(idle)}" if is_round(idle[-1]) else "the earlier summary"
        return f"Your edit of {where} has no effect: a summary or a pin takes the original text."

    @property
    def is_saved(self) -> bool:
        """Whether the summary is the user's own, and is on disk as it is now."""
        return self.is_own and self._saved_revision == self._revision

    def as_written(self, text: str) -> str:
        """Return the text with the plan's redactions applied."""
        return _redacted(text, self.plan.redactions)

    @property
    def summarisers(self) -> dict[str, str]:
        """The name of every summariser with one line about it, the configured one first."""
        configured = self.session.config.summary.summarizer
        return dict(sorted(registries.summarisers().items(), key=lambda entry: entry[0] != configured))

    def tokens_of(self, text: str) -> int:
        """Return the estimated size of a text as it would be written."""
        return self.session.workspace.context.estimator.text(self.as_written(text))

    def draft(self) -> PreparedDraft:
        """Return the plan with the summary as it is now. Reading its losses, notices or prediction is slow."""
        if self.plan.summarised and self.summary is None:
            raise Refused("The summary is not ready yet.")
        core = Draft(self.session.workspace, self.plan, self.summary or "")
        return replace(self._restore, core=core) if self._restore else PreparedDraft(core)

    def has_changed_since(self, draft: PreparedDraft) -> bool:
        """Return whether the summary is no longer the one in this draft."""
        return self.summary is not None and self.summary != draft.core.summary

    def predict_from(self, earlier: PreparedDraft) -> Prediction:
        """Return an earlier draft's prediction, corrected for what was typed since. It is quick to work out."""
        prediction, earlier_summary = earlier.prediction, earlier.core.summary
        if self.summary is None or not isinstance(earlier_summary, Summary):
            return prediction
        size = self.session.workspace.context.estimator.text
        return replace(prediction, after=prediction.after + size(self.summary.text) - size(earlier_summary.text))

    # Getting a summary

    def load(self) -> None:
        """Take `first_summary`, which takes a while. Raises `Refused` if the saved draft summarises other rounds."""
        if not self.plan.summarised:
            return
        first = self.first_summary()
        if first is None:
            raise Refused("the session has an edited summary of other rounds", code="summary_of_other_rounds")
        self.take_summary(first)

    def first_summary(self) -> NewSummary | None:
        """Return the saved draft's summary, or the offline one if none is saved. Slow.

        None means that the saved summary is of other rounds. The user then has to choose between `completed_summary`
        and `offline_summary`.
        """
        remark = ""
        try:
            saved = self._slot.load()
        except (Refused, OSError) as error:
            saved, remark = None, f"Warning: {describe_error(error)}"
        if saved is None:
            return replace(self.offline_summary(self.plan.instructions), replaces_saved=False, remark=remark)
        if saved.covered != self.plan.summarised:
            return None
        return NewSummary(summary=saved.summary, instructions=self.plan.instructions, is_own=True, was_saved=True)

    def first_prediction(self) -> Prediction:
        """Return the prediction that this editor will give once it has taken its first summary. Slow."""
        first = (self.first_summary() or self.completed_summary()) if self.plan.summarised else None
        return Draft(self.session.workspace, self.plan, first.summary if first else "").prediction

    def completed_summary(self) -> NewSummary:
        """Return the saved draft's summary, with what it lacks for this plan's rounds added. Slow."""
        saved = self._slot.load()
        if saved is None:
            raise Refused("the session has no edited summary")
        summary = complete(saved.summary, request_for(self.session.workspace, self.plan))
        return NewSummary(summary=summary, instructions=self.plan.instructions, is_own=True)

    def offline_summary(self, instructions: str = "") -> NewSummary:
        """Return the offline summary, in which the plan's notes stand in for most of the text. Slow."""
        draft = offline_draft(self.session.workspace, replace(self.plan, instructions=instructions))
        return NewSummary(summary=_sections_of(draft), instructions=instructions)

    def request_summary(self, summarizer: str, instructions: str = "") -> PreparedRequest[NewSummary]:
        """Return a request for a summary by this summariser. Nothing is sent until the request is run. Slow."""
        if summarizer == OFFLINE_SUMMARISER:
            return PreparedRequest(None, lambda _: self.offline_summary(instructions))

        def as_new_summary(summarised: PreparedDraft) -> NewSummary:
            remark = " ".join(notice.text for notice in summarised.planning_notices)
            summary = _sections_of(summarised.core)
            return NewSummary(summary=summary, instructions=instructions, is_own=True, remark=remark)

        draft = PreparedDraft(Draft(self.session.workspace, replace(self.plan, instructions=instructions)))
        return self.session.request_summary(draft, summarizer).then(as_new_summary)

    def take_summary(self, new: NewSummary) -> None:
        """Replace the summary, even an own one. The saved draft follows at the next `save`."""
        self.summary, self.is_own = new.summary, new.is_own
        if new.replaces_saved:
            self._revision += 1
        self.take_plan(replace(self.plan, instructions=new.instructions))

    # Editing. Each edit makes the summary the user's own.

    def require_summary(self) -> Summary:
        """Return the summary, or raise `Refused` if there is none."""
        if self.summary is None:
            raise Refused("There is no summary here to change.")
        return self.summary

    def edit_section(self, position: int, text: str) -> None:
        """Give one section another text. Positions count from 0."""
        if not 0 <= position < len(TITLES):
            raise BadInput(f"there is no section at position {position}; they run from 0 to {len(TITLES) - 1}")
        self._edited(self.require_summary().with_section(position, text))

    def text_for_editing(self) -> str:
        """Return the whole summary as redacted Markdown, for `edit_text`."""
        return Summary(tuple(self.as_written(section) for section in self.require_summary().sections)).text

    def edit_text(self, text: str) -> str:
        """Replace the whole summary with this Markdown, if it differs. Return a remark for the user, or ""."""
        if text.strip() == self.text_for_editing().strip():
            return ""
        summary = parse(text)
        if summary is not None:
            # What the user typed above the first heading is kept, in the first section.
            self._edited(summary.with_section(0, f"{opening_of(text)}\n\n{summary.sections[0]}".strip()))
            return ""
        self._edited(Summary(("",) * len(TITLES)).with_section(0, text.strip()))
        return "A heading is missing, so all is in section 1."

    def add_loss(self, loss: Loss) -> None:
        """Put one of the draft's losses into the section where it belongs."""
        self._edited(with_loss(self.require_summary(), loss))

    def _edited(self, summary: Summary) -> None:
        self.summary, self.is_own = summary if summary.generated else self.require_summary().edited_to(summary), True
        self._revision += 1

    def save(self) -> None:
        """Bring the saved draft up to date: store an own summary, or discard one that was replaced. Slow."""
        with self._saving:
            revision = self._revision  # It is read first, so that an edit during the save is saved next time.
            if revision == self._saved_revision:
                return
            try:
                if self.is_own and self.summary:
                    self._slot.save(saved_drafts.SavedDraft(self.plan, self.summary))
                else:
                    self._slot.discard()
            except (Refused, OSError) as error:
                self.save_failure = describe_error(error)
                raise
            self._saved_revision, self.save_failure = revision, ""

    # What the plan adds beside the summary

    def plan_with_files_toggled(self) -> Plan:
        """Return the plan with the latest files put back, or without them if it has them now. Slow."""
        workspace, plan = self.session.workspace, self.plan
        if plan.files_to_restore or _adds(plan, AdditionKind.FILE):
            return with_files(workspace, plan, 0)
        plan = with_files(workspace, plan, self.session.config.files.max_files)
        if not _adds(plan, AdditionKind.FILE):
            raise Refused("No file is known as it now stands and missing from the kept rounds.")
        return plan

    def plan_with_memories_toggled(self) -> Plan:
        """Return the plan with relevant memories put first, or without them if it has them now. Slow."""
        plan = self.plan
        if _adds(plan, AdditionKind.MEMORIES):
            return with_inserts(plan, AdditionKind.MEMORIES, [])
        plan = with_memories(self.session.workspace, plan)
        if not _adds(plan, AdditionKind.MEMORIES):
            raise Refused("No stored memory bears on the latest messages.")
        return plan

    def plan_with_secrets_redacted(self) -> Plan:
        """Return the plan with every likely secret of the session among its redactions. Slow."""
        return self.session.secrets().redacted_in(self.plan)

    def take_plan(self, plan: Plan) -> None:
        """Take in a plan that one of the methods above returned."""
        if plan != self.plan:
            self.plan = plan
            if self._on_plan_changed:
                self._on_plan_changed(plan)

    # Writing

    def check_write(self, draft: PreparedDraft, in_place: bool = False) -> None:
        """Raise what a write of this draft would, as far as that can be known beforehand. Slow."""
        writing.check_write(draft, in_place)

    def write(
        self, draft: PreparedDraft | None = None, output: str | PathLike[str] | None = None, *, in_place: bool = False
    ) -> writing.WriteResult:
        """Write a draft, by default the present one, as `OpenSession.write` does, and put the saved draft aside. Slow.

        If the summary was edited after `draft` was taken, the saved draft stays, because the write lacks those edits.
        """
        draft = draft or self.draft()
        source = self.session.path
        size_before = self.session.transcript.storage.length() if in_place else 0
        result = self.session.write(draft, output, in_place=in_place)
        written = result.output or source
        self._stored_plans.append(draft.plan)
        self._last_written = draft.plan
        with suppress(Refused, OSError):  # The write stands either way.
            self.save()
            if self.summary == draft.core.summary:
                self._slot.shelve(written, size_before)
        return result

    def apply(self, draft: PreparedDraft | None = None) -> writing.WriteResult:
        """Confirm a draft for the running session, as `RunningSession.apply` does. Slow.

        The saved draft stays, because the plan may yet be withdrawn or go stale.
        """
        draft = draft or self.draft()
        result = self.session.running.apply(draft)
        self._stored_plans.append(draft.plan)
        return result

    def write_was_undone(self) -> None:
        """Get ready to write again, after the last write was taken back. Slow."""
        if self._last_written:
            self._stored_plans.remove(self._last_written)
            self._last_written = None
        # A write in place needs the latest snapshot of the file, and an undo has the file read anew.
        latest = self.session.refreshed()
        if latest.workspace.context.basis == self.session.workspace.context.basis:
            self.session = latest


def _adds(plan: Plan, kind: AdditionKind) -> bool:
    return any(insert.kind is kind for insert in plan.inserts)


def _sections_of(draft: Draft) -> Summary:
    if not isinstance(draft.summary, Summary):
        raise NothingToDo("nothing to do: the plan summarises nothing")
    return draft.summary
