"""The numbers that a what-if can change."""

from dataclasses import dataclass, field, fields
from typing import Any

from inspector.config import Config
from inspector.errors import BadInput
from inspector.simulation.growth import Growth
from inspector.tokens.limits import Limits, limits_at

_OLD_CLIENTS_COMPACT_EARLIER_BY = 12_000


def _knob(about: str, least: int | None = None) -> Any:
    """`least` is given for a number; the others are switches."""
    return field(default=None, metadata={"about": about, "least": least})


@dataclass(frozen=True)
class Knobs:
    """None leaves a value to the session and the config."""

    window: int | None = _knob("the context window, from which the thresholds follow", 1)
    auto_compact: int | None = _knob("the auto-compact threshold", 1)
    warning: int | None = _knob("the warning threshold, at which a warm microcompact starts", 1)
    blocking: int | None = _knob("the blocking threshold", 1)
    summary_tokens: int | None = _knob("the size of every summary", 0)
    failures: int | None = _knob("how many summary requests fail before one succeeds", 0)
    api_window: int | None = _knob("the size above which the API refuses, if the client believes otherwise", 1)
    cache_minutes: int | None = _knob("how long the prompt cache lives", 0)
    hook_tokens: int | None = _knob("what a SessionStart hook adds after a summary (layered)", 0)
    notes: bool | None = _knob("whether session notes can stand in for a summary (layered)")
    cache_edits: bool | None = _knob("whether the server can clear results and keep the cache")
    old_client: bool | None = _knob("whether to compact as early as clients up to 2.1.20 did (claude-code)")

    def __post_init__(self) -> None:
        for each in fields(self):
            value, least = getattr(self, each.name), each.metadata["least"]
            if value is not None and least is not None and value < least:
                raise BadInput(f"{each.name.replace('_', '-')} must be {least} or more, not {value}")

    def limits(self, growth: Growth, config: Config, as_the_client: bool = False) -> Limits:
        """`as_the_client` brings in what depends on the client's version."""
        settings, recorded = config.context, growth.limits
        windows = (self.window, self.window) if self.window else (recorded.window, recorded.auto_compact_window)
        limits = limits_at(*windows, settings, growth.client, "set" if self.window else recorded.origin)
        lines = limits.thresholds
        old = as_the_client and (growth.old_client if self.old_client is None else self.old_client)
        auto_compact = self.auto_compact or max(lines.auto_compact - old * _OLD_CLIENTS_COMPACT_EARLIER_BY, 0)
        lines = lines._replace(
            warning=self.warning or max(auto_compact - settings.warning_buffer, 0),
            error=max(auto_compact - settings.error_buffer, 0),
            auto_compact=auto_compact,
            blocking=self.blocking or max(lines.blocking, auto_compact),
        )
        waits = as_the_client and growth.waits_for_refusal and not (self.window or self.auto_compact)
        return limits._replace(thresholds=lines, auto_compact_enabled=not waits)
