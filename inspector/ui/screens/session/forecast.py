"""Holds the plan while the session grows, and shows what it would leave."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from inspector.api.planner import Planner
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.errors import Refused
from inspector.plan.edits import Direction
from inspector.plan.plan import Plan
from inspector.plan.predict import Prediction, describe_plan, planned_sizes, predict
from inspector.transcript.write_spec import AdditionKind
from inspector.ui.look import plain, spread
from inspector.ui.screens.session.view import SessionView, Snapshot
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.series import Layer, Overlay

PLANNED = Layer("planned", "•", "good")


def has_files(plan: Plan) -> bool:
    return any(each.kind is AdditionKind.FILE for each in plan.inserts)


class Forecast(SessionView):
    def __init__(self, path: Path, config: Config) -> None:
        super().__init__(path, config)
        self._planner: Planner | None = None
        self._anchor: int | None = None
        self._range: Collection[int] = ()
        self._forecast: tuple[str, Prediction] | None = None
        self._changes = False
        self.wants_files = False  # put back; which ones depends on the rounds that are kept
        self._files_chosen_for: Plan | None = None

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

    def compose_bars(self) -> ComposeResult:
        yield Line(self._plan_line, "plan")

    def take(self, snapshot: Snapshot) -> None:
        context, old = snapshot.workspace.context, self.snapshot
        if self._planner is None or old is None:
            self._planner = Planner(context)
        else:
            planned = self.shown_plan
            if not self._planner.follow(context):
                self._anchor, self.wants_files = None, False
                stamp = snapshot.workspace.session.header.provenance
                if planned and stamp in (None, old.workspace.session.header.provenance):  # Else we wrote it.
                    self.plan_was_reset()
            self.wants_files |= has_files(self._planner.plan)
        super().take(snapshot)

    def plan_was_reset(self) -> None:
        self.tell(
            "The session was compacted, rewound or replaced, so the plan starts again. "
            "Redactions stay, as do pins and edits of what the file still holds."
        )

    def apply(self, plan: Plan) -> None:
        self.planner.apply(plan)
        self._anchor = None
        self.plan_changed()

    def take_plan(self, plan: Plan) -> None:
        """One that a strategy made."""
        self.planner.take(plan)
        self._anchor = None
        if plan.reasons:
            self.tell(" ".join(plan.reasons))
        self.plan_changed()

    def plan_changed(self, repaint: bool = True) -> None:
        """By the user."""
        if repaint:
            self.repaint()

    def with_files(self, workspace: Workspace, plan: Plan) -> Plan:
        """In a worker."""
        from inspector.compaction.file_inserts import with_files

        return with_files(workspace, plan, self.config.files.max_files if self.wants_files else 0)

    def choose_files(self, job: str, then: Callable[[], object] = lambda: None) -> None:
        """Goes on once the files that the plan puts back are those that its kept rounds lack."""
        workspace, plan = self.workspace, self.planner.plan

        def take(chosen: Plan) -> None:
            if self.planner.plan is plan:
                self.planner.plan = self._files_chosen_for = chosen
                self.plan_changed()
            self.choose_files(job, then)

        if self.wants_files and plan is not self._files_chosen_for:
            self.job(job, lambda: self.with_files(workspace, plan), take)
        else:
            then()

    def cursor_moved(self) -> None:
        if self.planner.split_at is not None:
            self.following = False
            before = self.planner.split_at
            self.planner.move_split(self.key)
            if abs(before - self.planner.split_at) > 1:
                self.rounds.refresh()
            self.plan_changed(repaint=False)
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
            self._forecast = describe_plan(plan, context), prediction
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
        self.choose_files("files")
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
