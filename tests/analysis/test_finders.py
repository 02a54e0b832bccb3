"""A new kind of finding is one function and one row of `FINDERS`."""

import pytest

import inspector
from inspector.analysis.findings import FINDERS, Finding
from tests.support.app_driver import viewing
from tests.support.builder import Builder, working_session


def find_long_sessions(workspace):
    rounds = len(workspace.session.rounds)
    if rounds > 3:
        yield Finding("long_session", rounds, "The session is long.", "Take a break.", subject="PRIVATE")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setitem(FINDERS, "long_session", find_long_sessions)
    return working_session(6).write(tmp_path)


def test_a_new_finder_reaches_explain(path, cli):
    (finding,) = cli("explain", path, "--json").json["findings"]
    assert (finding["kind"], finding["round"]) == ("long_session", 6)
    assert "round 6: The session is long." in cli("explain", path).out


@pytest.mark.parametrize("name", ["report.html", "report.svg"])
def test_a_new_finder_reaches_the_export_without_its_subject(path, cli, tmp_path, name):
    assert cli("export", path, tmp_path / name).code == 0
    page = (tmp_path / name).read_text(encoding="utf-8")
    assert "Round 6: The session is long." in page
    assert "PRIVATE" not in page


async def test_a_new_finder_reaches_the_explain_screen(path, config):
    async with viewing(path, config) as user:
        await user.press("3", "tab", "end")
        assert "long session" in user.text
        assert "Take a break." in user.text


def test_api_errors_do_not_crowd_out_a_failed_compaction(tmp_path, cli):
    session = working_session(2)
    session.add("system", subtype="informational", content="Error during compaction: aborted")
    for _ in range(6):
        session.prompt("again")
        session.add("system", subtype="api_error", error={"status": 529})
        session.reply("at last")
    findings = cli("explain", session.write(tmp_path), "--json").json["findings"]
    assert [finding["kind"] for finding in findings] == ["failed_compaction", *["api_error"] * 4]


def test_calls_that_the_user_refused_with_a_reason_are_no_failing_loop(tmp_path):
    refused = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nnot so"
    for result, is_loop in ((refused, False), ("make: *** Error 1", True)):
        session = Builder()
        session.prompt("go")
        for number in range(3):
            session.tool("Bash", result, error=True, command=f"make x{number}")
        findings = inspector.open(session.write(tmp_path)).findings()
        assert any(finding.kind == "failing_loop" for finding in findings) is is_loop


def test_reads_on_branches_that_were_rewound_are_no_repeats(tmp_path):
    for rewinds in (True, False):
        session = Builder()
        session.prompt("go")
        session.reply("Yes?")
        fork = session.leaf, session.context
        for number in range(3):
            if rewinds:
                session.leaf, session.context = fork
            session.prompt(f"try {number}")
            session.read("/a.py", "x = 1\n" * 900)
            session.reply("ok")
        findings = inspector.open(session.write(tmp_path)).findings()
        assert any(finding.kind == "repeated_read" for finding in findings) is not rewinds
