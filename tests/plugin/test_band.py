"""The band, the client's own limits, and the status line."""

import io
import json

import pytest

from inspector.config import config_path
from tests.support.builder import working_session
from tests.support.plugin_requests import ask, figures, request


def test_the_clients_limits_replace_inferred_ones_until_the_model_changes(project, cli):
    session = working_session(6, size=300)
    session.reply("Large.", context=110_000, output=500)
    path = session.write(project)
    band = ask(request("band", path, client=figures(120_000, 500_000, cache_is_warm=True)))["band"]
    assert "of 120K nearly full" in band["text"] and "cache warm" in band["note"]
    status = cli("status", path, "--json").json
    assert (status["window"], status["thresholds"]["auto_compact"]) == (500_000, 120_000)
    assert not status["window_inferred"]
    session.model = "claude-haiku-4-5"
    session.reply("Another model.")
    assert cli("status", session.write(project), "--json").json["window"] == 200_000


def test_the_band_can_be_turned_off(source):
    config_path().parent.mkdir(parents=True)
    config_path().write_text("[plugin]\nband = false")
    assert ask(request("band", source, client=figures()))["band"] is None


@pytest.fixture
def status_line(cli, monkeypatch):
    def run(data):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("status", "--line")

    return run


def test_the_status_line_reads_the_clients_json(source, cli, status_line):
    def sent(path, window):
        return json.dumps({"transcript_path": str(path), "context_window": {"context_window_size": window}}).encode()

    assert status_line(sent(source, 200_000)).out == cli("status", source, "--line").out
    assert "/1M" in status_line(b"\xef\xbb\xbf" + sent(source, 1_000_000)).out.replace(".0", "")
    assert status_line(sent(source.with_name("new.jsonl"), None)).out == "no rounds yet\n"
    for rubbish in (b"", b"[]", b"\xff", b'{"transcript_path": 1}'):
        outcome = status_line(rubbish)
        assert (outcome.code, "status-line JSON" in outcome.err) == (2, True)
