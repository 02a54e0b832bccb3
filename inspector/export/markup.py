"""Markup in which a plain string is always text."""

from html import escape

from inspector.text import sanitise_for_terminal

_NOT_XML = {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}


class Markup(str):
    """Built by `tag`, and so not escaped again."""


def tag(name: str, *children: str, **attributes: str | float) -> Markup:
    """`name` may carry classes, as in `text.muted`. An underscore in an attribute's name is a hyphen."""
    name, *classes = name.split(".")
    pairs = {"class": " ".join(classes), **attributes}.items()
    values = (
        (key.replace("_", "-"), f"{value:.1f}" if isinstance(value, float) else str(value)) for key, value in pairs
    )
    opening = "".join(f' {key}="{_text(value)}"' for key, value in values if value)
    inside = "".join(child if isinstance(child, Markup) else _text(child) for child in children)
    return Markup(f"<{name}{opening}>{inside}</{name}>")


def _text(text: str) -> str:
    return escape(sanitise_for_terminal(text).translate(_NOT_XML))
