"""What an export says. The transcript's own text gets in here or not at all."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from inspector.analysis.findings import Finding, find_findings
from inspector.compaction.workspace import Workspace
from inspector.text import count_of, format_dollars, format_tokens, one_line
from inspector.tokens.limits import Limits
from inspector.tokens.models import short_name
from inspector.transcript.model import BlockKind
from inspector.transcript.session import Session

_PROMPT_CHARS = 600


class Point(NamedTuple):
    round: int
    tokens: int
    measured: bool


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    figures: list[tuple[str, str]]
    points: list[Point]  # every round, and then the next request
    limits: Limits
    compactions: list[tuple[int, str]]  # the round before each, and its label
    findings: list[Finding]
    prompts: list[tuple[int, str]]


def report_of(workspace: Workspace, with_text: bool) -> Report:
    session, status = workspace.session, workspace.status
    limits, sizes = status.limits, zip(session.rounds, workspace.block_sizes.curve, strict=True)
    points = [Point(each.number, tokens, each.usage is not None) for each, tokens in sizes]
    peak = max(points, key=lambda each: each.tokens, default=None)
    figures = {
        "next request": format_tokens(status.tokens, status.measured),
        "level": status.level.replace("_", "-"),
        "peak": format_tokens(peak.tokens, peak.measured) if peak else "",
        "window, inferred" if limits.inferred else "window": f"{limits.window:,}",
        "compactions": str(len(session.compactions)),
        "at list prices": format_dollars(status.cost),
    }
    about = (session.format.client, one_line(short_name(session.model), 40), count_of(len(session.rounds), "round"))
    return Report(
        title=one_line(session.title, 90) if with_text else "The context of a session",
        subtitle=" · ".join(filter(None, about)),
        figures=[pair for pair in figures.items() if pair[1]],
        points=[*points, Point(len(points) + 1, status.tokens, status.measured)],
        limits=limits,
        compactions=[
            (each.after_round, each.trigger if each.trigger in ("auto", "manual") else "compacted")
            for each in session.compactions
        ],
        findings=[
            msgspec.structs.replace(each, subject=one_line(each.subject) if with_text else "")
            for each in find_findings(workspace)
        ],
        prompts=_prompts(session) if with_text else [],
    )


def _prompts(session: Session) -> list[tuple[int, str]]:
    rounds = {each.prompt: each.number for each in session.rounds if each.prompt}
    return [
        (rounds[entry], one_line(body.text, _PROMPT_CHARS))
        for entry, bodies in session.read(rounds)
        for body in bodies
        if body.block.kind is BlockKind.USER
    ]
