"""The keys of the Session screen that edit the plan, which says what a compaction keeps, summarises or drops.

Each key calls one method of the `PlanEditor`, which makes the screen repaint. A *split* is a cut before one round, with
one side summarised and the other kept.
"""

from collections.abc import Collection
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from inspector import api
from inspector.api.plan_editor import SuggestedSplit
from inspector.errors import BadInput
from inspector.notices import Notice
from inspector.plan.plan import Plan
from inspector.text import count_of, one_line, parse_target
from inspector.ui.look import spread
from inspector.ui.screens.base import key
from inspector.ui.screens.session.forecast import Forecast


class Planning(Forecast):
    """Adds the keys that edit the plan. Other screens are imported when needed, so that the app starts quickly."""

    HELP_TITLE = "Plan"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "split", "Split", "Split here; the split follows the cursor until s fixes it", show=True),
        key("d", "direction", "Direction", "Turn the split round: summarise up to it, or from it", show=True),
        key("p", "preview", "Preview", "Read and edit the summary, and see what is lost", show=True),
        key("w", "preview(True)", "Write", "Write the plan as a new session", show=True),
        key("a", "summarise_all", "All", "Summarise everything"),
        key("g", "suggest", "Suggest", "Go to a good split: a new task, a commit, a long pause"),
        key("c", "compare", "Strategies", "Compare the strategies and take one"),
        key("T", "target", "Target", "Get under a size, losing least"),
        key("r", "select", "Range", "Start a range for the next four keys, or give it up"),
        key("K", "mark('keep')", "Keep", "Keep this round or range; in the history, bring it back"),
        key("S", "mark('summarise')", "Summarise", "Summarise this round or range"),
        key("D", "mark('drop')", "Drop", "Drop this round or range"),
        key("x", "clear", "Clear", "Clear the tool results of this round or range, or stop clearing them"),
        key("P", "pin", "Pin", "Pin this round, so that it survives verbatim; or unpin it"),
        key("I", "clear_images", "Images", "Clear all images"),
        key("R", "redact", "Redact", "Take a string out everywhere"),
        key("u", "undo", "Undo", "Undo the last change to the plan"),
        key("U", "redo", "Redo", "Redo it"),
        key("0", "reset", "Reset", "Start the plan again"),
        key("ctrl+s", "save_plan", "Save", "Save the plan, for compact --plan"),
    ]

    @property
    def _chosen_keys(self) -> Collection[int]:
        """The range that is being selected, or else the item or folded turn under the cursor."""
        return self.selected or self.keys_from(self.key)

    def action_split(self) -> None:
        if self.editor.split_at is None:
            self.following = False
        self.editor.toggle_split(self.key)

    def action_direction(self) -> None:
        self.editor.turn_split()

    def action_summarise_all(self) -> None:
        self.editor.summarise_all()

    def action_select(self) -> None:
        self.following = False
        self.editor.toggle_range(self._chosen_keys)

    def action_mark(self, fate: str) -> None:
        self.editor.mark(self._chosen_keys, fate)

    def action_pin(self) -> None:
        self.editor.toggle_pins(self._chosen_keys)

    def action_clear(self) -> None:
        self.editor.toggle_results(self._chosen_keys)

    def action_clear_images(self) -> None:
        self.editor.toggle_images()

    def action_undo(self) -> None:
        self.editor.undo()

    def action_redo(self) -> None:
        self.editor.redo()

    def action_reset(self) -> None:
        self.editor.reset()

    def action_redact(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        self.editor.fix_split()
        self.show(Ask("Redact", "The exact text to take out of the new session, hidden copies included."), self._redact)

    def _redact(self, text: str) -> None:
        def report(records: int) -> None:
            self.tell(f"A write takes it out: it is in {count_of(records, 'record')}.")
            self.job("memories", lambda: api.Memories(self.config).holding([text]), self._offer_to_forget)

        def retract(why: str) -> None:
            self.editor.retract_redaction(text)
            self.warn(why)

        self.editor.redact(text)  # It joins the plan at once, because a write may come before the count.
        self.job(f"redact {hash(text)}", lambda: self.editor.count_occurrences(text), report, retract)

    def _offer_to_forget(self, memories: "list[api.StoredMemory]") -> None:
        from inspector.ui.screens.dialogs import Confirm

        def forget() -> None:
            for memory in memories:
                api.Memories(self.config).forget(memory.id)

        if memories:
            listed = "\n".join(f"• {one_line(memory.content)}" for memory in memories)
            question = Confirm("Stored memories hold it too", f"{listed}\n\nErase them?")
            self.show(question, lambda _: self.job("forget", forget, lambda _: self.tell("They are erased.")))

    def action_back(self) -> None:
        if self.snapshot and self.editor.cancel_selection():
            return
        if self.can_go_back and self.unsaved:
            from inspector.ui.screens.dialogs import Confirm

            self.show(Confirm("Leave", self.unsaved), lambda _: self.dismiss(None))
        else:
            super().action_back()

    def action_suggest(self) -> None:
        from inspector.ui.screens.dialogs import Pick

        def draw(suggestion: SuggestedSplit, width: int) -> Text:
            prediction = self.editor.predict_split(suggestion.key)
            size = f"~{prediction.after:,} ({prediction.change}) " if prediction else ""
            return spread(Text(f"round {suggestion.key:<5} {suggestion.reason}"), Text(size, self.colours.good), width)

        def split_at(suggestion: SuggestedSplit) -> None:
            self.editor.split(suggestion.key)
            self.go_to(suggestion.key)

        latest_first = self.editor.suggest_splits()[::-1]
        self.show(Pick("Good places to split", latest_first, draw, hint="enter split there"), split_at)

    def action_compare(self) -> None:
        from inspector.ui.screens.strategies import StrategiesScreen

        self.show(StrategiesScreen(self.editor), self._take_plan)

    def action_target(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        def fit(answer: str) -> None:
            target = parse_target(answer)
            if target is None:
                raise BadInput(f"“{answer}” is no size, such as 80k or 50%.")
            self.job("target", lambda: self.editor.plan_for_target(target), self._take_plan)

        tokens = self.session.block_sizes.status.tokens
        self.show(Ask("Target", f"The context is {tokens:,} tokens. Get under what size? (80k, or 50%)"), fit)

    def _take_plan(self, plan: Plan) -> None:
        self.editor.take(plan)
        if plan.reasons:
            self.tell(" ".join(plan.reasons))

    def action_save_plan(self) -> None:
        from inspector.ui.screens.dialogs import Ask, typed_path

        editor = self.editor

        def save(name: str) -> None:
            def report(notices: list[Notice]) -> None:
                self.tell(" ".join([f"Saved {path}.", *(notice.text for notice in notices)]))

            path = typed_path(name)
            self.job("save", lambda: editor.save_plan(path), report)

        self.show(Ask("Save the plan", "inspector compact SESSION --plan FILE applies it.", "plan.json"), save)

    def action_preview(self, write: bool = False) -> None:
        from inspector.ui.screens.preview.screen import PreviewScreen

        self.choose_files(
            "preview", lambda: self.show(PreviewScreen(self.editor.preview(load=False), write), self.go_to)
        )
