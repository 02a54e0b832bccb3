"""The widget that paints the conversation, and moves through it.

An *item* is a round (one request to the model), a summary or an unanswered prompt, and its *key* is the round's
number, a negative number, or 0. A *card* is one of its prompts, replies or tool calls, as drawn. The screen's cursor
names an item; this widget's cursor names a card of that item.
"""

from enum import Enum, auto
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.actions import SkipAction
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from inspector.text import one_line
from inspector.transcript.model import BlockKind, is_round, is_summary
from inspector.ui.look import spread
from inspector.ui.screens.session.state import Change
from inspector.ui.screens.session.tabs.base import Tab
from inspector.ui.screens.session.tabs.conversation.items import DrawnItems
from inspector.ui.screens.session.tabs.conversation.sections import line_of
from inspector.ui.screens.session.tabs.conversation.viewport import Placed, Viewport
from inspector.ui.widgets.listing import can_stop, draw_mark

_ITEMS_AHEAD = 12  # So many are drawn beyond each edge of the view, while the cursor rests.
_WHEEL_ROWS = 3


class Aim(Enum):
    """What to bring into view once the item under the cursor has been drawn."""

    ITEM = auto()  # its first search hit, or else its start
    END = auto()
    CARD = auto()  # the card under the cursor, which has just been opened or folded


