"""Plants 30 kinds of secrets in copies of real sessions, and counts how many `secrets` finds.

    python -m tests.measure.secrets FOLDER [SEEDS]

Each goes into a random long string of a random session. All hits in the untouched sessions are printed first, masked.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from inspector.analysis.secrets import find_secrets, texts_of
from inspector.config import load_config
from inspector.transcript.reader import open_session
from tests.support.foreign_keys import foreign_keys

_TEXT_KEYS = {"text", "content", "command", "stdout", "output", "thinking", "new_string"}


def places_in(value):
    """Yield each object with the key of one of its texts."""
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        if key in _TEXT_KEYS and isinstance(member, str) and len(member) > 40:
            yield value, key
        yield from places_in(member)


def planted(source, target, text, rng):
    """Copy a session with the text on a line of its own in one string. Return False if it has no such string."""
    lines = source.read_bytes().splitlines(keepends=True)
    for number in rng.sample(range(len(lines)), len(lines)):
        try:
            record = json.loads(lines[number])
        except ValueError:
            continue
        if places := list(places_in(record)):
            holder, key = rng.choice(places)
            parts = holder[key].split("\n")
            parts.insert(rng.randrange(len(parts) + 1), text)
            holder[key] = "\n".join(parts)
            lines[number] = json.dumps(record).encode() + b"\n"
            target.write_bytes(b"".join(lines))
            return True
    return False


def missed_kinds(sessions, seed, folder):
    rng, missed = random.Random(seed), []
    for kind, (text, secret) in foreign_keys(rng).items():
        target = folder / f"{seed}-{kind}.jsonl"
        while not planted(rng.choice(sessions), target, text, rng):
            pass
        if not any(secret in found for found in texts_of(find_secrets(open_session(target), load_config()))):
            missed.append(kind)
        target.unlink()
    return missed


def main(folder, seeds="1"):
    sessions = sorted(Path(folder).glob("*/*.jsonl"))
    for path in sessions:
        for secret in find_secrets(open_session(path), load_config()):
            print("untouched:", path.name, secret)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(int(seeds)):
            missed = missed_kinds(sessions, seed, Path(scratch))
            print(f"seed {seed}: {30 - len(missed)} of 30 found.", *missed)


if __name__ == "__main__":
    main(*sys.argv[1:])
