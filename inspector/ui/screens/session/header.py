"""The top of the Session screen: which session this is, how full it is, and what is amiss with its file.

A session's *ceiling* is the size at which the client compacts it or, if that is turned off, refuses to send it.
"""

from __future__ import annotations

from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from rich.text import Text
from textual.widget import Widget

from inspector.api.viewing import ContextStatus, ends_with_our_write, is_being_worked_in
from inspector.quantities import abbreviate, count_of, format_dollars, format_known_dollars
from inspector.text import one_line
from inspector.ui.look import (
    Colours,
    against_ceiling,
    colours_of,
    guarded,
    meter,
    plain,
    short_id,
    spread,
)
from inspector.ui.screens.session.state import SessionState

if TYPE_CHECKING:
    from inspector.api import CheckResult, Notice, Status

_WIDE_FROM = 110


class Header(Widget):
    """Shows two lines, and a third if there is a warning about the file. Call `redraw` after any change."""

    DEFAULT_CSS = "Header { height: 2; padding: 0 1; background: $panel; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, state: SessionState, file_name: str, glance: ContextStatus | None) -> None:
        super().__init__()
        self._glance = glance  # what the end of the file tells, until all of it is read
        # A worker finds these three out, after the session is on the screen.
        self.check: CheckResult | None = None
        self.costs: Status | None = None
        self.notices: list[Notice] = []
        self._state, self._file_name = state, file_name

    def redraw(self) -> None:
        self.styles.height = 3 if self._draw_warning() else 2
        self.refresh()

    def render(self) -> Text:
        snapshot = self._state.snapshot
        status = snapshot.status if snapshot else self._glance
        if status is None:
            lines = [plain(one_line(self._file_name), "bold"), Text()]
        else:
            obstacle = self.costs.obstacle if self.costs else None
            lines = [
                self._draw_identity(status),
                draw_fullness(status, obstacle, self.size.width, colours_of(self)),
            ]
        return guarded(Text("\n").join([*lines, self._draw_warning()]))

    def _draw_identity(self, status: ContextStatus) -> Text:
        colours, session, snapshot = colours_of(self), status.session, self._state.snapshot
        project = one_line(PureWindowsPath(session.header.cwd).name, 24)
        name = Text.assemble((f"{project}  " if project else "", colours.teal), (one_line(session.title), "bold"))
        facts = [Text("subagent", colours.summary)] if session.header.subagent else []
        facts.append(Text(short_id(session.id), colours.muted))
        if self.costs:
            facts.append(Text(_describe_cost(self.costs, self.size.width >= _WIDE_FROM, ends_with_our_write(session))))
        if snapshot and is_being_worked_in(session, snapshot.modified, snapshot.has_grown) and not self._state.trouble:
            facts.append(Text("● live" if self._state.following else "● live (End follows)", colours.good))
        return spread(name, Text(" · ", colours.muted).join(filter(None, facts)), self.size.width)

    def _draw_warning(self) -> Text:
        colours, state = colours_of(self), self._state
        if state.trouble:
            return Text("✗ The file is unreadable now. Waiting for it to come back.", colours.bad)
        if self.check and self.check.broken and not self.check.repairable:
            return Text(f"✗ {self.check.verdict} ! explains.", colours.bad)
        if self.check and self.check.broken:
            return Text("✗ The file is damaged. ! lists the faults and repairs them.", colours.bad)
        if not self.notices:
            return Text()
        lead = "! shows it" if len(self.notices) == 1 else f"! shows all {len(self.notices)}"
        warning = Text(f"⚠ {one_line(self.notices[0].text.removeprefix('warning: '), 400)}", colours.warning)
        return spread(warning, Text(lead, colours.muted), self.size.width)


def _describe_cost(status: Status, is_wide: bool, is_fresh_copy: bool) -> str:
    """Return what the session and its subagents cost, and say so if that is only a part of it."""
    own, subagents = status.cost, status.subagent_cost
    if own.requests == own.unpriced_requests:
        return "no request yet" if not own.requests and is_fresh_copy else "cost unknown"
    for_subagents = subagents.known_usd if subagents else 0
    if subagents and not for_subagents and not subagents.is_complete:
        return f"{own.amount} + subagents{' (cost unknown)' if is_wide else ''}"
    both = status.total_cost
    total = both.amount if is_wide else format_known_dollars(both.known_usd, both.is_complete)
    if not for_subagents:
        return total
    return f"{total} ({format_dollars(for_subagents)} in subagents)" if is_wide else f"{total} with subagents"


def draw_fullness(status: ContextStatus, obstacle: tuple[str, str] | None, width: int, colours: Colours) -> Text:
    """Return a gauge that fills towards the ceiling, the same in words, and how long the rest will last."""
    limits, colour = status.limits, colours.bad if obstacle else colours.level(status.level)
    size, ceiling = f"{'' if status.measured else '~'}{abbreviate(status.tokens)}", abbreviate(limits.ceiling)
    if limits.note:
        ceiling = f"a guessed {ceiling}"
    gauge = meter(status.tokens / max(limits.ceiling, 1), 24 if width >= _WIDE_FROM else 10, colour, colours)
    fullness = Text.assemble(gauge, (f" {size}", "bold"))
    if obstacle:  # The room that is left is of no use.
        return fullness.append(" tokens · ").append(": ".join(obstacle), f"bold {colour}")
    fullness += against_ceiling(ceiling, limits.auto_compact_enabled, status.headroom <= 0, status.level, colours)
    if status.headroom <= 0 or status.rounds_left is None:
        return fullness
    rounds_left = count_of(status.rounds_left, "round")
    for pace in (f"about {rounds_left} left at this pace", f"~{rounds_left} left"):
        if fullness.cell_len + len(pace) < width:
            return spread(fullness, Text(pace, colours.muted), width)
    return fullness