class ConversationView(Widget, can_focus=True):
    """One line that says where the cursor is, and below it the cards in view, with the plan's marks in the margin."""

    DEFAULT_CSS = "ConversationView { height: 1fr; background: $background; }"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown,space", "page(1)", show=False),
        Binding("home", "first", show=False),
        Binding("end", "last", show=False),
        Binding("n", "hit(1)", show=False),
        Binding("N", "hit(-1)", show=False),
    ]

    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self._tab, self._state = tab, tab.state
        self.items = DrawnItems(tab, self._items_arrived)
        self.viewport = Viewport(self.items.cards_of, self._key_beside)
        self._aim: Aim | None = None
        self._has_jumped = False  # whether the screen last moved the cursor by more than one round
        self._hit_line = -1  # of the cursor's card, if the cursor came there for a search hit
        self._is_placed = False  # whether the viewport is on an item of the session as last read
        self._is_moving = False  # whether the change that the screen reports is this widget's own
        self._lines: list[Placed] = []
        self._strips: list[Strip] = []
        self._strips_by_content: LRUCache[object, Strip] = LRUCache(512)

    def _key_beside(self, key: int, step: int) -> int | None:
        return self._state.snapshot.rows.key_beside(key, step) if self._state.snapshot else None

    # Keeping up

    def catch_up(self, change: Change) -> None:
        state, viewport = self._state, self.viewport
        if self._is_moving:
            return
        if not self._is_placed or state.rows.place_of(viewport.key) is None:
            viewport.key, viewport.row, self._is_placed = state.cursor, 2, state.on_item
            self._aim = Aim.END if state.following and not state.search.text else Aim.ITEM
        elif Change.SESSION in change and state.following:
            self._aim = Aim.END
        elif viewport.key != state.cursor or (change == Change.CURSOR and state.search.text):
            self._aim, self._has_jumped = Aim.ITEM, abs(state.cursor - viewport.key) > 1
        self.repaint()

    def aim_at(self, aim: Aim) -> None:
        self._aim = aim
        self.repaint()

    def on_resize(self) -> None:
        if self._state.following and self._is_placed and self.viewport.shows_end:
            self._aim = self._aim or Aim.END
        self.repaint()

    def _items_arrived(self) -> None:
        if self._tab.display:
            self.repaint()
            self.draw_ahead()

    def draw_ahead(self) -> None:
        """Have the items in view drawn, and then those just beyond it."""
        if not self._lines:
            return
        keys = self._keys_in_view()
        for edge, step in ((self._lines[0].key, -1), (self._lines[-1].key, 1)):
            key: int | None = edge
            for _ in range(_ITEMS_AHEAD):
                if key is not None and (key := self._key_beside(key, step)) is not None:
                    keys.append(key)
        self.items.draw(keys)

    def _keys_in_view(self) -> list[int]:
        """Return them with the nearest to the cursor first."""
        nearest = sorted(enumerate(self._lines), key=lambda pair: abs(pair[0] - self.viewport.row))
        return list(dict.fromkeys([self.viewport.key, *(placed.key for _, placed in nearest)]))

    def _take_aim(self) -> None:
        viewport, key = self.viewport, self._state.cursor
        cards = self.items.cards_of(key)
        self._hit_line = -1
        if self._aim is Aim.CARD:
            name = f"{viewport.card.name}/"  # The names of a subagent's cards start with that of its call.
            viewport.reveal(0, sum(len(card.lines) for card in cards if f"{card.name}/".startswith(name)))
        elif self._aim is Aim.END:
            viewport.select(key, cards[-1], otherwise_at=0)
            viewport.row = viewport.height - len(cards[-1].lines)
        elif found := next((card for card in cards if card.hits), None):
            viewport.select(key, found, otherwise_at=2)
            self._show_hit(found.hits[0])
        else:
            first = next((index for index, card in enumerate(cards) if card.passage), 0)
            viewport.select(key, cards[first], otherwise_at=2)
            lengths, passage = [len(card.lines) for card in cards], cards[first].passage
            if self._has_jumped and passage and passage.kind is BlockKind.USER:
                viewport.row = viewport.height // 2  # After a jump to a prompt, the end of the task before is in view.
                viewport.reveal(0, lengths[first])
            else:
                viewport.reveal(-sum(lengths[:first]), sum(lengths[first:]))
        if self.items.is_current(key):
            self._aim = None

    def _show_hit(self, line: int) -> None:
        self._hit_line, room = line, self.viewport.height // 3
        self.viewport.reveal(max(line - room, 0), line + room + 1)

    # Painting

    def repaint(self) -> None:
        """Work out what is in view, and paint the rows that have changed. This reads no file."""
        width, height = self.size
        if not (self._is_placed and self._state.on_item and width and height):
            self._lines, self._strips = [], [Strip([Segment(" Nothing has been said in this session yet.")])]
            self.refresh()
            return
        digits = max(len(str(len(self._state.session.transcript.rounds))), 2)
        self.items.width, self.viewport.height = width - digits - 5, max(height - 1, 1)
        if self._aim:
            self._take_aim()
        self._lines = self.viewport.lines()
        self.items.draw(self._keys_in_view())
        before, self._strips = self._strips, [self._heading(width), *self._rows(width, digits)]
        for y in range(height):
            if y >= min(len(before), len(self._strips)) or before[y] is not self._strips[y]:
                self.refresh(Region(0, y, width, 1))

    def _rows(self, width: int, digits: int) -> list[Strip]:
        state, colours, cursor, ground = self._state, self._tab.colours, self.viewport.card, self.rich_style
        live, plan, strips = state.session.transcript.live_items, state.plan, []
        marks = {key: draw_mark(key, key in live, plan, colours) for key in {placed.key for placed in self._lines}}
        for key, card, line in self._lines:
            is_first = line == card.gap and card is next((one for one in self.items.cards_of(key) if one.passage), None)
            has_cursor, mark = card is cursor and line >= card.gap, marks[key]
            looks = (is_first, has_cursor, key in state.selected, mark.plain, ground, width, digits)
            if (strip := self._strips_by_content.get((card, line, looks))) is None:
                margin = Text.assemble(
                    ("┃" if has_cursor else " ", colours.accent),
                    (f"{key if is_first and is_round(key) else '':>{digits}} ", colours.muted),
                    mark if is_first else mark[:1] + " ",
                )
                if key in state.selected:
                    margin.stylize("reverse", 1, digits + 3)
                is_folded_line = has_cursor and line == card.gap and not (card.passage and card.passage.is_speech)
                style = ground + Style(bgcolor=colours.cursor) if is_folded_line else ground
                strip = Strip([*line_of(margin, colours), *card.lines[line]]).apply_style(style)
                strip = self._strips_by_content[card, line, looks] = strip.crop_extend(0, width, ground)
            strips.append(strip)
        return strips

    def _heading(self, width: int) -> Strip:
        """Return the line that names the cursor's item and the prompt that it answers."""
        session, colours, key = self._state.session.transcript, self._tab.colours, self.viewport.key
        name = f"Round {key}" if is_round(key) else "Summary" if is_summary(key) else "Not answered yet"
        words = Text.assemble(("─ ", colours.faint), (name, f"bold {colours.accent}"), (" ─ ", colours.faint))
        if key not in session.live_items:
            words.append_text(Text.assemble(("no longer sent", colours.warning), (" ─ ", colours.faint)))
        turn = session.rounds[key - 1].turn if is_round(key) else 0
        prompt = (
            session.rounds[session.turn_starts[turn - 1] - 1].prompt if 0 < turn <= len(session.turn_starts) else None
        )
        said = [block for block in prompt.blocks if block.kind in (BlockKind.USER, BlockKind.COMMAND)] if prompt else []
        if said:
            words.append(f"❯ {one_line(said[0].target)} ", colours.muted)
        where = Text(f"{key:,} of {len(session.rounds):,} " if is_round(key) else "", colours.muted)
        words.append("─" * (width - where.cell_len - words.cell_len - 1), colours.faint)
        return Strip(line_of(spread(words, where, width), colours)).apply_style(self.rich_style)

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width, self.rich_style)

    # Moving

    def _moved(self) -> None:
        """Tell the screen where the cursor now is. It follows the session only while the end is in view."""
        self._aim, self._is_moving = None, True
        try:
            self._state.move_cursor(self.viewport.key, may_follow=self.viewport.shows_end)
        finally:
            self._is_moving = False
        self.repaint()

    def hold_still(self) -> None:
        """Stop following the session, so that a new round does not scroll away what the user has just opened."""
        if self._state.following:
            self._is_moving = True
            self._state.move_cursor(self._state.cursor, may_follow=False)
            self._is_moving = False
        self.repaint()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._lines)

    def action_step(self, step: int) -> None:
        self._hit_line = -1
        self.viewport.step(step)
        self._moved()

    def action_page(self, step: int) -> None:
        if step > 0 and self.viewport.shows_end:
            self.action_last()
        else:
            self._scroll(step * max(self.viewport.height - 2, 1))

    def _scroll(self, rows: int) -> None:
        if self._lines:
            self._hit_line = -1
            self.viewport.scroll(rows)
            self._moved()

    def action_first(self) -> None:
        self._state.move_cursor(next(row.key for row in self._state.rows if can_stop(row)))
        self.aim_at(Aim.ITEM)

    def action_last(self) -> None:
        self._state.move_cursor(self._state.rows[self._state.rows.last_stop or 0].key)
        self.aim_at(Aim.END)

    def action_hit(self, step: int) -> None:
        """Go to the next hit within this item. If there is none, the screen's key of the same name finds another."""
        viewport = self.viewport
        cards = self.items.cards_of(viewport.key)
        here = (cards.index(viewport.card), self._hit_line)
        hits = [(index, line) for index, card in enumerate(cards) for line in card.hits]
        ahead = [hit for hit in hits[::step] if (hit > here if step > 0 else hit < here)]
        if not ahead:
            raise SkipAction
        index, line = ahead[0]
        viewport.select(viewport.key, cards[index], otherwise_at=2)
        self._show_hit(line)
        self._moved()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-_WHEEL_ROWS)

    async def on_click(self, event: events.Click) -> None:
        """Put the cursor on a card, and open or fold it if the click is on its first line."""
        if 0 < event.y <= len(self._lines):
            key, card, line = self._lines[event.y - 1]
            self.viewport.select(key, card, otherwise_at=event.y - 1 - line)
            self._moved()
            if line == card.gap and card.passage and not (card.passage.is_speech and card.is_open):
                await self.app.run_action("fold", self._tab)
