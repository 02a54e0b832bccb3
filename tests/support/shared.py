"""The folder of real transcripts, which is not part of the project. Tests that need it skip without it."""

import json
import os
from pathlib import Path

import pytest

SHARED_VARIABLE = "INSPECTOR_SHARED"
SHARED = Path(os.environ[SHARED_VARIABLE]).resolve() if os.environ.get(SHARED_VARIABLE) else None
_NO_FOLDER = f"{SHARED_VARIABLE} does not name the folder of real transcripts"

needs_shared = pytest.mark.skipif(not SHARED, reason=_NO_FOLDER)


def expected():
    return json.loads((SHARED / "corpus/expected.json").read_text()) if SHARED else {}


def corpus_files(format=None, subagents=True, live=False):
    """Parameters for a test over the corpus, as paths. `live` leaves out files with no live round."""
    found = [
        pytest.param(SHARED / "corpus" / name, id=name)
        for name, facts in expected().items()
        if format in (None, facts["format"]) and (subagents or "/subagents/" not in name)
        if facts["live_rounds"] or not live
    ]
    return found or [pytest.param(None, marks=needs_shared)]


def corpus(name):
    return _shared_file(f"corpus/{name}.jsonl")


def recorded(name):
    return _shared_file(f"recorded/{name}.jsonl")


def case(name):
    return _shared_file(f"cases/{name}.jsonl")


def _shared_file(name):
    if not SHARED:
        pytest.skip(_NO_FOLDER)
    return SHARED / name
