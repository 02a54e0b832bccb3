"""A lost message is listed at the length that `paste_chars` sets, wherever losses are found."""

import pytest

from tests.support.builder import Builder

PASTE = "a" * 4_000 + "b" * 3_000 + "c" * 2_000


@pytest.fixture(
    params=[
        (300, "a" * 300 + "\n[… 8,700 characters left out …]"),
        (None, "a" * 4_000 + "\n[… 3,000 characters left out …]\n" + "c" * 2_000),
        (9_000, PASTE),
    ],
    ids=["smaller", "default", "larger"],
)
def expected_text(request, tmp_path, monkeypatch):
    """Set `paste_chars`, and return the paste as a loss should then give it."""
    paste_chars, text = request.param
    if paste_chars is not None:
        path = tmp_path / "config.toml"
        path.write_text(f"[summary]\npaste_chars = {paste_chars}\n")
        monkeypatch.setenv("INSPECTOR_CONFIG", str(path))
    return text


@pytest.fixture
def own_summary(tmp_path):
    path = tmp_path / "own.md"
    path.write_text("We looked at a log.")
    return path


def session_with_paste():
    builder = Builder()
    builder.prompt(PASTE)
    builder.reply("I have read it.")
    return builder


def lost_messages(losses):
    return [loss["text"] for loss in losses if loss["kind"] == "instruction"]


def test_compact(cli, project, own_summary, expected_text):
    source = session_with_paste().write(project)
    report = cli("compact", source, "--all", "--summary-file", own_summary, "--dry-run", "--json").json
    assert lost_messages(report["losses"]) == [expected_text]


def test_the_offline_summary_quotes_the_same_text_and_lists_the_cut(cli, project, expected_text):
    report = cli("compact", session_with_paste().write(project), "--all", "--dry-run", "--json").json
    assert expected_text.replace("…]", "…] (round 1 of session e3e70682)") in report["summary"]
    cuts = [loss["round"] for loss in report["losses"] if loss["kind"] == "shortened"]
    assert cuts == ([] if expected_text == PASTE else [1])
    assert lost_messages(report["losses"]) == []


def test_forgot_after_a_compaction_by_the_client(cli, project, expected_text):
    builder = session_with_paste()
    builder.compact("We looked at a log.")
    builder.reply("Going on.")
    assert lost_messages(cli("forgot", builder.write(project), "--json").json) == [expected_text]


@pytest.mark.parametrize("flags", [[], ["--in-place"]], ids=["new session", "in place"])
def test_forgot_after_a_compaction_of_ours(cli, project, own_summary, expected_text, flags):
    source = session_with_paste().write(project)
    written = cli("compact", source, "--all", "--summary-file", own_summary, *flags, "--json").json["output"]
    assert lost_messages(cli("forgot", written, "--json").json) == [expected_text]
