"""Draws the column headings and the rows of the list of sessions, and the details of the one under the cursor.

A session's *context* is all that the model reads for a request. Its *ceiling* is the size at which the client compacts
it or refuses to go on, and its *level* is the highest of the client's thresholds that it has reached.
"""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from rich.text import Text

from inspector.api.watching import Overview, Placed
from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.text import one_line
from inspector.ui.look import Colours, against_ceiling, cell, meter, short_id, spread

_TABLE_WIDTHS = (110, 150, 190)  # A table has more and wider columns from each of these widths on.
_NARROWEST_TITLE = 8
_DEEPEST_INDENT = 3
_BARS = "▁▂▃▄▅▆▇"
_SECONDS_IN = {"y": 31_536_000, "d": 86_400, "h": 3_600, "m": 60}
_COPY_NAMES = {"compact": "compacted copy", "repair": "repaired copy", "restore": "restored copy"}


def _draw_project(session: Overview, width: int, colours: Colours) -> Text:
    return cell(session.project, width, colours.teal)


def _draw_client(session: Overview, width: int, colours: Colours) -> Text:
    return cell(session.client, width, colours.muted)


def _draw_growth(session: Overview, width: int, colours: Colours) -> Text:
    """Draw the context over time, each bar for the largest of its share of the sizes. The ceiling is a full bar."""
    sizes = session.sparkline
    if not sizes:
        return cell("", width)
    count = min(width, len(sizes))
    edges = [bar * len(sizes) // count for bar in range(count + 1)]
    top = max(*sizes, session.ceiling, 1)
    bars = "".join(_BARS[max(sizes[start:end]) * (len(_BARS) - 1) // top] for start, end in pairwise(edges))
    return cell(bars, width, colours.muted)


def _draw_tokens(session: Overview, width: int, _colours: Colours) -> Text:
    return cell(_size(session), width, right=True)


def _draw_fullness(session: Overview, width: int, colours: Colours) -> Text:
    if session.obstacle:
        return cell(session.obstacle[0], width, f"bold {colours.bad}", right=True)
    colour = colours.level(session.level)
    share = cell(f"{min(session.fullness, 9.99):.0%}", 5, "" if session.level == "ok" else f"bold {colour}", right=True)
    return Text.assemble(meter(session.fullness, width - 5, colour, colours), share) if width > 5 else share


def _draw_compactions(session: Overview, width: int, colours: Colours) -> Text:
    return cell(f"{session.compactions}×" if session.compactions else "", width, colours.summary, right=True)


def _draw_cost(session: Overview, width: int, colours: Colours) -> Text:
    cost = "" if session.cost is None else format_dollars(session.cost)
    return cell(cost if len(cost) <= width else f"${session.cost:.0f}", width, colours.muted, right=True)


def _draw_age(session: Overview, width: int, colours: Colours) -> Text:
    if session.may_be_running:
        return cell("● live", width, colours.good, right=True)
    seconds = time.time() - session.file.modified
    ages = (f"{seconds // length:.0f}{unit} ago" for unit, length in _SECONDS_IN.items() if seconds >= length)
    return cell(next(ages, "just now"), width, colours.muted, right=True)


class _Column(NamedTuple):
    heading: str
    widths: tuple[int, int, int, int]  # in cells, from the narrowest table to the widest; 0 leaves the column out
    draw: Callable[[Overview, int, Colours], Text]
    right: bool = True  # Whether it is aligned to the right.
    order: str = ""  # the order that sorts by it


# The title stands before these, and takes the room that they leave.
_COLUMNS = (
    _Column("project", (9, 14, 16, 20), _draw_project, right=False, order="project"),
    _Column("client", (0, 0, 0, 11), _draw_client, right=False),
    _Column("growth", (0, 0, 8, 12), _draw_growth, right=False),
    _Column("tokens", (7, 7, 7, 7), _draw_tokens, order="largest"),
    _Column("of limit", (9, 13, 13, 15), _draw_fullness, order="fullest"),
    _Column("compacted", (0, 0, 9, 9), _draw_compactions),
    _Column("cost", (6, 8, 8, 8), _draw_cost, order="costliest"),
    _Column("changed", (8, 9, 9, 9), _draw_age, order="newest"),
)


def _layout(width: int) -> tuple[int, list[tuple[_Column, int]]]:
    """Return the width of the title, and the other columns with theirs."""
    size = sum(width >= least for least in _TABLE_WIDTHS)
    columns = [(column, column.widths[size]) for column in _COLUMNS if column.widths[size]]
    return max(width - sum(cells + 1 for _, cells in columns) - 1, _NARROWEST_TITLE), columns


def draw_column_headings(width: int, order: str, colours: Colours) -> Text:
    """Return the line that stands above rows of this width, with an arrow on the column that they are sorted by."""
    title_width, columns = _layout(width)
    headings = [cell("session", title_width)]
    for column, cells in columns:
        heading = "% of limit" if column.order == "fullest" and cells > 10 else column.heading
        if column.order == order:
            headings.append(cell(f"↓{heading}", cells, f"bold {colours.accent}", column.right))
        else:
            headings.append(cell(heading, cells, right=column.right))
    return Text(" ").join(headings)


def order_at(x: int, width: int) -> str:
    """Return the order that sorts by the column at that cell of a row, or "" if there is none."""
    start, columns = _layout(width)
    for column, cells in columns:
        if start < x <= start + cells:
            return column.order
        start += cells + 1
    return ""


def draw_session(row: Placed, width: int, colours: Colours) -> Text:
    """Return one session's row. A file that has not been read yet shows only its name."""
    title_width, columns = _layout(width)
    session = row.overview
    if session is None:
        return cell(row.file.path.stem, title_width, colours.faint)
    lead = f"{'  ' * (min(row.depth, _DEEPEST_INDENT) - 1)}└ " if row.depth else ""
    if session.written_from:
        lead += f"{_COPY_NAMES.get(session.written_from.operation, 'copy')}: "
    lead = lead[:title_width]
    title = Text.assemble((lead, colours.summary), cell(session.title, title_width - len(lead)))
    return Text(" ").join([title, *(column.draw(session, cells, colours) for column, cells in columns)])


def draw_details(session: Overview, width: int, colours: Colours) -> Text:
    """Return two lines that say in words how full a session is, and which one it is."""
    ceiling, is_past = abbreviate(session.ceiling), session.fullness >= 1
    fullness = Text.assemble((f"{'' if session.measured else 'About '}{abbreviate(session.tokens)} tokens", "bold"))
    if session.obstacle:
        fullness.append(" · ").append(": ".join(session.obstacle), f"bold {colours.bad}")
    else:
        fullness += against_ceiling(ceiling, session.auto_compacts, is_past, session.level, colours)
    if session.rounds_left and not is_past and not session.obstacle:
        pace = f" · about {count_of(session.rounds_left, 'round')} left"
        fullness.append(pace if fullness.cell_len + len(pace) <= width else "", colours.muted)
    facts = [session.client, count_of(session.compactions, "compaction") if session.compactions else "", session.cwd]
    identity = spread(
        Text(one_line(" · ".join(filter(None, facts)), width), colours.muted),
        Text(one_line(session.key or short_id(session.session_id), 30), colours.muted),
        width,
    )
    return Text("\n").join([fullness, identity])


def _size(session: Overview) -> str:
    return abbreviate(session.tokens) if session.measured else f"~{abbreviate(session.tokens)}"
