"""A damaged OpenClaw database gives a result or one line, and is left as it is."""

import json
import random

import pytest

from tests.support.mutations import mutate
from tests.support.openclaw_database import Database, turn

SESSION = "aaaaaaaa-1111-4111-8111-111111111111"
COLUMNS = {
    "transcript_events": ("session_id", "seq", "event_json", "created_at", "event_zstd"),
    "session_nodes": ("session_key", "current_session_id", "entry_json", "label", "display_name"),
    "session_windows": ("session_id", "session_key"),
}
ODD_VALUES = (None, -1, 2**62, 1.5, "", "\x1b[2J", "[]", '{"contextTokens":"x"}', b"\xff\x00", "../../x")
COMMANDS = ("list", "report", "search --all answer", "status S", "check S", "explain S", "compact S --drop 1:1")


def damage_values(database, pick):
    table = pick.choice(list(COLUMNS))
    column = pick.choice(COLUMNS[table])
    row, old = pick.choice(database.connection.execute(f"SELECT rowid, {column} FROM {table}").fetchall())
    new = pick.choice(ODD_VALUES)
    if isinstance(old, str | bytes) and pick.random() < 0.5:
        new = mutate(old, pick) if isinstance(old, bytes) else mutate(old.encode(), pick).decode(errors="replace")
    database.connection.execute(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?", (new, row))


def damage_bytes(path, pick):
    data = bytearray(path.read_bytes())
    used = [position for position, byte in enumerate(data) if byte]
    for position in pick.sample(used, pick.choice([1, 10, 100])):
        data[position] = pick.randrange(256)
    path.write_bytes(data[: pick.choice([len(data), pick.randrange(len(data))])])


@pytest.mark.parametrize("seed", range(60))
def test_no_traceback_and_no_change(home, cli, seed):
    pick = random.Random(seed)
    database = Database(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    session = database.start("agent:main:main", SESSION, contextTokens=150_000)
    for number in range(1, 5):
        database.add(SESSION, *turn(number, "A long answer. " * 200 if number % 2 else ""))
    for _ in range(3 if seed % 3 else 0):
        damage_values(database, pick)
    database.close()
    if not seed % 3:
        damage_bytes(database.path, pick)
    before = database.path.read_bytes()
    for words in COMMANDS:
        outcome = cli(*(session if word == "S" else word for word in words.split()), "--json")
        assert outcome.code in (0, 1, 2) and "\x1b" not in outcome.out + outcome.err
        assert json.loads(outcome.out) is not None if outcome.out else outcome.err.count("inspector: ") == 1
    assert database.path.read_bytes() == before
