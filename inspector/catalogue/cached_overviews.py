"""Keeps the overviews of sessions in the cache.

An overview says how full a session is, which depends on more than its file: on our settings of the window, and on the
client's own settings. So each is stored with what those said, and is only used while they say the same.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from inspector.catalogue.cache import Cache, Kind, digest
from inspector.catalogue.overview import LimitInputs, Overview, Standing
from inspector.config import Config
from inspector.transcript.discovery import SessionFile
from inspector.transcript.formats import FORMATS
from inspector.transcript.index import Header
from inspector.transcript.model import Reply, Round
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of


class _Stored(NamedTuple):
    overview: Overview
    settings: str  # a digest of the settings that its limits follow from


class _StoredStanding(NamedTuple):
    standing: Standing
    settings: str


_QUICK, _FULL = Kind("quick overview", _Stored), Kind("full overview", _Stored)
_STANDING = Kind("standing", _StoredStanding)


class CachedOverviews:
    """The overviews in a cache. The clients' settings are read once, so make a new one of these for each scan."""

    def __init__(self, cache: Cache, config: Config) -> None:
        self._cache = cache
        self._config = config
        self._settings: dict[LimitInputs, str] = {}

    def get(self, files: Collection[SessionFile], fully_read: bool) -> dict[SessionFile, Overview]:
        """Return the quick or the full overview of each file that has one which still holds."""
        stored = self._cache.get(_FULL if fully_read else _QUICK, files)
        return {
            file: overview
            for file, (overview, settings) in stored.items()
            if settings == self._digest(file, overview.limit_inputs)
        }

    def levels_and_costs(
        self, files: Collection[SessionFile]
    ) -> tuple[dict[SessionFile, str], dict[SessionFile, float | None]]:
        """Return what is known from reading files whole. A cost outlasts a change of the settings of the window."""
        levels, costs = {}, {}
        for file, (standing, settings) in self._cache.get(_STANDING, files).items():
            costs[file] = standing.cost
            if settings == self._digest(file, standing.limit_inputs):
                levels[file] = standing.level
        return levels, costs

    def put(self, overview: Overview) -> None:
        """Store an overview that was just made."""
        file, inputs = overview.file, overview.limit_inputs
        self._cache.put(_FULL if overview.fully_read else _QUICK, file, _Stored(overview, self._digest(file, inputs)))
        if overview.fully_read:
            self.put_standing(file, Standing(overview.level, overview.cost, inputs))

    def put_standing(self, file: SessionFile, standing: Standing) -> None:
        """Store a level and a cost that were just worked out."""
        self._cache.put(_STANDING, file, _StoredStanding(standing, self._digest(file, standing.limit_inputs)))

    def _digest(self, file: SessionFile, inputs: LimitInputs) -> str:
        if inputs not in self._settings:
            session = _blank_session(file.path, inputs)
            limits = session.format.limits(session, self._config)
            self._settings[inputs] = digest(repr((limits, self._config.context)).encode())
        return self._settings[inputs]


def _blank_session(path: Path, inputs: LimitInputs) -> Session:
    """Return a session that holds only what a format needs to look up its client's settings."""
    return Session(
        path=path,
        storage=storage_of(path),
        format=next(known for known in FORMATS if known.name == inputs.format),
        header=Header(cwd=inputs.cwd, client=inputs.client, window=inputs.window),
        rounds=[Round(1, None, inputs.model, None, Reply(1, 0, []), 1, None)],
        length=0,
        entries=(),
        by_id={},
        contexts=(0,),
        turn_starts=(1,),
        summaries={},
        compactions=(),
        microcompactions=(),
        damage=(),
        chain=(),
        live=(),
    )
