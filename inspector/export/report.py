"""Gathers what an export says about a session, before it is laid out.

This is the only way for the transcript's own text to reach an export, so it is here that such text is left out. A
*round* is one API request, and its *context* is all that the model read for it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from inspector.analysis.findings import Finding, find_findings
from inspector.analysis.post_mortem import PostMortem, post_mortem
from inspector.analysis.secrets import masker_for
from inspector.analysis.spending import Spending
from inspector.analysis.waste import CAUSES, Waste
from inspector.compaction.workspace import Workspace
from inspector.integrity.obstacle import obstacle_of
from inspector.quantities import count_of, format_tokens
from inspector.text import one_line
from inspector.tokens.limits import Limits
from inspector.tokens.models import short_name
from inspector.transcript.model import BlockKind, Compaction
from inspector.transcript.session import Session

TITLE_WIDTH = 90
_MODEL_CHARS = 40
_PROMPT_CHARS = 600


class Point(NamedTuple):
    """The size of one round's context."""

    round: int
    tokens: int
    measured: bool  # Whether the API recorded it. Otherwise it is an estimate.


class Row(NamedTuple):
    """One line of a table of the post-mortem."""

    name: str
    amount: str
    share: float | None  # of the table's whole
    note: str = ""


@dataclass(frozen=True)
class Report:
    """Everything that an export shows."""

    title: str
    subtitle: str
    stats: list[tuple[str, str]]  # The name and value of each headline number.
    points: list[Point]  # One for every round, and a last one for the next request.
    limits: Limits  # The context window, and the thresholds at which the client warns, compacts and blocks.
    turn_starts: list[int]  # The rounds that answer a new prompt.
    compactions: list[tuple[int, str]]  # The round before each compaction, and its label.
    verdict: list[str]  # Its sentences.
    tables: list[tuple[str, list[Row]]]  # Each with its title.
    findings: list[Finding]
    prompts: list[tuple[int, str]]  # The round and the text of each of the user's prompts.


def report_of(workspace: Workspace, with_text: bool) -> Report:
    """Return the report on the workspace's session. Only `with_text` lets in its title, prompts, paths and commands."""
    session, status = workspace.session, workspace.status
    points = [
        Point(round_.number, tokens, measured=round_.usage is not None)
        for round_, tokens in zip(session.rounds, workspace.block_sizes.curve, strict=True)
    ]
    next_request = Point(len(points) + 1, status.tokens, status.measured)
    found, mask = post_mortem(workspace), masker_for(session, workspace.config)
    return Report(
        title=one_line(mask(session.title), TITLE_WIDTH) if with_text else "The context of a session",
        subtitle=_subtitle(session),
        stats=_stats(workspace, points),
        points=[*points, next_request],
        limits=status.limits,
        turn_starts=list(session.turn_starts),
        compactions=[(compaction.after_round, _label(compaction)) for compaction in session.compactions],
        verdict=list(filter(None, found.verdict)),
        tables=[(title, rows) for title, rows in _tables(found, with_text) if rows],
        findings=[
            msgspec.structs.replace(finding, subject=one_line(finding.subject) if with_text else "")
            for finding in find_findings(workspace)
        ],
        prompts=_prompts(session, mask) if with_text else [],
    )


def _tables(found: PostMortem, with_text: bool) -> Iterator[tuple[str, list[Row]]]:
    if found.verdict.cost:  # A file without a round has no peak.
        yield from _peak_tables(found, with_text)
    dollars = sum(part.known_usd for part in found.spending)
    tokens = sum(part.tokens for part in found.spending)

    def row(name: str, part: Spending | Waste, note: str) -> Row:
        if part.known_usd:
            return Row(name, part.amount, part.known_usd / dollars, note)
        return Row(name, f"{part.tokens:,} tokens", None if dollars else part.tokens / tokens, note)

    gap = "Not all of it is recorded or priced."
    yield "Where the money went", [row(part.name, part, "" if part.is_complete else gap) for part in found.spending]
    causes = ((CAUSES[waste.kind], waste) for waste in found.waste)
    yield "Of that, avoidable", [row(cause.name, waste, cause.advice) for cause, waste in causes]


def _peak_tables(found: PostMortem, with_text: bool) -> Iterator[tuple[str, list[Row]]]:
    def row(name: str, tokens: int, note: str = "") -> Row:
        return Row(name, f"~{tokens:,}", tokens / max(found.parts.total, 1), note)

    when = f"round {found.peak_round}" if found.peak_round else "the next request"
    title = f"What filled the context at its peak, in {when}"
    yield title, [row(filler.name, filler.tokens) for filler in found.fillers]
    overhead = [row(share.name, share.tokens) for share in found.sources.overhead]
    if unused := found.sources.unused_tools:
        names = one_line(", ".join(unused), _PROMPT_CHARS) if with_text else ""
        label = f"of all the above, {count_of(len(unused), 'tool')} never called"
        overhead.append(row(label, sum(unused.values()), names))
    yield "Overhead by source", overhead
    yield "Attachments by source", [row(share.name, share.tokens) for share in found.sources.attachments]


def _subtitle(session: Session) -> str:
    model = one_line(short_name(session.model), _MODEL_CHARS)
    facts = (session.format.client, model, count_of(len(session.rounds), "round"))
    return " · ".join(fact for fact in facts if fact)


def _stats(workspace: Workspace, points: list[Point]) -> list[tuple[str, str]]:
    status, limits = workspace.status, workspace.status.limits
    stats = [
        ("next request", format_tokens(status.tokens, status.measured)),
        ("level", (obstacle_of(workspace.session).in_words or [status.level])[0].replace("_", "-")),
    ]
    if points:
        peak = max(points, key=lambda point: point.tokens)
        stats.append(("peak", format_tokens(peak.tokens, peak.measured)))
    stats.append(("window, inferred" if limits.inferred else "window", f"{limits.window:,}"))
    stats.append(("compactions", str(len(workspace.session.compactions))))
    if status.own_cost.known_usd:
        stats.append(("at list prices", status.own_cost.amount))
    return stats


def _label(compaction: Compaction) -> str:
    """Return the compaction's trigger if it is a known word. Any other would be text from the transcript."""
    return compaction.trigger if compaction.trigger in ("auto", "manual") else "compacted"


def _prompts(session: Session, mask: Callable[[str], str]) -> list[tuple[int, str]]:
    round_of_prompt = {round_.prompt: round_.number for round_ in session.rounds if round_.prompt}
    for message in session.queued_messages:
        round_of_prompt[message.entry] = session.round_at_line(message.delivered_line)
    return [
        (round_of_prompt[entry], one_line(mask(body.text), _PROMPT_CHARS))
        for entry, bodies in session.read(sorted(round_of_prompt, key=lambda entry: entry.line))
        for body in bodies
        if body.block.kind is BlockKind.USER
    ]
