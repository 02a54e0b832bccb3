"""The line above the footer that says what the plan does and what size it would leave.

A *plan* says which rounds a compaction keeps, summarises or drops. A *split* is a cut before one round, with one side
summarised and the other kept.
"""

from rich.text import Text
from textual.widget import Widget

from inspector.api.plan_editor import Outlook
from inspector.ui.look import colours_of, guarded, plain, spread
from inspector.ui.screens.session.state import SessionState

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
            words = Text.assemble(("Plan: ", "bold"), plain(outlook.description))
            if editor.split_at is not None:
                words.append(" · s fixes it", colours.muted)
            is_over = outlook.prediction.after >= state.snapshot.status.limits.ceiling
            return self._with_sizes(words, outlook, f"bold {colours.bad if is_over else colours.good}", is_over)
        if not state.following and (offer := editor.offer_split(state.cursor)):
            return self._with_sizes(plain(f"s would {offer.description}", colours.muted), offer, colours.muted)
        return Text("No plan yet. c recommends one, and s splits at a round that you choose.", colours.muted)

    def _with_sizes(self, words: Text, outlook: Outlook, style: str, is_over: bool = False) -> Text:
        prediction, muted, is_wide = outlook.prediction, colours_of(self).muted, self.size.width >= _WIDE_FROM
        sizes = Text.assemble(
            (f"{prediction.before:,} → " if is_wide else "→ ", muted),
            (f"{outlook.size}{' still over' if is_over else ''}", style),
        )
        cache = f"  cache: {prediction.cache}"
        if words.cell_len + sizes.cell_len + len(cache) < self.size.width:
            sizes.append(cache, muted)
        return guarded(spread(words, sizes, self.size.width))
