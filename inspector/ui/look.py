"""The app's colours, and the few ways in which text is put on the screen.

Transcript text never meets a markup parser, and loses its control characters here. All widths are in terminal cells,
of which a CJK character fills two. A *level* is the highest of the client's thresholds that a context has reached.
"""

from functools import lru_cache
from typing import NamedTuple

from rich.text import Text
from textual.color import Color
from textual.dom import DOMNode
from textual.theme import Theme

from inspector.plan.plan import Fate
from inspector.text import one_line, replace_controls, sanitise_for_terminal


class Colours(NamedTuple):
    """The colours of one theme, by what they are used for."""

    text: str
    muted: str  # For text that matters less.
    faint: str  # For borders, and for what is no longer in the context.
    accent: str
    good: str
    warning: str
    high: str  # Between `warning` and `bad`.
    bad: str
    summary: str  # For summaries and compactions.
    teal: str  # For names and kinds, with no judgement.
    cursor: str  # The background of the row under the cursor.
    background: str

    def level(self, name: str) -> str:
        """Return the colour of a level, such as "ok" or "auto_compact"."""
        by_level = {"warning": self.warning, "error": self.warning, "auto_compact": self.high, "blocking": self.bad}
        return by_level.get(name, self.accent)

    def fate(self, fate: Fate) -> str:
        """Return the colour of the rounds that a plan keeps, summarises or drops."""
        return {Fate.KEEP: self.good, Fate.SUMMARISE: self.summary, Fate.DROP: self.bad}[fate]

    def quiet(self, colour: str) -> str:
        """Return a colour that lies halfway to the background."""
        return Color.parse(colour).blend(Color.parse(self.background), 0.5).hex


DARK = Colours(
    text="#d8dee9",
    muted="#8f99ab",
    faint="#465066",
    accent="#6cb0f5",
    good="#8fcf8a",
    warning="#e8c468",
    high="#f2975a",
    bad="#f4717f",
    summary="#bb9af7",
    teal="#5ccfc6",
    cursor="#2b3650",
    background="#14171f",
)
LIGHT = Colours(
    text="#222834",
    muted="#5c6678",
    faint="#b4bccb",
    accent="#1c66c2",
    good="#26772e",
    warning="#936a00",
    high="#bd5410",
    bad="#c42839",
    summary="#7142c4",
    teal="#0a7a73",
    cursor="#d6e3f7",
    background="#fbfbfd",
)


def _theme(name: str, colours: Colours, surface: str, panel: str) -> Theme:
    return Theme(
        name=name,
        primary=colours.accent,
        secondary=colours.summary,
        accent=colours.accent,
        warning=colours.warning,
        error=colours.bad,
        success=colours.good,
        foreground=colours.text,
        background=colours.background,
        surface=surface,
        panel=panel,
        dark=colours is DARK,
        variables={"footer-background": panel, "border-blurred": colours.faint, "scrollbar": colours.faint},
    )


THEMES = {
    "dark": _theme("inspector-dark", DARK, "#1b202b", "#222838"),
    "light": _theme("inspector-light", LIGHT, "#f1f3f8", "#e6eaf2"),
}


def colours_of(node: DOMNode) -> Colours:
    """Return the colours of the theme that a widget or screen is shown in."""
    return DARK if node.app.current_theme.dark else LIGHT


def plain(text: str, style: str = "") -> Text:
    """Return any text in one style, without the escapes and controls that a terminal would obey."""
    return Text(sanitise_for_terminal(text), style)


def guarded(text: Text) -> Text:
    """Replace control characters in place and return the text, in case a part did not come from `plain` or `cell`."""
    text.plain = replace_controls(text.plain)
    return text


def cell(text: str, width: int, style: str = "", right: bool = False) -> Text:
    """Return the text as one safe line, cut or padded to exactly that width. `right` aligns it to the right."""
    start = text[: 4 * width + 8]  # This keeps the cache small. The margin allows for white space that collapses.
    return Text(_fitted(start, max(width, 0), right), style)


@lru_cache(maxsize=2048)
def _fitted(text: str, width: int, right: bool) -> str:
    line = Text(one_line(text, width + 2))
    line.truncate(width, overflow="ellipsis")
    line.align("right" if right else "left", width)
    return line.plain


def spread(left: Text, right: Text, width: int) -> Text:
    """Return a line of that width with one text at each end. The left one is cut if both do not fit."""
    left = left.copy()
    left.truncate(max(width - right.cell_len - 1, 0), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)


def whole_clauses(text: str, width: int) -> str:
    """Return as many of a text's clauses, which commas divide, as fit in that width, and the number of the others."""
    clauses = text.split(", ")
    for kept in range(len(clauses) - 1, 0, -1):
        if len(text) <= width:
            break
        text = f"{', '.join(clauses[:kept])} and {len(clauses) - kept} more"
    return text


def short_id(session_id: str | None) -> str:
    """Return the start of a session's id, which is enough to name it in a command."""
    return one_line(session_id or "")[:8]


def meter(share: float, width: int, colour: str, colours: Colours) -> Text:
    """Return a horizontal bar that is filled to a share from 0 to 1. Any share above 0 fills at least one cell."""
    filled = min(max(round(share * width), 1), width) if share > 0 else 0
    return Text.assemble(("━" * filled, colour), ("─" * (width - filled), colours.faint))


def level_meaning(level: str) -> str:
    """Return what a level means for the user, in a few words."""
    meanings = {
        "warning": "nearly full",
        "error": "nearly full",
        "auto_compact": "compacts at the next request",
        "blocking": "too full to send",
    }
    return meanings.get(level, "room left")


def against_ceiling(ceiling: str, auto_compacts: bool, is_past: bool, level: str, colours: Colours) -> Text:
    """Return the words that follow a context's size, such as " of 167K before auto-compact · room left"."""
    event = "auto-compact" if auto_compacts else "blocking"
    return Text.assemble(
        f", past {event} at {ceiling}" if is_past else f" of {ceiling} before {event}",
        (" · ", colours.muted),
        (level_meaning(level), colours.muted if level == "ok" else f"bold {colours.level(level)}"),
    )


def headings(*columns: tuple[str, int]) -> Text:
    """Return the headings of a list, each in its width and one cell apart. One that starts with ">" is set right."""
    return Text(" ").join(cell(title.lstrip(">"), width, right=title.startswith(">")) for title, width in columns)
