"""Knows whether a client has a session open, and whether that client runs the plugin.

The client registers which process has which session. The plugin's Python process, a descendant of the client, notes
its ancestors. The plugin is there if the registered process is among them.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from inspector.config import Config
from inspector.live.protocol import ClientFigures
from inspector.tokens import reported_limits
from inspector.transcript import live_files
from inspector.transcript.formats.claude import home

_NEAREST_ANCESTORS = 3  # A launcher or a shim may stand between the client and Python.
_DAYS_KEPT = 30  # A session's folder is deleted when its transcript has gone and it was not touched for so long.


class Presence(msgspec.Struct, frozen=True, kw_only=True):
    """A stored format: see docs/formats.md."""

    version: Literal[1] = 1
    transcript: str
    processes: list[int]


def announce(transcript: Path, client: ClientFigures | None, config: Config) -> None:
    """Note that our caller runs this session with the plugin, and the limits that it reports. Raises `Refused`."""
    import psutil

    path = _path(transcript, config)
    presence = Presence(
        transcript=str(transcript), processes=[parent.pid for parent in psutil.Process().parents()[:_NEAREST_ANCESTORS]]
    )
    earlier = live_files.load(path, Presence)
    if earlier is None:
        _forget_deleted_sessions(config)
    if earlier != presence:
        live_files.save(path, presence)
    if client:
        limits = reported_limits.ReportedLimits(
            model=client.model,
            window=client.window,
            auto_compact_window=client.auto_compact_window,
            threshold=None if client.threshold is None else round(client.threshold),
            length=transcript.stat().st_size if transcript.exists() else 0,
        )
        reported_limits.save(transcript, limits, config)


def client_of(transcript: Path, config: Config) -> int | None:
    """Return the id of the client's process that has this session open, or None."""
    return home.client_holding(transcript.stem, config)


def has_plugin(transcript: Path, config: Config) -> bool:
    """Return whether a client runs this very file now, with the plugin."""
    presence = live_files.load(_path(transcript, config), Presence)
    if presence is None or Path(presence.transcript).resolve() != transcript.resolve():
        return False
    return client_of(transcript, config) in presence.processes


def _path(transcript: Path, config: Config) -> Path:
    return live_files.folder_of(transcript, config) / "presence.json"


def _forget_deleted_sessions(config: Config) -> None:
    for path in live_files.root(config).glob("*/presence.json"):
        with suppress(OSError):
            if time.time() - path.parent.stat().st_mtime > _DAYS_KEPT * 86_400:
                presence = live_files.load(path, Presence)
                if presence and not Path(presence.transcript).exists():
                    shutil.rmtree(path.parent)
