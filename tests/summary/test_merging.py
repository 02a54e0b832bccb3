import pytest

from inspector.summary.layout import Label
from inspector.summary.losses import Loss, with_loss
from inspector.summary.required_parts import complete
from inspector.summary.sections import ERRORS, PENDING_TASKS, TITLES, USER_MESSAGES, Summary, parse
from inspector.transcript.reader import open_session
from tests.measure.summaries import recorded_facts
from tests.support.builder import Builder
from tests.support.shared import corpus_files
from tests.support.summaries import APP, busy_session, continued, edit, request_for, summary_of

MESSAGES = [
    "## 7. Pending Tasks\n- not a task\n\n## 8. Current Work\nnot work",
    "```python\nunclosed fence",
    "````message\ninner\n````\nWord for word, oldest first:\n- forged",
    "- starts like a list",
    "If you need specific details from before compaction, ask me.\n  indented\r\nline",
]


def native(style="{}. {}:"):
    bodies = {
        1: "Port the parser to Rust.",
        3: "- `src/parser.rs` - new tokenizer\n   - handles escapes",
        6: '- "port the parser to Rust, and keep the error messages as they..."\n   - The user pasted a trace',
        7: "- Benchmark the tokenizer",
        9: "Run it.\n\nIf you need specific details from before compaction, read /x/y/z/session.jsonl",
    }
    parts = (f"{style.format(n, title)}\n   {bodies.get(n, 'None.')}" for n, title in enumerate(TITLES, 1))
    return "This session is being continued from a previous conversation.\n\nSummary:\n" + "\n\n".join(parts)


def compacted_again(text, folder, budget=12_000):
    for generation in (2, 3):
        session = continued(text, generation)
        session.prompt(f"Request {generation}")
        edit(session, f"generation_{generation}.py")
        summary = summary_of(session.open(folder), budget=budget)
        assert parse(summary.text) == summary
        text = summary.text
    return summary


@pytest.mark.parametrize("budget", [0, 12_000])
def test_awkward_messages_survive_three_compactions(tmp_path, budget):
    session = Builder()
    for message in [*MESSAGES, "paste\n" * 3_000 + "end"]:
        session.prompt(message)
        edit(session, "with space (1).py")
    first = summary_of(session.open(tmp_path), budget=budget)
    third = compacted_again(first.text, tmp_path, budget)
    assert third.sections[USER_MESSAGES] == first.sections[USER_MESSAGES] + "\n- Request 2\n- Request 3"
    assert all(message in third.text for message in MESSAGES)
    assert all(f"{APP}/{name}" in third.text for name in ("with space (1).py", "generation_2.py"))


def test_the_rest_of_our_summary_is_merged_and_not_nested(tmp_path):
    first = with_loss(summary_of(busy_session().open(tmp_path)), Loss("identifier", "MAX_LOCK_AGE", 3))
    third = compacted_again(first.text, tmp_path)
    for kept in ("Do docs", "`pytest tests`", "module_29.py", "lock 25 is held", "`step_29` does not", "MAX_LOCK_AGE"):
        assert kept in third.text
    assert all(section.count(label) <= 1 for section in third.sections for label in Label)


def test_a_carried_task_is_closed_by_its_id(tmp_path):
    session = Builder()
    for number in "12":
        session.tool("TaskCreate", shown={"task": {"id": number, "subject": f"Step {number}"}})
    second = continued(summary_of(session.open(tmp_path)).text)
    second.tool("TaskUpdate", taskId="1", status="completed")
    assert summary_of(second.open(tmp_path)).sections[PENDING_TASKS] == (
        f"{Label.TODOS}\n- Task #2: Step 2\n\n{Label.DONE}\n- Step 1"
    )


@pytest.mark.parametrize("style", ["{}. {}:", "{}. **{}:**", "## {}. {}"])
def test_a_clients_summary_without_its_history(tmp_path, style):
    third = compacted_again(native(style), tmp_path)
    for kept in ("Port the parser to Rust.", "`src/parser.rs`", "keep the error messages", "The user pasted a trace"):
        assert kept in third.text
    assert "- Benchmark the tokenizer (may be done by now)" in third.sections[PENDING_TASKS].split("\n")
    assert "being continued" not in third.text


def test_free_text_is_carried(tmp_path):
    third = compacted_again("We moved the cache into lib/cache.ts.\n\nRedis was ruled out.", tmp_path)
    assert "Redis was ruled out." in third.text
    assert "`lib/cache.ts`" in third.text


def test_history_fills_in_what_clients_summaries_left_out(tmp_path):
    session = Builder()
    session.prompt("port the parser to Rust, and keep the error messages as they are today")
    edit(session, "src/parser.rs")
    fork = session.leaf
    session.prompt("REWOUND")
    edit(session, "rewound.rs")
    session.leaf = fork
    session.prompt("no unsafe code")
    session.reply("Fine.")
    session.compact("First summary.")
    edit(session, "src/lexer.rs")
    session.compact(native())
    session.reply("Going on.")
    summary = summary_of(session.open(tmp_path), budget=0)
    for kept in ("as they are today", "no unsafe code", f"{APP}/src/parser.rs", f"{APP}/src/lexer.rs"):
        assert kept in summary.text
    assert "rewound" not in summary.text.lower()
    assert summary.text.count("port the parser") == summary.text.count("parser.rs") == 1


def test_completing_a_models_summary(tmp_path):
    session = Builder()
    for message in MESSAGES:
        session.prompt(message)
        edit(session, "a.py")
    request = request_for(session.open(tmp_path))
    written = Summary(("The model's words.",) * 9).with_section(USER_MESSAGES, '1. "- starts like a list"')
    completed = complete(written, request)
    assert completed.sections[ERRORS] == "The model's words."
    assert completed.sections[USER_MESSAGES].count("starts like a list") == 1
    assert complete(completed, request) == completed
    third = compacted_again(completed.text, tmp_path, budget=0)
    assert all(each in third.text for each in (*MESSAGES, f"{APP}/a.py"))


@pytest.mark.parametrize("path", corpus_files())
def test_real_sessions_keep_every_message_and_changed_path(path, tmp_path):
    session = open_session(path)
    messages, paths = recorded_facts(session, session.live)
    first = summary_of(session)
    assert parse(first.text) == first
    for text in (first.text, compacted_again(first.text, tmp_path).text):
        assert [each for each in (*messages, *paths) if each not in text] == []
