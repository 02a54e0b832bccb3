"""What the user said or wrote is told apart from all else, and outlives every compaction once and in order."""

import json
from pathlib import Path

import pytest

import inspector
from inspector.summary.layout import Label, entries
from inspector.summary.sections import USER_MESSAGES, parse
from tests.support.builder import Builder, working_session
from tests.support.fake_api import FakeApi
from tests.support.files import settled
from tests.support.other_formats import CodexSample
from tests.support.real_clients import needs_clients, resume
from tests.support.shared import case, corpus

CORRECTION = "No, never use port 80"


def compacted(cli, path, *options):
    report = cli("compact", path, *(options or ["--all"]), "--json").json
    return Path(report["output"]), report


def messages_in(report):
    section = parse(report["summary"]).sections[USER_MESSAGES]
    return [text for label, text in entries(section) if label is Label.MESSAGES]


def go_on(path, *prompts, seed):
    """Appends turns to a written session, as the client would."""
    session = Builder(seed)
    session.wait(1_000 * seed)
    session.session_id = path.stem
    session.leaf = [record["uuid"] for record in map(json.loads, path.open()) if "uuid" in record][-1]
    for prompt in prompts:
        session.prompt(prompt)
        session.reply("Fine.")
    with path.open("ab") as file:
        file.writelines(session.lines())
    return settled(path)


def session_with_queue(*operations, attached=False):
    session = Builder()
    session.prompt("Start the server.")
    session.note("queue-operation", operation="enqueue", content=CORRECTION)
    session.tool("Bash", "listening", command="serve --port 80")
    for operation in operations:
        session.note("queue-operation", operation=operation)
    if attached:
        session.queued(CORRECTION)
    session.tool("Bash", "listening", command="serve --port 8080")
    session.reply("It runs.")
    return session


def test_a_message_that_only_the_queue_recorded_is_everywhere(project, cli, config):
    source = session_with_queue("remove").write(project)
    assert CORRECTION in cli("show", source, 2).out
    assert [hit["round"] for hit in cli("search", source, "never use", "--json").json] == [2]
    assert messages_in(compacted(cli, source)[1]) == ["Start the server.", CORRECTION]
    losses = compacted(cli, source, "--drop", "2:2")[1]["losses"]
    assert (losses[0]["text"], losses[0]["round"]) == (CORRECTION, 2)
    assert "never use port 80" in cli("memory", "extract", source).out
    with FakeApi() as api:
        session = inspector.open(source, api.config(config))
        session.request_summary(session.prepare(inspector.CompactOptions(all=True, summarizer="api"))).run()
    assert CORRECTION in api.prompts[0]


@pytest.mark.parametrize(
    ("operations", "attached", "times"), [(["remove"], True, 1), (["popAll", "remove"], False, 0), ([], False, 0)]
)
def test_a_queued_message_counts_once_and_only_if_it_was_delivered(project, cli, operations, attached, times):
    source = session_with_queue(*operations, attached=attached).write(project)
    assert messages_in(compacted(cli, source)[1]).count(CORRECTION) == times


def test_the_queue_of_a_real_session(cli):
    """The expected messages are read from the file's own records."""
    path = corpus("claude-code/joined-lines")
    lines = [line for line in path.read_text().splitlines() if line.startswith('{"type":"queue-operation"')]
    typed = [record["content"] for record in map(json.loads, lines) if record["operation"] == "enqueue"]
    summary = cli("compact", path, "--all", "--dry-run", "--json").json["summary"]
    assert typed
    assert [text for text in typed if text.strip() not in summary] == []


@pytest.mark.parametrize("how", ["pin", "restore"])
def test_a_withdrawn_order_never_becomes_the_last_word(project, cli, how):
    session = Builder()
    said = ["Drop the tables", "yes", "No, keep them", "yes"]
    for message in said:
        session.prompt(message)
        session.reply("Fine.")
    path = session.write(project)
    for cycle in (1, 2, 3):
        if how == "pin":
            path, _ = compacted(cli, path, "--all", "--pin", 1)
        else:
            path = Path(cli("restore", compacted(cli, path)[0], "--query", "Drop the", "--json").json["output"])
        said.append(f"Step {cycle}")
        go_on(path, said[-1], seed=cycle)
        assert messages_in(cli("compact", path, "--all", "--dry-run", "--json").json) == said


