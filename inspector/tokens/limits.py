"""The window, and the four thresholds that follow from it."""

from typing import NamedTuple

from inspector.config import Config, ContextSettings
from inspector.tokens.models import model_named
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.session import Session

LEVELS = ("ok", "warning", "error", "auto_compact", "blocking")
SMALL_WINDOW, LARGE_WINDOW = 200_000, 1_000_000
_USUAL_AUTO_COMPACT_WINDOWS = (SMALL_WINDOW, 400_000, LARGE_WINDOW)


class Thresholds(NamedTuple):
    warning: int
    error: int
    auto_compact: int
    blocking: int


class Limits(NamedTuple):
    window: int
    auto_compact_window: int
    auto_compact_enabled: bool
    thresholds: Thresholds
    origin: str  # of the window: "set", "recorded", or what it was inferred from

    @property
    def inferred(self) -> bool:
        return self.origin not in ("set", "recorded")

    @property
    def source(self) -> str:
        return f"inferred from {self.origin}" if self.inferred else self.origin

    @property
    def ceiling(self) -> int:
        """Where the session cannot go on as it is."""
        return self.thresholds.auto_compact if self.auto_compact_enabled else self.thresholds.blocking

    def level(self, tokens: int) -> str:
        reached = [name for name, at in self.thresholds._asdict().items() if tokens >= at]
        return next((name for name in reversed(reached) if name != "auto_compact" or self.auto_compact_enabled), "ok")


def limits_at(
    window: int,
    auto_compact_window: int,
    settings: ContextSettings,
    client: ClientLimits = ClientLimits(),  # noqa: B008 (immutable)
    origin: str = "set",
) -> Limits:
    reserve = min(client.reserve or settings.summary_reserve, settings.summary_reserve)
    effective = auto_compact_window - reserve
    auto_compact, blocking = effective - settings.auto_compact_buffer, window - reserve - settings.blocking_buffer
    if client.auto_compact_percent:
        auto_compact = min(auto_compact, int(effective * client.auto_compact_percent / 100))
    if client.auto_compact_tokens or client.auto_compact_share:
        effective, blocking = auto_compact_window, window
        auto_compact = int(effective * (client.auto_compact_share or 1)) - client.auto_compact_tokens
    base = auto_compact if client.auto_compact else effective
    lines = (base - settings.warning_buffer, base - settings.error_buffer, auto_compact, blocking)
    return Limits(window, auto_compact_window, client.auto_compact, Thresholds(*(max(at, 0) for at in lines)), origin)


def limits_of(session: Session, config: Config) -> Limits:
    settings, client = config.context, session.format.limits(session, config)
    window, auto_compact_window, origin = _infer(session, settings, client)
    if settings.window:
        window, origin = settings.window, "set"
        auto_compact_window = window
    chosen = settings.auto_compact_window or client.auto_compact_window
    if client.auto_compact_percent or not client.auto_compact:  # Both go by the whole window of a large model.
        auto_compact_window = window
    if not (chosen or settings.window) and _waits_for_refusal(session):
        client = client._replace(auto_compact=False)
    return limits_at(window, min(chosen or auto_compact_window, window), settings, client, origin)


def _infer(session: Session, settings: ContextSettings, client: ClientLimits) -> tuple[int, int, str]:
    """The model's windows, corrected by what the session shows."""
    model, written = model_named(session.model), session.header.provenance
    window, origin = model.window, "the model"
    auto_compact_window = model.auto_compact_window or window
    if session.header.window:
        window, origin = session.header.window, "recorded" if session.format.records_window else "the model"
        auto_compact_window = model.auto_compact_window or window
    elif written and written.window and written.model == session.model:
        window, auto_compact_window, origin = written.window, written.auto_compact_window, "the source session"
    if client.largest_window and window > client.largest_window:
        window, origin = client.largest_window, "the client's settings"
    automatic = [each for each in session.compactions if each.trigger == "auto" and each.pre_tokens]
    peak = session.peak
    if automatic and session.rounds and session.rounds[automatic[-1].after_round - 1].model == session.model:
        last = automatic[-1]
        peak = max(session.contexts[last.after_round :], default=0)
        auto_compact_window = _window_that_compacts_at(last.pre_tokens, window, settings)
        if origin != "recorded" and max(auto_compact_window, session.peak) <= SMALL_WINDOW < window:
            window, origin = SMALL_WINDOW, "where it auto-compacted"
    if (largest := session.peak) > window:
        window, origin = max(LARGE_WINDOW, -(-largest // LARGE_WINDOW) * LARGE_WINDOW), "its peak"
        auto_compact_window = auto_compact_window if automatic else window
    return window, window if peak > auto_compact_window else auto_compact_window, origin


def _window_that_compacts_at(tokens: int, window: int, settings: ContextSettings) -> int:
    # Older clients compacted 12,000 earlier, and one large result can carry a session well past the line.
    usual = (each for each in _USUAL_AUTO_COMPACT_WINDOWS if 0.75 * each <= tokens <= 1.15 * each)
    return next(usual, min(round(tokens + settings.summary_reserve + settings.auto_compact_buffer, -3), window))


def _waits_for_refusal(session: Session) -> bool:
    never = model_named(session.model).waits_for_refusal or (
        session.header.window == LARGE_WINDOW and model_named(session.model).window < LARGE_WINDOW
    )
    return (
        never
        and session.format.may_wait_for_refusal(session.header.version)
        and not any(each.trigger == "auto" for each in session.compactions)
    )
