"""Shows a draft, lets the user edit it, and keeps the edits safe."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import PureWindowsPath
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.timer import Timer
from textual.widgets import TextArea

from inspector.api import saved_drafts
from inspector.compaction.cautions import cautions
from inspector.compaction.draft import Draft, offline_draft, request_for
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan.plan import Insert, Plan
from inspector.plan.predict import describe_plan
from inspector.summary.losses import Loss, with_loss
from inspector.summary.required_parts import complete
from inspector.summary.sections import TITLES, Summary, parse
from inspector.text import one_line, sanitise_for_terminal
from inspector.transcript.redaction import redact_excerpts
from inspector.ui.editor import edit_outside
from inspector.ui.look import cell, plain, spread
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.dialogs import menu
from inspector.ui.screens.preview.notices import Notices, draw_sizes, idle_edits
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.losses import draw_loss
from inspector.ui.widgets.rows import Rows

_SETTLE_SECONDS = 0.3
_KEEP_MINE, _START_AGAIN = "Keep my text, and add what it lacks for these rounds", "Discard it and summarise again"

Part = int | Insert  # a section's position, or something that the plan adds

_redacted = lru_cache(maxsize=64)(redact_excerpts)  # Each key paints all the parts.


class DraftEditor(Page[int]):
    """Dismissed with a round to go to."""

    HELP_TITLE = "Edit"
    AUTO_FOCUS = "#parts"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("e", "edit", "Edit", "Edit this section here (also enter; esc ends it)", show=True),
        key("E", "edit_outside", "$EDITOR", "Edit the whole summary in $EDITOR"),
        key(
            "a,plus", "add_loss", "Add loss", "Put the chosen loss into the summary; enter goes to its round", show=True
        ),
        key("y", "copy", "Copy", "Copy the summary"),
    ]

    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        super().__init__()
        self.workspace, self.plan = workspace, plan
        self.summary: Summary | None = None
        self.draft: Draft | None = None  # lags behind the summary while the user types
        self.own = False  # the summary was edited or paid for, so it is saved and not replaced without asking
        self.status = "Summarising…" if plan.summarised else ""
        self.parts = Rows[Part](self._draw_part, "parts", "Sections", "Nothing is added.")
        self.losses = Rows(self._draw_loss, "losses", "Would be lost")
        self.notices = Notices()
        self._warnings: list[str] = []
        self.editor = TextArea(id="editor", read_only=True, highlight_cursor_line=False)
        self._shown: tuple[Part | None, str] = (None, "")
        self._timer: Timer | None = None
        self._saving = threading.Lock()
        self._unsaved = False

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        with Horizontal(id="panes"):
            yield Vertical(self.parts, self.losses, id="side")
            yield self.editor
        yield self.notices
        yield KeyBar()

    def on_mount(self) -> None:
        self.say(self.status)
        if self.plan.summarised:
            path, config = self.workspace.session.path, self.workspace.config
            self.job("draft", lambda: saved_drafts.load_draft(path, config), self._take_saved, self._draft_unread)
        else:
            self.settle()

    def on_unmount(self) -> None:
        with suppress(OSError):  # The user was told when an earlier save failed.
            self.save()

    def say(self, status: str) -> None:
        self.status = status
        self.notices.show("\n".join(filter(None, [status, idle_edits(self.plan)])), self._warnings)
        self.query(Line).refresh()

    def as_written(self, text: str) -> str:
        return _redacted(text, self.plan.redactions)

    def _draft_unread(self, why: str) -> None:
        self.tell(why, warning=True)
        self.start_offline()

    def _take_saved(self, saved: saved_drafts.SavedDraft | None) -> None:
        if saved is None:
            self.start_offline()
        elif saved.covered == self.plan.summarised:
            self.set_summary(saved.summary, own=True, status="This is the summary as you left it; o starts again.")
        else:
            about = "You have an edited summary of other rounds. Esc leaves it as it is."
            question = menu("Your edits", [_KEEP_MINE, _START_AGAIN], about)
            self.app.push_screen(question, lambda choice: self.deliver(self._resolve, saved, choice))

    def _resolve(self, saved: saved_drafts.SavedDraft, choice: str | None) -> None:
        if choice is None:
            self.dismiss(None)
        elif choice == _START_AGAIN:
            self.start_offline(discard=True)
        else:
            work = partial(complete, saved.summary, request_for(self.workspace, self.plan))
            self.job("draft", work, lambda summary: self.set_summary(summary, own=True))

    def start_offline(self, instructions: str = "", discard: bool = False) -> None:
        def work() -> Draft:
            draft = offline_draft(self.workspace, replace(self.plan, instructions=instructions))
            if discard:
                self.discard_saved()
            return draft

        def take(draft: Draft) -> None:
            assert isinstance(draft.summary, Summary)
            self.set_summary(draft.summary, own=False)

        self.job("draft", work, take)

    def set_summary(self, summary: Summary, own: bool, status: str = "") -> None:
        self.summary, self.own, self._unsaved = summary, own, own
        self.say(status)
        self.list_parts()
        self.settle()

    def list_parts(self) -> None:
        self.parts.show([*(range(len(TITLES)) if self.summary else ()), *self.plan.inserts])
        self.show_part()

    def current(self) -> Draft:
        if self.plan.summarised and self.summary is None:
            raise Refused("The summary is not ready yet.")
        return Draft(self.workspace, self.plan, self.summary or "")

    def settle(self) -> None:
        """Saves the edits, and works out the size and the losses again."""
        draft = self.current()

        def work() -> tuple[Draft, list[Loss], list[str]]:
            return draft, draft.losses, [notice.text for notice in cautions(draft)]

        self.job("save", self.save)
        self.job("settle", work, lambda found: self.settled(*found))

    def settled(self, draft: Draft, losses: list[Loss], warnings: list[str]) -> None:
        self.draft, self._warnings = draft, warnings[::-1]
        self.losses.empty, self.losses.border_title = "Nothing that we can tell.", f"Would be lost: {len(losses)}"
        self.losses.show(losses)
        if not self.summary:
            self.list_parts()
        self.say(self.status)

    def save(self) -> None:
        with self._saving:
            if self._unsaved and (summary := self.summary):
                saved_drafts.save_draft(
                    self.workspace.session.path, saved_drafts.SavedDraft(self.plan, summary), self.workspace.config
                )
                self._unsaved = summary is not self.summary

    def discard_saved(self) -> None:
        with self._saving:
            self._unsaved = False
            saved_drafts.discard_draft(self.workspace.session.path, self.workspace.config)

    @on(Rows.Moved, "#parts")
    def show_part(self) -> None:
        part = self.parts.current
        if part is None:
            self.display_text(
                "The plan",
                "\n".join([f"{describe_plan(self.plan, self.workspace.context).capitalize()}.", *self.plan.reasons]),
            )
        elif isinstance(part, Insert):
            self.display_text(part.target or part.kind, part.text)
        elif self.summary:
            self.display_text(f"{part + 1}. {TITLES[part]}", self.summary.sections[part], part)

    def display_text(self, title: str, text: str, section: int | None = None) -> None:
        self._shown = section, sanitise_for_terminal(self.as_written(text))
        self.editor.border_title = plain(one_line(self.as_written(title)))
        self.editor.read_only = section is None
        self.editor.load_text(self._shown[1])

    def on_text_area_changed(self) -> None:
        section, before = self._shown
        if isinstance(section, int) and self.summary and self.editor.text != before:
            self._shown = section, self.editor.text
            self.summary = self.summary.with_section(section, self.editor.text)
            self.own = self._unsaved = True
            self.parts.refresh()
            self.say("")
            if self._timer:
                self._timer.stop()
            self._timer = self.set_timer(_SETTLE_SECONDS, self.settle)

    def _draw_loss(self, loss: Loss, width: int) -> Text:
        return draw_loss(loss, width, self.as_written(self.workspace.session.header.cwd), self.colours)

    def _draw_part(self, part: Part, width: int) -> Text:
        if isinstance(part, Insert):
            name, text = f"+ {PureWindowsPath(self.as_written(part.target)).name or part.kind}", part.text
        else:
            name, text = f"{part + 1} {TITLES[part]}", self.summary.sections[part] if self.summary else ""
        size = f"~{self.workspace.context.estimator.text(self.as_written(text)):,}"
        return Text.assemble(cell(name, width - 8), cell(size, 7, self.colours.muted, True))

    def _heading(self, width: int) -> Text:
        colours, status, draft = self.colours, self.workspace.status, self.draft
        title = Text.assemble(("Preview  ", "bold"), plain(describe_plan(self.plan, self.workspace.context)))
        if draft is None:
            return title
        prediction, size = draft.prediction, self.workspace.context.estimator.text
        typed = (
            size(self.summary.text) - size(draft.summary.text)
            if self.summary and isinstance(draft.summary, Summary)
            else 0
        )
        sizes = draw_sizes(replace(prediction, after=prediction.after + typed), status, width, colours)
        return Text("\n").join([spread(title, Text("edits saved" if self.own else "", colours.good), width), *sizes])

    def editable(self) -> Summary:
        if self.summary is None:
            raise Refused("There is no summary here to change.")
        return self.summary

    @on(Rows.Chosen, "#parts")
    def action_edit(self) -> None:
        self.editor.focus()

    def action_back(self) -> None:
        if self.editor.has_focus:
            self.parts.focus()
        else:
            super().action_back()

    def action_edit_outside(self) -> None:
        summary = Summary(tuple(map(self.as_written, self.editable().sections)))
        text = edit_outside(self.app, summary.text, self.workspace.config)
        if text.strip() != summary.text.strip():
            # With a heading gone, nothing is thrown away: all of it goes under the first.
            whole = Summary((text.strip(), *[""] * (len(TITLES) - 1)))
            self.set_summary(
                parse(text) or whole,
                own=True,
                status="" if parse(text) else "A heading is missing, so all is in section 1.",
            )

    def action_add_loss(self) -> None:
        summary = self.editable()
        if (loss := self.losses.current) is None:
            raise Refused("Nothing is listed as lost.")
        self.losses.show([each for each in self.losses.rows if each is not loss])
        self.set_summary(with_loss(summary, loss), own=True, status=f"Added: {loss.text}")

    @on(Rows.Chosen, "#losses")
    def _go_to_loss(self) -> None:
        if self.losses.current and self.losses.current.round:
            self.dismiss(self.losses.current.round)

    def action_copy(self) -> None:
        self.copy(self.current().text)
