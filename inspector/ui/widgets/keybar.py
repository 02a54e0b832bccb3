"""The main keys of a screen, in its last line. Textual's footer makes a widget of each, which slows every start."""

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from inspector.ui.look import colours_of


class KeyBar(Widget):
    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; }"

    def on_mount(self) -> None:
        self.auto_links = False  # They are clicked, but need not look like links.
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        shown = {each.binding.action: each.binding for each in reversed(self.screen.active_bindings.values())}
        if not getattr(self.screen, "can_go_back", True):
            shown.pop("back", None)
        parts = [
            Text.assemble(
                (self.app.get_key_display(each), f"bold {colours_of(self).accent}"),
                f" {each.description}",
                style=Style.from_meta({"@click": f"app.simulate_key({each.key!r})"}),
            )
            for each in reversed(shown.values())
            if each.show
        ]
        roomy = Text("  ").join(parts)
        return roomy if roomy.cell_len <= self.size.width else Text(" ").join(parts)
