"""A widget for a heading or a status line, whose text depends on the width that it has."""

from collections.abc import Callable

from rich.text import Text
from textual.widget import Widget

from inspector.ui.look import guarded


class Line(Widget):
    """Shows what `draw` returns for its width in terminal cells. `refresh` makes it call `draw` again."""

    DEFAULT_CSS = "Line { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, draw: Callable[[int], Text], id: str) -> None:
        super().__init__(id=id)
        self._draw = draw

    def render(self) -> Text:
        return guarded(self._draw(self.size.width))
