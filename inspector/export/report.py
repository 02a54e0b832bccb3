"""Gathers what an export says about a session, before it is laid out.

This is the only way for the transcript's own text to reach an export, so it is here that such text is left out. A
*round* is one API request, and its *context* is all that the model read for it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from inspector.analysis.findings import Finding, find_findings
from inspector.compaction.workspace import Workspace
from inspector.text import count_of, format_tokens, one_line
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


@dataclass(frozen=True)
class Report:
    """Everything that an export shows."""

    title: str
    subtitle: str
    stats: list[tuple[str, str]]  # The name and value of each headline number.
    points: list[Point]  # One for every round, and a last one for the next request.
    limits: Limits  # The context window, and the thresholds at which the client warns, compacts and blocks.
    compactions: list[tuple[int, str]]  # The round before each compaction, and its label.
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
    return Report(
        title=one_line(session.title, TITLE_WIDTH) if with_text else "The context of a session",
        subtitle=_subtitle(session),
        stats=_stats(workspace, points),
        points=[*points, next_request],
        limits=status.limits,
        compactions=[(compaction.after_round, _label(compaction)) for compaction in session.compactions],
        findings=[
            msgspec.structs.replace(finding, subject=one_line(finding.subject) if with_text else "")
            for finding in find_findings(workspace)
        ],
        prompts=_prompts(session) if with_text else [],
    )


def _subtitle(session: Session) -> str:
    model = one_line(short_name(session.model), _MODEL_CHARS)
    facts = (session.format.client, model, count_of(len(session.rounds), "round"))
    return " · ".join(fact for fact in facts if fact)


def _stats(workspace: Workspace, points: list[Point]) -> list[tuple[str, str]]:
    status, limits = workspace.status, workspace.status.limits
    stats = [
        ("next request", format_tokens(status.tokens, status.measured)),
        ("level", status.level.replace("_", "-")),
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


def _prompts(session: Session) -> list[tuple[int, str]]:
    round_of_prompt = {round_.prompt: round_.number for round_ in session.rounds if round_.prompt}
    for message in session.queued_messages:
        round_of_prompt[message.entry] = session.round_at_line(message.delivered_line)
    return [
        (round_of_prompt[entry], one_line(body.text, _PROMPT_CHARS))
        for entry, bodies in session.read(sorted(round_of_prompt, key=lambda entry: entry.line))
        for body in bodies
        if body.block.kind is BlockKind.USER
    ]
