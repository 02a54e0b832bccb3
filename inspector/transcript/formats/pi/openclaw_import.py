"""Prepares a written session for import into an OpenClaw that keeps its sessions in a database.

Such an OpenClaw never reads a session's file, and inspector never writes to its database. But its tool for migrating
older installs imports the files in `agents/ID/sessions/` that the listing there, `sessions.json`, names. The listing
leads from a key, which is the lasting name of a conversation, to an entry with the session's id and the conversation's
settings. The import replaces the key's whole entry, and then moves the listing and the file away.
"""

import re
import time
from pathlib import Path

from inspector import files
from inspector.config import Config
from inspector.errors import Refused
from inspector.text import one_line
from inspector.transcript import lines, read_only_sqlite, safe_json
from inspector.transcript.formats.client_files import read_settings
from inspector.transcript.formats.pi import home
from inspector.transcript.formats.values import as_dict, as_text
from inspector.transcript.model import Record
from inspector.transcript.session_view import SessionView

TESTED_VERSION = "2026.9.6"  # by tests/measure/openclaw_import.py
IMPORT_WORDS = ("openclaw", "doctor", "--session-sqlite", "import", "--session-sqlite-all-agents")

_LISTING = "sessions.json"
_DATABASE = Path("agent", "openclaw-agent.sqlite")  # in an agent's folder
_MARK = "inspectorImport"  # Under this name an entry of ours repeats the session's id, which tells it from OpenClaw's.
_DEFAULT_AGENT = "main"
_AGENT_IN_KEY = re.compile(r"agent:([\w-]{1,64}):")
# These describe the old session's size, its last run, or its tie to another program's session. OpenClaw clears much
# the same when a rewind gives a key a new session.
_OF_THE_OLD_SESSION = frozenset(
    """
    inputTokens outputTokens cacheRead cacheWrite totalTokens totalTokensFresh totalTokensVersion estimatedCostUsd
    contextTokens contextTokensSource contextBudgetStatus compactionCount transcriptByteCompactionLatch memoryFlush
    status startedAt endedAt runtimeMs lastRunId lifecycleRunId activeWriterRunId abortedLastRun abortCutoffMessageSid
    abortCutoffTimestamp restartRecoveryRuns restartRecoveryForceSafeTools systemSent skillsSnapshot systemPromptReport
    sessionFile cliSessionIds cliSessionBindings claudeCliSessionId agentHarnessId modelSelectionLocked
    """.split()  # noqa: SIM905 (a list would take a line for each)
)
# These limit what the agent may do. They are all that goes to a new key, which must not answer in the old one's chat.
_PERMISSIONS = frozenset(
    """
    permissionMode sandbox sandboxMode sessionRoot elevatedLevel execHost execNode toolOverrides
    inheritedToolPolicyVersion inheritedToolAllow inheritedToolDeny
    """.split()  # noqa: SIM905
)


def is_needed(source: SessionView) -> bool:
    """Return whether a session that is written from `source` is for an OpenClaw that has to import it."""
    if source.database or source.header.format_version == home.OPENCLAW_FORMAT or waiting_key(source.path, source.id):
        return True
    # An OpenClaw that works with files has a listing of its own. Without one, the file is left over from those days.
    folder = source.path.absolute().parent
    if not _is_agents_folder(folder) or ((folder / _LISTING).exists() and not _waiting_ids(folder / _LISTING)):
        return False
    return read_only_sqlite.has_table(folder.parent / _DATABASE, "transcript_events")


def folder_for(source: SessionView, config: Config) -> Path:
    """Return the folder from which OpenClaw would import a session that is written from `source`."""
    if source.database is None and _is_agents_folder(source.path.absolute().parent):
        return source.path.absolute().parent
    if source.database and source.database.agent_folder:
        return source.database.agent_folder / "sessions"
    agent = _agent_in(source.database.key) if source.database else ""
    return home.openclaw_folder(config) / "agents" / (agent or _DEFAULT_AGENT) / "sessions"


def prepare(source: SessionView, path: Path, session_id: str) -> None:
    """Write the listing for a new session, if its file is where an import looks.

    Raises `Refused` if there is a listing already or none can be written, and then removes the session's file.
    """
    if not _is_agents_folder(path.parent) or path.name != f"{session_id}.jsonl":
        return
    listing = path.with_name(_LISTING)
    try:
        refuse_if_listed(path.parent)
        key, settings = _key_and_settings(source, path.parent.parent.name, session_id)
        entry = settings | {"sessionId": session_id, "updatedAt": int(time.time() * 1000), _MARK: session_id}
        files.create(listing, [lines.encode({key: entry})])
    except BaseException:
        if not waiting_key(path, session_id):
            path.unlink(missing_ok=True)
        raise


