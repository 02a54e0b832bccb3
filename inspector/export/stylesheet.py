"""Turns `style.css` into a stylesheet that picture viewers understand too.

Renderers such as resvg know neither CSS variables nor media queries, and paint in black whatever uses a variable. So
the rules are written out twice with plain colours: the light ones for everybody, then the dark ones for browsers.
"""

import re
from pathlib import Path

_DARK_QUERY = "@media (prefers-color-scheme: dark)"
_DARK_BLOCK = re.compile(re.escape(_DARK_QUERY) + r" \{.*?\n\}\n", re.DOTALL)
_DEFINITION = re.compile(r"\s*(--[\w-]+): ([^;]+);")
_USE = re.compile(r"var\((--[\w-]+)\)")


def stylesheet() -> str:
    """Return the rules of `style.css`, with no variable left."""
    css = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    without_dark = _DARK_BLOCK.sub("", css)
    light, dark = dict(_DEFINITION.findall(without_dark)), dict(_DEFINITION.findall(css))  # The later definition wins.
    rules = _DEFINITION.sub("", without_dark)
    return f"{_filled_in(rules, light)}{_DARK_QUERY} {{\n{_filled_in(rules, dark)}}}\n"


def _filled_in(rules: str, colours: dict[str, str]) -> str:
    return _USE.sub(lambda use: colours[use[1]], rules)
