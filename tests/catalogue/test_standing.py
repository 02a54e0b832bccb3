"""The report's scan calibrates a session's size only where that can change its level."""

from inspector.catalogue.overview import standing_of
from inspector.config import Config
from inspector.tokens.context_status import measure_context
from inspector.transcript.reader import open_session
from tests.bench.inputs import grow


def test_the_level_is_that_of_status_on_both_sides_of_every_threshold(tmp_path):
    grow(tmp_path / "s.jsonl", rounds=40)
    session, config = open_session(tmp_path / "s.jsonl"), Config(env={})
    rough, calibrated = (measure_context(session, config, calibrate).tokens for calibrate in (False, True))
    assert rough != calibrated

    differences = 0
    for margin in (3_000, 13_000, 33_000):  # Each puts one threshold between the two sizes, or near them.
        for shift in (-9_000, 0, 9_000):
            sized = config.with_window((rough + calibrated) // 2 + 20_000 + margin + shift)
            status = measure_context(session, sized)
            assert standing_of(session, sized)[:2] == (status.level, status.cost)
            differences += status.level != measure_context(session, sized, calibrate=False).level
    assert differences
