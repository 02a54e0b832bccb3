from itertools import pairwise

import pytest

import inspector
from inspector.summary.layout import Label, entries
from inspector.summary.sections import (
    CONCEPTS,
    CURRENT_WORK,
    ERRORS,
    FILES,
    NEXT_STEP,
    PENDING_TASKS,
    REQUEST,
    SOLVING,
    USER_MESSAGES,
    parse,
)
from tests.support.builder import Builder, working_session
from tests.support.other_formats import PiSample
from tests.support.summaries import APP, busy_session, edit, summary_of, todo_list

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def listed(summary, section, label):
    return [entry for under, entry in entries(summary.sections[section]) if under is label]


def test_a_hand_over(tmp_path):
    summary = summary_of(busy_session().open(tmp_path))
    assert "never touch the billing tables" in summary.sections[REQUEST]
    assert listed(summary, CONCEPTS, Label.COMMANDS) == ["`pytest tests`"]
    assert all(f"{APP}/src/module_{number}.py" in summary.sections[FILES] for number in range(30))
    assert "module_25.py: Release lock 25 in the caller." in summary.sections[FILES]
    assert "lock 25 is held" in listed(summary, ERRORS, Label.CLOSED)[-1]
    assert "Then changed module_25.py. A later try worked." in summary.sections[ERRORS]
    assert "`step_29` does not release its lock" in summary.sections[SOLVING]
    assert listed(summary, PENDING_TASKS, Label.TODOS) == ["Do docs"]
    assert "Shall I write the docs?" in summary.sections[CURRENT_WORK]
    assert "Do docs" in summary.sections[NEXT_STEP]
    assert parse(summary.text) == summary


def test_size_follows_the_budget(tmp_path):
    session = busy_session().open(tmp_path)
    budgets = range(0, 7_000, 250)
    sizes = [len(summary_of(session, budget=budget).text) for budget in budgets]
    assert all(budget - 700 < size - sizes[0] <= budget for budget, size in zip(budgets, sizes, strict=True))
    assert all(larger > smaller - 200 for smaller, larger in pairwise(sizes))
    bare = summary_of(session, budget=0).text
    assert "never touch the billing tables" in bare
    assert f"{APP}/src/module_25.py" in bare


def test_every_way_that_the_user_speaks(tmp_path):
    session = Builder()
    session.prompt("<command-name>/clear</command-name>")
    session.prompt("<command-name>/review</command-name>\n<command-args>the <b> tags</command-args>")
    session.prompt("Review the diff for escaping faults.", isMeta=True)
    session.tool("Bash", REFUSAL + "use the staging database", error=True, command="psql prod")
    session.tool("AskUserQuestion", "Answered.", shown={"answers": {"Which port?": "8080"}})
    session.queued("and be quick")
    session.tool("ExitPlanMode", "Approved.", shown={"plan": "# Plan\n1. Escape the title"})
    summary = summary_of(session.open(tmp_path))
    expected = ["/review the <b> tags", "use the staging database", "Which port? → 8080", "and be quick"]
    assert listed(summary, USER_MESSAGES, Label.MESSAGES) == expected
    assert listed(summary, REQUEST, Label.BRIEF) == ["Review the diff for escaping faults."]
    assert listed(summary, REQUEST, Label.PLAN) == ["# Plan\n1. Escape the title"]
    assert "psql" not in summary.text


def test_a_paste_is_shortened_in_the_middle(tmp_path):
    session = Builder()
    session.prompt("START " + "log line\n" * 5_000 + "END")
    session.reply("Seen.")
    [message] = listed(summary_of(session.open(tmp_path)), USER_MESSAGES, Label.MESSAGES)
    assert message.startswith("START") and message.endswith("END") and "characters left out" in message
    assert len(message) < 6_100


def test_a_short_request_gets_its_ticket_and_a_short_answer_its_question(tmp_path):
    session = Builder()
    session.prompt("Implement APP-12")
    session.tool("Bash", "Exports must stream. " * 20, command="tracker show APP-12")
    session.reply("We could use CSV or Parquet. Which one?")
    session.prompt("the second")
    edit(session, "export.py")
    summary = summary_of(session.open(tmp_path))
    assert "Exports must stream." in summary.sections[REQUEST]
    assert listed(summary, CURRENT_WORK, Label.PROPOSAL) == ["We could use CSV or Parquet. Which one?"]


def test_only_changes_that_happened_are_listed(tmp_path):
    session = Builder()
    edit(session, "failed.py", error=True)
    edit(session, "done.py")
    session.tool("Bash", command="cat >> notes/todo.md <<'EOF'\na > b.py\nEOF")
    session.tool("Bash", command="sed -i 's/a/b/' done.py && make > build.log")
    changed = listed(summary_of(session.open(tmp_path)), FILES, Label.CHANGED)
    assert changed == [f"`{APP}/done.py` (1 edit, by a command)", "`notes/todo.md` (by a command)"]


@pytest.mark.parametrize(
    ("failing", "then", "output", "still_open"),
    [
        ("pytest tests/test_a.py", "pytest tests/test_a.py -v", "ok", False),
        ("pytest tests/test_a.py", "pytest", "ok", False),
        ("pytest tests/test_a.py", "pytest tests/", "ok", False),
        ("pytest tests/test_a.py", f"pytest {APP}/tests/test_a.py", "ok", False),
        ("pytest tests/test_a.py", "pytest tests/test_b.py", "ok", True),
        ("pytest", "pytest tests/test_b.py", "ok", True),
        ("pytest", "pytest | tail -1", "== 2 failed, 3 passed ==", True),
        ("go test ./...", "go build ./...", "ok", True),
        ("ls nowhere", "make", "ok", False),
    ],
)
def test_what_closes_a_failure(tmp_path, failing, then, output, still_open):
    session = Builder()
    session.tool("Bash", "Error: boom", error=True, command=failing)
    session.tool("Bash", output, command=then)
    for _ in range(4):
        session.tool("Grep", pattern="x")
    summary = summary_of(session.open(tmp_path))
    assert len(listed(summary, ERRORS, Label.OPEN)) == still_open
    assert "boom" in summary.sections[ERRORS]


