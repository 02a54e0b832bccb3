"""The keys of the Session screen that move the cursor, search, and look into what a compaction forgot.

The cursor is on an *item*: a round (one request to the model), an earlier summary, or an unanswered prompt. An item's
*key* is the round's number, a negative number, or 0. Dialogs are imported when needed, for a quick start.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.binding import Binding

from inspector.api.viewing import keys_with_errors
from inspector.errors import BadInput, Refused
from inspector.quantities import count_of, parse_tokens
from inspector.ui.look import cell, headings
from inspector.ui.screens.base import Base, Open, Spot, key
from inspector.ui.screens.session.state import Search, SessionState
from inspector.ui.widgets.hits import draw_match

if TYPE_CHECKING:
    from inspector.api import Finding, Forgotten, Loss, SearchHit, SearchResult


class FindKeys:
    """Has a method for each key."""

    TITLE = "Move and find"
    BINDINGS: ClassVar[list[Binding]] = [
        key("left", "find('step', -1)", "Earlier", "Go to the round before"),
        key("right", "find('step', 1)", "Later", "Go to the next round; on the last, the cursor follows the session"),
        key("slash", "find('search')", "Search", "Search everything, history and subagents too"),
        key("n", "find('next', 'hit')", "Next hit", "Go to the next search hit"),
        key("N", "find('previous', 'hit')", "Last hit", "Go to the hit before"),
        key("right_square_bracket", "find('next', 'prompt')", "Next prompt", "Go to the next prompt"),
        key("left_square_bracket", "find('previous', 'prompt')", "Prev prompt", "Go to the prompt before"),
        key("b", "find('next', 'compaction')", "Compaction", "Go to the next compaction"),
        key("ctrl+e", "find('next', 'error')", "Error", "Go to the next error"),
        key("ctrl+f", "find('next_finding')", "Finding", "Go to the next finding"),
        key("colon", "find('ask_for_round')", "Round", "Go to a round by its number"),
        key("l", "find('forgot')", "Forgot", "List what the compaction before the cursor forgot"),
    ]

    def __init__(self, page: Base[Any], state: SessionState) -> None:
        self._page, self._state = page, state

    @property
    def _place(self) -> int:
        """The place of the cursor among the rows."""
        return self._state.rows.place_of(self._state.cursor) or 0

    def step(self, step: int) -> None:
        self._state.step_cursor(step)

    def _go_to_next(self, keys: Sequence[int], step: int, what: str) -> None:
        """Go to the next (step 1) or previous (step -1) of these items, and wrap around at the end of the list."""
        places = [(self._state.rows.place_of(key), key) for key in keys]
        listed = sorted((place, key) for place, key in places if place is not None)[::step]
        if not listed:
            raise Refused(f"There is no {what}.")
        ahead = [(place, key) for place, key in listed if (place - self._place) * step > 0]
        _, next_key = (ahead or listed)[0]
        self._state.move_cursor(next_key)

    def next(self, what: str) -> None:
        self._jump(what, 1)

    def previous(self, what: str) -> None:
        self._jump(what, -1)

    def _jump(self, what: str, step: int) -> None:
        transcript = self._state.session.transcript
        if what == "error":
            self._go_to_next(keys_with_errors(transcript), step, what)
        elif what == "compaction":
            last_rounds = [compaction.after_round for compaction in transcript.compactions]
            running, snapshot = self._state.session.running, self._state.snapshot
            decisions = snapshot.decisions if snapshot else {}
            clearings = running.rounds_before_clearings(decisions)
            self._go_to_next([*transcript.summaries.values(), *clearings] or last_rounds, step, what)
            if reason := running.reason_at(self._state.cursor, decisions):
                self._page.tell(reason)
        elif what == "hit":
            self._go_to_next([hit.key for hit in self._state.search.hits], step, "search hit; / searches")
        else:
            self._go_to_next(transcript.turn_starts, step, what)

    def next_finding(self) -> None:
        def go(findings: "list[Finding]") -> None:
            self._go_to_next([finding.round for finding in findings], 1, "finding")
            here = [finding for finding in findings if finding.round == self._state.cursor]
            self._page.tell("\n".join(f"{finding.text} {finding.advice}" for finding in here))

        self._page.job("findings", self._state.session.findings, go)

    def ask_for_round(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        rounds = len(self._state.session.transcript.rounds)

        def go(answer: str) -> None:
            number = parse_tokens(answer) or 0
            if not 1 <= number <= rounds:
                raise BadInput(f"There is no round “{answer}”.")
            self._state.move_cursor(number)

        self._page.show(Ask("Go to round", f"1 to {rounds:,}"), go)

    def search(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        def start(text: str) -> None:
            session = self._state.session
            self._page.job("search", lambda: session.search(text), lambda result: self._show_hits(text, result))

        self._page.show(
            Ask("Search", "In the history, abandoned branches, subagents, saved output and source sessions too."), start
        )

    def _show_hits(self, text: str, result: "SearchResult") -> None:
        from inspector.ui.screens.dialogs import Pick

        hits, colours = result.hits, self._page.colours
        about = " ".join(notice.text for notice in result.notices)
        session = self._state.session
        self._state.set_search(Search(text, [hit for hit in hits if hit.path == session.path]))
        if not hits:
            raise Refused(f"No match for “{text}”. {about}".strip())

        def draw(hit: "SearchHit", width: int) -> Text:
            match = draw_match(hit.text, text, width - 28, colours)
            past = "history" if hit.path == session.path else "source"
            state = cell("live", 7, colours.good) if hit.live else cell(past, 7, colours.muted)
            number = cell(str(hit.round or ""), 5, right=True)
            return Text(" ").join([number, state, cell(hit.where, 13, colours.muted), match])

        title = f"{count_of(len(hits), 'hit')}; the model still sees {sum(hit.live for hit in hits)}"
        columns = headings((">round", 5), ("state", 7), ("where", 13), ("match", 5))
        picker = Pick(title, hits, draw, about, hint="enter go there, then n next", headings=lambda _: columns)

        def go(hit: "SearchHit") -> None:
            if hit.path == session.path:
                self._state.move_cursor(hit.key)
            else:
                self._page.app.post_message(Open(hit.path, session.config, Spot(hit.key, text)))

        self._page.show(picker, go)

    def forgot(self) -> None:
        session, key = self._state.session, self._state.cursor
        self._page.job("forgot", lambda: session.forgot_at(key), self._show_forgotten)

    def _show_forgotten(self, forgotten: "Forgotten") -> None:
        from inspector.ui.screens.dialogs import Pick
        from inspector.ui.widgets.losses import draw_loss, draw_loss_headings

        if not forgotten.losses:
            raise Refused("That summary lacks nothing that we can tell.")
        is_this_file, folder = forgotten.source == self._state.session.path, self._state.session.transcript.header.cwd

        def go(loss: "Loss") -> None:
            if is_this_file:
                self._state.move_cursor(loss.round)
            else:
                self._page.app.post_message(Open(forgotten.source, self._state.session.config))

        picker = Pick(
            f"What summary {forgotten.summary} forgot" if forgotten.summary else "What the last compaction removed",
            forgotten.losses,
            lambda loss, width: draw_loss(loss, width, folder, self._page.colours),
            about=" ".join(notice.text for notice in forgotten.notices),
            hint="enter go there" if is_this_file else "enter open that file",
            headings=draw_loss_headings,
        )
        self._page.show(picker, go)
