"""The walk-through shows what the product does. `python -m tests.walkthrough` retakes its output and pictures."""

import re
import sys

import pytest

from tests.support.real_clients import needs_clients, resume
from tests.walkthrough import PAGE, clone_in, page_with_present_output, use_the_app

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the page's commands are for a POSIX shell")

RULE = "Never edit anything under migrations/"
SIZE = re.compile(r"\d+,\d{3}")


def sizes_in(text):
    return [int(size.replace(",", "")) for size in SIZE.findall(text)]


@pytest.fixture
def copy(home):
    """The file that the page's first command makes."""
    clone = clone_in(home)
    lines = (clone / "sample_transcripts/four-thresholds.jsonl").read_bytes().splitlines(keepends=True)
    (clone / "payments.jsonl").write_bytes(b"".join(lines[:363]))
    return clone / "payments.jsonl"


def test_the_commands_print_what_the_page_shows(home):
    printed, shown = page_with_present_output(home), PAGE.read_text(encoding="utf-8")
    assert SIZE.sub("SIZE", printed) == SIZE.sub("SIZE", shown)
    # A summary names its source's path, so its size depends a little on the folder that the test runs in.
    assert sizes_in(printed) == pytest.approx(sizes_in(shown), abs=100)


async def test_the_keys_lead_to_a_new_session_and_leave_the_source_alone(home, copy):
    before = copy.read_bytes()
    written = await use_the_app(home)
    assert RULE in written.read_text(encoding="utf-8")
    assert copy.read_bytes() == before


@needs_clients
def test_claude_code_resumes_the_split_with_the_rule(copy, cli):
    resumed = resume(cli("compact", copy, "--up-to", 109, "--json").json["output"])
    assert resumed.problems == []
    assert RULE in resumed.sent
