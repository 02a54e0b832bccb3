"""Damages a real transcript, checks it, repairs it, and says what went wrong."""

import json

from inspector.integrity.check import find_faults
from inspector.integrity.repair.write import repair
from inspector.transcript.model import BlockKind
from inspector.transcript.reader import open_session
from tests.support.damage import Harm
from tests.support.real_clients import resume


def typed(session):
    entries = [entry for item in session.live for entry in item.entries]
    return [body.text for _, bodies in session.read(entries) for body in bodies if body.block.kind is BlockKind.USER]


def trial(source, way, folder, config, start=0.5, client=True):
    harm = Harm(source, start)
    line, kind = getattr(harm, way)()
    damaged = folder / "damaged.jsonl"
    damaged.write_bytes(b"".join(harm.lines))
    session = open_session(damaged)
    found = [(fault.line, fault.kind) for fault in find_faults(session)]
    problems = [] if (line, kind) in found else [f"check did not name {kind} at line {line}: {found}"]
    repaired = open_session(repair(session, config, folder / "repaired.jsonl").output)
    problems += [f"still {fault}" for fault in find_faults(repaired) if fault.kind != "second_root"]
    remaining = typed(repaired)
    problems += [f"no longer live: {each[:40]}" for each in typed(source) if each not in remaining]
    if client:
        resumed = resume(repaired.path, window=1_000_000)
        problems += resumed.problems
        problems += [
            f"not sent: {each[:40]}"
            for each in remaining
            if json.dumps(each[:60], ensure_ascii=False)[1:-1] not in resumed.sent
        ]
    return problems
