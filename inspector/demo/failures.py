"""Scenes on compactions that go wrong."""

from dataclasses import replace

from inspector.demo.scene import Beat, Stage, outcomes
from inspector.simulation import EventKind, Knobs, Run, simulate
from inspector.text import abbreviate, count_of

_SMALLER_API_WINDOW = 120_000


def _log(run: Run, *kinds: EventKind) -> tuple[str, ...]:
    return tuple(f"{event.round}: {event.text}" for event in run.of_kind(*kinds))


def too_long(stage: Stage) -> list[Beat]:
    run = stage.upper_layers(Knobs(api_window=_SMALLER_API_WINDOW, notes=False), "reactive")
    in_time = stage.upper_layers(Knobs(window=_SMALLER_API_WINDOW, notes=False), "right window")
    kinds = EventKind.REFUSED, EventKind.TOO_LONG, EventKind.SUMMARY
    refused, retried, summary = (run.of_kind(kind)[0] for kind in kinds)
    captions = (
        f"Say the client believes in a window of {abbreviate(run.limits.window)}, but the API takes only "
        f"{abbreviate(_SMALLER_API_WINDOW)}. No threshold has fired when it answers “prompt is too long”.",
        "A summary request holds the whole conversation, so it is too long as well. The oldest rounds are shed, "
        f"and it is sent again, {stage.config.summary.too_long_retries} times at most.",
        f"Now it fits, and the session goes on from ~{abbreviate(run.curve[summary.round + 1])}. "
        "What was shed is in no summary, and that includes the first prompt.",
        f"Told the right window, the client compacts after round {in_time.compactions[0]}, "
        "while everything still fits one request. That is what the reserve is for.",
    )
    return [
        Beat(refused.round, captions[0], refused.kind, (run,), lines=_log(run, kinds[0])),
        Beat(retried.round, captions[1], retried.kind, (run,), lines=_log(run, *kinds[:2])),
        Beat(summary.round + 1, captions[2], summary.kind, (run,), lines=_log(run, *kinds)),
        Beat(stage.rounds, captions[3], "comparison", (run, in_time), lines=outcomes([run, in_time])),
    ]


def breaker(stage: Stage) -> list[Beat]:
    limit = stage.config.summary.breaker_failures
    # The user types one more prompt after the sample's last round.
    run = simulate(replace(stage.growth, goes_on=True), "claude-code", stage.config, Knobs(failures=limit))
    run = replace(run, policy=count_of(limit, "failure"))
    lucky = stage.run("claude-code", Knobs(failures=limit - 1), count_of(limit - 1, "failure"))
    kinds = EventKind.FAILURE, EventKind.BREAKER, EventKind.BLOCKED
    failure, opened, blocked = (run.of_kind(kind)[0] for kind in kinds)
    recovered = lucky.of_kind(EventKind.SUMMARY)[0]
    captions = (
        "Auto-compact is due, but the summary request fails. The client sends the round as it is, "
        "and tries again before the next.",
        f"After {count_of(limit, 'failure')} in a row the circuit breaker opens. Without it, "
        f"every later round would start with a doomed request of ~{abbreviate(run.curve[opened.round])}.",
        f"Had attempt {limit} worked, the context would be back at ~{abbreviate(lucky.curve[recovered.round + 1])}, "
        "and the count of failures at zero.",
        f"With the breaker open nothing stops the climb. Past {abbreviate(run.limits.thresholds.blocking)} "
        "the next prompt is blocked, until the user compacts by hand.",
    )
    return [
        Beat(failure.round, captions[0], failure.kind, (run,), lines=_log(run, kinds[0])[:1]),
        Beat(opened.round, captions[1], opened.kind, (run,), lines=_log(run, *kinds[:2])),
        Beat(
            recovered.round + 1, captions[2], recovered.kind, (run, lucky), lines=_log(lucky, kinds[0], recovered.kind)
        ),
        Beat(blocked.round, captions[3], blocked.kind, (run, lucky), lines=_log(run, *kinds)),
    ]
