"""Builds HTML and SVG elements in which a plain string is always escaped, so that no transcript can inject markup."""

from html import escape

from inspector.text import sanitise_for_terminal


class Markup(str):
    """A string that is markup already, and that `tag` therefore does not escape."""


def tag(selector: str, *children: str, **attributes: str | float) -> Markup:
    """Return an element with its children and attributes. An empty attribute is left out.

    The selector is the element's name followed by any classes, as in `text.muted`. An underscore in an attribute's
    name stands for a hyphen.
    """
    content = "".join(child if isinstance(child, Markup) else _escape(child) for child in children)
    return Markup(f"{opening_tag(selector, **attributes)}{content}</{selector.partition('.')[0]}>")


def opening_tag(selector: str, **attributes: str | float) -> Markup:
    """Return the start of an element as `tag` writes it, which is all of an HTML element such as `br`."""
    opening, *classes = selector.split(".")
    for key, value in {"class": " ".join(classes), **attributes}.items():
        text = f"{value:.1f}" if isinstance(value, float) else str(value)
        if text:
            opening += f' {key.replace("_", "-")}="{_escape(text)}"'
    return Markup(f"<{opening}>")


def _escape(text: str) -> str:
    # Sanitising takes care of the other characters that XML forbids.
    return escape(sanitise_for_terminal(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd"))
