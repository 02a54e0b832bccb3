"""Adds the shares of all transcripts up into a report. A share is the requests that are counted in one transcript."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from heapq import nlargest
from math import fsum
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from inspector.analysis.waste import CAUSES, Example, Waste
from inspector.catalogue.file_totals import Spending
from inspector.catalogue.report_values import (
    DayTotal,
    ModelTotal,
    ProjectTotal,
    Report,
    SessionTotal,
    WasteExample,
    WasteTotal,
)
from inspector.catalogue.shares import Share
from inspector.notices import Notice
from inspector.quantities import count_of, format_dollars
from inspector.tokens.costs import Cost, sum_of

_EXAMPLES = 5
_SESSIONS = 10
_DECIMALS = 6
_WORTH_A_CHANGE = 0.02  # A cause with a smaller share of the cost gets no advice in the verdict.


class _Part(NamedTuple):
    share: Share
    spending: Spending


def add_up(shares: list[Share], failures: list[str]) -> Report:
    """Return the report on these shares. `failures` has the reason for each file that could not be read."""
    parts = [_Part(share, spending) for share in shares for spending in share.totals.spending]
    compactions = Counter({share.path: share.totals.compactions for share in shares if share.is_session})
    cost, waste = _cost(parts), _waste(shares)

    def total(group: list[_Part]) -> dict[str, Any]:
        return _total(group) | {"examples": _costliest(group, compactions, _EXAMPLES)}

    days = sorted(_grouped(parts, lambda part: part.spending.day).items())
    projects = _grouped(parts, lambda part: part.share.session.cwd).items()
    models = _grouped(parts, lambda part: part.spending.model).items()
    by_project = [ProjectTotal(project=_project(cwd), cwd=cwd, **total(group)) for cwd, group in projects]
    by_model = [ModelTotal(model=model, **total(group)) for model, group in models]
    compacted = [share for share in shares if compactions[share.path]]
    return Report(
        **_total(parts),
        sessions=len(compactions),
        verdict=_verdict(cost, len(compactions), waste),
        gaps=cost.gaps,
        by_day=[DayTotal(day=day, **total(group)) for day, group in days],
        by_project=sorted(by_project, key=_weight, reverse=True),
        by_model=sorted(by_model, key=_weight, reverse=True),
        waste=waste,
        costliest=_costliest(parts, compactions, _SESSIONS),
        most_compacted=[
            _session_total(share, [part for part in parts if part.share.session_path == share.path], compactions)
            for share in nlargest(_SESSIONS, compacted, key=lambda share: share.totals.compactions)
        ],
        notices=[Notice("skipped", f"skipped: {failure}") for failure in failures],
    )


def _grouped(parts: list[_Part], key: Callable[[_Part], str]) -> dict[str, list[_Part]]:
    groups = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    return groups


def _weight(total: ProjectTotal | ModelTotal | WasteTotal) -> tuple[float, int]:
    return total.cost_usd or 0, total.tokens


def _project(cwd: str) -> str:
    return PureWindowsPath(cwd).name  # It splits at either kind of slash.


def _cost(parts: Iterable[_Part]) -> Cost:
    costs = [part.spending.cost for part in parts]
    total = sum_of(costs)
    return replace(total, known_usd=round(total.known_usd, _DECIMALS))


def _dollars(cost: Cost) -> float | None:
    return cost.known_usd if cost.is_complete or cost.requests > cost.unpriced_requests else None


def _total(parts: list[_Part]) -> dict[str, Any]:
    """Return the fields of a `Total`."""
    cost = _cost(parts)
    names = "input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens"
    tokens = {name: sum(part.spending.tokens[position] for part in parts) for position, name in enumerate(names)}
    priced = {"cost_usd": _dollars(cost), "is_complete": cost.is_complete}
    return {**priced, "requests": cost.requests, "tokens": sum(tokens.values()), **tokens}


def _costliest(parts: list[_Part], compactions: Counter[Path], count: int) -> list[SessionTotal]:
    def weight(group: list[_Part]) -> tuple[float, int]:
        return sum(part.spending.cost.known_usd for part in group), sum(sum(part.spending.tokens) for part in group)

    groups = _grouped(parts, lambda part: str(part.share.session_path)).values()
    return [_session_total(group[0].share, group, compactions) for group in nlargest(count, groups, key=weight)]


def _session_total(share: Share, parts: list[_Part], compactions: Counter[Path]) -> SessionTotal:
    cost = _cost(parts)
    return SessionTotal(
        cost_usd=_dollars(cost),
        is_complete=cost.is_complete,
        session_id=share.session.session_id,
        path=share.session_path,
        title=share.session.title,
        project=_project(share.session.cwd),
        compactions=compactions[share.session_path],
    )


def _waste(shares: list[Share]) -> list[WasteTotal]:
    by_kind = defaultdict(list)
    for share in shares:
        for waste in share.totals.waste:
            by_kind[waste.kind].append((share, waste))
    return sorted((_waste_total(kind, found) for kind, found in by_kind.items()), key=_weight, reverse=True)


def _waste_total(kind: str, found: list[tuple[Share, Waste]]) -> WasteTotal:
    known_usd = round(fsum(waste.known_usd for _, waste in found), _DECIMALS)
    is_complete = all(waste.cost_usd is not None for _, waste in found)
    cases = [(share, example) for share, waste in found for example in waste.examples]
    worst = nlargest(_EXAMPLES, cases, key=lambda case: (case[1].cost_usd or 0, case[1].tokens))
    return WasteTotal(
        cost_usd=known_usd if known_usd or is_complete else None,
        is_complete=is_complete,
        kind=kind,
        name=CAUSES[kind].name,
        meaning=CAUSES[kind].meaning,
        advice=CAUSES[kind].advice,
        tokens=sum(waste.tokens for _, waste in found),
        count=sum(waste.count for _, waste in found),
        examples=[_waste_example(share, example) for share, example in worst],
    )


def _waste_example(share: Share, example: Example) -> WasteExample:
    return WasteExample(
        cost_usd=None if example.cost_usd is None else round(example.cost_usd, _DECIMALS),
        is_complete=example.cost_usd is not None,
        session_id=share.session.session_id,
        path=share.path,
        title=share.session.title,
        project=_project(share.session.cwd),
        round=example.round,
        size=example.size,
        requests=example.requests,
    )


def _verdict(cost: Cost, session_count: int, waste: list[WasteTotal]) -> str:
    sessions = count_of(session_count, "session")
    if not cost.requests:
        return f"No request with recorded usage was found in {sessions}."
    if not cost.known_usd:
        opening = f"The cost of {sessions} is {cost.amount}."
        return f"{opening} The most avoidable tokens went to {waste[0].name}. {waste[0].advice}" if waste else opening
    opening, avoidable = f"{sessions} cost {cost.amount} at API prices", fsum(cause.cost_usd or 0 for cause in waste)
    if not avoidable:
        return f"{opening}, and no avoidable cost was found."
    opening += f", of which about {format_dollars(avoidable)} ({avoidable / cost.known_usd:.0%}) was avoidable."
    if (waste[0].cost_usd or 0) < cost.known_usd * _WORTH_A_CHANGE:
        return f"{opening} No cause is large enough to be worth a change."
    return f"{opening} The largest cause is {waste[0].name}, at {format_dollars(waste[0].cost_usd)}. {waste[0].advice}"
