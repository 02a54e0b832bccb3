"""The line above the footer that says what the plan does and what size it would leave.

A *plan* says which rounds a compaction keeps, summarises or drops. A *split* is a cut before one round, with one side
summarised and the other kept.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual.widget import Widget

from inspector.quantities import format_tokens
from inspector.ui.look import colours_of, guarded, plain, spread, whole_clauses
from inspector.ui.screens.session.state import SessionState

if TYPE_CHECKING:
    from inspector.api.plan_editor import Outlook

_WIDE_FROM = 100


class PlanBar(Widget):
    """Shows the plan or, while there is none, what a split at the cursor would do."""

    DEFAULT_CSS = "PlanBar { height: 1; padding: 0 1; background: $surface; text-wrap: nowrap; }"

    def __init__(self, state: SessionState) -> None:
        super().__init__()
        self._state = state

    def render(self) -> Text:
        colours, state = colours_of(self), self._state
        if state.snapshot is None:
            return Text()
        editor = state.editor
        if editor.range_anchor is not None:
            hint = f"Range from {editor.range_anchor}: move, then K keep, S summarise, D drop, x clear"
            return Text(hint, colours.warning)
        if outlook := editor.outlook:
            written_as = state.written_as
            title = Text(f"Written as {written_as}: ", f"bold {colours.good}") if written_as else Text("Plan: ", "bold")
            hint = "" if editor.split_at is None else " · s fixes it"
            is_over = state.snapshot.status.limits.is_too_large(outlook.prediction.after)
            has_grown = outlook.prediction.after > outlook.prediction.before
            colour = colours.bad if is_over else colours.warning if has_grown else colours.good
            sizes = self._sizes(outlook, f"bold {colour}", is_over)
            description = whole_clauses(outlook.description, self.size.width - title.cell_len - sizes.cell_len - 1)
            return self._line(Text.assemble(title, plain(description)), hint, sizes, outlook)
        if not state.following and (offer := editor.offer_split(state.cursor)):
            sizes = self._sizes(offer, colours.muted)
            words = whole_clauses(f"s would {offer.description}", self.size.width - sizes.cell_len - 1)
            return self._line(plain(words, colours.muted), "", sizes, offer)
        return Text("No plan yet. c recommends one, and s splits at a round that you choose.", colours.muted)

    def _sizes(self, outlook: Outlook, style: str, is_over: bool = False) -> Text:
        prediction, muted, is_wide = outlook.prediction, colours_of(self).muted, self.size.width >= _WIDE_FROM
        before = format_tokens(prediction.before, self._state.session.workspace.status.measured)
        return Text.assemble(
            (f"{before} → " if is_wide else "→ ", muted),
            (f"{outlook.size}{' still over' if is_over else ''}", style),
        )

    def _line(self, words: Text, hint: str, sizes: Text, outlook: Outlook) -> Text:
        """Return the words and the sizes, with the hint and the cache's fate if there is room for them."""
        muted, cache = colours_of(self).muted, f"  cache: {outlook.prediction.cache}"
        if words.cell_len + sizes.cell_len + len(hint) < self.size.width:
            words.append(hint, muted)
        if words.cell_len + sizes.cell_len + len(cache) < self.size.width:
            sizes.append(cache, muted)
        return guarded(spread(words, sizes, self.size.width))
