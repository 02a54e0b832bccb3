"""The part of the Session screen that shows the plan: what it would leave, as a line of text and as a curve.

A *plan* says which rounds a compaction keeps, summarises or drops. A `PlanEditor` holds it and decides everything about
it. This class tells the editor when the session or the cursor has moved, and runs the editor's slow work in workers.
A *split* is a cut before one round, with one side summarised and the other kept.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from inspector.api.plan_editor import Direction, FileChoice, Outlook, PlanEditor
from inspector.config import Config
from inspector.errors import Refused
from inspector.plan.plan import Plan
from inspector.ui.look import plain, spread
from inspector.ui.screens.session.view import SessionView, Snapshot
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.series import Layer, Overlay

PLANNED = Layer("planned", "•", "good")


class Forecast(SessionView):
    """Shows a session together with the plan that the user is making for it."""

    def __init__(self, path: Path, config: Config) -> None:
        super().__init__(path, config)
        self._editor: PlanEditor | None = None  # None until the session has been read
        self._range: Collection[int] = ()
        self._offered_split: Outlook | None = None  # what a split at the cursor would do, while there is no plan
        self._drew_plan = False

    @property
    def editor(self) -> PlanEditor:
        """The editor of the plan. Raises `Refused` until the session has been read."""
        if self._editor is None:
            raise Refused(self.trouble or "The session is still loading.")
        return self._editor

    @property
    def shown_plan(self) -> Plan | None:
        return self._editor.plan if self._editor and self._editor.has_marks else None

    @property
    def selected(self) -> Collection[int]:
        return self._range

    @property
    def unsaved(self) -> str:
        kinds = self._editor.unsaved if self._editor else []
        return f"The plan holds {' and '.join(kinds)}; ctrl+s would save it. Leave it behind?" if kinds else ""

    def compose_bars(self) -> ComposeResult:
        yield Line(self._plan_line, "plan")

    def take(self, snapshot: Snapshot) -> None:
        if self._editor is None:
            self._editor = PlanEditor(snapshot.session, on_change=self.repaint)
        elif self._editor.follow(snapshot.session):
            self.plan_was_reset()
        super().take(snapshot)

    def plan_was_reset(self) -> None:
        self.tell(
            "The session was compacted, rewound or replaced, so the plan starts again. "
            "Redactions stay, as do pins and edits of what the file still holds."
        )

    def opened(self) -> None:
        self.load_saved_plan()

    def on_unmount(self) -> None:
        if self._editor:
            with suppress(Refused, OSError):
                self._editor.autosave()

    def load_saved_plan(self) -> None:
        """Take in the plan that was saved with an edited summary, if there is one."""
        if self._editor is None:
            return
        editor = self._editor

        def read() -> Plan | None:
            self.prepare()  # The watcher may not have noticed an undo yet.
            return editor.read_saved_plan()

        def resume(saved: Plan | None) -> None:
            editor.resume(saved)
            if saved:
                way = "p opens it." if editor.plan.summarised else "Split again, and p offers its text."
                self.tell(f"Your edited summary is still here. {way}")

        def unreadable(why: str) -> None:
            self.warn(why)
            editor.resume(None)

        self.job("draft", read, resume, unreadable)

    def choose_files(self, job_name: str, then: Callable[[], object] = lambda: None) -> None:
        """Bring the files that the plan puts back up to date with its kept rounds, and then call `then`."""

        def take(choice: FileChoice) -> None:
            self.editor.take_files(choice)
            self.choose_files(job_name, then)  # The plan may have changed meanwhile.

        if self.editor.needs_files:
            self.job(job_name, self.editor.choose_files, take)
        else:
            then()

    def cursor_moved(self) -> None:
        split_before = self.editor.split_at
        if split_before is not None:
            self.following = False
            self.editor.move_split(self.key)
            if abs(split_before - (self.editor.split_at or 0)) > 1:
                self.rounds.refresh()  # The list itself redraws only the rows that the cursor left and reached.
        super().cursor_moved()

    def repaint(self, rows: bool = True) -> None:
        editor = self.editor
        self._range = () if editor.range_anchor is None else self.keys_from(editor.range_anchor)
        has_plan = editor.outlook is not None
        rows, self._drew_plan = rows or has_plan != self._drew_plan, has_plan
        self.chart.plan, self.chart.overlays = editor.plan if has_plan else None, self.other_curves()
        if has_plan:
            if self.chart.series.limits and not self.chart.series.layers:
                planned = Overlay(PLANNED, partial(_peak_size, editor.planned_sizes()))
                self.chart.overlays = [*self.chart.overlays, planned]
        elif not (editor.untouched and self.following):  # While tailing, the new round is painted first.
            self._offer_split()
        super().repaint(rows)

    def cursor_rested(self) -> None:
        if self.editor.outlook is None:
            self._offer_split()
            self.query_one("#plan").refresh()
        self.choose_files("files")
        if self.editor.needs_autosave:
            self.job("autosave", self.editor.autosave, failed=self._autosave_failed)
        super().cursor_rested()

    def _autosave_failed(self, why: str) -> None:
        self.warn(f"The plan is no longer saved with your summary: {why}")

    def _offer_split(self) -> None:
        prediction, self._offered_split = self.editor.predict_split(self.key), None
        if prediction and prediction.changes:
            side = "up to" if self.editor.direction is Direction.UP_TO else "from"
            self._offered_split = Outlook(f"s would summarise {side} {self.key}", prediction)

    def other_curves(self) -> list[Overlay]:
        """Return the curves that a subclass draws over the chart."""
        return []

    def keys_from(self, key: int) -> Collection[int]:
        """Return the keys of the items from this one to the one under the cursor."""
        return self.snapshot.rows.keys_from(key, self.key) if self.snapshot else ()

    def _plan_line(self, width: int) -> Text:
        colours, editor = self.colours, self._editor
        if editor is None or self.snapshot is None:
            return Text()
        if editor.range_anchor is not None:
            hint = f"Range from {editor.range_anchor}: move, then K keep, S summarise, D drop, x clear"
            return Text(hint, colours.warning)
        outlook = editor.outlook or self._offered_split
        if outlook is None:
            return Text("Move to a live round and press s to split there.", colours.muted)
        prediction = outlook.prediction
        is_over = prediction.after >= self.snapshot.status.limits.ceiling
        style = f"bold {colours.bad if is_over else colours.good}" if editor.outlook else colours.muted
        sizes = Text.assemble(
            (f"{prediction.before:,} → " if width >= 100 else "→ ", colours.muted),
            (f"~{prediction.after:,} ({prediction.change}){' still over' if is_over else ''}", style),
            (f"  cache: {prediction.cache}", colours.muted),
        )
        words = plain(outlook.description, "" if editor.outlook else colours.muted)
        if editor.split_at is not None:
            words.append(" · s fixes it", colours.muted)
        return spread(words, sizes, width)


def _peak_size(size_at: Callable[[int], int | None], rounds: range) -> int:
    """Return the largest planned size among the rounds of one column. That size only grows, so the ends tell it."""
    return size_at(rounds[-1]) or size_at(rounds[0]) or 0
