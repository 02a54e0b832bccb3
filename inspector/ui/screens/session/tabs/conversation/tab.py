"""The Conversation tab, and its keys for the prompt, reply or tool call under the cursor, which is called a *card*.

The *plan* says what a compaction will leave; nothing here changes the transcript.
"""

from typing import ClassVar

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import BindingType

from inspector.api import reading
from inspector.api.reading import Part, Passage
from inspector.api.viewing import record_as_json
from inspector.errors import Refused
from inspector.plan.plan import ReplacementKind
from inspector.transcript.session import Session
from inspector.ui.screens.base import Open, key
from inspector.ui.screens.dialogs import Edit
from inspector.ui.screens.session.state import Change, Search, SessionState
from inspector.ui.screens.session.tabs.base import Tab
from inspector.ui.screens.session.tabs.conversation.layout import Fold
from inspector.ui.screens.session.tabs.conversation.view import Aim, ConversationView


class ConversationTab(Tab):
    """The whole session, history included. ↑ and ↓ move, ← and → go by rounds, and [ and ] by prompts. ❯ is what you
    said, ● a reply, and ▸ something folded, with its tokens at the right. The margin has the round's number, · if it is
    no longer sent, and the plan: ━ kept, ░ summarised, × dropped, ⚑ pinned, ✂ cleared or edited."""

    FIRST_FOCUS = "ConversationView"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "fold", "Open/fold", "Open or fold this call, thought, summary or message", show=True),
        key("left_square_bracket", "screen.find('previous', 'prompt')", "Prev prompt", "Go to the task before", True),
        key("right_square_bracket", "screen.find('next', 'prompt')", "Next prompt", "Go to where this task ends", True),
        key("slash", "screen.find('search')", "Search", "Search, and open the folded blocks that match", show=True),
        key("V", "fold_all", "Open/fold all", "Open everything, or fold it again", show=True),
        key("x", "clear", "Clear", "Clear this result or image in the plan, or else those of the round", show=True),
        key("X", "clear_tool", "Clear tool", "Clear every result of this tool"),
        key("e", "edit", "Edit", "Edit this message or result in the plan", show=True),
        key("left_curly_bracket", "raw", "JSON", "Show the raw records, or the text again"),
        key("y", "copy", "Copy", "Copy the whole text, or the raw records", show=True),
        key("o", "open", "Open", "Open its subagent as a session of its own, or its saved output"),
        key("plus", "more", "More", "Show more of a long text"),
    ]

    def __init__(self, state: SessionState) -> None:
        super().__init__(state)
        self.view = ConversationView(self)

    def compose(self) -> ComposeResult:
        yield self.view

    def redraw(self, change: Change) -> None:
        if Change.SEARCH in change:  # What the user folded would hide the new hits.
            items = self.view.items
            items.folds = {
                key: {name: fold for name, fold in folds.items() if fold.is_open} for key, folds in items.folds.items()
            }
        self.view.catch_up(change)

    def cursor_rested(self) -> None:
        self.view.draw_ahead()

    def go_back(self) -> bool:
        """End a search, unless there is a range to end first."""
        if not self.state.search.hits or self.state.selected:
            return False
        self.state.set_search(Search())
        return True

    def _chosen(self) -> tuple[Session, Passage]:
        card = self.view.viewport.card
        if not (self.state.on_item and card.passage and card.session):
            raise Refused("Move to a message or a tool call.")
        return card.session, card.passage

    def _own_part(self) -> Part:
        """Return the block that a plan could change: a call's result, or else the passage's only block."""
        _, passage = self._chosen()
        if self.view.viewport.card.is_nested:
            raise Refused("A subagent's work is not in this session's context. Only its report is.")
        return passage.parts[-1]

    def _edited_text(self, part: Part) -> str | None:
        replacement = self.state.editor.replacement_of(part.ref)
        return replacement.text if replacement and replacement.how is ReplacementKind.EDITED else None

    @property
    def _fold(self) -> Fold:
        self._chosen()
        viewport = self.view.viewport
        return self.view.items.folds.get(viewport.key, {}).get(viewport.card.name, Fold(viewport.card.is_open))

    def _refold(self, fold: Fold) -> None:
        viewport = self.view.viewport
        self.view.items.fold(viewport.key, viewport.card.name, fold)
        self.view.hold_still()

    def action_fold(self) -> None:
        self._refold(Fold(not self._fold.is_open))
        self.view.aim_at(Aim.CARD)

    def action_fold_all(self) -> None:
        items = self.view.items
        items.opens_all, items.folds = not items.opens_all, {}
        self.view.aim_at(Aim.CARD)

    def action_more(self) -> None:
        self._refold(self._fold._replace(is_open=True, most_lines=self._fold.most_lines * 3))

    def action_raw(self) -> None:
        self._refold(Fold(is_open=True, shows_json=not self._fold.shows_json))
        self.view.aim_at(Aim.CARD)

    def action_clear(self) -> None:
        editor = self.state.editor
        part = None if self.state.selected or self.view.viewport.card.passage is None else self._own_part()
        if part and editor.can_toggle(part.body.block, part.ref):
            editor.toggle_block(self.state.cursor, part.ref)
        else:
            raise SkipAction  # The screen's key of the same name clears the results of the round or the range.

    def action_clear_tool(self) -> None:
        self.state.editor.toggle_tool(self.state.cursor, self._own_part().ref)

    def action_edit(self) -> None:
        part, key, editor = self._own_part(), self.state.cursor, self.state.editor
        editor.check_editable(key, part.ref)
        dialog = Edit("Edit, in the plan", self._edited_text(part) or part.body.text)
        self.page.show(dialog, lambda text: editor.edit_block(key, part.ref, text))

    def action_copy(self) -> None:
        session, passage = self._chosen()
        shows_json, edited = self._fold.shows_json, self._edited_text(passage.parts[-1])

        def read() -> str:
            if shows_json:
                return "\n".join(record_as_json(session, part.entry) for part in passage.parts)
            last = edited or reading.saved_output_of(session, passage) or passage.parts[-1].body.text
            return "\n\n".join([*(part.body.command or part.body.text for part in passage.parts[:-1]), last])

        self.page.job("copy", read, self.page.copy)

    def action_open(self) -> None:
        session, passage = self._chosen()
        result = passage.result
        if not (result and (result.agent_id or result.saved_output)):
            raise Refused("This has no subagent and no saved output.")
        if path := reading.subagent_file(session, passage):
            self.app.post_message(Open(path, self.state.session.config))
        elif reading.saved_output_file(session, passage):
            self._refold(Fold(is_open=True))
            self.view.aim_at(Aim.CARD)
        else:
            raise Refused("Its file is not beside this session.")
