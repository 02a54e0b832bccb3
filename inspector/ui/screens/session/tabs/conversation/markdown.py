"""Renders a transcript's Markdown with Rich, so that no text is lost and none becomes a link or an escape."""

from functools import cache
from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.theme import Theme

from inspector.text import sanitise_for_terminal
from inspector.ui.look import DARK, LIGHT, Colours
from inspector.ui.widgets.content import highlighted

# Rich would drop HTML, such as `<div>`, and the addresses of images and references. An entity could spell a control.
_PARSER = MarkdownIt().enable(["table", "strikethrough"])
_PARSER.disable(["html_block", "html_inline", "image", "reference", "entity", "lheading"])


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = highlighted(self.text.plain, self.lexer_name, DARK if self.theme == "dark" else LIGHT)
        code.rstrip()
        yield Padding(code, (0, 1), style="markdown.code_block")


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"  # Rich would cut a long word, such as a path.
            yield table


class _Markdown(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }


def tint(colour: str, colours: Colours) -> str:
    """Return a background with a trace of that colour."""
    return colours.quiet(colours.quiet(colours.quiet(colour)))


@cache
def console_for(colours: Colours) -> Console:
    """Return a console that only renders, with the theme's colours for Markdown."""
    styles = {f"h{level}": f"bold {colours.accent}" for level in range(1, 7)} | {
        "code": colours.teal,
        "code_block": f"on {tint(colours.muted, colours)}",
        "block_quote": f"italic {colours.muted}",
        "item.bullet": colours.accent,
        "item.number": colours.accent,
        "hr": colours.faint,
        "link": colours.accent,
        "link_url": colours.muted,
        "table.border": colours.faint,
        "table.header": "bold",
    }
    theme = Theme({f"markdown.{name}": style for name, style in styles.items()})
    return Console(theme=theme, width=80, height=25, legacy_windows=False, markup=False, emoji=False, highlight=False)


def markdown_lines(text: str, width: int, colours: Colours, style: str = "none") -> list[list[Segment]]:
    """Return the rendered lines. A line break in the text stays one, as it does in the clients."""
    document = _Markdown("", code_theme="dark" if colours is DARK else "light", style=style, hyperlinks=False)
    document.parsed = _PARSER.parse(sanitise_for_terminal(text).expandtabs(4))
    for token in document.parsed:
        for child in token.children or ():
            if child.type == "softbreak":
                child.type = "hardbreak"
    console = console_for(colours)
    lines = console.render_lines(document, console.options.update_width(width), pad=False)
    filled = [index for index, line in enumerate(lines) if any(segment.text.strip() for segment in line)]
    return lines[filled[0] : filled[-1] + 1] if filled else []
