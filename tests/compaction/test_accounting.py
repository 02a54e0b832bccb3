"""Nothing goes in silence: a marker planted in any kind of block is in the result, or among the losses."""

import itertools
import json
import random
import re

import pytest

import inspector
from tests.support.builder import Builder
from tests.support.chains import random_options, sent_text
from tests.support.files import settled

MARKER = re.compile(r"mark\d+x")


def marked_session(seed):
    """Every block has a marker of its own at its start, also in attachments and records that we have never seen."""
    session, numbers = Builder(seed), itertools.count(1)

    def mark(more=""):
        return f"mark{next(numbers)}x {more}".strip()

    def attach(**attachment):
        session.add("attachment", attachment=attachment)

    def queue_only():
        session.note("queue-operation", operation="enqueue", content=mark("use the other port"))
        session.tool("Bash", mark(), command=f"echo {mark()}")
        session.note("queue-operation", operation="remove")

    def new_turn(prompt):
        session.reply(mark("is done."))
        session.prompt(prompt)

    document = {"type": "text", "media_type": "text/plain"}
    steps = [
        lambda: session.tool("Bash", mark("out\n" * 300), command=f"make {mark()}", say=mark(), think=mark()),
        lambda: session.tool("Bash", mark("Error: no"), error=True, command=f"pytest {mark()}"),
        lambda: session.read(f"/home/dev/app/{mark()}.py", mark("x = 1\n" * 200)),
        lambda: session.tool("mcp__new__tool", mark(), query=mark()),
        lambda: session.tool("Agent", mark("found it."), description=mark()),
        lambda: session.queued(mark("and hurry")),
        queue_only,
        lambda: new_turn(mark("please go on with the next part")),
        lambda: new_turn(mark("log line\n" * 1_000)),
        lambda: new_turn([{"type": "document", "source": document | {"data": mark()}}]),
        lambda: new_turn(f'<teammate-message teammate_id="a">{mark()}</teammate-message>'),
        lambda: session.prompt(f"<system-reminder>{mark()}</system-reminder>", isMeta=True),
        lambda: attach(type="never_seen_before", payload=mark()),
        lambda: attach(type="invoked_skills", skills=[{"name": mark(), "path": "/s", "content": mark("Be brief.")}]),
        lambda: session.add("hologram", payload=mark()),
        lambda: session.reply({"type": "future_block", "payload": mark()}, mark()),
    ]
    session.prompt(mark("start the work"))
    for step in session.random.sample(steps * 2, len(steps) * 2):
        step()
        session.tool("Bash", mark(), command=f"ls {mark()}")
    session.reply(mark("All done."))
    return session


@pytest.mark.parametrize("seed", range(16))
def test_every_marker_is_in_the_result_or_in_the_losses(seed, project):
    pick, builder = random.Random(seed), marked_session(seed)
    path = settled(builder.write(project))
    unaccounted = set(MARKER.findall(path.read_text()))
    writes = 0
    for _ in range(4):
        session = inspector.open(path)
        try:
            draft = session.prepare(random_options(session, pick))
            path = session.write(draft).output
        except inspector.Refused:
            continue
        writes += 1
        reported = set(MARKER.findall(json.dumps(inspector.as_json_value(draft.losses))))
        present = set(MARKER.findall(sent_text(path)))
        assert unaccounted - present - reported == set()
        unaccounted &= present
    assert writes
