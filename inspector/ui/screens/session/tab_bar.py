"""The line that names the tabs of the Session screen, with the session's model and window at its end."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from inspector.api.viewing import short_name
from inspector.quantities import abbreviate
from inspector.text import one_line
from inspector.ui.look import colours_of, spread
from inspector.ui.screens.session.state import SessionState


class TabBar(Widget):
    """Shows each tab with its number, which is also its key. A click opens it."""

    DEFAULT_CSS = "TabBar { height: 1; padding: 0 1 0 0; background: $surface; text-wrap: nowrap; }"

    def __init__(self, titles: Sequence[str], state: SessionState) -> None:
        super().__init__()
        self.open_title = titles[0]
        self.auto_links = False
        self._titles, self._state = titles, state

    def render(self) -> Text:
        colours, tabs = colours_of(self), Text()
        for number, title in enumerate(self._titles, 1):
            if title == self.open_title:
                label = Text(f" {number} {title} ", f"bold reverse {colours.accent}")
            else:
                label = Text.assemble((f" {number} ", f"bold {colours.accent}"), f"{title} ")
            label.stylize(Style.from_meta({"@click": f"screen.open_tab({title!r})"}))
            tabs.append(label)
        fitting = [facts for facts in self._facts() if tabs.cell_len + len(facts) < self.size.width]
        return spread(tabs, Text(fitting[0], colours.muted), self.size.width) if fitting else tabs

    def _facts(self) -> list[str]:
        """Return the model and the window in words, in the longest form first."""
        if self._state.snapshot is None:
            return []
        status = self._state.snapshot.status
        model = one_line(short_name(status.session.model), 30)
        window = f"{abbreviate(status.limits.window)} window{' (inferred)' if status.limits.inferred else ''}"
        return [f"{model} · {window}", window] if model else [window]
