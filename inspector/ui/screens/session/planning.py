"""The keys that edit the plan."""

from functools import reduce
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from inspector.errors import BadInput, Refused
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate, Replacement
from inspector.plan.predict import predict
from inspector.text import parse_tokens
from inspector.ui.look import spread
from inspector.ui.screens.base import key
from inspector.ui.screens.session.forecast import Forecast


class Planning(Forecast):
    HELP_TITLE = "Plan"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "split", "Split", "Split here; the split follows the cursor until s fixes it", show=True),
        key("d", "direction", "Direction", "Summarise up to the split, or from it", show=True),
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
        key("u", "history('undo')", "Undo", "Undo the last change to the plan"),
        key("U", "history('redo')", "Redo", "Redo it"),
        key("0", "reset", "Reset", "Start the plan again"),
        key("ctrl+s", "save_plan", "Save", "Save the plan, for compact --plan"),
    ]

    def _chosen(self) -> list[int]:
        keys = sorted(each for each in self.selected or self._keys_from(self.key) if each)
        if not keys:
            raise Refused("A prompt that is not answered yet is always kept.")
        return keys

    def _fix_split(self) -> None:
        self.planner.split_at = None
        self.repaint()

    def action_split(self) -> None:
        planner = self.planner
        if planner.split_at is not None:
            planner.split_at = None
        elif self.key > 0:
            planner.start_split(self.key)
            self.following = False
        else:
            raise Refused("Move to a round to split there; a summarises everything.")
        self._notes = ""
        self.repaint()

    def action_direction(self) -> None:
        planner = self.planner
        planner.direction = Direction.FROM if planner.direction is Direction.UP_TO else Direction.UP_TO
        if planner.split_at is not None:
            planner.move_split(planner.split_at)
        elif planner.plan.summarised:
            self.action_split()
        self.repaint()

    def action_summarise_all(self) -> None:
        planner = self.planner
        self.apply(edits.mark(planner.plan, planner.context, planner.plan.kept, Fate.SUMMARISE))

    def action_select(self) -> None:
        self.planner.split_at = None
        self._anchor = self._chosen()[0] if self._anchor is None else None
        self.following = False
        self.repaint()

    def action_mark(self, name: str) -> None:
        plan, context, fate, keys = self.planner.plan, self.planner.context, Fate(name), self._chosen()
        if fate is Fate.SUMMARISE and not any(each in context.positions for each in keys):
            edits.position_of(context, keys[0])
        if fate is not Fate.KEEP and plan.pins.issuperset(keys):
            raise Refused("That is pinned; P unpins it.")
        self.apply(edits.mark(plan, context, keys, fate))

    def action_pin(self) -> None:
        plan, context = self.planner.plan, self.planner.context
        keys = self._chosen()
        if plan.pins.issuperset(keys):
            self.apply(reduce(lambda plan, key: edits.unpin(plan, context, key), keys, plan))
        else:
            self.apply(edits.pin(plan, context, keys))

    def action_clear(self) -> None:
        keys = set(self._chosen())
        self.toggle(
            [each for each in edits.clearings(self.planner.context, lambda _: True) if each.key in keys],
            "tool result worth clearing",
        )

    def action_clear_images(self) -> None:
        self.toggle(edits.image_clearings(self.planner.context), "image")

    def toggle(self, replacements: list[Replacement], what: str) -> None:
        if not replacements:
            raise Refused(f"There is no live {what} here.")
        self.apply(edits.toggle(self.planner.plan, replacements))

    def action_redact(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        question = Ask("Redact", "The exact text to take out of the new session, hidden copies included.")
        self._fix_split()
        self.show(question, lambda text: self.apply(edits.redact(self.planner.plan, text)))

    def action_history(self, way: str) -> None:
        (self.planner.undo if way == "undo" else self.planner.redo)()
        self.repaint()

    def action_reset(self) -> None:
        self.apply(edits.keep_all(self.planner.context))

    def action_back(self) -> None:
        if self._planner and (self._anchor is not None or self._planner.split_at is not None):
            self._anchor = self._planner.split_at = None
            self.repaint()
        elif self.can_go_back and self.unsaved:
            from inspector.ui.screens.dialogs import Confirm

            self.show(Confirm("Leave", self.unsaved), lambda _: self.dismiss(None))
        else:
            super().action_back()

    def action_suggest(self) -> None:
        from inspector.compaction.suggest import Suggestion, suggest_splits
        from inspector.ui.screens.dialogs import Pick

        planner, colours = self.planner, self.colours
        if not (found := suggest_splits(planner.context)):
            raise Refused("No new task, commit or long pause lies between the live rounds.")

        def draw(each: Suggestion, width: int) -> Text:
            after = predict(planner.split_would(each.key), planner.context)
            return spread(
                Text(f"round {each.key:<5} {each.reason}"),
                Text(f"~{after.after:,} ({after.change}) ", colours.good),
                width,
            )

        def split_at(each: Suggestion) -> None:
            self.go_to(each.key)
            self.apply(planner.split_would(each.key))

        self.show(Pick("Good places to split", found[::-1], draw, hint="enter split there"), split_at)

    def action_compare(self) -> None:
        from inspector.ui.screens.strategies import StrategiesScreen

        self.show(StrategiesScreen(self.workspace), lambda chosen: self.apply(*chosen))

    def action_target(self) -> None:
        from inspector.compaction.fit import fit_to_target
        from inspector.ui.screens.dialogs import Ask

        def fit(answer: str) -> None:
            if (target := parse_tokens(answer)) is None:
                raise BadInput(f"“{answer}” is no number of tokens, such as 80k.")
            workspace, plan = self.workspace, self.planner.plan
            base = edits.mark(plan, workspace.context, plan.summarised, Fate.KEEP)
            self.job("target", lambda: fit_to_target(workspace, target, base).plan, self.apply)

        self.show(
            Ask("Target", f"The context is {self.workspace.gauge.tokens:,} tokens. Get under how many? (80k)"), fit
        )

    def action_save_plan(self) -> None:
        from inspector.plan import storage
        from inspector.ui.screens.dialogs import Ask

        def save(name: str) -> None:
            path = Path(name).expanduser().absolute()
            self.job("save", lambda: storage.save(plan, path), lambda _: self.tell(f"Saved {path}"))

        plan = self.planner.plan
        self.show(Ask("Save the plan", "inspector compact SESSION --plan FILE applies it.", "plan.json"), save)

    def action_preview(self, write: bool = False) -> None:
        from inspector.ui.screens.preview.screen import PreviewScreen

        workspace, planner = self.workspace, self.planner
        if not self._changes:
            raise Refused("There is no plan yet: s splits at the cursor, c compares strategies.")
        self._fix_split()
        self.show(PreviewScreen(workspace, planner.plan, self._notes, write), self.go_to)
