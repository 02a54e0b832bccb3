"""Colours, and the few ways in which text is put on the screen. Transcript text never meets a markup parser."""

from functools import lru_cache
from typing import NamedTuple

from rich.text import Text
from textual.dom import DOMNode
from textual.theme import Theme

from inspector.text import one_line, replace_controls, sanitise_for_terminal


class Colours(NamedTuple):
    text: str
    muted: str
    faint: str
    accent: str
    good: str
    warning: str
    high: str
    bad: str
    summary: str
    teal: str
    cursor: str  # a background

    def level(self, name: str) -> str:
        by_level = {"warning": self.warning, "error": self.warning, "auto_compact": self.high, "blocking": self.bad}
        return by_level.get(name, self.accent)


DARK = Colours(*"#d8dee9 #8f99ab #465066 #6cb0f5 #8fcf8a #e8c468 #f2975a #f4717f #bb9af7 #5ccfc6 #2b3650".split())  # noqa: SIM905
LIGHT = Colours(*"#222834 #5c6678 #b4bccb #1c66c2 #26772e #936a00 #bd5410 #c42839 #7142c4 #0a7a73 #d6e3f7".split())  # noqa: SIM905


def _theme(name: str, colours: Colours, background: str, surface: str, panel: str) -> Theme:
    return Theme(
        name=name,
        primary=colours.accent,
        secondary=colours.summary,
        accent=colours.accent,
        warning=colours.warning,
        error=colours.bad,
        success=colours.good,
        foreground=colours.text,
        background=background,
        surface=surface,
        panel=panel,
        dark=colours is DARK,
        variables={"footer-background": panel, "border-blurred": colours.faint, "scrollbar": colours.faint},
    )


THEMES = {
    "dark": _theme("inspector-dark", DARK, "#14171f", "#1b202b", "#222838"),
    "light": _theme("inspector-light", LIGHT, "#fbfbfd", "#f1f3f8", "#e6eaf2"),
}


def colours_of(node: DOMNode) -> Colours:
    return DARK if node.app.current_theme.dark else LIGHT


def plain(text: str, style: str = "") -> Text:
    return Text(sanitise_for_terminal(text), style)


def guarded(text: Text) -> Text:
    """The last stop before the terminal, for any field that was not passed through `plain` or `cell`."""
    text.plain = replace_controls(text.plain)
    return text


def cell(text: str, width: int, style: str = "", right: bool = False) -> Text:
    """One line of exactly that width."""
    return Text(_fitted(text[: 4 * width + 8], max(width, 0), right), style)


@lru_cache(maxsize=2048)
def _fitted(text: str, width: int, right: bool) -> str:
    line = Text(one_line(text, width + 2))
    line.truncate(width, overflow="ellipsis")
    line.align("right" if right else "left", width)
    return line.plain


def spread(left: Text, right: Text, width: int) -> Text:
    """Both on one line. The left one gives way."""
    left = left.copy()
    left.truncate(max(width - right.cell_len - 1, 0), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)


def meter(share: float, width: int, colour: str, colours: Colours) -> Text:
    filled = min(max(round(share * width), int(share > 0)), width)
    return Text.assemble(("━" * filled, colour), ("─" * (width - filled), colours.faint))


def level_word(level: str) -> str:
    return level.replace("_", "-").upper()
