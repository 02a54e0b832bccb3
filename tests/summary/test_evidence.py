"""The offline summary claims only what the transcript shows, keeps the specification, and gives the state."""

import random

import pytest

from inspector.summary.layout import Label, entries
from inspector.summary.sections import SOLVING
from tests.support.builder import Builder
from tests.support.summaries import APP, continued, edit, summary_of
from tests.support.synthetic_keys import provider_keys

PROPOSAL = (
    "There are two options, and each has a cost that you should know of before we start.\n\n"
    "1. Rewrite the scheduler, which takes a week and touches every caller of the queue.\n"
    "2. Add a lock around the queue, and do not change the public interface in any way.\n\n"
    "I suggest the second, since it is small and can be taken out again later. Shall I go ahead?"
)


@pytest.fixture
def session():
    builder = Builder()
    builder.prompt("Fix the race in the scheduler.")
    return builder


def listed(summary, label):
    return [entry for section in summary.sections for under, entry in entries(section) if under is label]


@pytest.mark.parametrize(
    ("output", "verdict", "worked"),
    [
        ("FAILED test_a\n== 1 failed, 2 passed in 1s ==", "failed: “1 failed, 2 passed in 1s”", False),
        ("== 3 passed in 1s ==", "passed: “3 passed in 1s”", True),
        ("collecting ...", "gave no clear result: “collecting ...”", False),
    ],
)
def test_a_pipe_hides_the_exit_status_so_the_output_decides(session, tmp_path, output, verdict, worked):
    session.tool("Bash", "Error: no table", error=True, command="pytest")
    session.tool("Bash", output, command="pytest | tail")
    summary = summary_of(session.open(tmp_path))
    assert listed(summary, Label.CHECKS) == [f"`pytest | tail` {verdict}"]
    assert ("`pytest | tail`" in listed(summary, Label.COMMANDS), "later try worked" in summary.text) == (worked,) * 2


def test_another_test_that_passes_fixes_nothing(session, tmp_path):
    session.tool("Bash", "E   assert 1 == 2\n1 failed", error=True, command="pytest tests/a.py -k race")
    session.tool("Bash", "1 passed", command="pytest tests/a.py -k other")
    summary = summary_of(session.open(tmp_path))
    assert "later try worked" not in summary.text
    assert len(listed(summary, Label.OPEN)) == 1


def test_the_state_is_computed_and_outlives_a_compaction(session, tmp_path):
    edit(session, "committed.py")
    session.tool("Bash", "[fix/race 1a2b3c4] Add the lock", command="git commit -am 'Add the lock'")
    session.tool("Bash", "https://github.com/o/r/pull/7", command="gh pr create --fill")
    edit(session, "tested.py")
    session.tool("Bash", "3 passed", command="pytest")
    edit(session, "untested.py")
    for task in ("b1", "b2"):
        session.tool("Bash", "Started.", shown={"backgroundTaskId": task}, command=f"serve {task}")
    session.prompt("<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>")
    session.reply("Waiting.")
    first = summary_of(session.open(tmp_path))
    later = continued(first.text)
    later.reply("Still waiting.")
    for summary in (first, summary_of(later.open(tmp_path))):
        assert listed(summary, Label.BRANCH) == ["`fix/race`"]
        assert listed(summary, Label.LAST_COMMIT) == ["Add the lock (1a2b3c4)"]
        assert listed(summary, Label.UNCOMMITTED) == ["`tested.py`", "`untested.py`"]
        assert listed(summary, Label.UNCHECKED) == ["`untested.py`"]
        assert listed(summary, Label.CHECKS) == ["`pytest` passed: “3 passed” (files have changed since)"]
        assert listed(summary, Label.PULL_REQUESTS) == ["https://github.com/o/r/pull/7"]
        assert listed(summary, Label.BACKGROUND) == ["`serve b2` (task b2)"]


@pytest.mark.parametrize(
    ("answer", "agreed"),
    [
        *((answer, True) for answer in ("yes, option 2", "go ahead", "ok", "Great, do it")),
        *((answer, False) for answer in ("Option 1 doesn't work for us", "no, wait", "Ok, now list the risks")),
    ],
)
def test_a_plan_in_plain_prose_is_kept_whole_if_the_user_agreed(session, tmp_path, answer, agreed):
    session.reply(PROPOSAL)
    session.prompt(answer)
    edit(session, "queue.py")
    expected = [f"{PROPOSAL}\n\nThe user answered: {answer}"] if agreed else []
    assert listed(summary_of(session.open(tmp_path), budget=0), Label.AGREED) == expected


def test_a_ticket_loses_its_stack_trace_and_not_its_prohibition(session, tmp_path):
    trace = "\n".join(f"    at frame{number} (queue.js:{number})" for number in range(500))
    session.prompt("do issue 42")
    ticket = f"The queue races.\n{trace}\n{'retrying' + chr(10)}" + "again\n" * 50 + "Do not touch billing."
    session.tool("Bash", ticket, command="gh issue view 42")
    [kept] = listed(summary_of(session.open(tmp_path), budget=0), Label.TICKET)
    assert (kept.startswith("The queue races."), kept.endswith("Do not touch billing.")) == (True, True)
    assert len(kept) < 400


def test_the_options_of_a_choice_are_kept(session, tmp_path):
    options = [{"label": "Lock", "description": "small and safe"}, {"label": "Rewrite", "description": "takes a week"}]
    questions = [{"question": "Which way?", "options": options}]
    answered = {"questions": questions, "answers": {"Which way?": "Lock"}}
    session.tool("AskUserQuestion", "Answered.", shown=answered, questions=questions)
    story = summary_of(session.open(tmp_path)).sections[SOLVING]
    assert all(words in story for words in ("small and safe", "takes a week", "They chose: Lock"))


