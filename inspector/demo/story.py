"""The first demo, which tells the whole story of a compaction: the climb, the split, the summary and the fall.

It simulates nothing. Its transcript holds the compaction and the rounds (API requests) that follow, and every figure
is read from there.
"""

from inspector.demo.cuts import split_at
from inspector.demo.scene import Beat
from inspector.demo.stage import Stage
from inspector.plan.edits import Direction
from inspector.quantities import abbreviate
from inspector.simulation import EventKind
from inspector.text import one_line
from inspector.transcript.model import is_round, is_summary

_SUMMARY_LINES = 4
_SUMMARY_LINE_CHARS = 44


def story(stage: Stage) -> list[Beat]:
    """Show the context climbing through the thresholds, being compacted, and growing again from a small size."""
    session, status = stage.workspace.session, stage.workspace.status
    threshold = status.limits.thresholds
    full = session.compactions[0].after_round
    cut = min(filter(is_round, session.live_items))
    plan = split_at(cut, Direction.UP_TO)
    before, after = (abbreviate(stage.played_to(number).status.tokens) for number in (full, full + 1))
    return [
        Beat(1, "Each bar is one request. Each resends all before it.", "start", lasts=True),
        Beat(
            stage.first_round_at(threshold.error),
            f"Past {abbreviate(threshold.error)}, the client warns.",
            EventKind.ERROR,
            lasts=True,
        ),
        Beat(
            stage.first_round_at(threshold.auto_compact),
            f"Past {abbreviate(threshold.auto_compact)}, it should compact. Here that fails.",
            EventKind.AUTO_COMPACT,
            lasts=True,
        ),
        Beat(full, f"Past {abbreviate(threshold.blocking)}, the next request is blocked.", EventKind.BLOCKING),
        Beat(full, f"Split: keep rounds {cut}–{full}.", "split", plan=plan),
        Beat(full, f"Rounds 1–{cut - 1} become a summary.", "summarised", plan=plan, lines=_start_of_summary(stage)),
        Beat(full + 1, f"The bars fall, from {before} to {after}.", "fall"),
        Beat(stage.last_round, f"Work goes on, with {abbreviate(status.headroom)} to spare.", "end"),
    ]


def _start_of_summary(stage: Stage) -> tuple[str, ...]:
    session = stage.workspace.session
    summary = session.item(next(filter(is_summary, session.live_items)))
    text = "\n".join(body.text for _, bodies in session.read(summary.entries) for body in bodies)
    return tuple(one_line(line, _SUMMARY_LINE_CHARS) for line in text.splitlines()[:_SUMMARY_LINES])