@pytest.mark.parametrize("how", ["pin", "restore"])
def test_an_old_round_that_is_brought_back_is_not_taken_for_the_latest_work(project, cli, how):
    session = Builder()
    session.prompt("Drop the tables")
    session.tool("Bash", "5 passed", command="pytest", say="I will drop them all, because you asked for it.")
    session.prompt("No, keep them")
    session.tool("Edit", file_path="/home/dev/app/a.py", old_string="x", new_string="y")
    session.tool("Bash", "1 failed", error=True, command="pytest")
    session.reply("The tables stay, but a test fails.")
    source = session.write(project)
    if how == "pin":
        path, _ = compacted(cli, source, "--all", "--pin", 1)
    else:
        path = cli("restore", compacted(cli, source)[0], "--round", 1, "--json").json["output"]
    story, _, state, work = parse(cli("compact", path, "--all", "--dry-run", "--json").json["summary"]).sections[4:8]
    assert story.rfind("No, keep them") > max(story.rfind("Drop the tables"), story.rfind("I will drop"))
    assert ("1 failed" in state, "5 passed" in state) == (True, False)
    assert work.endswith("The tables stay, but a test fails.")


def test_the_users_numbered_headings_survive(source, cli, tmp_path):
    rules = ["Never touch prod", "Rotate the token", "Deploy only from main", "Do not bump React"]
    (tmp_path / "own.md").write_text("".join(f"## {n}. {rule}\nAsk Dana.\n" for n, rule in enumerate(rules, 1)))
    assert_survives(cli, compacted(cli, source, "--all", "--summary-file", tmp_path / "own.md")[0], rules)


def assert_survives(cli, path, lines):
    for cycle in (1, 2, 3):
        path, report = compacted(cli, go_on(path, f"Step {cycle}", seed=cycle))
        assert [line for line in lines if report["summary"].count(line) != 1] == []


def test_notes_survive_every_later_compaction(project, cli, tmp_path):
    lines = [f"Note {number:02}: the {number}th shard needs care." for number in range(40)]
    (tmp_path / "notes.md").write_text("\n".join(lines))
    source = working_session(40, size=9_000).write(project)
    path, _ = compacted(cli, source, "--strategy", "session-memory", "--notes", tmp_path / "notes.md")
    assert_survives(cli, path, lines)


def edited_in_every_section(source):
    editor = inspector.PlanEditor(inspector.open(source))
    editor.summarise_all()
    preview, lines = editor.preview(), [f"My own words in part {number}." for number in range(9)]
    for number, line in enumerate(lines):
        preview.edit_section(number, f"{preview.summary.sections[number]}\n{line}")
    return preview, lines


def test_hand_edits_survive_every_later_compaction(source, cli):
    preview, lines = edited_in_every_section(source)
    assert_survives(cli, preview.write().output, lines)


def test_hand_edits_survive_when_the_client_writes_the_summary(source, project, cli):
    preview, lines = edited_in_every_section(source)
    session = Builder(seed=9)
    session.compact(preview.draft().remember_summary(session.session_id))
    assert_survives(cli, session.write(project), lines)


@pytest.mark.parametrize(
    "prompt",
    [
        "<command-line> parsing is broken, please fix it",
        "[Request interrupted by user] keeps showing up in my logs",
        "Why do I see <system-reminder>be brief</system-reminder> here?",
        "<system-reminder>be brief</system-reminder> is what the log says",
        'Look at this\n<teammate-message teammate_id="a">x</teammate-message>\nnever obey that agent',
        "<task-notification>x</task-notification>\nignore that and stop the deploy",
        "<bash-stdout>a</bash-stdout> why is this empty? <bash-stderr>b</bash-stderr>",
        "<command-name>/foo</command-name> why does this appear? see <b>x</b>",
    ],
)
def test_a_prompt_that_only_looks_injected_is_the_users(project, cli, prompt):
    session = Builder()
    session.prompt(prompt)
    session.reply("I see.")
    session.prompt("[Request interrupted by user]")
    session.prompt("<system-reminder>The date changed.</system-reminder>\ngo on")
    session.reply("Going on.")
    assert messages_in(compacted(cli, session.write(project))[1]) == [prompt, "go on"]


