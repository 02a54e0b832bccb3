"""A session in one row."""

from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from inspector.config import Config
from inspector.tokens.gauge import Gauge, measure
from inspector.transcript.discovery import Found, glance
from inspector.transcript.session import Session

_SPARK_POINTS = 24


@dataclass(frozen=True)
class Overview:
    found: Found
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


def quick_overview(found: Found, config: Config) -> Overview:
    session = glance(found.path)
    return _overview(found, measure(session, config, calibrate=False))


def full_overview(found: Found, session: Session, config: Config) -> Overview:
    gauge = measure(session, config)
    sizes = list(filter(None, session.contexts))
    points = min(len(sizes), _SPARK_POINTS)
    spark = tuple(max(sizes[at * len(sizes) // points : (at + 1) * len(sizes) // points]) for at in range(points))
    return replace(
        _overview(found, gauge),
        whole=True,
        rounds_left=gauge.rounds_left,
        compactions=len(session.compactions),
        cost=gauge.cost,
        spark=spark,
    )


def project_name(session: Session) -> str:
    return PureWindowsPath(session.header.cwd).name  # It splits at either kind of slash.


def _overview(found: Found, gauge: Gauge) -> Overview:
    session, limits = gauge.session, gauge.limits
    names = session.id, session.format.name, project_name(session), session.header.cwd, session.title
    return Overview(found, *names, gauge.tokens, gauge.measured, limits.window, limits.ceiling, gauge.level)
