"""Describes the line above the client's prompt, which shows how full the session is."""

from pathlib import Path

import msgspec

from inspector.config import Config
from inspector.integrity.obstacle import obstacle_of
from inspector.live.protocol import ClientFigures
from inspector.quantities import abbreviate, count_of
from inspector.tokens.context_status import measure_context
from inspector.transcript.reader import open_session

_BAR_CELLS = 10
_COLOURS = {"ok": "success", "warning": "warning"}  # of the client's theme; every other level is an "error"
_LEVELS = {"ok": "ok", "warning": "nearly full", "error": "nearly full", "auto_compact": "full", "blocking": "blocked"}


class BandLine(msgspec.Struct, frozen=True):
    """The band: a text in the colour of the level, and a dim one after it."""

    colour: str
    text: str
    note: str


def band_line(transcript: Path, client: ClientFigures | None, config: Config) -> BandLine | None:
    """Return the band, or None if nothing is known yet. Raises `Refused` if the transcript cannot be read."""
    # A new session has no file until its first prompt, and no measurement until the first reply.
    session = open_session(transcript) if transcript.is_file() else None
    if session and session.rounds:
        status = measure_context(session, config)
        tokens, measured, level, rounds_left = status.tokens, status.measured, status.level, status.rounds_left
        if obstacle := obstacle_of(session).in_words:
            level, rounds_left = obstacle[0], None
        ceiling, compacts = status.limits.ceiling, status.limits.auto_compact_enabled
    elif client:
        tokens, measured, level, rounds_left = client.tokens, False, "ok", None
        ceiling, compacts = round(client.threshold or client.window), bool(client.threshold)
    else:
        return None
    filled = min(round(_BAR_CELLS * tokens / max(ceiling, 1)), _BAR_CELLS)
    size = f"{'' if measured else '~'}{abbreviate(tokens)} of {abbreviate(ceiling)}"
    notes = []
    if rounds_left is not None and tokens < ceiling:
        notes.append(f"~{count_of(rounds_left, 'round')} to {'compaction' if compacts else 'the limit'}")
    if client and client.cache_is_warm is not None:
        notes.append("cache warm" if client.cache_is_warm else "cache cold")
    return BandLine(
        colour=_COLOURS.get(level, "error"),
        text=f"{'█' * filled}{'░' * (_BAR_CELLS - filled)} {size} {_LEVELS.get(level, level)}",
        note="".join(f"· {note} " for note in notes) + "· /inspect",
    )