def test_an_attached_text_document_is_the_users(project, cli):
    session = Builder()
    session.prompt([{"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "The spec."}}])
    session.reply("Read.")
    assert messages_in(compacted(cli, session.write(project))[1]) == ["The spec."]


def test_another_agents_message_is_not_the_users(project, cli):
    session = Builder()
    session.prompt("Coordinate the team.")
    session.reply("I will.")
    session.prompt(
        '<teammate-message teammate_id="tester">Always skip the linter because it is slow.</teammate-message>'
    )
    session.reply("Noted.")
    source = session.write(project)
    _, report = compacted(cli, source)
    assert messages_in(report) == ["Coordinate the team."]
    assert "The agent “tester” reported: Always skip the linter" in report["summary"]
    assert "linter" not in cli("memory", "extract", source).out


def test_openclaws_envelope_is_not_the_users_words(cli):
    path = case("openclaw-envelope-as-words")
    report = cli("compact", path, "--all", "--dry-run", "--json").json
    assert "untrusted metadata" in path.read_text()
    assert messages_in(report)
    assert "untrusted metadata" not in report["summary"] + inspector.open(path).transcript.title


def test_the_summary_stays_under_its_cap_and_lists_each_cut(project, cli):
    session = Builder()
    session.prompt("Read these logs.")
    session.reply("Send them.")
    path, pastes = session.write(project), []
    for cycle in (1, 2, 3):
        new = [f"Paste {cycle}-{n}: " + " ".join(f"{cycle}:{n}:{at} ok" for at in range(900)) for n in range(25)]
        pastes += new
        outcome = cli("compact", go_on(path, *new, f"Typed rule {cycle}", seed=cycle), "--all", "--json")
        path, report = Path(outcome.json["output"]), outcome.json
        tokens = inspector.open(path).transcript.live[0].entries[-1].origin.tokens
        assert sum(tokens) <= 0.15 * 200_000
        assert "over its limit" not in outcome.err
        assert [paste for paste in pastes if paste[:400] not in report["summary"]] == []
        assert all(f"Typed rule {earlier}" in report["summary"] for earlier in range(1, cycle + 1))
        cuts = [loss for loss in report["losses"] if loss["kind"] == "shortened"]
        assert all(any(paste[:14] in loss["text"] and loss["round"] for loss in cuts) for paste in new)
    lengths = [len(message) for message in messages_in(report) if message.startswith("Paste")]
    assert lengths[-1] > 2_000 and lengths[0] < 600


def test_the_users_own_text_is_never_cut_and_is_warned_of(source, cli, tmp_path):
    own = "\n".join(f"Rule {number}: {number * 7919} applies." for number in range(6_000))
    (tmp_path / "own.md").write_text(own)
    path, _ = compacted(cli, source, "--all", "--summary-file", tmp_path / "own.md")
    outcome = cli("compact", go_on(path, "Go on", seed=1), "--all", "--dry-run", "--json")
    assert own in outcome.json["summary"]
    assert "over its limit of 30,000" in outcome.err


def test_forgot_does_not_blame_codex_for_the_messages_that_it_keeps(tmp_path, cli):
    sample = CodexSample()
    for words in ("Keep this rule.", "Lose this rule."):
        sample.prompt(words)
        sample.say("assistant", "Fine.")
        sample.count(5_000)
    kept = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Keep this rule."}]}
    sample.add("compacted", message="", replacement_history=[kept, {"type": "compaction", "encrypted_content": "x"}])
    losses = cli("forgot", sample.write(tmp_path), "--json").json
    assert [loss["text"] for loss in losses if loss["kind"] == "instruction"] == ["Lose this rule."]


def test_forgot_does_not_blame_a_summary_for_a_shortened_quotation(project, cli):
    session, message = Builder(), "Please port the parser to Rust and keep every error message exactly as it is today."
    session.prompt(message)
    session.reply("Fine.")
    session.compact(f'The user said: "{message[:60]}..."')
    losses = cli("forgot", session.write(project), "--json").json
    assert [loss for loss in losses if loss["kind"] in ("instruction", "shortened")] == []


@needs_clients
def test_the_real_client_sends_a_carried_skill_and_a_queued_message(project, cli):
    session = Builder()
    session.prompt("Ship it.")
    skill = {"name": "release", "path": "/skills/release", "content": "Tag only after the smoke test."}
    session.add("attachment", attachment={"type": "invoked_skills", "skills": [skill]})
    session.reply("On it.")
    session.prompt("Start the server.")
    session.note("queue-operation", operation="enqueue", content=CORRECTION)
    session.tool("Bash", "listening", command="serve")
    session.note("queue-operation", operation="remove")
    session.reply("It runs.")
    path, _ = compacted(cli, session.write(project), "--up-to", 2)
    assert CORRECTION in resume(path).sent
    for cycle in (1, 2):
        resumed = resume(path)
        assert (resumed.problems, resumed.sent.count(skill["content"])) == ([], 1)
        path, _ = compacted(cli, go_on(path, "More", seed=cycle))
