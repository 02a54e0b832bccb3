"""The settings that a user can change for one simulation, to ask "what if?".

The *window* is the most tokens that the model can read. Below it lie the client's four *thresholds*: it warns at
`warning` and `error`, compacts by itself at `auto_compact`, and sends nothing from `blocking` on.
"""

from dataclasses import dataclass, field, fields
from typing import Any

from inspector.config import Config
from inspector.errors import BadInput
from inspector.simulation.growth import Growth
from inspector.tokens.limits import Limits, limits_at
from inspector.tokens.windows import WindowOrigin

_OLD_CLIENTS_COMPACT_EARLIER_BY = 12_000


def _number(about: str, least: int, in_tokens: bool = True) -> Any:
    return field(default=None, metadata={"about": about, "least": least, "in_tokens": in_tokens})


def _switch(about: str) -> Any:
    return field(default=None, metadata={"about": about, "least": None})


@dataclass(frozen=True)
class Knobs:
    """Overrides for a simulation. A field that is None takes its value from the session and the config.

    Front ends build their controls from each field's metadata: `about` describes it, and `least` is the smallest
    value of a number, or None for a switch. A smaller value raises `BadInput`. `in_tokens` says whether a number
    counts tokens.
    """

    window: int | None = _number("the context window, from which the thresholds follow", least=1)
    auto_compact: int | None = _number("the auto-compact threshold", least=1)
    warning: int | None = _number("the warning threshold, at which a warm microcompact starts", least=1)
    blocking: int | None = _number("the blocking threshold", least=1)
    summary_tokens: int | None = _number("the size of every summary", least=0)
    failures: int | None = _number("how many summary requests fail before one succeeds", least=0, in_tokens=False)
    api_window: int | None = _number("the size above which the API refuses, if the client believes otherwise", least=1)
    cache_minutes: int | None = _number("how long the prompt cache lives", least=0, in_tokens=False)
    hook_tokens: int | None = _number("what a SessionStart hook adds after a summary (layered)", least=0)
    notes: bool | None = _switch("whether session notes can stand in for a summary (layered)")
    cache_edits: bool | None = _switch("whether the server can clear results and keep the cache")
    old_client: bool | None = _switch("whether to compact as early as clients up to 2.1.20 did (claude-code)")

    def __post_init__(self) -> None:
        for knob in fields(self):
            value, least = getattr(self, knob.name), knob.metadata["least"]
            if value is not None and least is not None and value < least:
                raise BadInput(f"{knob.name.replace('_', '-')} must be {least} or more, not {value}")

    def limits(self, growth: Growth, config: Config, as_the_client: bool = False) -> Limits:
        """Return the window and thresholds for a simulation of that session.

        With `as_the_client`, the habits of the client version that recorded the session apply too: it may compact
        early, or only after the API has refused a request.
        """
        settings, recorded = config.context, growth.limits
        if self.window:
            limits = limits_at(self.window, self.window, settings, growth.client, "set")
        else:
            limits = limits_at(recorded.window, recorded.auto_compact_window, settings, growth.client, recorded.origin)
            limits = limits._replace(note=recorded.note)
            if recorded.origin == WindowOrigin.REPORTED:  # The running client has stated its threshold.
                limits = limits.compacting_at(recorded.thresholds.auto_compact, settings)

        auto_compact = limits.thresholds.auto_compact
        old_client = growth.old_client if self.old_client is None else self.old_client
        if self.auto_compact:
            auto_compact = self.auto_compact
        elif as_the_client and old_client:
            auto_compact = max(auto_compact - _OLD_CLIENTS_COMPACT_EARLIER_BY, 0)
        usual = limits.compacting_at(auto_compact, settings).thresholds
        thresholds = usual._replace(
            warning=self.warning or usual.warning, blocking=self.blocking or max(usual.blocking, auto_compact)
        )
        waits_for_refusal = as_the_client and growth.waits_for_refusal and not (self.window or self.auto_compact)
        return limits._replace(thresholds=thresholds, auto_compact_enabled=not waits_for_refusal)
