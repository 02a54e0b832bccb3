"""A session in one row."""

from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from inspector.config import Config
from inspector.tokens.context_status import ContextStatus, measure_context
from inspector.transcript.discovery import SessionFile, read_ending
from inspector.transcript.session import Session

_SPARK_POINTS = 24


@dataclass(frozen=True)
class Overview:
    found: SessionFile
    session_id: str
    format: str
    project: str
    cwd: str
    title: str
    tokens: int
    measured: bool
    window: int
    ceiling: int
    level: str
    # What only the whole file tells:
    whole: bool = False
    rounds_left: int | None = None
    compactions: int = 0
    cost: float | None = None
    spark: tuple[int, ...] = ()


def quick_overview(found: SessionFile, config: Config) -> Overview:
    session = read_ending(found.path)
    return _overview(found, measure_context(session, config, calibrate=False))


def full_overview(found: SessionFile, session: Session, config: Config) -> Overview:
    status = measure_context(session, config)
    sizes = list(filter(None, session.contexts))
    points = min(len(sizes), _SPARK_POINTS)
    spark = tuple(max(sizes[at * len(sizes) // points : (at + 1) * len(sizes) // points]) for at in range(points))
    return replace(
        _overview(found, status),
        whole=True,
        rounds_left=status.rounds_left,
        compactions=len(session.compactions),
        cost=status.cost,
        spark=spark,
    )


def project_name(session: Session) -> str:
    return PureWindowsPath(session.header.cwd).name  # It splits at either kind of slash.


def _overview(found: SessionFile, status: ContextStatus) -> Overview:
    session, limits = status.session, status.limits
    names = session.id, session.format.name, project_name(session), session.header.cwd, session.title
    return Overview(found, *names, status.tokens, status.measured, limits.window, limits.ceiling, status.level)
