"""Works out the four thresholds at which a client acts, from the session's windows and from what happened in it."""

from typing import NamedTuple

from inspector.config import Config, ContextSettings
from inspector.tokens import reported_limits
from inspector.tokens.evidence import Evidence, evidence_of, selects_present_model
from inspector.tokens.models import model_named
from inspector.tokens.windows import (
    CERTAIN_ORIGINS,
    LARGE_WINDOW,
    SMALL_WINDOW,
    WindowOrigin,
    has_own_rule,
    largest_request,
    summary_reserve,
    usual_threshold,
    window_shown_by_compactions,
    windows_of,
)
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.model import BlockKind
from inspector.transcript.session import Session

__all__ = [
    "LARGE_WINDOW",
    "LEVELS",
    "SMALL_WINDOW",
    "Limits",
    "Thresholds",
    "limits_at",
    "limits_of",
    "needs_large_window",
]

LEVELS = ("ok", "warning", "error", "auto_compact", "blocking")  # from the emptiest context to the fullest
_NO_CLIENT_SETTINGS = ClientLimits()
_SETTINGS_ORIGINS = (WindowOrigin.SET, WindowOrigin.CLIENT_SETTINGS)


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
    origin: str  # a `WindowOrigin`
    note: str = ""  # a reason to doubt the window, in words

    @property
    def inferred(self) -> bool:
        """Whether the window is our guess."""
        return self.origin not in CERTAIN_ORIGINS

    @property
    def source(self) -> str:
        """Where the window comes from, in words for the user."""
        return f"inferred from {self.origin}" if self.inferred else str(self.origin)

    @property
    def ceiling(self) -> int:
        """The size at which the session cannot go on as it is, because the client compacts or refuses to send."""
        return self.thresholds.auto_compact if self.auto_compact_enabled else self.thresholds.blocking

    def is_too_large(self, tokens: int) -> bool:
        """Return whether the client will compact or refuse a context of that size, or may if the window is in doubt."""
        return tokens >= self.ceiling or (bool(self.note) and tokens >= self.thresholds.auto_compact)

    def compacting_at(self, tokens: int, settings: ContextSettings) -> "Limits":
        """Return these limits with another auto-compact threshold, and with the two warnings that lie below it."""
        warning, error = _warnings_below(tokens, settings)
        return self._replace(thresholds=Thresholds(warning, error, tokens, self.thresholds.blocking))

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
    reserve = summary_reserve(settings, client)
    usable_window, auto_compact = auto_compact_window - reserve, usual_threshold(auto_compact_window, settings, client)
    blocking = window - reserve - settings.blocking_buffer
    if client.auto_compact_percent:
        auto_compact = min(auto_compact, int(usable_window * client.auto_compact_percent / 100))
    if has_own_rule(client):  # It keeps no reserve, and sends until the API refuses.
        usable_window, blocking = auto_compact_window, window
        auto_compact = int(usable_window * (client.auto_compact_share or 1)) - client.auto_compact_headroom
    warning, error = _warnings_below(auto_compact if client.auto_compact else usable_window, settings)
    thresholds = Thresholds(warning, error, max(auto_compact, 0), max(blocking, 0))
    return Limits(window, auto_compact_window, client.auto_compact, thresholds, origin)


def _warnings_below(tokens: int, settings: ContextSettings) -> tuple[int, int]:
    """Return the warning and the error threshold for a client that warns about reaching that size."""
    return max(tokens - settings.warning_buffer, 0), max(tokens - settings.error_buffer, 0)


