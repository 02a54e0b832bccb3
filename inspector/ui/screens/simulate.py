"""The What-if screen, which draws one compaction policy at a time over what really happened, and names the best.

A *policy* says when and how a client compacts. A *knob* is a number of the simulation that the user can change.
"""

from dataclasses import replace
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from inspector.api import Knobs, OpenSession, policies
from inspector.api.simulating import USUAL_POLICIES, PolicyVerdict, Run, Simulator, knob_value
from inspector.errors import Refused
from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.ui.look import cell, headings, plain
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.dialogs import Pick
from inspector.ui.widgets.chart import Chart
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows
from inspector.ui.widgets.series import Series, curves, series_of

# For each knob, how much one key press changes it, and its least value.
_KNOBS = {
    "window": (50_000, 50_000),
    "auto_compact": (5_000, 5_000),
    "warning": (5_000, 5_000),
    "blocking": (5_000, 5_000),
    "summary_tokens": (1_000, 0),
    "failures": (1, 0),
}
_NAME_WIDTH = 26
_FIGURES_WIDTH = 30


class SimulateScreen(Page[None]):
    """The bars are what happened, and the curve is the chosen policy. ★ marks the best of the six usual policies: it is
    clearly cheaper or keeps clearly more, and not clearly worse in the other. "Kept" is a model of how much of the
    session the last context still tells. Tab moves between the policies and the settings."""

    HELP_TITLE = "What if"
    AUTO_FOCUS = "#policies"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("o", "events", "Open", "List what the chosen policy did", show=True),
        key("minus,left", "turn(-1)", "Less", "Lower the chosen setting", show=True),
        key("plus,right", "turn(1)", "More", "Raise it", show=True),
        key("0", "reset", "Reset", "Leave all settings to the session", show=True),
    ]

    def __init__(self, session: OpenSession) -> None:
        super().__init__()
        self._session, self._knobs = session, Knobs()
        self._simulator: Simulator | None = None  # The first worker makes it.
        self._descriptions = policies()
        self._has_chosen = False  # Until the user chooses a policy, the best one is shown.
        self.runs: dict[str, Run] = {}  # The usual policies, and any other that the user has chosen.
        self.verdict: PolicyVerdict | None = None
        self.chart = Chart()
        self.knobs = Rows[str](self._draw_knob, "knobs", "Settings", headings=_knob_headings)
        self.policies = Rows[str](
            self._draw_policy, "policies", "Policies", follow=self._chosen, headings=_policy_headings
        )
        self._verdict_text, self._comparison = Static(id="verdict"), Static(id="comparison")

    def compose(self) -> ComposeResult:
        yield self._verdict_text
        yield self.chart
        yield self._comparison
        yield Horizontal(self.policies, self.knobs, id="panes")
        yield Line(self._draw_caveat, "status")
        yield KeyBar()

    def on_mount(self) -> None:
        self.chart.notice = "Simulating…"
        self.knobs.show(list(_KNOBS))
        names = list(self._descriptions)
        self.policies.show(names, names.index("claude-code"))
        self._simulate()

    def _simulate(self, known: dict[str, Run] | None = None) -> None:
        """Run the usual policies and the chosen one, except for those that are `known` under the present knobs."""
        session, knobs, runs = self._session, self._knobs, dict(known or {})
        names = [*USUAL_POLICIES, self.policies.current]

        def work() -> tuple[Series, PolicyVerdict]:
            simulator = self._simulator = self._simulator or Simulator(session.workspace)
            for name in names:
                if name and name not in runs:
                    runs[name] = simulator.run(name, knobs)
            series = replace(series_of(session.block_sizes), limits=simulator.limits(knobs), next_request=0)
            # To this comparison, a round that has since been compacted away is a round like any other.
            series = replace(series, name="bars: what happened", live=range(1, len(series.values) + 1))
            return series, simulator.verdict([runs[name] for name in USUAL_POLICIES])

        self.runs = dict(known or {})
        self.knobs.refresh()
        self.job("simulate", work, lambda found: self._take(runs, *found))

    def _take(self, runs: dict[str, Run], series: Series, verdict: PolicyVerdict) -> None:
        self.runs, self.chart.series, self.verdict = runs, series, verdict
        self.chart.notice = "No reply yet."
        self._verdict_text.update(plain(verdict.text))
        if verdict.best and not self._has_chosen:
            self.policies.place(self.policies.rows.index(verdict.best))
        self._draw_chosen()

    def _chosen(self) -> None:
        self._has_chosen = True
        self._draw_chosen()

    def _draw_chosen(self) -> None:
        name = self.policies.current or ""
        run = self.runs.get(name)
        if run is None or self._simulator is None:
            self._simulate(self.runs)
            return
        self.chart.overlays = curves([(name, run.curve)])
        self.chart.series = replace(self.chart.series, limits=run.limits)  # An old client's lie lower.
        self.chart.redraw()
        about = Text.assemble(plain(name, "bold"), plain(f": {self._descriptions[name]}"))
        about.truncate(self.size.width - 2, overflow="ellipsis")
        comparison = plain(self._simulator.compare(run))
        self._comparison.update(Text("\n").join([self._draw_recorded(self._simulator.recorded), about, comparison]))
        self.query("Rows, Line").refresh()

    def _draw_recorded(self, real: Run) -> Text:
        cost = "no price" if real.cost_usd is None else f"~{format_dollars(real.cost_usd)}"
        figures = f"{count_of(len(real.compactions), 'compaction')}, peak {abbreviate(real.peak_tokens)}, {cost}"
        return Text.assemble(
            ("What happened", f"bold {self.colours.accent}"), f": {figures}, ~{real.information_kept:.0%} kept"
        )

    def _draw_caveat(self, width: int) -> Text:
        caveat = "Estimates, if the agent had done the same things."
        if self._simulator and (billed := self._simulator.billed):
            caveat += f" Recorded usage: {format_dollars(billed)}."
        return Text(caveat, self.colours.muted)

    def _value(self, name: str) -> int:
        """Return what a knob is set to or, if the user has not turned it, the session's own value."""
        limits = self._simulator.limits(self._knobs) if self._simulator else self._session.block_sizes.status.limits
        return knob_value(self._knobs, name, limits)

    def _draw_knob(self, name: str, width: int) -> Text:
        changed = getattr(self._knobs, name) is not None
        value = "estimated" if name == "summary_tokens" and not changed else f"{self._value(name):,}"
        return Text.assemble(
            cell(name.replace("_tokens", " size").replace("_", "-"), width - 11),
            cell(value, 10, self.colours.warning if changed else self.colours.muted, True),
        )

    def _draw_policy(self, name: str, width: int) -> Text:
        colours, name_width = self.colours, _name_width(width)
        run = self.runs.get(name)
        if not run:
            return Text.assemble("  ", cell(name, width - 2, colours.muted))
        is_best = self.verdict is not None and self.verdict.best == name
        cost = format_dollars(run.cost_usd) or "no price"
        peak = cell(abbreviate(run.peak_tokens), 6, colours.bad if run.overflow else "", right=True)
        row = Text.assemble(
            "★ " if is_best else "  ",
            cell(run.policy, name_width),
            f"{len(run.compactions):>9,}",
            peak,
            f"{cost:>9}{run.information_kept:>6.0%}",
        )
        row.style = colours.good if is_best else ""
        return row

    def action_turn(self, direction: int) -> None:
        if name := self.knobs.current:
            step, least = _KNOBS[name]
            changed: dict[str, Any] = {name: max(self._value(name) + direction * step, least)}
            self._knobs = replace(self._knobs, **changed)
            self._simulate()

    def action_reset(self) -> None:
        self._knobs = Knobs()
        self._simulate()

    @on(Rows.Chosen, "#policies")
    def action_events(self) -> None:
        run = self.runs.get(self.policies.current or "")
        if not (run and run.events):
            raise Refused("This policy did nothing in this session.")
        self.show(
            Pick(
                run.policy,
                run.events,
                lambda event, _: plain(f"{event.round:>5}  {event.text}"),
                hint="↑↓ scroll",
                headings=lambda _: Text("round  what happened"),
            )
        )


def _knob_headings(width: int) -> Text:
    return headings(("setting", width - 12), (">value", 10))


def _name_width(width: int) -> int:
    return min(width - _FIGURES_WIDTH - 2, _NAME_WIDTH)


def _policy_headings(width: int) -> Text:
    columns = (">compactions", 11), (">~peak", 5), (">~cost", 8), (">~kept", 5)
    return headings(("", 1), ("policy", _name_width(width) - 3), *columns)
