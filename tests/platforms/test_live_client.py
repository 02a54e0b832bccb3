"""A client's note that it has a session open, where there is no /proc to check it against."""

import json
import os
import time

import pytest

from inspector.transcript.formats.claude.home import client_holding

DAY = 86_400


@pytest.mark.parametrize(
    ("seconds_ago", "is_the_client"),
    [(0, True), (DAY, False), (None, True)],
    ids=["registered by this process", "older than this process", "no time is given"],
)
def test_a_process_that_started_after_the_note_was_written_is_not_the_client(home, config, seconds_ago, is_the_client):
    note = {"pid": os.getpid(), "sessionId": "s"}
    if seconds_ago is not None:
        note["startedAt"] = int((time.time() - seconds_ago) * 1000)
    (home / ".claude/sessions").mkdir()
    (home / ".claude/sessions/1.json").write_text(json.dumps(note))
    assert client_holding("s", config) == (os.getpid() if is_the_client else None)
