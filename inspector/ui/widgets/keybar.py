"""Shows the main keys of a screen in its last line.

Textual's own footer makes a widget of every key, which slows every start.
"""

from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget

from inspector.ui.look import colours_of


class KeyBar(Widget):
    """Lists the active bindings that have `show` set. A click on one presses its key."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; }"

    def on_mount(self) -> None:
        self.auto_links = False  # The keys can be clicked, but need not look like links.
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        labels = [self._label(binding) for binding in self._shown_bindings()]
        spacious = Text("  ").join(labels)
        return spacious if spacious.cell_len <= self.size.width else Text(" ").join(labels)

    def _shown_bindings(self) -> list[Binding]:
        """Return one binding for each action: its first key, in the place of its last."""
        active_bindings = reversed(self.screen.active_bindings.values())
        by_action = {active.binding.action: active.binding for active in active_bindings}
        if not getattr(self.screen, "can_go_back", True):  # The first screen has none behind it.
            by_action.pop("back", None)
        return [binding for binding in reversed(by_action.values()) if binding.show]

    def _label(self, binding: Binding) -> Text:
        return Text.assemble(
            (self.app.get_key_display(binding), f"bold {colours_of(self).accent}"),
            f" {binding.description}",
            style=Style.from_meta({"@click": f"app.simulate_key({binding.key!r})"}),
        )
