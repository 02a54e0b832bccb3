"""The foot of every screen: the latest messages, and under them the main keys.

A message takes lines of its own, so it never covers anything. Textual's own footer makes a widget of every key, which
slows every start.
"""

from typing import Protocol, cast

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget

from inspector.ui.look import colours_of
from inspector.ui.messages import MessageLines

_BACK, _HELP = Binding("escape", "back", "Back"), Binding("question_mark", "help", "Help")


class _Page(Protocol):
    """What the footer needs of its screen."""

    can_go_back: bool

    def footer_keys(self) -> list[Binding]: ...


class KeyBar(Widget):
    """Holds the messages and the line of keys."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: auto; }"

    def compose(self) -> ComposeResult:
        yield MessageLines()
        yield KeyLine()


class KeyLine(Widget):
    """Lists as many of the screen's `footer_keys` as fit, and then Back and Help. A click on one presses its key."""

    DEFAULT_CSS = "KeyLine { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; }"

    def on_mount(self) -> None:
        self.auto_links = False  # The keys can be clicked, but need not look like links.
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        page = cast(_Page, self.screen)
        labels = [self._label(binding) for binding in page.footer_keys()]
        ending = Text("  ").join(map(self._label, [_BACK, _HELP] if page.can_go_back else [_HELP]))
        while labels and sum(label.cell_len + 2 for label in labels) + ending.cell_len > self.size.width:
            labels.pop()
        line = Text("  ").join(labels)
        return Text.assemble(line, " " * (self.size.width - line.cell_len - ending.cell_len), ending)

    def _label(self, binding: Binding) -> Text:
        first_key = binding.key.split(",")[0]
        return Text.assemble(
            (self.app.get_key_display(binding.with_key(first_key)), f"bold {colours_of(self).accent}"),
            f" {binding.description}",
            style=Style.from_meta({"@click": f"app.simulate_key({first_key!r})"}),
        )
