"""The Session screen with the keys that search, jump and open other screens."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.binding import BindingType

from inspector.config import SMALLEST_WINDOW, Config
from inspector.errors import BadInput, Refused
from inspector.text import count_of, parse_tokens
from inspector.transcript.model import BlockKind
from inspector.ui.look import cell
from inspector.ui.screens.base import Open, key
from inspector.ui.screens.session.planning import Planning
from inspector.ui.screens.session.view import Snapshot
from inspector.ui.widgets.rows import Rows

if TYPE_CHECKING:
    from inspector.analysis.search import Hit
    from inspector.integrity.check import Fault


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
        self._hits: list[int] = []

    def take(self, snapshot: Snapshot) -> None:
        old, new = self.snapshot and self.snapshot.workspace.session, snapshot.workspace.session
        super().take(snapshot)
        # A full check reads much, so it is not repeated for rounds that merely extend the chain.
        if old and (len(new.damage) > len(old.damage) + 1 or new.chain[:1] != old.chain[:1]):
            self._check()

    def opened(self) -> None:
        super().opened()
        self._check()

    def _check(self) -> None:
        self.job("badge", self._faults, self._show_badge, lambda _: None)

    def _faults(self) -> "list[Fault]":
        from inspector.integrity.check import find_faults

        return find_faults(self.workspace.session)

    def _show_badge(self, faults: "list[Fault]") -> None:
        self.badge = "✗ damaged: ! repairs" if any(each.severity == "error" for each in faults) else ""
        self.heading.refresh()

    @on(Rows.Chosen, "#rounds")
    def _open_round(self) -> None:
        from inspector.ui.screens.round import RoundScreen

        if self.on_item:
            self.show(RoundScreen(self.workspace, self.key, self))

    def _go_round(self, keys: Sequence[int], step: int, what: str) -> None:
        """To the next of the keys in the list's order, starting again at its other end."""
        places = ((self.snapshot.rows.place_of(key), key) for key in keys) if self.snapshot else ()
        rows = sorted((at, key) for at, key in places if at is not None)
        if not rows:
            raise Refused(f"There is no {what}.")
        rows = rows[::step]
        self.go_to(next((key for at, key in rows if (at - self.rounds.cursor) * step > 0), rows[0][1]))

    def action_jump(self, what: str, step: int) -> None:
        session = self.workspace.session
        if what == "error":
            keys = [
                item.key for item in session.recorded if any(b.error or b.kind is BlockKind.ERROR for b in item.blocks)
            ]
        elif what == "compaction":
            keys = list(session.summaries.values()) or [each.after_round for each in session.compactions]
        else:
            keys = self._hits if what == "hit" else list(session.turn_starts)
        self._go_round(keys, step, "search hit; / searches" if what == "hit" else what)

    def action_next_finding(self) -> None:
        from inspector.analysis.findings import Finding, find_findings

        def go(findings: list[Finding]) -> None:
            self._go_round([each.round for each in findings], 1, "finding")
            self.tell("\n".join(f"{each.text} {each.advice}" for each in findings if each.round == self.key))

        workspace = self.workspace
        self.job("findings", lambda: find_findings(workspace), go)

    def action_round(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        rounds = len(self.workspace.session.rounds)

        def go(answer: str) -> None:
            if not 1 <= (number := parse_tokens(answer) or 0) <= rounds:
                raise BadInput(f"There is no round “{answer}”.")
            self.go_to(number)

        self.show(Ask("Go to round", f"1 to {rounds:,}"), go)

    def action_search(self) -> None:
        from inspector.analysis.search import search
        from inspector.ui.screens.dialogs import Ask

        def start(text: str) -> None:
            session = self.workspace.session
            self.job("search", lambda: search(session, text), lambda hits: self._show_hits(text, hits))

        self.show(Ask("Search", "In the history, abandoned branches, subagents and saved output too."), start)

    def _show_hits(self, text: str, hits: "list[Hit]") -> None:
        from inspector.ui.screens.dialogs import Pick

        colours, self._hits = self.colours, [hit.key for hit in hits]
        if not hits:
            raise Refused(f"No match for “{text}”.")

        def draw(hit: "Hit", width: int) -> Text:
            found = cell(_around(hit.text, text, width - 28), width - 28)
            found.highlight_words([text], f"bold {colours.warning}", case_sensitive=False)
            seen = cell("live", 7, colours.good) if hit.live else cell("history", 7, colours.muted)
            return Text(" ").join(
                [cell(str(max(hit.key, 0) or ""), 5, right=True), seen, cell(hit.where, 13, colours.muted), found]
            )

        title = f"{count_of(len(hits), 'hit')}; the model still sees {sum(hit.live for hit in hits)}"
        self.show(Pick(title, hits, draw, hint="enter go there, then n next"), lambda hit: self.go_to(hit.key))

    def action_copy(self) -> None:
        session, key = self.workspace.session, self.key
        if not self.on_item:
            raise Refused("There is nothing to copy yet.")
        texts = lambda: "\n\n".join(b.text for _, bodies in session.read(session.item(key).entries) for b in bodies)  # noqa: E731
        self.job("copy", texts, self.copy)

    def action_explain(self) -> None:
        from inspector.ui.screens.explain import ExplainScreen

        self.show(ExplainScreen(self.workspace, None if self.at_end or self.key <= 0 else self.key, self), self.go_to)

    def action_forgot(self) -> None:
        from inspector.summary.audit import Audit, audit
        from inspector.ui.screens.dialogs import Pick
        from inspector.ui.widgets.losses import draw_loss

        session = self.workspace.session
        summaries = [at for at, row in enumerate(self.rounds.rows) if row.key < 0]
        if not summaries:
            raise Refused("This session has no summary to audit.")
        summary = self.rounds.rows[max((at for at in summaries if at <= self.rounds.cursor), default=summaries[0])].key

        def list_them(found: Audit) -> None:
            losses, here = found.losses, found.session is session
            if not losses:
                raise Refused("That summary lacks nothing that we can tell.")
            unredacted = ", which still holds what was redacted" * found.redacted
            picker = Pick(
                f"What summary {-summary} forgot",
                losses,
                lambda loss, width: draw_loss(loss, width, session.header.cwd, self.colours),
                about="" if here else f"The rounds are those of {found.session.path}{unredacted}.",
                hint="enter go there" if here else "enter open that file",
            )
            elsewhere = Open(found.session.path, self.config)
            self.show(picker, lambda loss: self.go_to(loss.round) if here else self.app.post_message(elsewhere))

        self.job("forgot", lambda: audit(session, summary, self.config), list_them)

    def action_restore(self) -> None:
        from inspector.ui.screens.restore import RestoreScreen

        self.show(RestoreScreen(self.workspace, self.planner.manual_edits))

    def action_memories(self) -> None:
        from inspector.ui.screens.memories import MemoriesScreen

        self.show(MemoriesScreen(self.config, self.workspace.session, self.planner.plan.redactions))

    def action_simulate(self) -> None:
        from inspector.ui.screens.simulate import SimulateScreen

        if not self.workspace.session.rounds:
            raise Refused("There is no round to replay yet.")
        self.show(SimulateScreen(self.workspace))

    def action_check(self) -> None:
        from inspector.ui.screens.outcomes import offer_repair

        workspace = self.workspace
        self.job("check", self._faults, lambda faults: offer_repair(self, workspace, faults))

    def action_undo_write(self) -> None:
        from inspector.ui.screens.outcomes import offer_undo

        if not self.workspace.session.header.provenance:
            raise Refused("inspector has not written to this file.")
        offer_undo(self, self.path, self.config, self.load_saved_plan)

    def action_window(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        def set_window(answer: str) -> None:
            if answer.strip() and (parse_tokens(answer) or 0) < SMALLEST_WINDOW:
                raise BadInput(f"“{answer}” is no window, such as 200k or 1M.")
            self.config = self.config.with_window(parse_tokens(answer) or 0)
            self.reload()

        limits = self.workspace.status.limits
        self.show(
            Ask(
                "Context window",
                f"Now {limits.window:,} ({limits.source}). Type 200k or 1M, or leave it empty to infer it.",
            ),
            set_window,
        )

    def action_export(self) -> None:
        from inspector.export import export
        from inspector.ui.screens.dialogs import Ask, menu, typed_path

        workspace, choices = self.workspace, ["Numbers only", "With the title, paths and message text"]

        def write(name: str, with_text: bool) -> None:
            path = typed_path(name)
            self.job("export", lambda: export(workspace, path, with_text), lambda _: self.tell(f"Wrote {path}"))

        def ask_about_text(name: str) -> None:
            self.show(menu("What goes into it?", choices), lambda choice: write(name, choice != choices[0]))

        self.show(Ask("Export", "A new file, ending in .html or .svg.", "session.html"), ask_about_text)


def _around(excerpt: str, match: str, width: int) -> str:
    """The excerpt, with less before the match if that would push it out of the width."""
    start = excerpt.lower().find(match.lower()) - max((width - len(match)) // 3, 1)
    return f"…{excerpt[start + 1 :]}" if start > 0 and len(excerpt) > width else excerpt
