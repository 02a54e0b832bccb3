"""Claude Code's own folder: where it puts sessions and their side files, its settings, and which sessions are open.

A session is `projects/<working folder, mangled>/<id>.jsonl`. Its side files lie in a folder `<id>/` next to it.
"""

import os
import re
import string
import struct
import sys
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from inspector.config import Config
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.formats.claude.client import is_on, own_folder, settings_files
from inspector.transcript.formats.client_files import file_inside, is_plain_name, is_remote, read_settings
from inspector.transcript.formats.values import as_count, as_dict, as_text
from inspector.transcript.model import Record
from inspector.transcript.session_view import SessionView

SUBAGENTS_FOLDER = "subagents"
SUBAGENT_FILE_PREFIX = "agent-"
SAVED_RESULTS_FOLDER = "tool-results"

_KEYS_ABOUT_LIMITS = ("env", "autoCompactEnabled", "autoCompactWindow")
_LONGEST_FOLDER_NAME = 200
_SMALL_WINDOW = 200_000
_SMALLEST_AUTO_COMPACT_WINDOW = 100_000
_BASE_36_DIGITS = string.digits + string.ascii_lowercase
_START_TIME_FIELD = 19  # in /proc/<pid>/stat, counted from the field after the program's name
_CLOCK_SLACK_SECONDS = 5  # The system's start time of a process and the client's own clock may differ a little.


def config_folder(config: Config) -> Path:
    """Return the client's own folder on this machine."""
    return own_folder(config.env, config.home)


def projects_folder(config: Config) -> Path:
    """Return the folder that has one subfolder of sessions for each working folder."""
    return config_folder(config) / "projects"


def project_folder_name(cwd: str) -> str:
    """Return the name that the client gives the folder of sessions for a working folder.

    Each UTF-16 unit but an ASCII letter or digit becomes "-". A long name is cut, and gets a hash of the path.
    """
    is_local_folder = not is_remote(Path(cwd)) and os.path.isdir(cwd)  # noqa: PTH112 (this one never raises)
    path = os.path.realpath(cwd) if is_local_folder else cwd
    units = [unit for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass"))]
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name
    return f"{name[:_LONGEST_FOLDER_NAME]}-{_in_base_36(_absolute_java_hash(units))}"


def _absolute_java_hash(units: list[int]) -> int:
    """Return the absolute value of Java's `String.hashCode`, which is a signed 32-bit number."""
    code = 0
    for unit in units:
        code = (code * 31 + unit) % 2**32
    return min(code, 2**32 - code)


def _in_base_36(number: int) -> str:
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _BASE_36_DIGITS[digit] + digits
    return digits or "0"


def side_file(session: SessionView, folder: str, name: str, stated_owner: str = "") -> Path | None:
    """Return the session's side file `<id>/<folder>/<name>`, or None if it is not there.

    A session that inspector wrote may refer to the side files of an older one. So for such a session the file is also
    looked for under the id of its source, and under `stated_owner`, the id that the reference itself gives.
    """
    owners = [session.path.stem]
    if session.header.provenance:
        owners += [session.header.provenance.source_id, stated_owner]
    for owner in owners:
        if is_plain_name(owner) and (path := file_inside(session.path.parent / owner / folder, name)):
            return path
    return None


def subagent_files(transcript: Path, suffix: str = "") -> list[Path]:
    """Return the files that a session's subagents have, at any depth, or only those with that suffix."""
    paths = sorted((transcript.with_suffix("") / SUBAGENTS_FOLDER).rglob(f"{SUBAGENT_FILE_PREFIX}*{suffix}"))
    return [path for path in paths if file_inside(path.parent, path.name)]


def limits(cwd: str, config: Config) -> ClientLimits:
    """Read when the client compacts from the environment and from its settings for that working folder."""
    settings: Record = {}
    env = dict(config.env)
    for path in settings_files(config.env, config.home, cwd):
        file_settings = _settings_about_limits(path)
        settings |= file_settings
        env |= {name: _scalar_text(value) for name, value in as_dict(file_settings.get("env")).items()}

    disabled = is_on(env, "DISABLE_AUTO_COMPACT") or is_on(env, "DISABLE_COMPACT")
    window = int(_number(env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or as_count(settings.get("autoCompactWindow"))
    percent = _number(env, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")
    largest_context = int(_number(env, "CLAUDE_CODE_MAX_CONTEXT_TOKENS"))
    return ClientLimits(
        window=largest_context if is_on(env, "DISABLE_COMPACT") else 0,
        unlisted_model_window=largest_context,
        auto_compact=not disabled and settings.get("autoCompactEnabled") is not False,
        largest_window=_SMALL_WINDOW if is_on(env, "CLAUDE_CODE_DISABLE_1M_CONTEXT") else 0,
        auto_compact_window=max(window, _SMALLEST_AUTO_COMPACT_WINDOW) if window else 0,
        auto_compact_percent=percent if percent <= 100 else 0,
        reserve=int(_number(env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS")),
    )


def _settings_about_limits(path: Path) -> Record:
    """A list asks for each session, and `.claude.json` can have megabytes, so a file is parsed once for each state."""
    try:
        status = None if is_remote(path) else path.stat()
    except (OSError, ValueError):
        return {}
    return _parsed_settings(path, status.st_mtime_ns, status.st_size) if status else {}


@lru_cache(maxsize=256)
def _parsed_settings(path: Path, _modified: int, _size: int) -> Record:
    return {key: value for key, value in read_settings(path).items() if key in _KEYS_ABOUT_LIMITS}


def _scalar_text(value: object) -> str:
    return "" if isinstance(value, dict | list) else str(value)


def _number(env: Mapping[str, str], name: str) -> float:
    value = env.get(name, "")
    return float(value) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value) else 0


def client_holding(session_id: str, config: Config) -> int | None:
    """Return the process id of a running client that has registered the session as open, or None."""
    for path in (config_folder(config) / "sessions").glob("*.json"):
        registration = read_settings(path)
        if as_text(registration.get("sessionId")) == session_id and _still_runs(registration):
            return as_count(registration.get("pid"))
    return None


def _still_runs(registration: Record) -> bool:
    """Check the process itself. A registration outlives a killed client, whose id may have gone to another process."""
    import psutil  # It is slow to import, and only a write in place needs it.

    pid = as_count(registration.get("pid"))
    if not 0 < pid < 2**31:
        return False
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        if sys.platform == "linux" and "procStart" in registration:  # This is exact, whatever the clock has done since.
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            return _scalar_text(registration["procStart"]) == fields[_START_TIME_FIELD].decode()
        # The client registers after it has started, so a process that started later than that is another one.
        registered_at = as_count(registration.get("startedAt")) / 1000
        return not registered_at or process.create_time() <= registered_at + _CLOCK_SLACK_SECONDS
    except psutil.NoSuchProcess:
        return psutil.pid_exists(pid)  # /proc may hide the processes of other users.
    except (psutil.Error, OSError):  # A process that cannot be examined is taken to be the client.
        return True
