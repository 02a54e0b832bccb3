"""Builds synthetic OpenClaw sessions, and databases with the tables and columns that inspector reads."""

import json
import sqlite3
import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE transcript_events(
    session_id TEXT NOT NULL, seq INTEGER NOT NULL, event_json TEXT, created_at INTEGER NOT NULL, event_zstd BLOB,
    PRIMARY KEY (session_id, seq));
CREATE TABLE session_nodes(
    session_key TEXT PRIMARY KEY, current_session_id TEXT, entry_json TEXT, label TEXT, display_name TEXT);
CREATE TABLE session_windows(session_id TEXT PRIMARY KEY, session_key TEXT);
CREATE TABLE transcript_rewrite_watermarks(session_id TEXT PRIMARY KEY, generation TEXT, updated_at INTEGER);
CREATE TABLE session_transcript_cold_archives(session_id TEXT PRIMARY KEY, archive_name TEXT);
"""
_COMPRESSED_ABOVE = 2048
CREATED_MS = 1_798_000_000_000


def header(session_id):
    return {"type": "session", "version": 4, "id": session_id, "timestamp": "2026-12-26T16:00:00Z", "cwd": "/work/app"}


def turn(number, answer=""):
    """Return a prompt and its reply, which follow those of the number before. The context is 1,000 × `number`."""
    time = f"2026-12-26T16:{number // 60:02}:{number % 60:02}.000Z"
    prompt = {"role": "user", "content": [{"type": "text", "text": f"prompt {number}"}]}
    reply = {
        "role": "assistant",
        "content": [{"type": "text", "text": answer or f"answer {number}"}],
        "provider": "anthropic",
        "model": "claude-sonnet-4-5",
        "usage": {"input": number * 1000, "output": 10, "cacheRead": 0, "cacheWrite": 0},
        "stopReason": "stop",
    }
    parent = f"reply-{number - 1}" if number > 1 else None
    return [
        {"type": "message", "id": f"prompt-{number}", "parentId": parent, "timestamp": time, "message": prompt},
        {
            "type": "message",
            "id": f"reply-{number}",
            "parentId": f"prompt-{number}",
            "timestamp": time,
            "message": reply,
        },
    ]


class Database:
    """A database that is held open, as a running OpenClaw holds it, until `close`."""

    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.connection = sqlite3.connect(path, isolation_level=None)
        self.connection.executescript(_SCHEMA)

    def start(self, key, session_id, label=None, **entry):
        """Make a session, point the key at it, and return its name."""
        node = (key, session_id, json.dumps({"sessionId": session_id, **entry}), label)
        self.connection.execute("INSERT OR REPLACE INTO session_nodes VALUES (?, ?, ?, ?, NULL)", node)
        self.connection.execute("INSERT INTO session_windows VALUES (?, ?)", (session_id, key))
        self.add(session_id, header(session_id))
        return self.path / session_id

    def add(self, session_id, *records):
        for record in records:
            query = "SELECT coalesce(max(seq) + 1, 0) FROM transcript_events WHERE session_id = ?"
            [seq] = self.connection.execute(query, (session_id,)).fetchone()
            text = json.dumps(record)
            plain, packed = (None, zstd.compress(text.encode())) if len(text) > _COMPRESSED_ABOVE else (text, None)
            row = (session_id, seq, plain, CREATED_MS + seq, packed)
            self.connection.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?, ?)", row)

    def close(self):
        self.connection.close()
