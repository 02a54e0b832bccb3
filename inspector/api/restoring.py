"""Brings back rounds that a compaction removed."""

from collections.abc import Iterable, Sequence

import msgspec

from inspector.analysis.labels import item_label
from inspector.api.drafts import PreparedDraft, RestoredRound
from inspector.compaction import restore
from inspector.compaction.draft import Draft
from inspector.compaction.lineage import Lineage, RemovedItem, lineage
from inspector.compaction.workspace import Workspace
from inspector.notices import Notice
from inspector.transcript.destination import serialiser_for
from inspector.transcript.model import round_number_of


class RemovedRound(msgspec.Struct, frozen=True):
    """A round that is no longer in the context, or is there only with parts cleared."""

    round: int | None  # its number in `source`; None for an earlier summary
    source: str  # the path of the transcript that holds it whole
    text: str  # a few words about what it did


class RemovedRounds(msgspec.Struct, frozen=True):
    """The rounds that can be brought back, and a notice if part of the history is gone."""

    rounds: list[RemovedRound]
    notices: list[Notice]


class History:
    """All that can be brought back into a session, for a front end that lets the user choose. Making one is slow."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lineage = workspace, lineage(workspace)
        self.items = self._lineage.removed  # the rounds and summaries, each with the transcript that has it whole
        self.round_count = len(self._lineage.rounds)
        # So many of those rounds are still in the context, with parts cleared.
        self.thinned_count = sum(bool(removed.thinned_copy_key) for removed in self._lineage.rounds)
        self.notices = _about_restoring(self._lineage)

    def best_matches(self, query: str) -> list[int]:
        """Return the positions in `items` of the few rounds that match best. Raises `NothingToDo` if none does."""
        matches = {id(match) for match in restore.by_query(self._lineage, query)}
        return [position for position, item in enumerate(self.items) if id(item) in matches]

    def prepare(self, positions: Iterable[int]) -> PreparedDraft:
        """Return a draft that brings back the items at these positions."""
        return _restore_draft(self._workspace, self._lineage, [self.items[position] for position in sorted(positions)])


def removed_rounds(workspace: Workspace, rounds: Sequence[int] = (), query: str | None = None) -> RemovedRounds:
    """List the removed rounds that have these numbers or match the query best; with neither, all of them."""
    history = lineage(workspace)
    listed = _chosen(history, rounds, query) or history.removed
    return RemovedRounds(
        [RemovedRound(round_number_of(one.item.key), one.source, item_label(one.item)) for one in listed],
        _about_missing_history(history),
    )


def prepare_restore(workspace: Workspace, rounds: Sequence[int] = (), query: str | None = None) -> PreparedDraft:
    """Return a draft that brings back these rounds; with neither argument, all that the last compaction removed.

    Raises `NothingToDo` if there are none, and `BadInput` for a round that was not removed.
    """
    history = lineage(workspace)
    chosen = _chosen(history, rounds, query)
    serialiser_for(workspace.session)  # This raises if the session is read-only.
    return _restore_draft(workspace, history, chosen or restore.latest(workspace, history))


def _restore_draft(workspace: Workspace, history: Lineage, chosen: Sequence[RemovedItem]) -> PreparedDraft:
    """Return a draft that keeps everything that is live, and puts each chosen item back where it was."""
    return PreparedDraft(
        Draft(workspace, restore.restore_plan(workspace, chosen)),
        operation="restore",
        planning_notices=tuple(_about_restoring(history)),
        restored=tuple(RestoredRound(one.source, round_number_of(one.item.key)) for one in chosen),
    )


def _chosen(history: Lineage, rounds: Sequence[int], query: str | None) -> list[RemovedItem]:
    chosen = restore.by_number(history, rounds) if rounds else []
    if query is not None:
        chosen += [match for match in restore.by_query(history, query) if match not in chosen]
    return chosen


def _about_restoring(history: Lineage) -> list[Notice]:
    notices = _about_missing_history(history)
    if history.redacted:
        text = "warning: text that an earlier write redacted may come back with these rounds"
        notices.append(Notice("may_restore_redacted", text))
    return notices


def _about_missing_history(history: Lineage) -> list[Notice]:
    if history.missing:
        return [Notice("history_missing", f"warning: the history in {history.missing} is unavailable")]
    if history.diverged:
        text = (
            f"warning: {history.diverged} was undone or changed after the write; only what it had before that is used"
        )
        return [Notice("source_diverged", text)]
    return []
