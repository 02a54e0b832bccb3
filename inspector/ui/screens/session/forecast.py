"""Holds the plan while the session grows, and shows what it would leave."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from inspector.config import Config
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.plan.plan import How, Plan
from inspector.plan.planner import Planner
from inspector.plan.predict import Prediction, describe, planned_sizes, predict
from inspector.ui.look import plain, spread
from inspector.ui.screens.session.view import SessionView, Snapshot
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.series import Layer, Overlay

PLANNED = Layer("planned", "•", "good")


class Forecast(SessionView):
    def __init__(self, path: Path, config: Config) -> None:
        super().__init__(path, config)
        self._planner: Planner | None = None
        self._anchor: int | None = None
        self._range: Collection[int] = ()
        self._notes = ""
        self._forecast: tuple[str, Prediction] | None = None
        self._changes = False

    @property
    def planner(self) -> Planner:
        if self._planner is None:
            raise Refused(self.trouble or "The session is still loading.")
        return self._planner

    @property
    def shown_plan(self) -> Plan | None:
        return self.planner.plan if self._planner and (self._changes or self._planner.plan.pins) else None

    @property
    def selected(self) -> Collection[int]:
        return self._range

    @property
    def unsaved(self) -> str:
        edited = (plan := self.shown_plan) and any(each.how is How.EDITED for each in plan.applied)
        return "The plan holds text that you edited; ctrl+s would save it. Leave it behind?" if edited else ""

    def compose_bars(self) -> ComposeResult:
        yield Line(self._plan_line, "plan")

    def take(self, snapshot: Snapshot) -> None:
        context = snapshot.workspace.context
        if self._planner is None:
            self._planner = Planner(context)
        elif not self._planner.follow(context) and self._changes:
            self.plan_was_reset()
        super().take(snapshot)

    def opened(self) -> None:
        if self._planner:
            self.job("draft", self._saved_plan, self._take_saved_plan)

    def plan_was_reset(self) -> None:
        self.tell("The session was compacted or rewound, so the plan starts again.")

    def _saved_plan(self) -> Plan | None:
        from inspector.compaction.drafts import load_draft

        saved = load_draft(self.path, self.config)
        return saved.plan if saved else None

    def _take_saved_plan(self, plan: Plan | None) -> None:
        if plan and not self.shown_plan:
            try:
                self.apply(plan)
            except Refused:
                self.tell("The session has changed under your edited summary. Split again, and p offers its text.")
            else:
                self.tell("Your edited summary is still here: p opens it.")

    def apply(self, plan: Plan, notes: str = "") -> None:
        """The plan may have been made before the latest rounds arrived."""
        plan = edits.catch_up(plan, self.planner.context)[0]
        self.planner.apply(plan)
        self._anchor, self._notes = None, notes or (self._notes if plan.summarised and not plan.reasons else "")
        if plan.reasons:
            self.tell(" ".join(plan.reasons))
        self.repaint()

    def cursor_moved(self) -> None:
        if self.planner.split_at is not None:
            self.following = False
            before = self.planner.split_at
            self.planner.move_split(self.key)
            if abs(before - self.planner.split_at) > 1:
                self.rounds.refresh()
        super().cursor_moved()

    def repaint(self, rows: bool = True) -> None:
        planner = self.planner
        self._range = () if self._anchor is None else self._keys_from(self._anchor)
        plan, context = planner.plan, planner.context
        prediction = None if planner.untouched else predict(plan, context)
        changes = bool(prediction and prediction.changes)
        rows, self._changes = rows or changes != self._changes, changes
        self.chart.plan, self.chart.overlays = plan if changes else None, self.other_curves()
        if prediction and changes:
            self._forecast = describe(plan, context), prediction
            if self.chart.series.limits and not self.chart.series.layers:
                planned = Overlay(PLANNED, partial(_last_size, planned_sizes(plan, context, prediction)))
                self.chart.overlays = [*self.chart.overlays, planned]
        elif not (planner.untouched and self.following):  # While tailing, the new round is painted first.
            self._offer_split()
        super().repaint(rows)

    def cursor_rested(self) -> None:
        if not self._changes:
            self._offer_split()
            self.query_one("#plan").refresh()
        super().cursor_rested()

    def _offer_split(self) -> None:
        planner, self._forecast = self.planner, None
        if self.key > 0 and self.key in planner.context.positions:
            offered = predict(planner.split_would(self.key), planner.context)
            side = "up to" if planner.direction is Direction.UP_TO else "from"
            self._forecast = (f"s would summarise {side} {self.key}", offered) if offered.changes else None

    def other_curves(self) -> list[Overlay]:
        return []

    def _plan_line(self, width: int) -> Text:
        colours = self.colours
        if self._anchor is not None:
            return Text(f"Range from {self._anchor}: move, then K keep, S summarise, D drop, x clear", colours.warning)
        if self._forecast is None:
            return Text("Move to a live round and press s to split there." if self.snapshot else "", colours.muted)
        words, prediction = self._forecast
        over = prediction.after >= self.planner.context.limits.ceiling
        after = "bold " + (colours.bad if over else colours.good) if self._changes else colours.muted
        sizes = Text.assemble(
            (f"{prediction.before:,} → " if width >= 100 else "→ ", colours.muted),
            (f"~{prediction.after:,} ({prediction.change}){' still over' * over}", after),
            (f"  cache: {prediction.cache}", colours.muted),
        )
        left = plain(words, "" if self._changes else colours.muted)
        if self.planner.split_at is not None:
            left.append(" · s fixes it", colours.muted)
        return spread(left, sizes, width)

    def _keys_from(self, key: int) -> Collection[int]:
        return self.snapshot.rows.keys_from(key, self.key) if self.snapshot else ()


def _last_size(size_at: Callable[[int], int | None], rounds: range) -> int:
    """The planned size only grows, so the two ends of a column tell its peak."""
    return size_at(rounds[-1]) or size_at(rounds[0]) or 0
