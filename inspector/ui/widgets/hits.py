"""Draws the text of a search hit."""

from rich.text import Text

from inspector.text import one_line
from inspector.ui.look import Colours, cell


def draw_match(excerpt: str, match: str, width: int, colours: Colours) -> Text:
    """Return the excerpt with the match highlighted, without as much of its start as would push that out of view."""
    excerpt, match = one_line(excerpt, 1000), one_line(match, 1000)
    start = excerpt.lower().find(match.lower()) - max((width - len(match)) // 3, 1)
    line = cell(f"…{excerpt[start + 1 :]}" if start > 0 and len(excerpt) > width else excerpt, width)
    line.highlight_words([match], f"bold {colours.warning}", case_sensitive=False)
    return line
