"""Works out a session's window, and says where that figure comes from.

The window is the most tokens that one request can hold. Before it is full, the client replaces the conversation with a
summary ("auto-compacts"). On large models Claude Code goes by a smaller figure for that, the auto-compact window. Most
transcripts record neither, so they are taken from settings and from the model, and corrected by what happened.
"""

from enum import StrEnum
from typing import NamedTuple

from inspector.config import SMALLEST_WINDOW, Config, ContextSettings
from inspector.tokens.evidence import Evidence, selects_present_model
from inspector.tokens.models import model_key, model_named
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.formats.claude.client import LARGE_WINDOW as LARGE_WINDOW
from inspector.transcript.session import Session

SMALL_WINDOW = 200_000
_USUAL_AUTO_COMPACT_WINDOWS = (SMALL_WINDOW, 400_000, LARGE_WINDOW)
# Older clients compacted this far below the window, and one large result can carry a session well past it.
_EARLIEST_COMPACTION_MARGIN = 50_000
_LATEST_COMPACTION_SHARE = 1.15
_ESTIMATED_PART = 3_000  # The recorded size may lack this much of what the client counted against its threshold.
_LOWEST_THRESHOLD = 65_000  # The client holds its auto-compact window above 100,000. Below this, it was recovering.
_RECORDED_SHARE = 0.95  # A client may record only this much of the model's window, as the part that it means to use.
_SAME_THRESHOLD_SHARE = 0.1  # Two compactions whose sizes differ by less were set off by the same threshold.


class WindowOrigin(StrEnum):
    """Where a window comes from. The values from `CLIENT_SETTINGS` on complete the words "inferred from"."""

    SET = "set"
    RECORDED = "recorded"
    REFUSAL = "stated in a refusal"
    REPORTED = "reported by the client"
    CLIENT_SETTINGS = "the client's settings"
    SOURCE_SESSION = "the source session"
    MODEL = "the model"
    DEFAULT = "a default, as the model is not known"
    COMPACTION = "where it auto-compacted"
    PEAK = "its peak"


CERTAIN_ORIGINS = (WindowOrigin.SET, WindowOrigin.RECORDED, WindowOrigin.REFUSAL, WindowOrigin.REPORTED)


class Windows(NamedTuple):
    """A session's two windows."""

    window: int
    auto_compact_window: int
    origin: WindowOrigin


def has_own_rule(client: ClientLimits) -> bool:
    """Return whether the client compacts by a simple rule of its own, so that none of Claude Code's applies."""
    return bool(client.auto_compact_headroom or client.auto_compact_share)


def largest_request(window: int, origin: WindowOrigin) -> int:
    """Return the size up to which an answered request does not contradict a window."""
    return round(window / _RECORDED_SHARE) if origin is WindowOrigin.RECORDED else window


def windows_of(session: Session, config: Config, client: ClientLimits, evidence: Evidence) -> Windows:
    """Return the windows that the user set, or else those that the session and the client's settings point to."""
    settings, model = config.context, model_named(session.model, config)
    if settings.window:
        return Windows(settings.window, settings.window, WindowOrigin.SET)
    window, auto_compact_window, origin = _stated_windows(session, config, client)
    if compaction_window := window_shown_by_compactions(evidence, settings, client):
        auto_compact_window = compaction_window
        is_small = compaction_window == SMALL_WINDOW and evidence.peak <= SMALL_WINDOW < window
        if is_small and origin in (WindowOrigin.MODEL, WindowOrigin.SOURCE_SESSION):
            window, origin = SMALL_WINDOW, WindowOrigin.COMPACTION
    if model.is_window_set:
        window, origin = model.window, WindowOrigin.SET
    elif evidence.stated_limit:
        window, origin = evidence.stated_limit, WindowOrigin.REFUSAL
    elif evidence.peak > largest_request(window, origin):
        multiples = (evidence.peak + LARGE_WINDOW - 1) // LARGE_WINDOW
        window = model.window if evidence.peak <= model.window else multiples * LARGE_WINDOW
        origin = WindowOrigin.PEAK
    auto_compact_window = auto_compact_window or window
    since_last_compaction = evidence.stretches[-1]
    has_outgrown_it = (
        since_last_compaction.peak > auto_compact_window
        or since_last_compaction.went_on_from >= usual_threshold(auto_compact_window, settings, client)
    )
    if has_outgrown_it or has_own_rule(client):
        auto_compact_window = window
    return Windows(window, min(auto_compact_window, window), origin)


