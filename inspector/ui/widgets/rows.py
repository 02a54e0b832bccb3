"""A list with a cursor that draws only the rows in view, however many there are.

Textual's own lists take seconds to fill with a long session. A `Strip` is Textual's form of one rendered line.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from inspector.ui.look import colours_of, guarded

Row = TypeVar("Row")
_STRIPS_KEPT = 256
_HEADINGS = -1  # stands for the headings where the index of a row is expected


class _Appearance(NamedTuple):
    """What all rows of one paint share. Textual is slow to tell each of these, so they are asked for once."""

    width: int
    style: Style
    focused: bool


class Rows(ScrollView, Generic[Row], can_focus=True):
    """Shows any sequence, one line for each element. Call `refresh` when a row would now be drawn differently."""

    DEFAULT_CSS = "Rows { overflow-x: hidden; scrollbar-size-vertical: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class Moved(Message):
        """The user has moved the cursor."""

        rows: "Rows[Any]"

        @property
        def control(self) -> "Rows[Any]":
            """The list, which Textual's `on` decorator matches its selector against."""
            return self.rows

    class Chosen(Moved):
        """The user has pressed Enter on a row, or double-clicked it."""

    def __init__(
        self,
        draw: Callable[[Row, int], Text],
        id: str,
        title: str = "",
        empty: str = "",
        can_stop: Callable[[Row], bool] = lambda _: True,
        follow: Callable[[], object] = lambda: None,
        headings: Callable[[int], Text] | None = None,
    ) -> None:
        """`draw` returns a row's line for a width in terminal cells, and `empty` is shown while there are no rows.

        The cursor skips the rows that `can_stop` rejects. `follow` is called in the same frame as a move by the user,
        whereas the `Moved` message arrives a frame or two later. `headings` returns a line that stays above the rows.
        """
        self._strips_by_index: dict[int, Strip] = {}  # With these, a scroll draws only what it brings into view.
        super().__init__(id=id)
        self.rows: Sequence[Row] = ()
        self.cursor = 0  # An index into `rows`.
        self.empty = empty
        self.border_title = title
        self._draw = draw
        self._can_stop = can_stop
        self._follow = follow
        self._headings = headings
        self._heading_lines = 1 if headings else 0
        self._appearance = _Appearance(0, Style(), focused=False)
        # These outlive a `refresh`, so that a line which comes out the same is not rendered again.
        self._strips_by_content: LRUCache[object, Strip] = LRUCache(_STRIPS_KEPT)

    @property
    def current(self) -> Row | None:
        """The row under the cursor, or None if the list is empty."""
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row], cursor: int | None = None) -> None:
        """Replace the rows. With no `cursor`, the view stays where the user has scrolled it."""
        self.rows = rows
        self.cursor = self._nearest_index(self.cursor)
        self.virtual_size = Size(1, len(rows) + self._heading_lines)
        if cursor is not None:
            self.place(cursor)
            self.call_after_refresh(self._reveal_cursor)
        self.refresh()

    def place(self, cursor: int) -> None:
        """Put the cursor on the row with this index and scroll to it, without posting `Moved`."""
        before, self.cursor = self.cursor, self._nearest_index(cursor)
        self._reveal_cursor()
        # The rows that it passed are drawn again too, as a selection that follows the cursor changes their marks.
        passed = range(min(before, self.cursor), max(before, self.cursor) + 1)
        self._strips_by_index = {index: strip for index, strip in self._strips_by_index.items() if index not in passed}
        first_in_view = max(passed.start, self.scroll_offset.y)
        self.refresh_lines(first_in_view + self._heading_lines, min(passed.stop - first_in_view, self.size.height))

    def refresh(self, *regions: Region, **options: bool) -> Self:
        """Repaint the regions or, if none is given, draw every row in view anew."""
        if not regions:
            self._strips_by_index = {}
        return super().refresh(*regions, **options)

    def _nearest_index(self, index: int) -> int:
        return max(min(index, len(self.rows) - 1), 0)

    def _reveal_cursor(self) -> None:
        with_neighbours = Region(0, max(self.cursor - 1, 0), 1, 3 + self._heading_lines)
        self.scroll_to_region(with_neighbours, animate=False, force=True, immediate=True)
        self.vertical_scrollbar.position = self.scroll_y  # The scrollbar misses a scroll from before it was shown.

    def on_resize(self) -> None:
        self._reveal_cursor()

    def render_lines(self, crop: Region) -> list[Strip]:
        appearance = _Appearance(self.scrollable_content_region.width, self.rich_style, self.has_focus)
        if appearance != self._appearance or len(self._strips_by_index) > _STRIPS_KEPT:
            self._appearance = appearance
            self._strips_by_index = {}
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index = _HEADINGS if y < self._heading_lines else self.scroll_offset.y + y - self._heading_lines
        if index not in self._strips_by_index:
            self._strips_by_index[index] = self._render_row(index)
        return self._strips_by_index[index]

    def _render_row(self, index: int) -> Strip:
        colours = colours_of(self)
        width, style, focused = self._appearance
        if index == _HEADINGS and self._headings:
            line = Text.assemble(" ", self._headings(width - 1))
            style += Style(color=colours.muted, bgcolor=self.app.current_theme.surface)
        elif index >= len(self.rows):
            line = Text(f" {self.empty}" if index == 0 else "", colours.muted)
        else:
            has_cursor = index == self.cursor
            mark = ("┃" if has_cursor else " ", colours.accent if focused else colours.muted)
            line = Text.assemble(mark, self._draw(self.rows[index], width - 1))
            if has_cursor and focused:
                style += Style(bgcolor=colours.cursor)
        content = (line.plain, *line.spans, line.style, style, width)
        if content not in self._strips_by_content:
            strip = Strip(guarded(line).render(self.app.console))
            self._strips_by_content[content] = strip.apply_style(style).crop_extend(0, width, style)
        return self._strips_by_content[content]

    def _move_to(self, index: int, direction: int) -> None:
        """Move to the first row from `index` on where the cursor can stop: in that direction, or else in the other."""
        if not self.rows:
            return
        index = self._nearest_index(index)
        downwards, upwards = range(index, len(self.rows)), range(index, -1, -1)
        for candidate in chain(downwards, upwards) if direction > 0 else chain(upwards, downwards):
            if self._can_stop(self.rows[candidate]):
                self.place(candidate)
                self._follow()
                self.post_message(self.Moved(self))
                return

    def action_move(self, step: int) -> None:
        self._move_to(self.cursor + step, step)

    def action_page(self, step: int) -> None:
        self.action_move(step * max(self.scrollable_content_region.height - self._heading_lines - 1, 1))

    def action_jump(self, index: int) -> None:
        """Move to the row with this index, where -1 is the last."""
        self._move_to(index % max(len(self.rows), 1), 1)

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y < self._heading_lines:  # The click was on the border or the headings.
            return
        index = self.scroll_offset.y + offset.y - self._heading_lines
        if index < len(self.rows):
            self._move_to(index, 1)
            if event.chain > 1:  # It was a double click.
                self.action_choose()

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()
