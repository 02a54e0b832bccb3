"""The demos of compactions that go wrong.

Each function simulates a sample session, and returns the *beats* of one demo: a caption, the round (API request) at
which the player shows it, and what to draw beside it.
"""

from dataclasses import replace

from inspector.demo.scene import Beat
from inspector.demo.stage import Stage
from inspector.demo.tables import outcome_table, sizes_table
from inspector.quantities import abbreviate, count_of
from inspector.simulation import EventKind, Knobs, Run, simulate

_SMALLER_API_WINDOW = 120_000
_EVENT_WORDS = {
    EventKind.REFUSED: "prompt too long",
    EventKind.TOO_LONG: "summary too long",
    EventKind.FAILURE: "summary fails",
    EventKind.BREAKER: "breaker opens",
    EventKind.BLOCKED: "blocked",
}


def too_long(stage: Stage) -> list[Beat]:
    """Show a client whose window is set too large, so that even its request for a summary is refused."""
    late = stage.simulate_without_clearing(Knobs(api_window=_SMALLER_API_WINDOW, notes=False), "reactive")
    in_time = stage.simulate_without_clearing(Knobs(window=_SMALLER_API_WINDOW, notes=False), "right window")
    refusal = late.of_kind(EventKind.REFUSED)[0]
    retry = late.of_kind(EventKind.TOO_LONG)[0]
    summary = late.of_kind(EventKind.SUMMARY)[0]
    return [
        Beat(
            refusal.round,
            f"Say the client expects {abbreviate(late.limits.window)}, but the API takes "
            f"{abbreviate(_SMALLER_API_WINDOW)}. The next request is refused.",
            refusal.kind,
            runs=(late,),
            lines=_event_lines(late, refusal.kind),
        ),
        Beat(
            retry.round,
            "The request for a summary is too long as well. The oldest rounds are shed.",
            retry.kind,
            runs=(late,),
            lines=_event_lines(late, refusal.kind, retry.kind),
        ),
        Beat(
            summary.round + 1,
            f"Now it fits: the curve falls to ~{abbreviate(late.curve[summary.round + 1])}. "
            "But the first prompt is lost.",
            summary.kind,
            runs=(late,),
            lines=sizes_table(summary.round + 1, stage.workspace.block_sizes.curve, [late]),
        ),
        Beat(
            stage.last_round,
            f"Told the right window, the client compacts in time, after round {in_time.compactions[0]}.",
            "comparison",
            runs=(late, in_time),
            lines=outcome_table([late, in_time]),
        ),
    ]


def breaker(stage: Stage) -> list[Beat]:
    """Show the circuit breaker, which stops the client from asking for summaries after several have failed."""
    limit = stage.config.summary.breaker_failures
    with_one_more_prompt = replace(stage.growth, goes_on=True)  # It is that prompt which gets blocked.
    failing = simulate(with_one_more_prompt, "claude-code", stage.config, Knobs(failures=limit))
    failing = replace(failing, policy=count_of(limit, "failure"))
    lucky = stage.simulate("claude-code", Knobs(failures=limit - 1), count_of(limit - 1, "failure"))
    failure = failing.of_kind(EventKind.FAILURE)[0]
    opened = failing.of_kind(EventKind.BREAKER)[0]
    blocked = failing.of_kind(EventKind.BLOCKED)[0]
    recovery = lucky.of_kind(EventKind.SUMMARY)[0]
    return [
        Beat(
            failure.round,
            "Auto-compact is due, but the summary fails. The client will try again.",
            failure.kind,
            runs=(failing,),
            lines=_event_lines(failing, failure.kind)[:1],
        ),
        Beat(
            opened.round,
            f"After {count_of(limit, 'failure')} in a row, the breaker opens: no more attempts.",
            opened.kind,
            runs=(failing,),
            lines=_event_lines(failing, failure.kind, opened.kind),
        ),
        Beat(
            recovery.round + 1,
            f"Had attempt {limit} worked, the context would be ~{abbreviate(lucky.curve[recovery.round + 1])}.",
            recovery.kind,
            runs=(failing, lucky),
            lines=sizes_table(recovery.round + 1, stage.workspace.block_sizes.curve, [lucky]),
        ),
        Beat(
            blocked.round,
            f"Nothing stops the climb. Past {abbreviate(failing.limits.thresholds.blocking)}, "
            "you must compact by hand.",
            blocked.kind,
            runs=(failing, lucky),
            lines=_event_lines(failing, failure.kind, opened.kind, blocked.kind),
        ),
    ]


def _event_lines(run: Run, *kinds: EventKind) -> tuple[str, ...]:
    return tuple(f"after round {event.round}: {_EVENT_WORDS[event.kind]}" for event in run.of_kind(*kinds))