def _stated_windows(session: Session, config: Config, client: ClientLimits) -> Windows:
    """Return what settings, the file or the model say. An auto-compact window of 0 stands for the whole window."""
    model, last_write = model_named(session.model, config), session.header.provenance
    in_file = session.header.window if selects_present_model(session) else 0
    if client.window >= SMALLEST_WINDOW:
        return Windows(client.window, 0, WindowOrigin.CLIENT_SETTINGS)
    if in_file:
        is_recorded = session.format.records_window or (session.database and session.database.window)
        origin = WindowOrigin.RECORDED if is_recorded else WindowOrigin.MODEL
        windows = Windows(in_file, model.auto_compact_window, origin)
    elif client.unlisted_model_window >= SMALLEST_WINDOW and not model.is_listed:
        return Windows(client.unlisted_model_window, 0, WindowOrigin.CLIENT_SETTINGS)
    elif last_write and last_write.window and _can_inherit_window(session, last_write.model, last_write.window):
        smaller = last_write.auto_compact_window if last_write.auto_compact_window < last_write.window else 0
        windows = Windows(last_write.window, smaller, WindowOrigin.SOURCE_SESSION)
    else:
        windows = Windows(
            model.window, model.auto_compact_window, WindowOrigin.MODEL if model.match else WindowOrigin.DEFAULT
        )
    if 0 < client.largest_window < windows.window:
        return Windows(client.largest_window, 0, WindowOrigin.CLIENT_SETTINGS)
    return windows


def _can_inherit_window(session: Session, written_model: str, written_window: int) -> bool:
    """Return whether the window that our last write noted still holds for the present model."""
    header, model = session.header, model_named(session.model)
    if model_key(written_model) != model_key(session.model):
        return False
    if header.selected_model_line > max(header.seal_line, header.provenance_line) and written_window > model.window:
        return False  # The client has resumed it since, and noted the model without the mark of a large window.
    return written_window <= model.window or model.has_large_window or not model.is_listed


def window_shown_by_compactions(evidence: Evidence, settings: ContextSettings, client: ClientLimits) -> int:
    """Return the auto-compact window that the latest automatic compactions point to, or 0 if they prove nothing.

    The client also compacts at any size to recover from a refusal. So a compaction counts only if it came at a usual
    threshold that the session had never run past, or at the same size as the one before it.
    """
    compacted = [stretch for stretch in evidence.stretches if stretch.compacted_at]
    for position in reversed(range(len(compacted))):
        tokens = compacted[position].compacted_at
        previous = compacted[position - 1].compacted_at if position else 0
        is_repeated = abs(tokens - previous) <= _SAME_THRESHOLD_SHARE * tokens
        went_on_from = max(stretch.went_on_from for stretch in compacted[position if is_repeated else 0 :])
        for usual in _USUAL_AUTO_COMPACT_WINDOWS:
            earliest = usual_threshold(usual, settings, client) - _ESTIMATED_PART
            if evidence.compacts_early or is_repeated:
                earliest = usual - _EARLIEST_COMPACTION_MARGIN
            is_near = earliest <= tokens <= _LATEST_COMPACTION_SHARE * usual
            if is_near and went_on_from < usual_threshold(usual, settings, client):
                return usual
        if is_repeated and went_on_from < min(tokens, previous) and tokens >= _LOWEST_THRESHOLD:
            return round(min(tokens, previous) + summary_reserve(settings, client) + settings.auto_compact_buffer, -3)
    return 0


def summary_reserve(settings: ContextSettings, client: ClientLimits) -> int:
    """Return the tokens that the client keeps free in the window, to write a summary in."""
    return min(client.reserve or settings.summary_reserve, settings.summary_reserve)


def usual_threshold(auto_compact_window: int, settings: ContextSettings, client: ClientLimits) -> int:
    """Return the size at which Claude Code compacts in that window, unless a percentage is set."""
    return auto_compact_window - summary_reserve(settings, client) - settings.auto_compact_buffer