def limits_of(session: Session, config: Config) -> Limits:
    """Return a session's limits. A window that our config or the client's settings give wins over an inferred one."""
    settings, client, evidence = config.context, session.format.limits(session, config), evidence_of(session)
    if not (settings.window or settings.auto_compact_window) and (reported := reported_limits.load(session, config)):
        return _as_reported(reported, settings, client)
    window, auto_compact_window, origin = windows_of(session, config, client, evidence)
    if client.auto_compact_percent or not client.auto_compact:  # With either setting, the client uses the whole window.
        auto_compact_window = window
    configured = settings.auto_compact_window or client.auto_compact_window
    auto_compact_window = min(configured or auto_compact_window, window)
    limits = limits_at(window, auto_compact_window, settings, client, origin)

    # A threshold that a setting gives holds for the next request, whatever the session did before.
    threshold_is_set = configured or settings.window or client.auto_compact_percent or origin in _SETTINGS_ORIGINS
    may_not_compact = client.auto_compact and not threshold_is_set and not has_own_rule(client)
    shown = window_shown_by_compactions(evidence, settings, client)
    ran_past_auto_compact = may_not_compact and _ran_past(limits.thresholds.auto_compact, session, evidence)
    waits_for_refusal = may_not_compact and _compacts_only_after_refusal(session, shown)
    if ran_past_auto_compact or waits_for_refusal:
        limits = limits_at(window, auto_compact_window, settings, client._replace(auto_compact=False), origin)
    if window < evidence.peak <= largest_request(window, origin):
        return _blocking_at(largest_request(window, origin), limits)
    if waits_for_refusal:  # Such a client sends whatever it has.
        return _blocking_at(window, limits)
    if ran_past_auto_compact or limits.thresholds.blocking <= evidence.peak < window:
        note = "it went on past the usual thresholds, so the window may be larger" if limits.inferred else ""
        return _blocking_at(window, limits)._replace(note=note)
    if not threshold_is_set and limits.auto_compact_window == shown and _is_below_usual(session, config, limits):
        return limits._replace(note="the thresholds are guessed from where it compacted, which an error can also cause")
    if not threshold_is_set and origin is WindowOrigin.SOURCE_SESSION and _is_below_usual(session, config, limits):
        return limits._replace(note="the thresholds are guessed from those of the session that this was written from")
    return limits


def _is_below_usual(session: Session, config: Config, limits: Limits) -> bool:
    model = model_named(session.model, config)
    return limits.auto_compact_window < (model.auto_compact_window or model.window)


def _blocking_at(tokens: int, limits: Limits) -> Limits:
    return limits._replace(thresholds=limits.thresholds._replace(blocking=tokens))


def _as_reported(reported: reported_limits.ReportedLimits, settings: ContextSettings, client: ClientLimits) -> Limits:
    """Return the limits that the running client has told the plugin."""
    client = client._replace(auto_compact=reported.threshold is not None)
    auto_compact_window = min(reported.auto_compact_window, reported.window)
    limits = limits_at(reported.window, auto_compact_window, settings, client, WindowOrigin.REPORTED)
    return limits if reported.threshold is None else limits.compacting_at(reported.threshold, settings)


def needs_large_window(session: Session, limits: Limits) -> bool:
    """Return whether the session runs on an optional large window, which a resume must ask for again."""
    model = model_named(session.model)
    if limits.window <= model.window:
        return False
    if model.is_listed:
        return model.has_large_window or limits.origin in (WindowOrigin.RECORDED, WindowOrigin.REPORTED)
    return limits.window == LARGE_WINDOW and limits.origin not in _SETTINGS_ORIGINS


def _ran_past(threshold: int, session: Session, evidence: Evidence) -> bool:
    """Return whether the client sent more requests from above the threshold, and did not even try to compact."""
    if evidence.stretches[-1].went_on_from < threshold:
        return False
    for entry in reversed(session.chain):
        for block in entry.blocks:
            is_notice = block.kind in (BlockKind.ERROR, BlockKind.INJECTED)
            if is_notice and session.format.is_failed_compaction(block.target):
                return False
    return True


def _compacts_only_after_refusal(session: Session, window_of_compactions: int) -> bool:
    """Return whether the client has no threshold for this model, and compacts once the API refuses a request."""
    model = model_named(session.model)
    opted_into_large_window = (
        session.header.window == LARGE_WINDOW and model.window < LARGE_WINDOW and selects_present_model(session)
    )
    return (
        (model.waits_for_refusal or opted_into_large_window)
        and session.format.may_wait_for_refusal(session.header.version)
        and not window_of_compactions
    )
