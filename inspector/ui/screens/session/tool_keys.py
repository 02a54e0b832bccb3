"""The keys of the Session screen that copy, export, repair, and open other screens, which they import when needed."""

from typing import Any, ClassVar

from textual.binding import Binding

from inspector.api.viewing import text_of
from inspector.errors import BadInput, Refused
from inspector.quantities import parse_tokens
from inspector.ui.screens.base import Base, key
from inspector.ui.screens.session.feed import SessionFeed
from inspector.ui.screens.session.plan_upkeep import PlanUpkeep
from inspector.ui.screens.session.state import SessionState


class ToolKeys:
    """Has a method for each key."""

    TITLE = "Tools"
    BINDINGS: ClassVar[list[Binding]] = [
        key("y", "tool('copy')", "Copy", "Copy this round's text"),
        key("m", "tool('memories')", "Memories", "Browse, search and extract memories"),
        key("i", "tool('simulate')", "What if", "Replay this session under other policies"),
        key("exclamation_mark", "tool('check')", "Check", "List the file's warnings and damage, and repair it"),
        key("L", "tool('window')", "Limit", "Set the context window"),
        key(
            "E", "tool('export')", "Export", "Export the conversation as the plan leaves it, or the chart and findings"
        ),
        key("Z", "tool('undo_write')", "Undo write", "Take back our last write to this file"),
    ]

    def __init__(self, page: Base[Any], state: SessionState, feed: SessionFeed, upkeep: PlanUpkeep) -> None:
        self._page, self._state, self._feed, self._upkeep = page, state, feed, upkeep

    def copy(self) -> None:
        transcript, key = self._state.session.transcript, self._state.cursor
        if not self._state.on_item:
            raise Refused("There is nothing to copy yet.")
        self._page.job("copy", lambda: text_of(transcript, key), self._page.copy)

    def memories(self) -> None:
        from inspector.ui.screens.memories import MemoriesScreen

        self._page.show(MemoriesScreen(self._feed.config, self._state.session, self._state.editor.plan.redactions))

    def simulate(self) -> None:
        from inspector.ui.screens.simulate import SimulateScreen

        if not self._state.session.transcript.rounds:
            raise Refused("There is no round to replay yet.")
        self._page.show(SimulateScreen(self._state.session))

    def check(self) -> None:
        from inspector.ui.screens.repairing import offer_repair

        session = self._state.session
        self._page.job("check", session.check, lambda check: offer_repair(self._page, session, check))

    def undo_write(self) -> None:
        from inspector.ui.screens.undoing import offer_undo

        if not self._state.session.has_write_of_ours:
            raise Refused("inspector has not written to this file.")
        offer_undo(self._page, self._feed.path, self._feed.config, self._upkeep.load_saved_plan)

    def window(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        def set_window(answer: str) -> None:
            window = parse_tokens(answer) if answer.strip() else 0
            if window is None:
                raise BadInput(f"“{answer}” is no window, such as 200k or 1M.")
            self._feed.config = self._feed.config.with_window(window)
            self._feed.reload()

        limits = self._state.session.block_sizes.status.limits
        self._page.show(
            Ask(
                "Context window",
                f"Now {limits.window:,} ({'; '.join(filter(None, [limits.source, limits.note]))}). "
                "Type 200k or 1M, or leave it empty to infer it.",
            ),
            set_window,
        )

    def export(self) -> None:
        from inspector.ui.screens.session.exporting import offer_export

        offer_export(self._page, self._state)
