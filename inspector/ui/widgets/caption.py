"""The band under the chart of a demo: one caption, and beside it a few lines of numbers or the size in large digits.

A *beat* is a caption with what goes with it. The band keeps one height through a scene, so that the chart stays still.
"""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Digits, Static

from inspector.api.playing import Beat
from inspector.ui.look import plain


class Caption(Horizontal):
    """Shows one beat of a scene, or none."""

    def __init__(self) -> None:
        super().__init__(id="caption")
        self._words, self._lines, self._digits = Static(id="words"), Static(id="lines"), Digits()
        self._size_box = Vertical(self._digits, Static("tokens in the next request"), id="size")

    def compose(self) -> ComposeResult:
        yield self._words
        yield self._lines
        yield self._size_box

    def on_mount(self) -> None:
        self.show(None)

    def show(self, beat: Beat | None) -> None:
        """Show the caption and lines of this beat, or neither."""
        lines = beat.lines if beat else ()
        self._words.update(plain(beat.caption if beat else ""))
        self._lines.update(plain("\n".join(lines)))
        self._lines.display = bool(lines)
        # Under a plan, the size would be taken for what the plan leaves.
        self._size_box.display = not lines and not (beat and beat.plan)
        self.call_after_refresh(self.refresh)  # A part that was painted just as it was hidden leaves letters behind.

    def show_size(self, tokens: int) -> None:
        """Set the large digits, which show while there are no lines and no plan."""
        self._digits.update(f"{tokens:,}")
