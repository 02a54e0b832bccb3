import json

from inspector.integrity.check import find_faults
from inspector.integrity.repair.write import repair
from inspector.transcript.reader import open_session


def opened(folder, lines):
    (folder / "damaged.jsonl").write_bytes(b"".join(lines))
    return open_session(folder / "damaged.jsonl")


def faults(session):
    return [(fault.kind, fault.line, fault.severity) for fault in find_faults(session)]


def mend(session, config):
    """The repaired session, which has no fault left, and the changes."""
    before = session.path.read_bytes()
    done = repair(session, config)
    repaired = open_session(done.output)
    assert (faults(repaired), session.path.read_bytes()) == ([], before)
    return repaired, done.changes


def live_keys(session):
    return [item.key for item in session.live]


def live_text(session):
    found = session.read(entry for item in session.live for entry in item.entries)
    return "\n".join(body.text for _, bodies in found for body in bodies)


def records(session):
    return [json.loads(line) for line in session.path.read_bytes().splitlines()]
