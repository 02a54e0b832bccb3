"""The What-if screen, which draws what other compaction policies would have done over what really happened.

A *policy* says when and how a client compacts. A *knob* is a number of the simulation that the user can change.
"""

from dataclasses import replace
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal

from inspector.api import Knobs, OpenSession, policies
from inspector.api.simulating import ASSUMPTION, Run, Simulator
from inspector.errors import Refused
from inspector.text import abbreviate, format_dollars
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
_USUAL_SUMMARY_TOKENS = 4_000


class SimulateScreen(Page[None]):
    """The bars are the real session; each curve is a policy. Tab moves between the numbers and the policies."""

    HELP_TITLE = "What if"
    AUTO_FOCUS = "#knobs"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("minus,left", "turn(-1)", "Less", "Lower the chosen number", show=True),
        key("plus,right", "turn(1)", "More", "Raise it", show=True),
        key("0", "reset", "Reset", "Leave all numbers to the session", show=True),
        key("space", "toggle_policy", "Policy", "Draw the chosen policy, or stop drawing it", show=True),
        key("o", "events", "Open", "List what the chosen policy did", show=True),
    ]

    def __init__(self, session: OpenSession) -> None:
        super().__init__()
        self._session, self._knobs = session, Knobs()
        self._simulator: Simulator | None = None  # The first worker makes it.
        self._descriptions = policies()
        self._drawn = ["claude-code", "layered", "progressive"]
        self.runs: dict[str, Run] = {}
        self.chart = Chart()
        self.knobs = Rows[str](self._draw_knob, "knobs", "Numbers", headings=_knob_headings)
        self.policies = Rows[str](self._draw_policy, "policies", "Policies", headings=_policy_headings)

    def compose(self) -> ComposeResult:
        yield self.chart
        yield Horizontal(self.knobs, self.policies, id="panes")
        yield Line(lambda _: Text(ASSUMPTION, self.colours.muted), "status")
        yield KeyBar()

    def on_mount(self) -> None:
        self.chart.notice = "Simulating…"
        self.knobs.show(list(_KNOBS))
        self.policies.show(list(self._descriptions))
        self._simulate()

    def _simulate(self) -> None:
        session, knobs, drawn = self._session, self._knobs, list(self._drawn)

        def work() -> tuple[Series, dict[str, Run]]:
            simulator = self._simulator = self._simulator or Simulator(session.workspace)
            series = replace(series_of(session.block_sizes), limits=simulator.limits(knobs))
            return series, {name: simulator.run(name, knobs) for name in drawn}

        self.knobs.refresh()
        self.job("simulate", work, lambda found: self._take(*found))

    def _take(self, series: Series, runs: dict[str, Run]) -> None:
        self.runs, self.chart.series = runs, series
        self.chart.overlays = curves((name, run.curve) for name, run in runs.items())
        self.chart.redraw()
        self.query(Rows).refresh()

    def _value(self, name: str) -> int:
        """Return what a knob is set to or, if the user has not turned it, the session's own value."""
        limits = self._simulator.limits(self._knobs) if self._simulator else self._session.block_sizes.status.limits
        usual = {
            "window": limits.window,
            "summary_tokens": _USUAL_SUMMARY_TOKENS,
            "failures": 0,
        } | limits.thresholds._asdict()
        value: int | None = getattr(self._knobs, name)
        return usual[name] if value is None else value

    def _draw_knob(self, name: str, width: int) -> Text:
        changed = getattr(self._knobs, name) is not None
        value = "estimated" if name == "summary_tokens" and not changed else f"{self._value(name):,}"
        return Text.assemble(
            cell(name.replace("_", " "), width - 11),
            cell(value, 10, self.colours.warning if changed else self.colours.muted, True),
        )

    def _draw_policy(self, name: str, width: int) -> Text:
        colours, run = self.colours, self.runs.get(name)
        if run is None:
            return Text.assemble("  ", cell(f"{name}: {self._descriptions[name]}", width - 2, colours.muted))
        layer = self.chart.overlays[list(self.runs).index(name)].layer
        cost = format_dollars(run.cost_usd) or "no price"
        figures = f"{len(run.compactions):>3} {abbreviate(run.peak_tokens):>5} {cost:>8} {run.information_kept:>4.0%}"
        overflow = f"  overflows in round {run.overflow}" if run.overflow else ""
        return Text.assemble(
            (f"{layer.glyph} ", getattr(colours, layer.colour)),
            cell(name, min(width - 26, 25)),
            figures,
            (overflow, colours.bad),
        )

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
    def action_toggle_policy(self) -> None:
        if name := self.policies.current:
            self._drawn = [policy for policy in self._descriptions if policy in {*self._drawn} ^ {name}]
            self._simulate()

    def action_events(self) -> None:
        run = self.runs.get(self.policies.current or "")
        if not (run and run.events):
            raise Refused("Choose a policy that is drawn and did something.")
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


def _policy_headings(width: int) -> Text:
    return headings(
        ("", 1), ("policy", min(width - 26, 25) - 9), (">compactions", 11), (">~peak", 5), (">~cost", 8), (">kept", 4)
    )
