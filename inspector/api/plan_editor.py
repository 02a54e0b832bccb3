"""Edits the plan of a compaction step by step, with undo, for the app or for a script.

A *plan* is an immutable value that says what the next context holds. A *round* is one request to the model, and it is
*live* if the client would still send it. A *key* is a round's number, a negative number for an earlier summary, or 0
for a prompt that is not answered yet. A *ref* names one block of a round, such as a message or a tool result. A *split*
is a cut before one round, with one side summarised and the other kept.

Methods that change the editor are quick, and belong on one thread. Those marked "Slow" read or write files, leave the
plan as it is, and may run on another thread; where they return a plan, a quick method takes it in. They import what
they need when they are called, so that the app can paint first.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from inspector.api import toggles
from inspector.api.manual_edits import ManualEditLog, ManualEdits, with_additions_of
from inspector.api.outlooks import Measurement as Measurement
from inspector.api.outlooks import Outlook as Outlook
from inspector.api.outlooks import Outlooks
from inspector.api.plan_history import PlanHistory
from inspector.api.plan_keeper import PlanKeeper
from inspector.api.session import OpenSession
from inspector.api.splitting import Splitter
from inspector.errors import NothingToDo, Refused
from inspector.notices import Notice
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.edits import Direction as Direction
from inspector.plan.plan import Fate, Plan, Replacement
from inspector.plan.predict import Prediction as Prediction
from inspector.plan.predict import planned_sizes, predict
from inspector.transcript.model import Block, is_round
from inspector.transcript.write_spec import AdditionKind

if TYPE_CHECKING:
    from inspector.api.comparing import Option
    from inspector.api.drafts import PreparedDraft
    from inspector.api.recommending import Recommendation
    from inspector.api.summary_editor import SummaryEditor


class SuggestedSplit(NamedTuple):
    """A good place to split."""

    key: int
    reason: str  # such as "after a commit"


class FileChoice(NamedTuple):
    """The files that one plan should put back."""

    chosen_for: Plan
    with_files: Plan  # the same plan, with those files among its inserts


class PlanEditor:
    """The plan that a user is making for one session. A method that cannot do its work raises `Refused`.

    `on_change` is called after each change, except for `follow` and `move_split`, which come too often.
    """

    def __init__(self, session: OpenSession, on_change: Callable[[], object] | None = None) -> None:
        self.session = session
        self.range_anchor: int | None = None  # the key at which the user began to select a range
        self._on_change = on_change
        self._history = PlanHistory(session.workspace.context)
        self._splitter = Splitter(self._history)
        self._by_hand = ManualEditLog()
        self._keeper = PlanKeeper(session.path, session.config)
        self._files_chosen_for: Plan | None = None
        self._outlooks = Outlooks()
        self._following = threading.Lock()  # It lets a slow method read a session and a plan that belong together.

    # The state

    @property
    def plan(self) -> Plan:
        """The present plan."""
        return self._history.plan

    @property
    def untouched(self) -> bool:
        """Whether there is nothing to undo and nothing to redo."""
        return self._history.untouched

    @property
    def direction(self) -> Direction:
        """Whether a split summarises the rounds up to it, or those from it."""
        return self._splitter.direction

    @property
    def split_at(self) -> int | None:
        """The round at which the split is while it can still be moved, and otherwise None."""
        return self._splitter.moving_at

    @property
    def outlook(self) -> Outlook | None:
        """What the plan would do, or None if it would change nothing."""
        return None if self.untouched else self._outlooks.of(self.plan, self._context)

    @property
    def has_marks(self) -> bool:
        """Whether the plan changes or pins anything."""
        return self.outlook is not None or bool(self.plan.pins)

    @property
    def unsaved(self) -> list[str]:
        """The kinds of typing that would be lost with this editor, in words, such as "a redaction"."""
        return self._keeper.unsaved_in(self.plan)

    def planned_sizes(self) -> Callable[[int], int | None]:
        """Return a function from a round to the size of the new context at its end, or to None if it is not kept."""
        prediction = self.outlook.prediction if self.outlook else predict(self.plan, self._context)
        return planned_sizes(self.plan, self._context, prediction)

    def replacement_of(self, ref: str) -> Replacement | None:
        """Return how the plan clears or edits this block, if it does."""
        return next((replacement for replacement in self.plan.replacements if replacement.ref == ref), None)

    def changes_block(self, ref: str) -> bool:
        """Return whether a write would clear or edit this block. It does not in a round that is pinned or not kept."""
        return any(replacement.ref == ref for replacement in self.plan.applied)

    def follow(self, session: OpenSession) -> bool:
        """Move to a later snapshot of the session, keeping its new rounds. Return whether the user lost planning.

        That happens if something else compacted, rewound or replaced the session. Redactions then stay, as do pins and
        edits of what the file still holds. If the change is undone before the next edit, the whole plan is restored.
        """
        had_marks, earlier_write = self.has_marks, self.session.transcript.header.provenance
        with self._following:
            self.session = session
            if self._history.follow(session.workspace.context):
                return False
        self._end_selection()
        we_wrote_it = session.transcript.header.provenance not in (None, earlier_write)
        return had_marks and self._history.has_lost_plan and not we_wrote_it

    # Splitting

    def split(self, key: int) -> None:
        """Split at this round, in place of whatever was summarised before. Drops, pins and edits stay."""
        self._splitter.start(key)
        self._end_selection()
        self._changed()

    def toggle_split(self, key: int) -> None:
        """Start a split that `move_split` can move. If one is moving already, fix it where it is."""
        if self.split_at is not None:
            self._splitter.fix()
        elif is_round(key):
            self._splitter.start(key)
        else:
            raise Refused("Move to a round to split there.", code="split_needs_round")
        self._changed()

    def move_split(self, key: int) -> None:
        """Move a split that is not fixed yet to this round, if it is live. All its moves are one step to undo."""
        self._splitter.move(key)
        self._keeper.note_change(self.plan)

    def fix_split(self) -> None:
        """Leave a moving split where it is."""
        if self.split_at is not None:
            self._splitter.fix()
            self._announce()

    def turn_split(self) -> None:
        """Reverse the direction of the split, or of the next one if the plan has none."""
        self._splitter.turn()
        self._changed()

    def predict_split(self, key: int) -> Prediction | None:
        """Return what a split here would leave, or None unless the key is that of a live round."""
        if not self._splitter.can_split_at(key):
            return None
        return predict(self._splitter.plan_split_at(key), self._context)

    def offer_split(self, key: int) -> Outlook | None:
        """Return what a split here would do, or None if that is nothing or the key is not that of a live round."""
        if not self._splitter.can_split_at(key):
            return None
        return self._outlooks.of(self._splitter.plan_split_at(key), self._context)

    def suggest_splits(self) -> list[SuggestedSplit]:
        """Return the places where one piece of work ended and another began, the earliest first."""
        from inspector.compaction.suggest import suggest_splits

        suggestions = [SuggestedSplit(place.key, place.reason) for place in suggest_splits(self._context)]
        if not suggestions:
            raise Refused("No new task, commit or long pause lies between the live rounds.")
        return suggestions

    # Editing by hand. Each edit is one step to undo, and ends the range and the moving split.

    def toggle_range(self, keys: Iterable[int]) -> None:
        """Anchor a range at the first of these keys, or give up the range that was begun."""
        self._splitter.fix()
        self.range_anchor = toggles.editable(keys)[0] if self.range_anchor is None else None
        self._announce()

    def cancel_selection(self) -> bool:
        """Give up the range and fix a moving split. Return whether there was either."""
        if self.range_anchor is None and self.split_at is None:
            return False
        self._end_selection()
        self._announce()
        return True

    def apply(self, plan: Plan) -> None:
        """Replace the plan with one that the user made. Rounds that have arrived since it was made are kept."""
        self._push_by_hand(plan)
        self._changed()

    def mark(self, keys: Iterable[int], fate: Fate | str) -> None:
        """Give these rounds the fate "keep", "summarise" or "drop". Keeping a round of the history brings it back."""
        self.apply(toggles.mark(self.plan, self._context, keys, Fate(fate)))

    def summarise_all(self) -> None:
        """Summarise every round that is kept and not pinned."""
        self.apply(edits.mark(self.plan, self._context, self.plan.kept, Fate.SUMMARISE))

    def toggle_pins(self, keys: Iterable[int]) -> None:
        """Pin these rounds, so that they stay word for word. If all are pinned already, unpin them."""
        self.apply(toggles.pins(self.plan, self._context, keys))

    def toggle_results(self, keys: Iterable[int]) -> None:
        """Clear the tool results of these rounds. If all are cleared already, leave them whole again."""
        self.apply(toggles.results_of_rounds(self.plan, self._context, keys))

    def toggle_images(self) -> None:
        """Clear all images, or leave them whole again."""
        self.apply(toggles.images(self.plan, self._context))

    def can_toggle(self, block: Block, ref: str) -> bool:
        """Return whether `toggle_block` has anything to do for a block of this kind."""
        return block.kind in toggles.CLEARABLE or self.replacement_of(ref) is not None

    def toggle_block(self, key: int, ref: str) -> None:
        """Clear one tool result or image. If the block is cleared or edited already, leave it whole again."""
        block = self._live_block(key, ref)
        self.apply(edits.toggle(self.plan, [self.replacement_of(ref) or edits.clearing(key, ref, block)]))

    def toggle_tool(self, key: int, ref: str) -> None:
        """Clear every result of the tool that this call or result belongs to, or leave them whole again."""
        self.apply(toggles.results_of_tool(self.plan, self._context, self._live_block(key, ref)))

    def check_editable(self, key: int, ref: str) -> None:
        """Raise `Refused` unless `edit_block` would take a text for this block."""
        if self._live_block(key, ref).kind not in edits.EDITABLE:
            raise Refused("Messages, results and summaries can be edited; calls and thinking cannot.")

    def edit_block(self, key: int, ref: str, text: str) -> None:
        """Give a message, a tool result or an earlier summary another text."""
        self.check_editable(key, ref)
        self.apply(edits.edit(self.plan, key, ref, text))

    def redact(self, text: str) -> None:
        """Take this exact text out everywhere. `count_occurrences` tells whether it is anywhere at all."""
        self.apply(edits.redact(self.plan, text))

    def count_occurrences(self, text: str) -> int:
        """Return how many records hold this text, or raise `NothingToDo` if none does. Slow."""
        from inspector.compaction.redactions import require_found

        return require_found(self.session.workspace, text)

    def search_for_redaction(self, text: str) -> int | NothingToDo:
        """Like `count_occurrences`, but return that error, for `settle_redaction`. Slow."""
        try:
            return self.count_occurrences(text)
        except NothingToDo as nowhere:
            return nowhere

    def settle_redaction(self, text: str, found: int | NothingToDo) -> None:
        """Take back a redaction whose text is known to be nowhere. One whose search failed stays in the plan."""
        if isinstance(found, NothingToDo):
            self.retract_redaction(text)

    def retract_redaction(self, text: str) -> None:
        """Take back a redaction, whatever has been planned since. This is no step to undo."""
        others = tuple(redaction for redaction in self.plan.redactions if redaction != text)
        self._history.amend(replace(self.plan, redactions=others))
        self._history.drop_empty_step()
        self._changed()

    def reset(self) -> None:
        """Go back to the plan that keeps everything. This can be undone too."""
        self.apply(edits.keep_all(self._context))

    def undo(self) -> None:
        """Take back the last change to the plan."""
        self._history.undo()
        self._splitter.fix()
        self._changed()

    def redo(self) -> None:
        """Make the last undone change again."""
        self._history.redo()
        self._splitter.fix()
        self._changed()

    # Strategies and targets

    def recommend(self) -> Iterator[Recommendation]:
        """Return the recommended plan and a few others, with the user's edits on top, for `take`. Iterating is slow."""
        from inspector.api.recommending import recommend

        return recommend(self.session.workspace, self._adding_manual_edits())

    def compare(self) -> Iterator[Option]:
        """Return what each strategy would leave, with the user's edits on top, for `take`. Iterating is slow."""
        from inspector.api.comparing import try_strategies

        return try_strategies(self.session.workspace, self._adding_manual_edits())

    def _adding_manual_edits(self) -> Callable[[Plan], Plan]:
        """Return a function, for any thread, that puts what the user has done by hand until now on top of a plan."""
        session, manual_edits = self.session, self._manual_edits
        return lambda plan: _with_files(session, manual_edits.onto(plan, session.workspace.context))

    def plan_for_target(self, size: int | float) -> Plan:
        """Return the plan that gets under a size and loses least, for `take`. Slow.

        An integer is a number of tokens, and a float is a share of the present size.
        """
        from inspector.compaction.fit import fit_to_target

        session, plan = self._session_and_plan()
        tokens = size if isinstance(size, int) else session.workspace.context.share(size)
        base = edits.mark(plan, session.workspace.context, plan.summarised, Fate.KEEP)
        return fit_to_target(session.workspace, tokens, edits.with_inserts(base, AdditionKind.FILE, [])).plan

    def take(self, plan: Plan) -> None:
        """Replace the plan with one that a strategy or a target gave. What the user did by hand stays on top."""
        self._history.push(self._manual_edits.onto(self._history.fitted(plan), self._context))
        self._end_selection()
        self._changed()

    # The true size. An outlook only guesses at the size of the summary until its plan has been measured.

    def plan_to_measure(self, offered_split: int | None = None) -> Plan | None:
        """Return the plan for `measure`, if one needs it: the present plan, or else that of the offered split."""
        if self.outlook:
            plan, is_settled = self.plan, self.split_at is None
        elif offered_split is not None and self.offer_split(offered_split):
            plan, is_settled = self._splitter.plan_split_at(offered_split), False
        else:
            return None
        return plan if self._outlooks.is_worth_measuring(plan, self._context, is_settled) else None

    def measure(self, plan: Plan) -> Measurement:
        """Return the size that a preview of this plan would show, for `take_measurement`. Slow."""
        from inspector.api.summary_editor import SummaryEditor

        session = self.session
        try:
            prediction = SummaryEditor(session, plan, self._keeper).first_prediction()
        except (Refused, OSError):  # The file has changed meanwhile, or else the preview will say what is wrong.
            prediction = None
        return Measurement(plan, session.workspace.context, prediction)

    def take_measurement(self, measurement: Measurement) -> None:
        """Have the outlook of the measured plan give this size, and correct the guesses for plans like it."""
        self._outlooks.take(measurement)

    # Files to put back. The plan says how many; which ones depends on the rounds that it keeps.

    @property
    def needs_files(self) -> bool:
        """Whether the plan puts files back, and has changed since they were chosen."""
        return self.plan.files_to_restore > 0 and self.plan is not self._files_chosen_for

    def choose_files(self) -> FileChoice:
        """Return the latest files that the kept rounds lack, for `take_files`. Slow."""
        session, plan = self._session_and_plan()
        return FileChoice(plan, _with_files(session, plan))

    def take_files(self, choice: FileChoice) -> None:
        """Put the chosen files into the plan, unless it has changed meanwhile. This is no step to undo."""
        if choice.chosen_for is self.plan:
            self._history.amend(choice.with_files)
            self._files_chosen_for = choice.with_files
            self._changed()

    # Saving. A summary that the user edited is on disk with its plan, as the session's saved draft.

    def save_plan(self, path: str | PathLike[str]) -> list[Notice]:
        """Save the plan as a file for `compact --plan`, and return any warning about that file. Slow."""
        from inspector.api.writing import save_plan

        plan = self.choose_files().with_files
        notices = save_plan(plan, Path(path))
        self._keeper.stored.append(plan)
        return notices

    def read_saved_plan(self) -> Plan | None:
        """Return the saved draft's plan, or None, for `resume`. Until that is called, `autosave` does nothing. Slow."""
        self._keeper.draft_follows = False
        return self._keeper.read_saved_plan()

    def resume(self, saved: Plan | None) -> None:
        """Take in the saved draft's plan, underneath what the user has done since, and let `autosave` update it.

        If that plan no longer fits the session, or another is already summarising, only its redactions are taken.
        """
        self._keeper.draft_follows = True
        if saved is None:
            return
        done_since = None if self.untouched else self._manual_edits
        if not self.plan.summarised:
            with suppress(Refused):
                self._push_by_hand(saved)
        plan = done_since.onto(self.plan, self._context) if done_since else self.plan
        for text in saved.redactions:
            plan = edits.redact(plan, text)
        if plan != self.plan:
            self._push_by_hand(plan)
        if done_since:  # Otherwise the draft keeps its plan, which would fit again after an undone write.
            self._keeper.note_change(self.plan)
        self._announce()

    @property
    def needs_autosave(self) -> bool:
        """Whether the plan has changed since `autosave` last ran."""
        return self._keeper.needs_autosave

    def autosave(self) -> None:
        """Copy the plan into the saved draft, if there is one. After a failure it stops trying. Slow."""
        self._keeper.autosave()

    # From the plan to a write

    def preview(self, load: bool = True) -> SummaryEditor:
        """Return an editor for the plan's summary, which can also write the result. What it adds joins this plan.

        With `load` this takes a while: it chooses the files, and reads or writes the summary. Without, the caller does
        both. Raises `NothingToDo` if the plan changes nothing.
        """
        from inspector.api.summary_editor import SummaryEditor

        if self.outlook is None:
            raise NothingToDo("There is no plan yet.", code="no_plan")
        self.fix_split()
        self._outlooks.forget_measurement()  # The user may edit the summary.
        if load and self.needs_files:
            self.take_files(self.choose_files())
        summary_editor = SummaryEditor(self.session, self.plan, self._keeper, self._take_additions)
        if load:
            summary_editor.load()
        return summary_editor

    def preview_restore(self, restore: PreparedDraft) -> SummaryEditor:
        """Return an editor that can write this restore, with the user's redactions, edits and pins applied to it."""
        from inspector.api.summary_editor import SummaryEditor

        return SummaryEditor(self.session, self._manual_edits.protect(restore.plan), self._keeper, restore=restore)

    def _take_additions(self, previewed: Plan) -> None:
        self.apply(with_additions_of(previewed, self.plan))

    @property
    def _context(self) -> Context:
        return self._history.context

    @property
    def _manual_edits(self) -> ManualEdits:
        return self._by_hand.edits_in(self.plan, self._context)

    def _session_and_plan(self) -> tuple[OpenSession, Plan]:
        with self._following:
            return self.session, self.plan

    def _live_block(self, key: int, ref: str) -> Block:
        return toggles.live_block(self.session.workspace.block_sizes, key, ref)

    def _push_by_hand(self, plan: Plan) -> None:
        plan = self._history.fitted(plan)
        self._by_hand.record(self.plan, plan)
        self._history.push(plan)
        self._end_selection()

    def _end_selection(self) -> None:
        self.range_anchor = None
        self._splitter.fix()

    def _changed(self) -> None:
        self._keeper.note_change(self.plan)
        self._announce()

    def _announce(self) -> None:
        if self._on_change:
            self._on_change()


def _with_files(session: OpenSession, plan: Plan) -> Plan:
    if not plan.files_to_restore:
        return plan
    from inspector.compaction.file_inserts import with_files

    return with_files(session.workspace, plan)
