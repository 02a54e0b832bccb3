"""Describes a session in one row of a list.

A session's *context* is all that the model reads for a request, and a *round* is one such request.
"""

from dataclasses import replace
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import NamedTuple

import msgspec

from inspector.config import Config
from inspector.integrity.obstacle import obstacle_of
from inspector.tokens.context_status import ContextStatus, measure_context
from inspector.tokens.estimator import Estimator
from inspector.tokens.size import SCALE_RANGE, next_request
from inspector.transcript.activity import is_recently_modified, last_active
from inspector.transcript.discovery import SessionFile
from inspector.transcript.ending import read_ending
from inspector.transcript.session import Session
from inspector.transcript.titles import masked_title

_SPARKLINE_POINTS = 24


class Source(NamedTuple):
    """The session from which inspector wrote a copy."""

    operation: str  # "compact", "restore" or "repair"
    session_id: str
    path: str


class LimitInputs(NamedTuple):
    """What decides which of a client's settings apply to a session."""

    format: str
    cwd: str
    client: str
    window: int
    model: str


class Standing(NamedTuple):
    """What `list` takes from a reading of a whole file."""

    level: str
    cost: float | None
    limit_inputs: LimitInputs


class Overview(msgspec.Struct, frozen=True, array_like=True):
    """The main facts about one session."""

    file: SessionFile  # The file's path, with the size and time that it had when it was listed.
    session_id: str
    format: str  # The name of the transcript's format, such as "claude-code".
    project: str  # The last part of `cwd`.
    cwd: str
    title: str
    tokens: int  # The size of the next request.
    measured: bool  # Whether `tokens` was recorded by the API, rather than partly estimated.
    window: int  # The most tokens that the model can read.
    ceiling: int  # The size at which the client compacts the session, or blocks if it does not compact.
    level: str  # The highest of the client's thresholds that `tokens` has reached, or "ok".
    client: str  # Its name for people, such as "Claude Code".
    auto_compacts: bool
    last_active: float  # When the client last wrote, in seconds since the epoch. 0 if inspector wrote last.
    written_from: Source | None  # Set if inspector made the file.
    limit_inputs: LimitInputs
    key: str = ""  # OpenClaw's name for the conversation, if the session is in its database.
    fully_read: bool = False  # Whether the whole file was read. If not, the fields below have their defaults.
    rounds_left: int | None = None  # Until the ceiling, at the recent pace. None if that is unknown.
    compactions: int = 0
    cost: float | None = None  # In dollars at list prices. None if the model has no known price.
    sparkline: tuple[int, ...] = ()  # The size of the context over time, in a few points.
    obstacle: tuple[str, str] | None = None  # A word such as "stuck", and why, if the level would mislead.

    @property
    def fullness(self) -> float:
        """The size of the context as a share of the ceiling. It can exceed 1."""
        return self.tokens / max(self.ceiling, 1)

    @property
    def may_be_running(self) -> bool:
        """Whether the client has written to the session in the last few minutes."""
        return is_recently_modified(self.last_active)


def quick_overview(file: SessionFile, config: Config) -> Overview:
    """Return what the end of a transcript tells. Raise `Refused` or `OSError` if the file cannot be read as one."""
    session = read_ending(file.path)
    return _basic_overview(file, measure_context(session, config, calibrate=False))


def full_overview(file: SessionFile, session: Session, config: Config) -> Overview:
    """Return the overview of a session that has been read whole from that file."""
    # Calibrating takes half as long as reading the file, and changes only estimates.
    is_measured = next_request(session, Estimator.for_model(session.model)).measured
    status = measure_context(session, config, calibrate=not is_measured)
    return msgspec.structs.replace(
        _basic_overview(file, status),
        fully_read=True,
        rounds_left=status.rounds_left,
        compactions=len(session.compactions),
        cost=status.cost,
        sparkline=_sparkline(session),
        obstacle=obstacle_of(session).in_words,
    )


def standing_of(session: Session, config: Config) -> Standing:
    """Return the level and the cost that `full_overview` would give, in a fraction of its time."""
    status = measure_context(session, config, calibrate=False)
    if not status.measured:
        # Calibrating matters only if a threshold lies within the range of the sizes that it can give.
        sizes = (next_request(session, replace(status.estimator, scale=scale)).tokens for scale in SCALE_RANGE)
        if any(status.limits.level(tokens) != status.limits.level(status.tokens) for tokens in sizes):
            status = measure_context(session, config)
    return Standing(status.level, status.cost, _limit_inputs(session))


def _limit_inputs(session: Session) -> LimitInputs:
    header, model = session.header, session.rounds[-1].model if session.rounds else ""
    return LimitInputs(session.format.name, header.cwd, header.client, header.window, model)


def _basic_overview(file: SessionFile, status: ContextStatus) -> Overview:
    session = status.session
    write = session.header.created_by
    return Overview(
        file=file,
        session_id=session.id,
        format=session.format.name,
        project=PureWindowsPath(session.header.cwd).name,  # It splits at either kind of slash.
        cwd=session.header.cwd,
        title=masked_title(session),
        tokens=status.tokens,
        measured=status.measured,
        window=status.limits.window,
        ceiling=status.limits.ceiling,
        level=status.level,
        client=session.header.client or session.format.client,
        auto_compacts=status.limits.auto_compact_enabled,
        last_active=last_active(session, file.modified),
        written_from=Source(write.operation, write.source_id, write.source_path) if write else None,
        limit_inputs=_limit_inputs(session),
        key=session.database.key if session.database else "",
    )


def _sparkline(session: Session) -> tuple[int, ...]:
    """Divide the measured rounds into equal stretches, and return the largest context of each."""
    sizes = [tokens for tokens in session.contexts if tokens]
    if not sizes:
        return ()
    points = min(len(sizes), _SPARKLINE_POINTS)
    edges = [point * len(sizes) // points for point in range(points + 1)]
    return tuple(max(sizes[start:end]) for start, end in pairwise(edges))
