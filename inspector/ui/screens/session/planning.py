"""The keys that edit the plan."""

from dataclasses import replace
from functools import reduce
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from inspector.errors import BadInput, Refused
from inspector.plan import edits
from inspector.plan.plan import Fate, Insert, Plan, Replacement
from inspector.plan.predict import predict
from inspector.text import count_of, parse_tokens
from inspector.transcript.write_spec import AdditionKind
from inspector.ui.look import spread
from inspector.ui.screens.base import key
from inspector.ui.screens.session.forecast import has_files
from inspector.ui.screens.session.keeping import Keeping


class Planning(Keeping):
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
        self.plan_changed()

    def action_direction(self) -> None:
        self.planner.turn()
        self.plan_changed()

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
        from inspector.compaction.redactions import require_found
        from inspector.ui.screens.dialogs import Ask

        def redact(text: str) -> None:
            def retract(why: str) -> None:
                self.planner.retract(text)
                self.plan_changed()
                self.tell(why, warning=True)

            def report(found: int) -> None:
                self.tell(f"A write takes it out: it is in {count_of(found, 'record')}.")

            workspace = self.workspace
            self.apply(edits.redact(self.planner.plan, text))  # At once: a write may come before the count.
            self.job(f"redact {hash(text)}", lambda: require_found(workspace, text), report, retract)

        self._fix_split()
        self.show(Ask("Redact", "The exact text to take out of the new session, hidden copies included."), redact)

    def add_extras(self, kind: AdditionKind, inserts: list[Insert]) -> None:
        """Those that the Preview put in place of the plan's."""
        self.apply(edits.with_inserts(self.planner.plan, kind, inserts))
        if kind is AdditionKind.FILE:
            self.wants_files = bool(inserts)

    def action_history(self, way: str) -> None:
        (self.planner.undo if way == "undo" else self.planner.redo)()
        self.wants_files = has_files(self.planner.plan)
        self.plan_changed()

    def action_reset(self) -> None:
        self.apply(edits.keep_all(self.planner.context))
        self.wants_files = False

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
            planner.start_split(each.key)
            planner.split_at = self._anchor = None
            self.go_to(each.key)
            self.plan_changed()

        self.show(Pick("Good places to split", found[::-1], draw, hint="enter split there"), split_at)

    def action_compare(self) -> None:
        from inspector.ui.screens.strategies import StrategiesScreen

        def adapt(plan: Plan) -> Plan:
            return self.with_files(workspace, manual_edits.onto(plan, workspace.context))

        workspace, manual_edits = self.workspace, self.planner.manual_edits
        self.show(StrategiesScreen(workspace, adapt), self.take_plan)

    def action_target(self) -> None:
        from inspector.compaction.fit import fit_to_target
        from inspector.ui.screens.dialogs import Ask

        def fit(answer: str) -> None:
            if (target := parse_tokens(answer)) is None:
                raise BadInput(f"“{answer}” is no number of tokens, such as 80k.")
            workspace, plan = self.workspace, self.planner.plan
            base = edits.mark(plan, workspace.context, plan.summarised, Fate.KEEP)
            files = self.config.files.max_files if self.wants_files else 0
            base = replace(edits.with_inserts(base, AdditionKind.FILE, []), files_to_restore=files)
            self.job("target", lambda: fit_to_target(workspace, target, base).plan, self.take_plan)

        self.show(
            Ask("Target", f"The context is {self.workspace.status.tokens:,} tokens. Get under how many? (80k)"), fit
        )

    def action_save_plan(self) -> None:
        from inspector.plan import plan_file
        from inspector.ui.screens.dialogs import Ask, typed_path

        def save(name: str) -> None:
            def saved(_: None) -> None:
                self.stored.append(plan)
                self.tell(f"Saved {path}" + ", with the text that it redacts" * bool(plan.redactions))

            plan, path = self.planner.plan, typed_path(name)
            self.job("save", lambda: plan_file.save(plan, path), saved)

        question = Ask("Save the plan", "inspector compact SESSION --plan FILE applies it.", "plan.json")
        self.show(question, lambda name: self.choose_files("save", lambda: save(name)))

    def action_preview(self, write: bool = False) -> None:
        from inspector.ui.screens.preview.screen import PreviewScreen

        def show() -> None:
            self.show(PreviewScreen(self.workspace, planner.plan, write, owner=self), self.go_to)

        planner = self.planner
        if not self._changes:
            raise Refused("There is no plan yet: s splits at the cursor, c compares strategies.")
        self._fix_split()
        self.choose_files("preview", show)
