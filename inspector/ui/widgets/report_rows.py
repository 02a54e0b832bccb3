"""Turns the report on all sessions into the views of its screen, and draws their rows."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from inspector.api.reporting import DayTotal, ModelTotal, ProjectTotal, Report, SessionTotal, WasteExample
from inspector.quantities import count_of, format_large
from inspector.text import shorten_paths
from inspector.ui.look import Colours, cell, headings, meter

VIEWS = ("Avoidable", "Days", "Projects", "Models", "Costliest", "Compacted most")
_WIDE_FROM = 110
_COST_CELLS = 11
_TOKEN_COLUMNS = ("input", "cache write", "cache read", "output")

Example = SessionTotal | WasteExample


class Group(NamedTuple):
    """One row of a view of totals: a cause, a day, a project or a model."""

    name: str
    amount: str
    share: float  # of the largest row's cost, or of its tokens if nothing has a price
    number: int  # of cases or of requests
    tokens: int
    token_parts: tuple[int, ...]  # by `_TOKEN_COLUMNS`, if they are known
    about: str
    examples: Sequence[Example]


def groups_of(report: Report, view: str) -> list[Group]:
    """Return the rows of a view, or none if it lists sessions."""
    if view == "Avoidable":
        shares = _shares([(cause.cost_usd, cause.tokens) for cause in report.waste])
        return [
            Group(
                cause.name,
                cause.amount,
                share,
                cause.count,
                cause.tokens,
                (),
                f"{cause.meaning} {cause.advice}",
                cause.examples,
            )
            for cause, share in zip(report.waste, shares, strict=True)
        ]
    named: list[tuple[str, str, DayTotal | ProjectTotal | ModelTotal]] = []
    if view == "Days":
        named = [(day.day or "undated", "", day) for day in reversed(report.by_day)]
    elif view == "Projects":
        names = shorten_paths(project.cwd for project in report.by_project)
        named = [(names[project.cwd] or "unknown", project.cwd, project) for project in report.by_project]
    elif view == "Models":
        named = [(model.model or "unnamed", "", model) for model in report.by_model]
    groups = []
    shares = _shares([(total.cost_usd, total.tokens) for _, _, total in named])
    for (name, about, total), share in zip(named, shares, strict=True):
        parts = total.input_tokens, total.cache_write_tokens, total.cache_read_tokens, total.output_tokens
        if total.cost_usd is None and total.requests:
            about = f"{about} No price is known; the config can give one under [models].".strip()
        groups.append(Group(name, total.amount, share, total.requests, total.tokens, parts, about, total.examples))
    return groups


def sessions_of(report: Report, view: str) -> list[SessionTotal] | None:
    """Return the rows of a view that lists sessions, or None for any other view."""
    return {"Costliest": report.costliest, "Compacted most": report.most_compacted}.get(view)


def _shares(sizes: list[tuple[float | None, int]]) -> list[float]:
    values: list[float] = [cost or 0 for cost, _ in sizes]
    if not any(values):
        values = [tokens for _, tokens in sizes]
    largest = max(values, default=0) or 1
    return [value / largest for value in values]


def _group_columns(view: str, width: int) -> list[tuple[str, int]]:
    is_wide, is_waste = width >= _WIDE_FROM, view == "Avoidable"
    figures = [(">cases" if is_waste else ">requests", 9), (">tokens", 7)]
    if is_wide and not is_waste:
        figures += [(f">{name}", max(len(name), 7)) for name in _TOKEN_COLUMNS]
    name = ("cause" if is_waste else view.lower().removesuffix("s"), 30 if is_wide else 24)
    bar = width - name[1] - _COST_CELLS - sum(cells + 1 for _, cells in figures) - 3
    return [name, (">cost", _COST_CELLS), ("", min(max(bar, 1), 60)), *figures]


def draw_group_headings(view: str, width: int) -> Text:
    return headings(*_group_columns(view, width))


def draw_group(group: Group, view: str, width: int, colours: Colours) -> Text:
    name, cost, bar, *figure_cells = (cells for _, cells in _group_columns(view, width))
    figures = [f"{group.number:,}", *map(format_large, (group.tokens, *group.token_parts))]
    return Text(" ").join(
        [
            cell(group.name, name),
            cell(group.amount, cost, "bold", right=True),
            meter(group.share, bar, colours.warning if view == "Avoidable" else colours.accent, colours),
            *(cell(text, cells, colours.muted, right=True) for text, cells in zip(figures, figure_cells, strict=False)),
        ]
    )


def _example_columns(are_cases: bool, width: int) -> list[tuple[str, int]]:
    project = ("project", 18 if width >= _WIDE_FROM else 10)
    details = [(">round", 5), (">tokens", 6), (">paid", 9 if width >= _WIDE_FROM else 5)]
    others = [project, *(details if are_cases else [(">compactions", 11)]), (">cost", 9)]
    return [("session", width - sum(cells + 1 for _, cells in others) - 1), *others]


def draw_example_headings(are_cases: bool, width: int) -> Text:
    return headings(*_example_columns(are_cases, width))


def draw_example(example: Example, width: int, colours: Colours) -> Text:
    title, project, *detail_cells, cost = (
        cells for _, cells in _example_columns(isinstance(example, WasteExample), width)
    )
    if isinstance(example, WasteExample):
        paid = count_of(example.requests, "time") if width >= _WIDE_FROM else f"{example.requests}×"
        details = [str(example.round), format_large(example.size), paid]
    else:
        details = [str(example.compactions or "")]
    return Text(" ").join(
        [
            cell(example.title, title),
            cell(example.project, project, colours.teal),
            *(cell(text, cells, colours.muted, right=True) for text, cells in zip(details, detail_cells, strict=True)),
            cell(example.amount, cost, right=True),
        ]
    )
