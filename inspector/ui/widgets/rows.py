"""A list that draws only the rows in view, however many there are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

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


class Rows(ScrollView, Generic[Row], can_focus=True):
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
            return self.rows

    class Chosen(Moved):
        """Enter, or a double click."""

    def __init__(
        self,
        draw: Callable[[Row, int], Text],
        id: str,
        title: str = "",
        empty: str = "",
        can_stop: Callable[[Row], bool] = lambda _: True,
        follow: Callable[[], object] = lambda: None,
    ) -> None:
        """`follow` is called in the same frame as a move. The `Moved` message arrives a frame or two later."""
        self._drawn: dict[int, Strip] = {}  # by row, so that a scroll draws only what it brings into view
        super().__init__(id=id)
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self.empty = empty
        self.border_title = title
        self._draw, self._can_stop, self._follow = draw, can_stop, follow
        self._frame = 0, Style(), False
        self._strips: LRUCache[object, Strip] = LRUCache(_STRIPS_KEPT)

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row], cursor: int | None = None) -> None:
        """With no cursor given, the view stays where the user has scrolled it."""
        self.rows = rows
        self.cursor = max(min(self.cursor, len(rows) - 1), 0)
        self.virtual_size = Size(1, len(rows))
        if cursor is not None:
            self.place(cursor)
            self.call_after_refresh(self._reveal)
        self.refresh()

    def place(self, cursor: int) -> None:
        before, self.cursor = self.cursor, max(min(cursor, len(self.rows) - 1), 0)
        self._reveal()
        # The rows between them too: a split or a range changes their marks.
        passed = range(min(before, self.cursor), max(before, self.cursor) + 1)
        self._drawn = {at: strip for at, strip in self._drawn.items() if at not in passed}
        first = max(min(before, self.cursor), self.scroll_offset.y)
        self.refresh_lines(first, min(max(before, self.cursor) - first + 1, self.size.height))

    def refresh(self, *regions: Region, **options: bool) -> Self:
        if not regions:
            self._drawn = {}
        return super().refresh(*regions, **options)

    def _reveal(self) -> None:
        self.scroll_to_region(Region(0, max(self.cursor - 1, 0), 1, 3), animate=False, force=True, immediate=True)
        self.vertical_scrollbar.position = self.scroll_y  # It misses a scroll from before it was shown.

    def on_resize(self) -> None:
        self._reveal()

    def render_lines(self, crop: Region) -> list[Strip]:
        frame = self.scrollable_content_region.width, self.rich_style, self.has_focus  # Each is slow to ask for.
        if frame != self._frame or len(self._drawn) > _STRIPS_KEPT:
            self._frame, self._drawn = frame, {}
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if (at := self.scroll_offset.y + y) not in self._drawn:
            self._drawn[at] = self._strip(at)
        return self._drawn[at]

    def _strip(self, at: int) -> Strip:
        colours, (width, base, focused) = colours_of(self), self._frame
        if at >= len(self.rows):
            line = Text(f" {self.empty}" if not at else "", colours.muted)
        else:
            chosen = at == self.cursor
            mark = ("┃" if chosen else " ", colours.accent if focused else colours.muted)
            line = Text.assemble(mark, self._draw(self.rows[at], width - 1))
            if chosen and focused:
                base += Style(bgcolor=colours.cursor)
        looks = (line.plain, *line.spans, line.style, base, width)
        if looks not in self._strips:
            self._strips[looks] = (
                Strip(guarded(line).render(self.app.console)).apply_style(base).crop_extend(0, width, base)
            )
        return self._strips[looks]

    def _go(self, at: int, step: int) -> None:
        at = max(min(at, len(self.rows) - 1), 0)
        onwards = range(at, len(self.rows)) if step > 0 else range(at, -1, -1)
        back = range(at, -1, -1) if step > 0 else range(at, len(self.rows))
        stops = (each for way in (onwards, back) for each in way if self._can_stop(self.rows[each]))
        if self.rows and (stop := next(stops, None)) is not None:
            self.place(stop)
            self._follow()
            self.post_message(self.Moved(self))

    def action_move(self, step: int) -> None:
        self._go(self.cursor + step, step)

    def action_page(self, step: int) -> None:
        self.action_move(step * max(self.scrollable_content_region.height - 1, 1))

    def action_jump(self, at: int) -> None:
        self._go(at % max(len(self.rows), 1), 1)

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None and (at := self.scroll_offset.y + offset.y) < len(
            self.rows
        ):
            self._go(at, 1)
            if event.chain > 1:
                self.action_choose()

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()
