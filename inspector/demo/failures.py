"""The demos of compactions that go wrong.

Each function simulates a sample session, and returns the *beats* of one demo: a caption, the round (API request) at
which the player shows it, and what to draw beside it.
"""

from dataclasses import replace

from inspector.demo.scene import Beat
from inspector.demo.stage import Stage
from inspector.demo.tables import outcome_table
from inspector.simulation import EventKind, Knobs, Run, simulate
from inspector.text import abbreviate, count_of

_SMALLER_API_WINDOW = 120_000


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
            f"Say the client believes in a window of {abbreviate(late.limits.window)}, but the API takes only "
            f"{abbreviate(_SMALLER_API_WINDOW)}. No threshold has fired when it answers “prompt is too long”.",
            refusal.kind,
            runs=(late,),
            lines=_event_lines(late, refusal.kind),
        ),
        Beat(
            retry.round,
            "A summary request holds the whole conversation, so it is too long as well. The oldest rounds are shed, "
            f"and it is sent again, {stage.config.summary.too_long_retries} times at most.",
            retry.kind,
            runs=(late,),
            lines=_event_lines(late, refusal.kind, retry.kind),
        ),
        Beat(
            summary.round + 1,
            f"Now it fits, and the session goes on from ~{abbreviate(late.curve[summary.round + 1])}. "
            "What was shed is in no summary, and that includes the first prompt.",
            summary.kind,
            runs=(late,),
            lines=_event_lines(late, refusal.kind, retry.kind, summary.kind),
        ),
        Beat(
            stage.last_round,
            f"Told the right window, the client compacts after round {in_time.compactions[0]}, "
            "while everything still fits one request. That is what the reserve is for.",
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
            "Auto-compact is due, but the summary request fails. The client sends the round as it is, "
            "and tries again before the next.",
            failure.kind,
            runs=(failing,),
            lines=_event_lines(failing, failure.kind)[:1],
        ),
        Beat(
            opened.round,
            f"After {count_of(limit, 'failure')} in a row the circuit breaker opens. Without it, "
            f"every later round would start with a doomed request of ~{abbreviate(failing.curve[opened.round])}.",
            opened.kind,
            runs=(failing,),
            lines=_event_lines(failing, failure.kind, opened.kind),
        ),
        Beat(
            recovery.round + 1,
            f"Had attempt {limit} worked, the context would be back at ~{abbreviate(lucky.curve[recovery.round + 1])}, "
            "and the count of failures at zero.",
            recovery.kind,
            runs=(failing, lucky),
            lines=_event_lines(lucky, failure.kind, recovery.kind),
        ),
        Beat(
            blocked.round,
            f"With the breaker open nothing stops the climb. Past {abbreviate(failing.limits.thresholds.blocking)} "
            "the next prompt is blocked, until the user compacts by hand.",
            blocked.kind,
            runs=(failing, lucky),
            lines=_event_lines(failing, failure.kind, opened.kind, blocked.kind),
        ),
    ]


def _event_lines(run: Run, *kinds: EventKind) -> tuple[str, ...]:
    return tuple(f"{event.round}: {event.text}" for event in run.of_kind(*kinds))