def test_kept_rounds_close_what_the_range_left_open(tmp_path):
    session = Builder()
    session.prompt("Fix the build.")
    todo_list(session, build="in_progress", docs="pending")
    session.tool("TaskCreate", shown={"task": {"id": "1", "subject": "Tag it"}}, subject="Tag it")
    session.tool("Bash", "Error: boom", error=True, command="make", say="Building now.")
    session.tool("Bash", command="make")
    todo_list(session, build="completed", docs="pending")
    session.tool("TaskUpdate", taskId="1", status="completed")
    opened = session.open(tmp_path)
    summary = summary_of(opened, cut=3)
    assert listed(summary, PENDING_TASKS, Label.TODOS) == ["Do docs"]
    assert not listed(summary, ERRORS, Label.OPEN)
    assert "A later try worked" in summary.sections[ERRORS]
    assert "Building now" not in summary.sections[CURRENT_WORK] + summary.sections[NEXT_STEP]
    assert "Fix the build." in summary.sections[CURRENT_WORK]


def test_a_subagent_that_was_only_launched_reports_later(tmp_path):
    session = Builder()
    session.tool("Agent", "Launched; internal id 7.", shown={"isAsync": True}, description="Survey")
    session.prompt("<task-notification>\n<result>Three callers skip the lock.</result>\n</task-notification>")
    session.reply("Noted.")
    story = listed(summary_of(session.open(tmp_path)), SOLVING, Label.STORY)
    assert story == ["Another agent reported: Three callers skip the lock."]


def test_what_is_complete_by_rule_reaches_beyond_the_recent_text(tmp_path):
    session = Builder()
    session.prompt("Keep the old API.")
    edit(session, "first.py")
    session.tool("Bash", REFUSAL + "not on main", error=True, command="git push")
    todo_list(session, release="pending")
    for number in range(30):
        session.tool("Bash", "filler " * 4_000, command=f"cat {number}")
    text = summary_of(session.open(tmp_path)).text
    assert all(each in text for each in ("Keep the old API.", f"{APP}/first.py", "not on main", "Do release"))


@pytest.mark.parametrize(
    ("password", "later"), [("hunter2", "hunter2"), ("k9$x2#q", "k9$x2#q"), ("Zq7#kp2@Lm9", "Zq7%23kp2%40Lm9")]
)
def test_a_password_is_masked_where_a_reply_repeats_it_short_or_in_a_url(tmp_path, password, later):
    session = Builder()
    session.prompt("go")
    session.tool("Bash", f"DB_PASSWORD={password}\n", command="cat .env")
    session.reply(f"I found the cause: the database only takes {later} because the old one was rotated.")
    summary = inspector.open(session.write(tmp_path)).prepare(inspector.CompactOptions(all=True)).summary
    assert "only takes [masked] because" in summary and later not in summary


def test_the_clients_words_about_the_messages_after_its_summary_are_not_carried_on(tmp_path):
    session = working_session(3)
    session.compact("We fixed the parser.\n\nThe messages after this summary are the most recent ones, kept verbatim.")
    session.prompt("go on")
    session.reply("Done.")
    summary = inspector.open(session.write(tmp_path)).prepare(inspector.CompactOptions(all=True)).summary
    assert "We fixed the parser." in summary and "most recent ones" not in summary


@pytest.mark.parametrize("command", ["gh issue view 7", "gh pr view 7 --comments"])
def test_a_ticket_survives_however_much_was_read_after_it(tmp_path, command):
    session = Builder()
    session.prompt("address what they ask for")
    session.tool("Bash", "Please rename the frobnicator. " * 20, command=command)
    for number in range(40):
        session.read(f"/f{number}.py", "x = 1\n" * 4_000)
    summary = inspector.open(session.write(tmp_path)).prepare(inspector.CompactOptions(all=True)).summary
    assert "Please rename the frobnicator." in summary


def test_a_short_password_that_is_an_ordinary_name_leaves_paths_whole(tmp_path):
    session = Builder()
    session.prompt("go")
    session.tool("Bash", "DB_PASSWORD=app_db\n", command="cat .env")
    session.reply("I found the cause in src/app_db.py, because it opens two connections.")
    assert (
        "src/app_db.py, because"
        in inspector.open(session.write(tmp_path)).prepare(inspector.CompactOptions(all=True)).summary
    )


def test_an_instruction_on_a_branch_that_pi_left_before_compacting_is_not_brought_back(tmp_path):
    session = PiSample()
    session.prompt("Always use spaces.")
    session.reply("Yes.")
    kept = session.prompt("two")
    session.reply("Fine.")
    fork = session.leaf
    session.prompt("Always use tabs.")
    session.reply("Yes.")
    session.leaf = fork
    session.compact("Earlier.", kept)
    session.prompt("go")
    session.reply("Done.")
    summary = inspector.open(session.write(tmp_path)).prepare(inspector.CompactOptions(all=True)).summary
    assert ("use spaces" in summary, "use tabs" in summary) == (True, False)