def test_a_guess_is_followed_by_its_refutation(session, tmp_path):
    guess, truth = (
        "The cause is the cache, because it is stale.",
        "Actually that was wrong: the real cause is the lock.",
    )
    for remark in (guess, truth, "Now the edit."):
        edit(session, "queue.py", say=remark)
    story = summary_of(session.open(tmp_path)).sections[SOLVING]
    assert 0 < story.index(guess) < story.index(truth)


def test_a_function_that_was_removed_again_is_not_called_defined(session, tmp_path):
    edit(session, "queue.py", "x", "def helper(): pass")
    edit(session, "queue.py", "def helper(): pass", "x")
    assert listed(summary_of(session.open(tmp_path)), Label.EDITS) == ["queue.py: Removed helper."]


def test_credentials_are_masked_except_in_the_users_words_and_no_placeholder_is_quoted(session, tmp_path):
    keys = provider_keys(random.Random(2))
    typed, printed = keys["github_token"], keys["anthropic_key"]
    session.prompt(f"Use {typed}")
    session.tool("Bash", f"Error: bad key {printed}", error=True, command=f"pytest --key {printed}", say="(no content)")
    session.read(f"{APP}/.env", f"KEY={printed}", say=f"The cause is that {printed} has expired.")
    session.tool("Bash", "[Old tool result content cleared]", command="env")
    text = summary_of(session.open(tmp_path)).text
    assert (typed in text, printed[20:32] in text, "has expired" in text) == (True, False, True)
    assert ("(no content)" in text, "content cleared" in text) == (False, False)


def test_a_push_that_worked_at_the_second_try_is_told(session, tmp_path):
    session.tool("Bash", "[main 1a2b3c4] One", command="git commit -m One")
    session.tool("Bash", "fatal: no upstream branch", error=True, command="git push")
    session.tool("Bash", "* [new branch] main -> main", command="git push -u origin main")
    session.tool("Bash", "[main 5d6e7f8] Two", command="git commit -m Two")
    summary = summary_of(session.open(tmp_path))
    assert listed(summary, Label.PUSH) == ["`git push -u origin main`", "None since the last commit."]
    assert listed(summary, Label.CLOSED)[0].endswith("A later try worked.")


def test_the_tickets_of_the_latest_request_take_the_place_of_earlier_ones(session, tmp_path):
    for request, numbers in (("do issue 41", [41]), ("now do the new ones", [42, 43])):
        session.prompt(request)
        for number in numbers:
            session.tool("Bash", f"TICKET-{number} " + "Some detail. " * 30, command=f"gh issue view {number}")
        session.reply("Done.")
    [kept] = listed(summary_of(session.open(tmp_path), budget=0), Label.TICKET)
    assert [f"TICKET-{number}" in kept for number in (41, 42, 43)] == [False, True, True]


@pytest.mark.parametrize(
    ("failed", "later", "output"),
    [
        ("cd api && npm test", "cd web && npm test", "3 passed"),
        ("pytest", "pytest --version", "pytest 8.4.0"),
        ("pytest", "pytest --collect-only", "3 tests collected"),
        ("pytest", "pytest --ignore=tests/test_a.py", "3 passed"),
        ("go test ./...", "go test ./... | head -1", "ok  app/a 0.1s"),
        ("pytest", "pytest -v | head -2", "collecting\ntest_success PASSED"),
    ],
)
def test_a_later_run_that_proves_nothing_leaves_the_failure_open(session, tmp_path, failed, later, output):
    session.tool("Bash", "1 failed", error=True, command=failed)
    session.tool("Bash", output, command=later)
    summary = summary_of(session.open(tmp_path))
    assert (len(listed(summary, Label.OPEN)), "later try worked" in summary.text) == (1, False)


@pytest.mark.parametrize(("failed", "later"), [("cd api && npm test", "npm test"), ("npm test", "cd api && npm test")])
def test_a_command_without_a_cd_may_have_run_in_the_same_folder(session, tmp_path, failed, later):
    session.tool("Bash", "1 failed", error=True, command=failed)
    session.tool("Bash", "3 passed", command=later)
    assert listed(summary_of(session.open(tmp_path)), Label.OPEN) == []


def test_a_commit_of_one_file_leaves_the_other_uncommitted(session, tmp_path):
    edit(session, "a.py")
    edit(session, "b.py")
    session.tool("Bash", "[main 1a2b3c4] A\n 1 file changed", command="git add a.py && git commit -m A")
    assert listed(summary_of(session.open(tmp_path)), Label.UNCOMMITTED) == ["`b.py`"]


def test_a_commit_in_another_repository_says_nothing_of_this_one(session, tmp_path):
    edit(session, "a.py")
    session.tool("Bash", "[main 1a2b3c4] Set up", command="cd /tmp/clone && git commit -am 'Set up'")
    summary = summary_of(session.open(tmp_path))
    assert [listed(summary, label) for label in (Label.BRANCH, Label.UNCOMMITTED)] == [[], ["`a.py`"]]


def test_a_push_at_the_end_of_a_long_command_is_seen(session, tmp_path):
    session.tool("Bash", "[main 1a2b3c4] Long", command=f"git commit -m '{'word ' * 200}' && git push")
    assert len(listed(summary_of(session.open(tmp_path)), Label.PUSH)) == 1
    assert "None since" not in summary_of(session.open(tmp_path)).text
