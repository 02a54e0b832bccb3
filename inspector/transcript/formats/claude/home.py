"""Claude Code's own folder: where sessions go, its settings, and which sessions are open."""

from __future__ import annotations

import os
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.transcript.formats.base import ClientLimits, as_count, as_dict, as_text, is_remote, read_settings
from inspector.transcript.model import Record

if TYPE_CHECKING:
    from inspector.config import Config
    from inspector.transcript.session import Session

_LONGEST_FOLDER_NAME = 200
_SMALL_WINDOW = 200_000
_SMALLEST_AUTO_COMPACT_WINDOW = 100_000
_PLAIN_NAME = re.compile(r"\w[\w.-]{0,200}")


def config_folder(config: Config) -> Path:
    return Path(config.env.get("CLAUDE_CONFIG_DIR") or config.home / ".claude")


def projects_folder(config: Config) -> Path:
    return config_folder(config) / "projects"


def project_folder_name(cwd: str) -> str:
    """The client's rule, which counts in UTF-16 units and shortens long names with Java's string hash."""
    path = os.path.realpath(cwd) if not is_remote(Path(cwd)) and os.path.isdir(cwd) else cwd  # noqa: PTH112 (never raises)
    units = [unit for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass"))]
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name
    code = 0
    for unit in units:
        code = (code * 31 + unit) % 2**32
    code, digits = min(code, 2**32 - code), ""
    while code or not digits:
        code, digit = divmod(code, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_LONGEST_FOLDER_NAME]}-{digits}"


def inside(folder: Path, name: str) -> Path | None:
    """A file of that folder. The name comes from a transcript, so it may not lead anywhere else."""
    path = folder / name
    return path if _PLAIN_NAME.fullmatch(name) and path.is_file() and not path.is_symlink() else None


def sidecar(session: Session, kind: str, name: str, stated_owner: str = "") -> Path | None:
    """A file beside the session, the one that it was written from, or another one of the same folder."""
    written = session.header.provenance
    owners = [session.path.stem, written.source_id, stated_owner] if written else [session.path.stem]
    found = (inside(session.path.parent / owner / kind, name) for owner in owners if _PLAIN_NAME.fullmatch(owner))
    return next(filter(None, found), None)


def limits(cwd: str, config: Config) -> ClientLimits:
    files = [config_folder(config) / "settings.json"]
    if cwd:
        files += (Path(cwd, ".claude", name) for name in ("settings.json", "settings.local.json"))
    settings: Record = {}
    env = dict(config.env)
    for each in map(read_settings, files):
        settings |= each
        env |= {key: str(value) for key, value in as_dict(each.get("env")).items()}

    def switched_on(name: str) -> bool:
        return env.get(name, "").lower() in ("1", "true", "yes", "on")

    def amount(name: str) -> float:
        return float(env[name]) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", env.get(name, "")) else 0

    disabled = switched_on("DISABLE_AUTO_COMPACT") or switched_on("DISABLE_COMPACT")
    window = int(amount("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or as_count(settings.get("autoCompactWindow"))
    percent = amount("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
    return ClientLimits(
        auto_compact=not disabled and settings.get("autoCompactEnabled") is not False,
        largest_window=_SMALL_WINDOW if switched_on("CLAUDE_CODE_DISABLE_1M_CONTEXT") else 0,
        auto_compact_window=window and max(window, _SMALLEST_AUTO_COMPACT_WINDOW),
        auto_compact_percent=percent if percent <= 100 else 0,
        reserve=int(amount("CLAUDE_CODE_MAX_OUTPUT_TOKENS")),
    )


def client_holding(session_id: str, config: Config) -> int | None:
    for path in (config_folder(config) / "sessions").glob("*.json"):
        note = read_settings(path)
        if as_text(note.get("sessionId")) == session_id and _still_runs(note):
            return as_count(note.get("pid"))
    return None


def _still_runs(note: Record) -> bool:
    """The note outlives a killed client, whose process id may since have gone to another process."""
    import psutil

    pid = as_count(note.get("pid"))
    if not 0 < pid < 2**31 or not psutil.pid_exists(pid):
        return False
    with suppress(OSError):  # Without /proc, a process with that id is taken to be the client.
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return fields[0] != b"Z" and ("procStart" not in note or str(note["procStart"]) == fields[19].decode())
    return True
