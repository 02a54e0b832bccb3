"""What all parts of the Session screen share: the session as last read, the cursor, the plan and the search.

The cursor is on an *item*: a round (one request to the model), an earlier summary, or a prompt that is not answered
yet. An item's *key* is the round's number, a negative number, or 0. The *plan* says what a compaction will leave.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from enum import Flag, auto
from typing import TYPE_CHECKING, NamedTuple

from inspector.api import OpenSession
from inspector.api.viewing import ContextStatus
from inspector.errors import Refused
from inspector.plan.plan import Plan
from inspector.ui.look import short_id
from inspector.ui.widgets.listing import Listing
from inspector.ui.widgets.series import Series

if TYPE_CHECKING:
    from inspector.api import Decision, SearchHit, WriteResult
    from inspector.api.plan_editor import PlanEditor


class Change(Flag):
    """What is new since a part of the screen was last drawn."""

    SESSION = auto()  # There is a new snapshot.
    CURSOR = auto()  # A moving split and a range that is being selected move with it.
    PLAN = auto()
    SEARCH = auto()
    THEME = auto()
    EVERYTHING = SESSION | CURSOR | PLAN | SEARCH | THEME


class Snapshot(NamedTuple):
    """One reading of the file, with what a worker has prepared from it. It never changes."""

    session: OpenSession
    series: Series  # the bars of the chart
    rows: Listing  # every item in order, with a row for each prompt and each compaction
    turns: Listing | None  # the same with each turn folded into one row, if the user has asked for that
    modified: float  # of the file, in seconds since the epoch
    has_grown: bool  # whether it has more records than when it was opened
    decisions: dict[int, Decision]  # what the plugin did, by the index of the compaction
    has_plugin: bool  # whether Claude Code runs the session with the plugin

    @property
    def status(self) -> ContextStatus:
        return self.session.block_sizes.status


class Search(NamedTuple):
    """The last search."""

    text: str = ""
    hits: Sequence[SearchHit] = ()


class SessionState:
    """Holds the shared state, and calls `on_change` at once after each change. It belongs to the UI's thread."""

    def __init__(self, on_change: Callable[[Change], object]) -> None:
        self.snapshot: Snapshot | None = None  # None until the file has been read
        self.cursor = 0  # the key of the item under the cursor
        self.following = True  # whether the cursor moves on to each new round
        self.search = Search()
        self.selected: Collection[int] = ()  # the keys in the range that the user is selecting
        self.trouble = ""  # why the file cannot be read at present
        self.may_fold_turns = True  # whether the open tab shows `Snapshot.turns` when there are any
        self._editor: PlanEditor | None = None
        self._written: tuple[Plan, WriteResult] | None = None  # the last plan that became a new session
        self._on_change = on_change

    @property
    def editor(self) -> PlanEditor:
        """The editor of the plan. The screen is redrawn after each edit. Raises `Refused` until the file is read."""
        if self._editor is None:
            raise Refused(self.trouble or "The session is still loading.")
        return self._editor

    @property
    def session(self) -> OpenSession:
        """The session as last read. Raises `Refused` until the file is read."""
        return self.editor.session

    @property
    def plan(self) -> Plan | None:
        """The plan, or None while it changes and pins nothing."""
        return self._editor.plan if self._editor and self._editor.has_marks else None

    @property
    def written_as(self) -> str:
        """The start of the id of the new session that the present plan was written as, unless that was undone."""
        if self._written is None:
            return ""
        plan, result = self._written
        return (
            short_id(result.session_id) if plan == self.editor.plan and result.output and result.output.exists() else ""
        )

    def note_write(self, result: WriteResult) -> None:
        self._written = self.editor.plan, result
        self.announce(Change.PLAN)

    @property
    def rows(self) -> Listing:
        """The items in the order in which the cursor passes them. Raises `Refused` until the file is read."""
        if self.snapshot is None:
            raise Refused(self.trouble or "The session is still loading.")
        turns = self.snapshot.turns if self.may_fold_turns else None
        return self.snapshot.rows if turns is None else turns

    @property
    def on_item(self) -> bool:
        """Whether the cursor is on an item, which it is not in an empty session."""
        return self.snapshot is not None and self.rows.place_of(self.cursor) is not None

    @property
    def at_end(self) -> bool:
        """Whether the cursor is on the last item."""
        return self.snapshot is not None and self.rows.place_of(self.cursor) == self.rows.last_stop

    @property
    def chosen_keys(self) -> Collection[int]:
        """What a key of the plan acts on: the selected range, or else the item or folded turn under the cursor."""
        return self.selected or self.rows.keys_from(self.cursor, self.cursor)

    def take(self, snapshot: Snapshot) -> bool:
        """Move to a new snapshot. Return whether the user lost planning, because the session did more than grow."""
        lost_plan = False
        if self._editor is None:
            from inspector.api.plan_editor import PlanEditor  # The first paint does not wait for this import.

            self._editor = PlanEditor(snapshot.session, on_change=lambda: self.announce(Change.PLAN))
        else:
            lost_plan = self._editor.follow(snapshot.session)
        self.snapshot, self.trouble = snapshot, ""
        if self.following or not self.on_item:
            last = self.rows.last_stop
            self.cursor = 0 if last is None else self.rows[last].key
        self.announce(Change.SESSION | Change.CURSOR | Change.PLAN)
        return lost_plan

    def move_cursor(self, key: int, may_follow: bool = True) -> None:
        """Put the cursor on this item, if there is one. On the last item, it follows the session if `may_follow`."""
        if self.snapshot is None or self.rows.place_of(key) is None:
            return
        self.cursor = key
        self.following = may_follow and self.at_end and self.editor.split_at is None
        if self.editor.split_at is not None:
            self.editor.move_split(key)
        self.announce(Change.CURSOR)

    def step_cursor(self, step: int) -> None:
        """Move the cursor to the next item (step 1) or to the one before (step -1)."""
        if (key := self.rows.key_beside(self.cursor, step)) is not None:
            self.move_cursor(key)

    def set_search(self, search: Search) -> None:
        self.search = search
        self.announce(Change.SEARCH)

    def announce(self, change: Change) -> None:
        """Have the screen redraw what shows this change."""
        anchor = self.editor.range_anchor
        self.selected = () if anchor is None else self.rows.keys_from(anchor, self.cursor)
        self._on_change(change)