def refuse_if_listed(folder: Path) -> None:
    """Raise `Refused` if the folder has a listing, whoever wrote it."""
    listing = folder / _LISTING
    if not listing.exists():
        return
    if ours := _waiting_ids(listing):
        cause = f"session {one_line(ours[0], 40)}, which was written earlier, waits to be imported; undo that write"
    else:
        cause = f"{listing} is OpenClaw's own, and is never overwritten; move it away"
    raise Refused(f"nothing was written, because {cause}, or import it with `{' '.join(IMPORT_WORDS)}`")


def cancel(path: Path, session_id: str) -> None:
    """Take a session that has not been imported off the listing. Raises `Refused` if that cannot be changed."""
    key = waiting_key(path, session_id)
    if not key:
        return
    listing = path.with_name(_LISTING)
    others = {other: entry for other, entry in read_settings(listing).items() if other != key}
    if others:  # The user has added to it.
        files.replace(listing, lines.encode(others))
        return
    with files.failure_explained(listing):
        listing.unlink()


def waiting_key(path: Path, session_id: str) -> str:
    """Return the key under which a session of ours waits to be imported, or "" if it does not."""
    if path.name != f"{session_id}.jsonl":
        return ""
    for key, entry in read_settings(path.with_name(_LISTING)).items():
        if as_dict(entry).get(_MARK) == _session_id_in(entry) == session_id:
            return key
    return ""


def is_in_database_format(path: Path) -> bool:
    """Return whether a file that we wrote is in the format of the OpenClaw that reads only its database."""
    with lines.open_transcript(path) as file:
        texts, _ = lines.salvage(file.readline(lines.MAX_LINE_BYTES))
    return any(as_dict(safe_json.loads(text)).get("version") == home.OPENCLAW_FORMAT for text in texts)


def notices(path: Path, session_id: str) -> list[str]:
    """Return what the user must know to go on with a written session in OpenClaw."""
    key = one_line(waiting_key(path, session_id), 200)
    if not key:
        if not is_in_database_format(path):
            return []
        return [
            "Warning: OpenClaw reads only its database, and cannot import a file from here, though pi can open it. "
            "To prepare an import, write again without choosing the output."
        ]
    state_folder = path.absolute().parents[3]
    found = [
        f"OpenClaw does not see this session until the resume command imports it, as {key}. "
        "Run `openclaw gateway stop` before that command, and `openclaw gateway start` after it. "
        "What is said in the old session meanwhile is not carried over.",
        f"The import is OpenClaw's migration tool, and was tested with OpenClaw {TESTED_VERSION}. "
        "Until it has run, this write can be undone.",
    ]
    if state_folder.name != ".openclaw":
        found.append(f"These commands need OPENCLAW_STATE_DIR to be {state_folder}.")
    return found


def _key_and_settings(source: SessionView, agent: str, session_id: str) -> tuple[str, Record]:
    """Return the source's key if it still leads to the source, or else a new one, which displaces no later work."""
    database = source.database
    settings = database.settings if database else {}
    if database and database.key and database.is_current and _agent_in(database.key) in (agent, ""):
        carried = {name: value for name, value in settings.items() if name not in _OF_THE_OLD_SESSION}
        return database.key, carried | {"previousSessionId": source.id}
    permissions = {name: value for name, value in settings.items() if name in _PERMISSIONS}
    return f"agent:{agent}:inspector-{session_id[:8]}", permissions


def _waiting_ids(listing: Path) -> list[str]:
    return [_session_id_in(entry) for entry in read_settings(listing).values() if _MARK in as_dict(entry)]


def _is_agents_folder(folder: Path) -> bool:
    """Return whether a folder is `agents/ID/sessions`."""
    return folder.name == "sessions" and folder.parent.parent.name == "agents"


def _agent_in(key: str) -> str:
    found = _AGENT_IN_KEY.match(key)
    return found[1] if found else ""


def _session_id_in(entry: object) -> str:
    return as_text(as_dict(entry).get("sessionId"))
