"""The whole Session screen. This last part adds the keys that search, jump, and open other screens.

The cursor is on an *item*: a round (one request to the model), an earlier summary, or an unanswered prompt. An item's
*key* is the round's number, a negative number, or 0. Other screens are imported when needed, for a quick start.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.binding import BindingType

from inspector.api.viewing import keys_with_errors, text_of
from inspector.config import SMALLEST_WINDOW, Config
from inspector.errors import BadInput, Refused
from inspector.text import count_of, parse_tokens
from inspector.transcript.model import is_summary, round_number_of
from inspector.ui.look import cell
from inspector.ui.screens.base import Open, key
from inspector.ui.screens.session.planning import Planning
from inspector.ui.screens.session.view import Snapshot
from inspector.ui.widgets.rows import Rows

if TYPE_CHECKING:
    from inspector.api import CheckResult, Finding, Forgotten, Loss, Notice, SearchHit, SearchResult


class SessionScreen(Planning):
    """Chart, rounds and detail share one cursor; enter opens a round's blocks. ~ marks an estimate and · history.
    In a plan, ━ is kept, ░ summarised, × dropped, ⚑ pinned and ✂ cleared or edited."""

    HELP_TITLE = "Find and debug"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "search", "Search", "Search everything, history and subagents too", show=True),
        key("i", "explain", "Explain", "Show where the tokens went, and the findings", show=True),
        key("n", "jump('hit', 1)", "Next hit", "Go to the next search hit"),
        key("N", "jump('hit', -1)", "Last hit", "Go to the hit before"),
        key("right_square_bracket", "jump('prompt', 1)", "Next prompt", "Go to the next prompt"),
        key("left_square_bracket", "jump('prompt', -1)", "Last prompt", "Go to the prompt before"),
        key("e", "jump('error', 1)", "Error", "Go to the next error"),
        key("b", "jump('compaction', 1)", "Compaction", "Go to the next compaction"),
        key("f", "next_finding", "Finding", "Go to the next finding"),
        key("colon", "round", "Round", "Go to a round by its number"),
        key("y", "copy", "Copy", "Copy this round's text"),
        key("l", "forgot", "Forgot", "List what the compaction before the cursor forgot"),
        key("h", "restore", "History", "Browse what compactions removed, and bring it back"),
        key("m", "memories", "Memories", "Browse, search and extract memories"),
        key("o", "simulate", "What if", "Replay this session under other policies"),
        key("exclamation_mark", "check", "Check", "List the file's damage, and repair it"),
        key("W", "window", "Window", "Set the context window"),
        key("E", "export", "Export", "Export the chart and findings as HTML or SVG"),
        key("Z", "undo_write", "Undo write", "Take back our last write to this file"),
    ]

    def __init__(self, path: Path, config: Config) -> None:
        super().__init__(path, config)
        self._keys_of_hits: list[int] = []  # of the last search

    def take(self, snapshot: Snapshot) -> None:
        old, new = self.snapshot.session.transcript if self.snapshot else None, snapshot.session.transcript
        super().take(snapshot)
        # A check reads much of the file, so it is not repeated for rounds that merely extend the conversation.
        if old and (len(new.damage) > len(old.damage) + 1 or new.chain[:1] != old.chain[:1]):
            self._check_for_badge()

    def opened(self) -> None:
        super().opened()
        self._check_for_badge()

    def _check_for_badge(self) -> None:
        self.job("badge", lambda: self.session.check(), self._show_badge, failed=lambda _: None)

    def _show_badge(self, check: "CheckResult") -> None:
        self.badge = "✗ damaged: ! repairs" if check.broken else ""
        self.heading.refresh()

    @on(Rows.Chosen, "#rounds")
    def _open_round(self) -> None:
        from inspector.ui.screens.round import RoundScreen

        if self.on_item:
            self.show(RoundScreen(self.editor, self.key))

    def _go_to_next(self, keys: Sequence[int], step: int, what: str) -> None:
        """Go to the next (step 1) or previous (step -1) of these items, and wrap around at the end of the list."""
        places = [(self.snapshot.rows.place_of(key), key) for key in keys] if self.snapshot else []
        listed = sorted((place, key) for place, key in places if place is not None)[::step]
        if not listed:
            raise Refused(f"There is no {what}.")
        ahead = [(place, key) for place, key in listed if (place - self.rounds.cursor) * step > 0]
        _, next_key = (ahead or listed)[0]
        self.go_to(next_key)

    def action_jump(self, what: str, step: int) -> None:
        transcript = self.session.transcript
        if what == "error":
            self._go_to_next(keys_with_errors(transcript), step, what)
        elif what == "compaction":
            last_rounds = [compaction.after_round for compaction in transcript.compactions]
            self._go_to_next(list(transcript.summaries.values()) or last_rounds, step, what)
        elif what == "hit":
            self._go_to_next(self._keys_of_hits, step, "search hit; / searches")
        else:
            self._go_to_next(transcript.turn_starts, step, what)

    def action_next_finding(self) -> None:
        def go(findings: "list[Finding]") -> None:
            self._go_to_next([finding.round for finding in findings], 1, "finding")
            here = [finding for finding in findings if finding.round == self.key]
            self.tell("\n".join(f"{finding.text} {finding.advice}" for finding in here))

        self.job("findings", self.session.findings, go)

    def action_round(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        rounds = len(self.session.transcript.rounds)

        def go(answer: str) -> None:
            number = parse_tokens(answer) or 0
            if not 1 <= number <= rounds:
                raise BadInput(f"There is no round “{answer}”.")
            self.go_to(number)

        self.show(Ask("Go to round", f"1 to {rounds:,}"), go)

    def action_search(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        def start(text: str) -> None:
            session = self.session
            self.job("search", lambda: session.search(text), lambda result: self._show_hits(text, result))

        self.show(Ask("Search", "In the history, abandoned branches, subagents and saved output too."), start)

    def _show_hits(self, text: str, result: "SearchResult") -> None:
        from inspector.ui.screens.dialogs import Pick

        hits, colours = result.hits, self.colours
        about = " ".join(notice.text for notice in result.notices)
        self._keys_of_hits = [hit.key for hit in hits]
        if not hits:
            raise Refused(f"No match for “{text}”. {about}".strip())

        def draw(hit: "SearchHit", width: int) -> Text:
            match = cell(_around(hit.text, text, width - 28), width - 28)
            match.highlight_words([text], f"bold {colours.warning}", case_sensitive=False)
            state = cell("live", 7, colours.good) if hit.live else cell("history", 7, colours.muted)
            number = cell(str(hit.round or ""), 5, right=True)
            return Text(" ").join([number, state, cell(hit.where, 13, colours.muted), match])

        title = f"{count_of(len(hits), 'hit')}; the model still sees {sum(hit.live for hit in hits)}"
        self.show(Pick(title, hits, draw, about, hint="enter go there, then n next"), lambda hit: self.go_to(hit.key))

    def action_copy(self) -> None:
        transcript, key = self.session.transcript, self.key
        if not self.on_item:
            raise Refused("There is nothing to copy yet.")
        self.job("copy", lambda: text_of(transcript, key), self.copy)

    def action_explain(self) -> None:
        from inspector.ui.screens.explain import ExplainScreen

        self.show(ExplainScreen(self.editor, None if self.at_end else round_number_of(self.key)), self.go_to)

    def action_forgot(self) -> None:
        session, rows = self.session, self.rounds.rows
        places = [place for place, row in enumerate(rows) if is_summary(row.key)]
        if not places:
            raise Refused("This session has no summary to audit.")
        nearest = max((place for place in places if place <= self.rounds.cursor), default=places[0])
        number = -rows[nearest].key  # The keys of summaries are -1, -2 and so on.
        self.job("forgot", lambda: session.forgot(number), lambda forgotten: self._show_forgotten(number, forgotten))

    def _show_forgotten(self, number: int, forgotten: "Forgotten") -> None:
        from inspector.ui.screens.dialogs import Pick
        from inspector.ui.widgets.losses import draw_loss

        if not forgotten.losses:
            raise Refused("That summary lacks nothing that we can tell.")
        is_this_file, folder = forgotten.source == self.session.path, self.session.transcript.header.cwd

        def go(loss: "Loss") -> None:
            if is_this_file:
                self.go_to(loss.round)
            else:
                self.app.post_message(Open(forgotten.source, self.config))

        picker = Pick(
            f"What summary {number} forgot",
            forgotten.losses,
            lambda loss, width: draw_loss(loss, width, folder, self.colours),
            about=" ".join(notice.text for notice in forgotten.notices),
            hint="enter go there" if is_this_file else "enter open that file",
        )
        self.show(picker, go)

    def action_restore(self) -> None:
        from inspector.ui.screens.restore import RestoreScreen

        self.show(RestoreScreen(self.editor))

    def action_memories(self) -> None:
        from inspector.ui.screens.memories import MemoriesScreen

        self.show(MemoriesScreen(self.config, self.session, self.editor.plan.redactions))

    def action_simulate(self) -> None:
        from inspector.ui.screens.simulate import SimulateScreen

        if not self.session.transcript.rounds:
            raise Refused("There is no round to replay yet.")
        self.show(SimulateScreen(self.session))

    def action_check(self) -> None:
        from inspector.ui.screens.outcomes import offer_repair

        session = self.session
        self.job("check", session.check, lambda check: offer_repair(self, session, check))

    def action_undo_write(self) -> None:
        from inspector.ui.screens.outcomes import offer_undo

        if not self.session.transcript.header.provenance:
            raise Refused("inspector has not written to this file.")
        offer_undo(self, self.path, self.config, self.load_saved_plan)

    def action_window(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        def set_window(answer: str) -> None:
            if answer.strip() and (parse_tokens(answer) or 0) < SMALLEST_WINDOW:
                raise BadInput(f"“{answer}” is no window, such as 200k or 1M.")
            self.config = self.config.with_window(parse_tokens(answer) or 0)
            self.reload()

        limits = self.session.block_sizes.status.limits
        self.show(
            Ask(
                "Context window",
                f"Now {limits.window:,} ({limits.source}). Type 200k or 1M, or leave it empty to infer it.",
            ),
            set_window,
        )

    def action_export(self) -> None:
        from inspector.ui.screens.dialogs import Ask, menu, typed_path

        session, choices = self.session, ["Numbers only", "With the title, paths and message text"]

        def write(name: str, with_text: bool) -> None:
            def report(notices: "list[Notice]") -> None:
                self.tell("\n".join([f"Wrote {path}", *(notice.text for notice in notices)]))

            path = typed_path(name)
            self.job("export", lambda: session.export(path, with_text), report)

        def ask_about_text(name: str) -> None:
            self.show(menu("What goes into it?", choices), lambda choice: write(name, choice != choices[0]))

        self.show(Ask("Export", "A new file, ending in .html or .svg.", "session.html"), ask_about_text)


def _around(excerpt: str, match: str, width: int) -> str:
    """Return the excerpt, without as much of its start as would push the match out of the width."""
    start = excerpt.lower().find(match.lower()) - max((width - len(match)) // 3, 1)
    return f"…{excerpt[start + 1 :]}" if start > 0 and len(excerpt) > width else excerpt
