"""Random compactions, and the text of their results as read without the product."""

import json

import inspector


def random_options(session, pick, **more):
    live = [item.key for item in session.transcript.live if item.key > 0] or [1]
    first, last = sorted(pick.choices(live, k=2))
    start = pick.choice(
        [
            {"all": True},
            {"up_to": last},
            {"from_round": last},
            {"ranges": [(first, last)]},
            {"drops": [(first, last)]},
            {"clear_tool_results": True, "keep_recent": 1},
            {"keep_turns": 1},
            {"target_share": pick.uniform(0.75, 0.98)},
            {"strategy": "aggressive"},
        ]
    )
    pins = [pick.choice(live)] if pick.random() < 0.3 else []
    return inspector.CompactOptions(**start, pins=pins, restore_files=pick.choice([0, 2]), **more)


def sent_text(path):
    """The messages, attachments and queued texts of a written file, without our stamps."""
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return json.dumps([[record.get(key) for key in ("message", "attachment", "content")] for record in records])
