"""Draws one text of an opened passage as wrapped lines: Markdown, code, a diff, or only what is around search hits.

A text may be many megabytes long, so only a bounded part of it is ever drawn. Workers call these functions.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from inspector.api.reading import Form, Section
from inspector.quantities import count_of
from inspector.text import sanitise_for_terminal
from inspector.ui.look import Colours
from inspector.ui.screens.session.tabs.conversation.markdown import console_for, markdown_lines, tint
from inspector.ui.widgets.content import highlighted

Line = list[Segment]
_CHARS_A_LINE = 200  # What is drawn ends after this many characters for each line that it may have.
_MOST_STYLED_CHARS = 200_000
_WIDEST_PROSE = 116  # cells; longer lines are hard to read
_MOST_HITS = 30
_LINES_AROUND_HIT = 2
_CHARS_AROUND_HIT = 300
_CHARS_A_SCAN = 2**18  # A scan holds the interpreter, so a long text is searched in pieces.


def line_of(text: Text, colours: Colours) -> Line:
    """Return a text that is one sanitised line as segments."""
    console = console_for(colours)
    return list(Segment.apply_style(text.render(console), console.get_style(text.style or "none")))


def wrapped(text: Text, width: int, colours: Colours) -> list[Line]:
    return [line_of(line, colours) for line in text.wrap(console_for(colours), width, overflow="fold")]


def section_lines(
    section: Section, width: int, colours: Colours, most_lines: int, search: str, style: str
) -> list[Line]:
    """Return the start of a text, then what is around each later hit, and a line for what is left out between them."""
    text = section.text
    shown = len("\n".join(text[: most_lines * _CHARS_A_LINE].split("\n", most_lines)[:most_lines]))
    lines = _styled(section._replace(text=text[:shown]), width, colours, style) if shown else []
    for hit in islice(_hits(text, search, max(shown - len(search) + 1, 0)), _MOST_HITS):
        if hit + len(search) <= shown:
            continue
        start, end = _around(text, hit, hit + len(search))
        start = min(max(start, shown), hit)
        lines += _left_out(text, shown, start, "", colours)
        form = Form.PLAIN if section.form is Form.MARKDOWN else section.form
        lines += _styled(section._replace(form=form, text=text[start:end].strip("\n")), width, colours, style)
        shown = end
    return lines + _left_out(text, shown, len(text), " · + shows more" if most_lines else " · enter opens it", colours)


def holds(text: str, search: str) -> bool:
    return next(_hits(text, search, 0), None) is not None


def mark_hits(lines: list[Line], search: str, colours: Colours) -> list[int]:
    """Highlight the search text in place, also where it is wrapped. Return the index of each line where it starts."""
    if not search.strip():
        return []
    plain = "\n".join("".join(segment.text for segment in line) for line in lines)
    pattern = r"(?:\s*\n\s*)?".join(r"\s+" if piece.isspace() else re.escape(piece) for piece in _pieces(search))
    matches = list(re.finditer(pattern, plain, re.IGNORECASE))
    if not matches:
        return []
    text = Text("\n").join(Text.assemble(*((part.text, part.style or "") for part in line)) for line in lines)
    for match in matches:
        text.stylize(Style(color=colours.warning, bgcolor=colours.background, bold=True, reverse=True), *match.span())
    lines[:] = [line_of(line, colours) for line in text.split("\n", allow_blank=True)]
    return sorted({plain.count("\n", 0, match.start()) for match in matches})


def _pieces(search: str) -> list[str]:
    return re.findall(r"\s+|\S", search.strip())


def _hits(text: str, search: str, start: int) -> Iterator[int]:
    pattern = re.compile(re.escape(search), re.IGNORECASE)
    for piece in range(start, len(text), _CHARS_A_SCAN) if search else ():
        for match in pattern.finditer(text, piece, piece + _CHARS_A_SCAN + len(search) - 1):
            yield match.start()


def _around(text: str, start: int, end: int) -> tuple[int, int]:
    before = text[max(start - _CHARS_AROUND_HIT, 0) : start].split("\n")[-_LINES_AROUND_HIT - 1 :]
    after = text[end : end + _CHARS_AROUND_HIT].split("\n")[: _LINES_AROUND_HIT + 1]
    return start - len("\n".join(before)), end + len("\n".join(after))


def _left_out(text: str, start: int, end: int, hint: str, colours: Colours) -> list[Line]:
    if end - start < _CHARS_A_LINE and not text[start:end].strip():
        return []
    lines = text.count("\n", start + 1, end - 1)
    amount = count_of(lines + 1, "more line") if lines else count_of(end - start, "more character")
    return [[Segment(f"… {amount}{hint}", Style(color=colours.muted, italic=True))]]


def _styled(section: Section, width: int, colours: Colours, style: str) -> list[Line]:
    is_short = len(section.text) <= _MOST_STYLED_CHARS
    if section.form is Form.MARKDOWN and is_short:
        return markdown_lines(section.text, min(width, _WIDEST_PROSE), colours, style or "none")
    code = sanitise_for_terminal(section.text).expandtabs(4)
    if section.form is Form.DIFF:
        return _diff_lines(code.split("\n"), width, colours)
    is_code = section.form is Form.CODE and is_short
    text = highlighted(code, section.file_name, colours) if is_code else Text(code, style)
    text.rstrip()
    return wrapped(text, width, colours)


def _diff_lines(diff: Sequence[str], width: int, colours: Colours) -> list[Line]:
    styles = {
        sign: Style(color=colour, bgcolor=tint(colour, colours))
        for sign, colour in (("+", colours.good), ("-", colours.bad))
    }
    lines = []
    for line in diff:
        if line.startswith("@@"):
            lines += wrapped(Text(f"⋮{line[2:]}", colours.muted), width, colours)
        elif style := styles.get(line[:1]):
            pieces = wrapped(Text(line, style), width, colours)
            lines += [Segment.adjust_line_length(piece, width, style) for piece in pieces]
        else:
            lines += wrapped(Text(line), width, colours)
    return lines
