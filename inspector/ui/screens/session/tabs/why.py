"""The Why tab: the verdict on a session, what filled its context, and where its money went.

A *round* is one request to the model, and the *peak* is the largest context of any round or of the next request.
"""

from enum import Enum, auto
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from inspector.api.explaining import ExplainedContext, Explanation, explain_context
from inspector.errors import Refused
from inspector.transcript.model import round_number_of
from inspector.ui.look import cell, headings, meter, plain
from inspector.ui.screens.base import key
from inspector.ui.screens.session.state import Change, SessionState
from inspector.ui.screens.session.tabs.base import OpenTab, Tab
from inspector.ui.screens.session.tabs.why_lines import Line, context_lines, cost_lines, how_to_remove
from inspector.ui.widgets.rows import Rows

_AMOUNT_WIDTH = 8
_SHARE_WIDTH = 4
_NUMBERS_WIDTH = _AMOUNT_WIDTH + _SHARE_WIDTH + 2
_SENTENCE_TITLES = ("Why", "Cost", "Advice")


class _View(Enum):
    """Which context the left list divides."""

    PEAK = auto()
    NEXT_REQUEST = auto()
    CURSOR = auto()


class WhyTab(Tab):
    """Totals are measured, and their division is estimated. Tab changes list, and enter goes to a line's round."""

    FIRST_FOCUS = "#parts"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "next_view", "Peak/now", "Divide the peak, the next request, or the cursor's round", show=True),
        key("x", "clear", "Clear", "Clear the chosen result in the plan, or leave it whole again", show=True),
    ]

    def __init__(self, state: SessionState) -> None:
        super().__init__(state)
        self._view = _View.PEAK
        self._explanation: Explanation | None = None
        self._is_stale = True
        self._is_open = False  # It has been drawn since it was last opened.
        self._shown: ExplainedContext | None = None
        self.verdict = Static("Looking…", id="verdict")
        self.parts = Rows(self._draw, "parts", "", "Counting…", _has_note, self._advise, self._part_headings)
        self.costs = Rows(self._draw, "costs", "Where the money went", "", _has_note, self._advise, self._cost_headings)
        self.advice = Static(id="advice")

    def compose(self) -> ComposeResult:
        yield self.verdict
        yield Horizontal(self.parts, self.costs, id="panes")
        yield self.advice

    def on_hide(self) -> None:
        self._view, self._is_open = _View.PEAK, False

    def on_descendant_focus(self) -> None:
        self._advise()

    def redraw(self, change: Change) -> None:
        self._is_stale |= Change.SESSION in change
        if self._is_open and change == Change.CURSOR:  # The user has asked for a round.
            self._view = _View.CURSOR
        self._is_open = True
        if Change.THEME in change:
            self._show_verdict()
            self._advise()
        self.query(Rows).refresh()

    def cursor_rested(self) -> None:
        if self._is_stale:
            self._is_stale = False
            self.page.job("explain", self.state.session.explain, self._show)
        else:
            self._choose_context()

    def _show(self, explanation: Explanation) -> None:
        self._explanation, self._shown = explanation, None
        self._show_verdict()
        self.costs.empty = "No usage is recorded yet."
        self.costs.show(cost_lines(explanation))
        self._choose_context()

    def _show_verdict(self) -> None:
        if self._explanation:
            self.verdict.update(self._verdict_table(self._explanation.verdict_sentences))

    def _verdict_table(self, sentences: list[str]) -> Table:
        table = Table.grid(padding=(0, 1))
        table.add_column(no_wrap=True, style=f"bold {self.colours.accent}")
        table.add_column()
        for title, sentence in zip(_SENTENCE_TITLES, sentences, strict=False):
            text = plain(sentence, self.colours.good if title == "Advice" else "")
            text.highlight_regex(r"\$[\d,]+\.\d\d|\b[\d.]+[KM%]", "bold")
            table.add_row(title, text)
        return table

    @property
    def _cursor_round(self) -> int | None:
        return None if self.state.at_end else round_number_of(self.state.cursor)

    def _choose_context(self) -> None:
        if self._explanation is None:
            return
        number, workspace = self._cursor_round, self.state.session.workspace
        if self._view is _View.CURSOR and number:
            if self._shown is None or self._shown.round != number:
                self.page.job("explain round", lambda: explain_context(workspace, number), self._show_round)
        elif self._view is _View.PEAK and self._explanation.peak:
            peak = self._explanation.peak
            self._show_context(peak, f"At the peak, {f'round {peak.round}' if peak.round else 'next request'}")
        else:
            self._show_context(self._explanation, "Next request")

    def _show_round(self, context: ExplainedContext) -> None:
        if self._view is _View.CURSOR and context.round == self._cursor_round:
            self._show_context(context, f"Round {context.round}")

    def _show_context(self, context: ExplainedContext, title: str) -> None:
        self._shown = context
        self.parts.border_title = f"{title}: {context.context_tokens:,}"
        self.parts.empty = "There is nothing to send."
        self.parts.show(context_lines(context))
        self._advise()

    @property
    def _current(self) -> Line | None:
        return (self.costs if self.costs.has_focus else self.parts).current

    def _advise(self) -> None:
        line = self._current or Line()
        self.advice.update(Text.assemble(plain(line.note), " ", plain(line.advice, self.colours.good)))

    @on(Rows.Chosen)
    def _go(self, event: Rows.Chosen) -> None:
        line = event.rows.current
        if line is not None and line.key is not None:
            self.state.move_cursor(line.key)
            self.post_message(OpenTab("Context"))

    def _draw(self, line: Line, width: int) -> Text:
        colours = self.colours
        if not line.note:
            return cell(line.label, width, "bold")
        label, style = line.label, colours.muted if line.is_detail else ""
        if line.ref and self.state.editor.changes_block(line.ref):
            label, style = f"✂ {label}", colours.warning
        indent = "  " if line.is_detail else ""
        room = _label_width(width) - len(indent)
        bar = Text()
        # An item's name needs the room more than its bar does.
        if line.share is not None and (line.key is None or line.is_trouble) and (length := _bar_width(width)):
            colour = colours.warning if line.is_trouble else colours.accent
            colour = colours.quiet(colour) if line.is_detail else colour
            bar = Text.assemble(" ", meter(line.share, length, colour, colours))
        share = "" if line.share is None else f"{line.share:.0%}" if line.share >= 0.005 else "<1%"
        return Text.assemble(
            indent,
            cell(label, room - bar.cell_len, colours.warning if line.is_trouble else style),
            bar,
            " ",
            cell(line.amount, _AMOUNT_WIDTH, style, right=True),
            " ",
            cell(share, _SHARE_WIDTH, colours.muted, right=True),
        )

    def _part_headings(self, width: int) -> Text:
        return _headings("filled by (% of all)", "~tokens", width)

    def _cost_headings(self, width: int) -> Text:
        is_priced = self._explanation is None or any(part.known_usd for part in self._explanation.spending)
        return _headings("paid for (% of all)", "cost" if is_priced else "tokens", width)

    def action_next_view(self) -> None:
        views = [_View.PEAK, _View.NEXT_REQUEST, *([_View.CURSOR] if self._cursor_round else [])]
        if self._explanation and self._explanation.peak and self._explanation.peak.round is None:
            views.remove(_View.NEXT_REQUEST)
            if len(views) == 1 and self._view is _View.PEAK:
                raise Refused("The next request is the peak. Press : to see an earlier round.")
        self._view = views[(views.index(self._view) + 1) % len(views)] if self._view in views else _View.PEAK
        self._shown = None
        self._choose_context()

    def action_clear(self) -> None:
        line = self._current
        if line is None or line.key is None or not line.is_block:
            self._go_to_largest_item()
            return
        if not line.ref:
            raise Refused("That has already left the context.")
        if not line.is_clearable:
            raise Refused(f"Only tool results and images can be cleared. {how_to_remove(line.key)}")
        self.state.editor.toggle_block(line.key, line.ref)

    def _go_to_largest_item(self) -> None:
        place = next((place for place, line in enumerate(self.parts.rows) if line.is_block and line.ref), None)
        if place is None:
            raise Refused("One item is cleared at a time, and none of those here is still in the context.")
        self.parts.focus()
        self.parts.place(place)
        self._advise()
        self.page.tell("One item is cleared at a time, so the cursor is now on the largest.")


def _has_note(line: Line) -> bool:
    return bool(line.note)


def _label_width(width: int) -> int:
    """Return the cells for a label and its bar. A list that has room for bars also has a margin at its right."""
    return width - _NUMBERS_WIDTH - bool(_bar_width(width))


def _bar_width(width: int) -> int:
    """Return the cells that a list of this width can spare for bars."""
    return min((width - 40) * 2 // 3, 40) if width >= 48 else 0


def _headings(subject: str, amount: str, width: int) -> Text:
    return headings((subject, _label_width(width)), (f">{amount}", _AMOUNT_WIDTH), (">%", _SHARE_WIDTH))
