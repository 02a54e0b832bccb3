"""Works out a session's window, and the four thresholds that follow from it.

The window is the most tokens that one request can hold. Before it is full, the client replaces the conversation with a
summary ("auto-compacts"). On large models it goes by a smaller figure for that, the auto-compact window. Most
transcripts record neither, so they are inferred from the model and from what happened in the session.
"""

from typing import NamedTuple

from inspector.config import Config, ContextSettings
from inspector.tokens.models import model_named
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.session import Session

LEVELS = ("ok", "warning", "error", "auto_compact", "blocking")  # from the emptiest context to the fullest
SMALL_WINDOW = 200_000
LARGE_WINDOW = 1_000_000
_USUAL_AUTO_COMPACT_WINDOWS = (SMALL_WINDOW, 400_000, LARGE_WINDOW)
_NO_CLIENT_SETTINGS = ClientLimits()


class Thresholds(NamedTuple):
    """The sizes of the context, in tokens, at which the client acts."""

    warning: int  # it warns that the context is running low
    error: int  # it shows that warning as an error
    auto_compact: int  # it compacts, unless that is turned off
    blocking: int  # it refuses to send


class Limits(NamedTuple):
    """A session's windows and thresholds."""

    window: int
    auto_compact_window: int
    auto_compact_enabled: bool
    thresholds: Thresholds
    origin: str  # "set" by the user, "recorded" in the file, or else what the window was inferred from

    @property
    def inferred(self) -> bool:
        """Whether the window is our guess."""
        return self.origin not in ("set", "recorded")

    @property
    def source(self) -> str:
        """Where the window comes from, in words for the user."""
        return f"inferred from {self.origin}" if self.inferred else self.origin

    @property
    def ceiling(self) -> int:
        """The size at which the session cannot go on as it is, because the client compacts or refuses to send."""
        return self.thresholds.auto_compact if self.auto_compact_enabled else self.thresholds.blocking

    def level(self, tokens: int) -> str:
        """Return the last of `LEVELS` that a context of that size has reached."""
        if tokens >= self.thresholds.blocking:
            return "blocking"
        if self.auto_compact_enabled and tokens >= self.thresholds.auto_compact:
            return "auto_compact"
        if tokens >= self.thresholds.error:
            return "error"
        if tokens >= self.thresholds.warning:
            return "warning"
        return "ok"


def limits_at(
    window: int,
    auto_compact_window: int,
    settings: ContextSettings,
    client: ClientLimits = _NO_CLIENT_SETTINGS,
    origin: str = "set",
) -> Limits:
    """Return the limits for known windows.

    Each threshold lies a margin below a window. `settings` is our config, which holds the margins, and `client` is
    what the client's own settings change about them.
    """
    reserve = min(client.reserve or settings.summary_reserve, settings.summary_reserve)  # room to write a summary in
    usable_window = auto_compact_window - reserve
    auto_compact = usable_window - settings.auto_compact_buffer
    blocking = window - reserve - settings.blocking_buffer
    if client.auto_compact_percent:
        auto_compact = min(auto_compact, int(usable_window * client.auto_compact_percent / 100))
    if client.auto_compact_headroom or client.auto_compact_share:  # This client has a rule of its own, with no reserve.
        usable_window, blocking = auto_compact_window, window
        auto_compact = int(usable_window * (client.auto_compact_share or 1)) - client.auto_compact_headroom
    warned_about = auto_compact if client.auto_compact else usable_window
    thresholds = Thresholds(
        warning=max(warned_about - settings.warning_buffer, 0),
        error=max(warned_about - settings.error_buffer, 0),
        auto_compact=max(auto_compact, 0),
        blocking=max(blocking, 0),
    )
    return Limits(window, auto_compact_window, client.auto_compact, thresholds, origin)


def limits_of(session: Session, config: Config) -> Limits:
    """Return a session's limits. A window that our config or the client's settings give wins over an inferred one."""
    settings, client = config.context, session.format.limits(session, config)
    if settings.window:
        window, auto_compact_window, origin = settings.window, settings.window, "set"
    else:
        window, auto_compact_window, origin = _infer_windows(session, settings, client)
    if client.auto_compact_percent or not client.auto_compact:  # With either setting, the client uses the whole window.
        auto_compact_window = window
    configured_auto_compact_window = settings.auto_compact_window or client.auto_compact_window
    if configured_auto_compact_window:
        auto_compact_window = configured_auto_compact_window
    elif not settings.window and _compacts_only_after_refusal(session):
        client = client._replace(auto_compact=False)
    return limits_at(window, min(auto_compact_window, window), settings, client, origin)


class _Windows(NamedTuple):
    window: int
    auto_compact_window: int
    origin: str  # as in `Limits`


def _stated_windows(session: Session) -> _Windows:
    """Return the windows that the file states, else those that our last write to it noted, else the model's."""
    model, last_write = model_named(session.model), session.header.provenance
    if session.header.window:
        origin = "recorded" if session.format.records_window else "the model"
        return _Windows(session.header.window, model.auto_compact_window or session.header.window, origin)
    if last_write and last_write.window and last_write.model == session.model:
        return _Windows(last_write.window, last_write.auto_compact_window, "the source session")
    return _Windows(model.window, model.auto_compact_window or model.window, "the model")


def _infer_windows(session: Session, settings: ContextSettings, client: ClientLimits) -> _Windows:
    """Correct the stated windows by where the session auto-compacted and by how large it grew."""
    window, auto_compact_window, origin = _stated_windows(session)
    if client.largest_window and window > client.largest_window:
        window, origin = client.largest_window, "the client's settings"
    automatic = [
        compaction for compaction in session.compactions if compaction.trigger == "auto" and compaction.pre_tokens
    ]
    peak_without_compacting = session.peak
    if automatic and session.rounds and session.rounds[automatic[-1].after_round - 1].model == session.model:
        latest = automatic[-1]
        peak_without_compacting = max(session.contexts[latest.after_round :], default=0)
        auto_compact_window = _window_that_compacts_at(latest.pre_tokens, window, settings)
        if origin != "recorded" and max(auto_compact_window, session.peak) <= SMALL_WINDOW < window:
            window, origin = SMALL_WINDOW, "where it auto-compacted"
    if session.peak > window:
        multiples = (session.peak + LARGE_WINDOW - 1) // LARGE_WINDOW
        window, origin = multiples * LARGE_WINDOW, "its peak"
        if not automatic:
            auto_compact_window = window
    if peak_without_compacting > auto_compact_window:
        auto_compact_window = window
    return _Windows(window, auto_compact_window, origin)


def _window_that_compacts_at(tokens: int, window: int, settings: ContextSettings) -> int:
    """Return the auto-compact window that best explains an automatic compaction of a context of that size."""
    for usual_window in _USUAL_AUTO_COMPACT_WINDOWS:
        # Older clients compacted earlier, and one large result can carry a session well past the threshold.
        if 0.75 * usual_window <= tokens <= 1.15 * usual_window:
            return usual_window
    return min(round(tokens + settings.summary_reserve + settings.auto_compact_buffer, -3), window)


def _compacts_only_after_refusal(session: Session) -> bool:
    """Return whether the client has no threshold for this model, and compacts once the API refuses a request."""
    model = model_named(session.model)
    opted_into_large_window = session.header.window == LARGE_WINDOW and model.window < LARGE_WINDOW
    return (
        (model.waits_for_refusal or opted_into_large_window)
        and session.format.may_wait_for_refusal(session.header.version)
        and not any(compaction.trigger == "auto" for compaction in session.compactions)
    )
