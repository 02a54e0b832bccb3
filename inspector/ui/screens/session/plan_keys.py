"""The keys of the Session screen that edit the plan, which says what a compaction keeps, summarises or drops.

Each key calls one method of the `PlanEditor`, which makes the screen repaint. A *split* is a cut before one round, with
one side summarised and the other kept.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.binding import Binding

from inspector import api
from inspector.errors import NothingToDo
from inspector.notices import Notice
from inspector.plan.plan import Plan
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.ui.advice import describe_with_advice
from inspector.ui.look import cell, headings
from inspector.ui.screens.base import Base, key
from inspector.ui.screens.session.plan_upkeep import PlanUpkeep
from inspector.ui.screens.session.state import SessionState

if TYPE_CHECKING:
    from inspector.api.plan_editor import PlanEditor, SuggestedSplit


class PlanKeys:
    """Has a method for each key. Other screens are imported when needed, so that the app starts quickly."""

    TITLE = "Plan a compaction"
    BINDINGS: ClassVar[list[Binding]] = [
        key("c", "plan('compact')", "Compact", "Choose a recommended plan, such as about half"),
        key("s", "plan('split')", "Split", "Split before this round; the split follows the cursor until s fixes it"),
        key("d", "plan('turn_split')", "Direction", "Summarise the other side of the split"),
        key("p", "plan('preview')", "Preview", "Read and edit the summary, and see what is lost"),
        key("w", "plan('preview', 'new')", "Write", "Write the plan as a new session"),
        key("W", "plan('preview', 'in place')", "Append", "Append the plan to this session, which keeps its id"),
        key("A", "plan('apply')", "Apply", "Apply the plan to the session that Claude Code runs with the plugin"),
        key("F", "plan('summarise_all')", "Full", "Summarise everything"),
        key("g", "plan('suggest')", "Suggest", "Go to a good split: a new task, a commit, a long pause"),
        key("C", "plan('compare')", "Strategies", "Compare the named strategies and take one"),
        key("T", "plan('target')", "Target", "Get under a size, losing least"),
        key("r", "plan('select')", "Range", "Start a range for the next four keys, or give it up"),
        key("K", "plan('mark', 'keep')", "Keep", "Keep this round or range; in the history, bring it back"),
        key("S", "plan('mark', 'summarise')", "Summarise", "Summarise this round or range"),
        key("D", "plan('mark', 'drop')", "Drop", "Drop this round or range"),
        key("x", "plan('clear')", "Clear", "Clear the tool results of this round or range, or stop clearing them"),
        key("P", "plan('pin')", "Pin", "Pin this round, so that it survives verbatim; or unpin it"),
        key("I", "plan('clear_images')", "Images", "Clear all images"),
        key("R", "plan('redact')", "Redact", "Take a string out everywhere"),
        key("asterisk", "plan('secrets')", "Secrets", "List the likely keys and passwords, and redact them"),
        key("u", "plan('undo')", "Undo", "Undo the last change to the plan"),
        key("U", "plan('redo')", "Redo", "Redo it"),
        key("0", "plan('reset')", "Reset", "Start the plan again"),
        key("ctrl+s", "plan('save_plan')", "Save", "Save the plan, for compact --plan"),
    ]

    def __init__(self, page: Base[Any], state: SessionState, upkeep: PlanUpkeep) -> None:
        self._page, self._state, self._upkeep = page, state, upkeep

    @property
    def _editor(self) -> PlanEditor:
        return self._state.editor

    def compact(self) -> None:
        from inspector.ui.screens.compact import Choice, CompactScreen

        def take(choice: Choice) -> None:
            if choice.wants_preview:
                self._editor.take(choice.plan)
                self.preview(choice.write)
            else:
                self._take_plan(choice.plan)

        self._editor.fix_split()
        self._page.show(CompactScreen(self._editor), take)

    def split(self) -> None:
        if self._editor.split_at is None:
            self._state.following = False
        self._editor.toggle_split(self._state.cursor)

    def turn_split(self) -> None:
        self._editor.turn_split()

    def summarise_all(self) -> None:
        self._editor.summarise_all()

    def select(self) -> None:
        self._state.following = False
        self._editor.toggle_range(self._state.chosen_keys)

    def mark(self, fate: str) -> None:
        self._editor.mark(self._state.chosen_keys, fate)

    def pin(self) -> None:
        self._editor.toggle_pins(self._state.chosen_keys)

    def clear(self) -> None:
        self._editor.toggle_results(self._state.chosen_keys)

    def clear_images(self) -> None:
        self._editor.toggle_images()

    def undo(self) -> None:
        self._editor.undo()

    def redo(self) -> None:
        self._editor.redo()

    def reset(self) -> None:
        self._editor.reset()

    def redact(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        self._editor.fix_split()
        self._page.show(
            Ask("Redact", "The exact text to take out of the new session, hidden copies included."), self._redact
        )

    def secrets(self) -> None:
        from inspector.ui.screens.secrets import list_secrets

        list_secrets(self._page, self._editor, self._look_in_memories)

    def _look_in_memories(self, texts: list[str]) -> None:
        memories = api.Memories(self._state.session.config)
        self._page.job("memories", lambda: memories.holding(texts), self._offer_to_forget)

    def _redact(self, text: str) -> None:
        def report(found: int | NothingToDo) -> None:
            self._editor.settle_redaction(text, found)
            if isinstance(found, NothingToDo):
                self._page.warn(describe_with_advice(found))
                return
            self._page.tell(f"A write takes it out: it is in {count_of(found, 'record')}.")
            self._look_in_memories([text])

        self._editor.redact(text)  # It joins the plan at once, because a write may come before the count.
        self._page.job(f"redact {hash(text)}", lambda: self._editor.search_for_redaction(text), report)

    def _offer_to_forget(self, memories: list[api.StoredMemory]) -> None:
        from inspector.ui.screens.dialogs import Confirm

        def forget() -> None:
            for memory in memories:
                api.Memories(self._state.session.config).forget(memory.id)

        if memories:
            listed = "\n".join(f"• {one_line(memory.content)}" for memory in memories)
            question = Confirm("Stored memories hold it too", f"{listed}\n\nErase them?")
            self._page.show(
                question, lambda _: self._page.job("forget", forget, lambda _: self._page.tell("They are erased."))
            )

    def suggest(self) -> None:
        from inspector.ui.screens.dialogs import Pick

        def draw(suggestion: SuggestedSplit, width: int) -> Text:
            offer = self._editor.offer_split(suggestion.key)
            size = cell(offer.size if offer else "", 20, self._page.colours.good, right=True)
            return Text(" ").join([cell(str(suggestion.key), 6, right=True), cell(suggestion.reason, width - 29), size])

        def draw_headings(width: int) -> Text:
            return headings((">round", 6), ("why before this round", width - 29), (">would leave", 20))

        def split_at(suggestion: SuggestedSplit) -> None:
            self._editor.split(suggestion.key)
            self._state.move_cursor(suggestion.key)

        latest_first = self._editor.suggest_splits()[::-1]
        self._page.show(
            Pick("Good places to split", latest_first, draw, hint="enter split there", headings=draw_headings), split_at
        )

    def compare(self) -> None:
        from inspector.ui.screens.strategies import StrategiesScreen

        self._page.show(StrategiesScreen(self._editor), self._take_plan)

    def target(self) -> None:
        from inspector.ui.screens.target import ask_for_target

        ask_for_target(self._page, self._editor, self._take_plan)

    def _take_plan(self, plan: Plan) -> None:
        self._editor.take(plan)
        if plan.reasons:
            self._page.tell(" ".join(plan.reasons))

    def save_plan(self) -> None:
        from inspector.ui.screens.dialogs import Ask, typed_path

        editor = self._editor

        def save(name: str) -> None:
            def report(notices: list[Notice]) -> None:
                self._page.tell(" ".join([f"Saved {path}.", *(notice.text for notice in notices)]))

            path = typed_path(name)
            self._page.job("save", lambda: editor.save_plan(path), report)

        self._page.show(Ask("Save the plan", "inspector compact SESSION --plan FILE applies it.", "plan.json"), save)

    def apply(self) -> None:
        from inspector.ui.screens.session.running import offer_to_apply

        offer_to_apply(self._page, self._state.session, lambda: self.preview("running"))

    def preview(self, write: str = "") -> None:
        """Open the preview. With `write` as "new", "in place" or "running", it asks at once whether to write."""
        from inspector.ui.screens.preview.screen import PreviewScreen

        def show() -> None:
            screen = PreviewScreen(self._editor.preview(load=False), write, self._state.note_write)
            self._page.show(screen, self._state.move_cursor)

        self._upkeep.choose_files("preview", show)
