import json
import os
import stat
from pathlib import Path

import pytest

from inspector.compaction.draft import offline_draft
from inspector.compaction.workspace import Workspace
from inspector.compaction.write import write_draft
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.transcript.formats.claude.home import project_folder_name
from inspector.transcript.reader import open_session
from tests.support.builder import Builder, working_session
from tests.support.recount import recounted
from tests.support.summaries import busy_session


def said(path):
    """All that the client would send."""
    session = open_session(Path(path))
    return "\n".join(body.text for item in session.live for _, bodies in session.read(item.entries) for body in bodies)


def rounds_in(path):
    session = open_session(Path(path))
    return [
        int(block.target[6:].split(".")[0])
        for item in session.live
        for block in item.blocks
        if block.target.startswith("ROUND-")
    ]


@pytest.fixture
def source(tmp_path):
    return working_session(12).write(tmp_path)


@pytest.mark.parametrize(
    ("what", "kept", "summary_at"),
    [
        (["--all"], [], 0),
        (["--up-to", 9], [9, 10, 11, 12], 0),
        (["--from", 4], [1, 2, 3], 3),
        (["--range", "3:10"], [1, 2, 11, 12], 2),
        (["--range", "2:3", "--range", "6:11"], [1, 4, 5, 12], 1),
        (["--up-to", 11, "--pin", 2, 5], [2, 5, 11, 12], 0),
        (["--drop", "1:10"], [11, 12], None),
        (["--drop", "2:5", "--range", "8:11"], [1, 6, 7, 12], 3),
    ],
)
def test_shapes(source, cli, what, kept, summary_at):
    before = source.read_bytes()
    result = cli("compact", source, *what, "--json").json
    output = Path(result["output"])
    keys = [item.key for item in open_session(output).live]
    assert (rounds_in(output), keys.index(-1) if -1 in keys else None) == (kept, summary_at)
    assert result["summary"] in said(output)
    assert recounted(output) == result["after_tokens"] < result["before_tokens"]
    assert cli("check", output, "--json").json == {"faults": []}
    assert source.read_bytes() == before


def test_a_new_session_is_private_titled_and_where_the_client_looks(source, home, cli):
    result = cli("compact", source, "--all", "--json").json
    output = Path(result["output"])
    assert output == home / ".claude/projects/-home-dev-app" / f"{result['session_id']}.jsonl"
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert (
        json.loads(output.read_bytes().splitlines()[-1])["customTitle"]
        == "PROMPT-1 make the retry path idempotent (compacted)"
    )
    assert result["resume"] == f"cd /home/dev/app && claude --resume {output.stem} --model claude-opus-4-6"
    assert "--model" not in cli("compact", source, "--up-to", 5, "--json").json["resume"]


def test_a_write_goes_beside_a_source_in_a_project_folder(home, cli):
    source = working_session().write(home / ".claude/projects/-elsewhere")
    assert Path(cli("compact", source, "--all", "--json").json["output"]).parent == source.parent


def test_project_folder_names():
    assert project_folder_name("/p/é😀_x") == "-p-----x"
    assert project_folder_name("/" + "a" * 200) == "-" + "a" * 199 + "-b6ymvl"


def test_a_dry_run_writes_nothing_and_predicts_the_same(source, home, cli):
    dry = cli("compact", source, "--up-to", 6, "--dry-run", "--json").json
    assert (dry["output"], list(home.rglob("*.jsonl"))) == (None, [])
    assert dry["after_tokens"] == cli("compact", source, "--up-to", 6, "--json").json["after_tokens"]


def test_from_with_a_one_line_summary_is_the_measured_context(source, tmp_path, cli):
    (tmp_path / "mine.md").write_bytes(b"\xef\xbb\xbfOne line.")
    result = cli("compact", source, "--from", 7, "--summary-file", tmp_path / "mine.md", "--json").json
    assert result["after_tokens"] == pytest.approx(open_session(source).rounds[6].usage.context, abs=10)
    assert (result["summary"], said(result["output"]).endswith("\nOne line.")) == ("One line.", True)


def test_a_written_file_charts_as_estimates_and_keeps_its_window(tmp_path, cli):
    source = working_session(12, context=300_000).write(tmp_path)
    result = cli("compact", source, "--up-to", 9, "--json").json
    rounds = cli("rounds", result["output"], "--json").json
    assert not any(each["measured"] for each in rounds)
    assert 300_000 < rounds[0]["context_tokens"] < rounds[-1]["context_tokens"] <= result["after_tokens"]
    assert cli("status", result["output"], "--json").json["window"] == 1_000_000
    assert result["resume"].endswith("--model 'claude-opus-4-6[1m]'")


def test_results_that_the_client_dropped_unseen_count_again(tmp_path, cli):
    builder = working_session(12, size=40_000)
    builder.prompt("more")
    builder.tool("Bash", command="ls", context=90_000)
    builder.reply("done")
    outcome = cli("compact", builder.write(tmp_path), "--from", 14, "--window", "200k", "--dry-run", "--json")
    assert (outcome.json["after_tokens"] > 167_000, "still over the auto-compact line" in outcome.err) == (True, True)
    assert "The result is larger" in outcome.err


@pytest.mark.parametrize("split", [3, 14])
def test_no_cache_is_promised_once_the_client_has_dropped_results(tmp_path, cli, split):
    """A resume sends those results again, so it does not begin as the last request did."""
    builder = working_session(12, size=40_000)
    third_request = builder.open(tmp_path).contexts[2]
    options = "--from", split, "--window", "200k", "--dry-run", "--json"
    if split == 3:
        assert cli("compact", builder.write(tmp_path), *options).json["cached_tokens"] == third_request
    builder.prompt("more")
    builder.tool("Bash", command="ls", context=90_000)
    builder.reply("done")
    result = cli("compact", builder.write(tmp_path), *options).json
    assert (result["cached_tokens"], result["cache"]) == (0, "rebuilt")


def test_an_unanswered_prompt_is_kept_and_a_running_call_is_answered(tmp_path, cli):
    builder = working_session(4)
    builder.prompt("next")
    builder.reply(builder.call("Bash", command="sleep 99"))
    outcome = cli("compact", builder.write(tmp_path), "--up-to", 5, "--json")
    assert "interrupted" in said(outcome.json["output"]).splitlines()[-1]
    assert "unanswered call" in outcome.err
    builder.prompt("STILL WAITING")
    assert said(cli("compact", builder.write(tmp_path), "--all", "--json").json["output"]).endswith("STILL WAITING")


def test_damage_in_kept_rounds_is_mended_and_reported(tmp_path, cli):
    builder = working_session(3)
    builder.prompt("next")
    builder.reply("", builder.call("Bash", command="lost"))
    builder.result({"id": "toolu_nobody"})
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "PHN2Zy8+"}}
    builder.tool("Read", [image], file_path="/a.png")
    builder.reply("half \ud83d")
    outcome = cli("compact", builder.write(tmp_path), "--up-to", 3, "--json")
    for mend in ("empty text block", "has no call", "unanswered call", "replaced an image", "surrogate"):
        assert mend in outcome.err
    assert cli("check", outcome.json["output"], "--json").json == {"faults": []}


def test_a_drop_that_leaves_a_reply_first_puts_a_note_before_it(source, cli):
    assert said(cli("compact", source, "--drop", "1:3", "--json").json["output"]).startswith("[Part of this")


def test_what_the_client_needs_is_carried_over(tmp_path, cli):
    builder = Builder()
    builder.note("tag", tag="billing")
    builder.prompt("go", entrypoint="sdk-cli")
    builder.tool("ToolSearch", [{"type": "tool_reference", "tool_name": "WebFetch"}], query="fetch")
    builder.prompt("more", entrypoint="sdk-cli")
    builder.tool("Bash", command="echo", amount=2**70)
    source = builder.write(tmp_path)
    (agents := source.with_suffix("") / "subagents").mkdir(parents=True)
    (agents / "agent-a.jsonl").write_text("{}\n")
    output = Path(cli("compact", source, "--up-to", 2, "--json").json["output"])
    text = output.read_text()
    assert all(each in text for each in ('"preCompactDiscoveredTools":["WebFetch"]', '"tag":"billing"', str(2**70)))
    assert "sdk-cli" not in text
    assert (output.with_suffix("") / "subagents/agent-a.jsonl").read_text() == "{}\n"


def drafted(path, config, key, direction):
    workspace = Workspace.open(path, config)
    return offline_draft(workspace, edits.split(edits.keep_all(workspace.context), workspace.context, key, direction))


@pytest.mark.parametrize(("direction", "kept"), [(Direction.UP_TO, [3, 4, 5]), (Direction.FROM, [1, 2, 5])])
def test_rounds_that_arrive_after_the_preview_are_kept_and_announced(tmp_path, config, direction, kept):
    builder = working_session(4)
    draft = drafted(builder.write(tmp_path), config, 3, direction)
    builder.prompt("one more thing")
    builder.reply("ROUND-5.")
    builder.write(tmp_path)
    written = write_draft(draft)
    assert rounds_in(written.path) == kept
    assert written.notices[0].text == "Kept what arrived after the preview: round 5."
    with pytest.raises(Refused, match="changed since the plan"):
        write_draft(draft, in_place=True)


def test_a_result_that_arrives_for_a_summarised_round_keeps_that_round(tmp_path, config):
    builder = working_session(3)
    builder.prompt("next")
    builder.reply("ROUND-4.", call := builder.call("Bash", command="slow"))
    draft = drafted(builder.write(tmp_path), config, 2, Direction.FROM)
    builder.result(call, "LATE RESULT")
    builder.write(tmp_path)
    assert said(write_draft(draft).path).endswith("LATE RESULT")


@pytest.mark.parametrize("event", ["compacted", "rewound"])
def test_a_plan_for_a_context_that_is_gone_is_refused(tmp_path, config, event):
    builder = working_session(4)
    draft = drafted(builder.write(tmp_path), config, 3, Direction.UP_TO)
    if event == "compacted":
        builder.compact()
    else:
        builder.leaf = builder.records[8]["uuid"]
        builder.prompt("another way")
    builder.write(tmp_path)
    with pytest.raises(Refused, match=event):
        write_draft(draft)


def test_an_open_client_is_warned_of_and_stops_a_write_in_place(source, home, cli):
    (home / ".claude/sessions").mkdir()
    note = home / ".claude/sessions/1.json"
    note.write_text(json.dumps({"pid": os.getpid(), "sessionId": source.stem}))
    assert "still open in a client" in cli("compact", source, "--all").err
    assert cli("compact", source, "--all", "--in-place").code == 1
    note.write_text(json.dumps({"pid": 2**22 + 1, "sessionId": source.stem}))
    assert "still open" not in cli("compact", source, "--all").err


def test_clearing_results_and_images(tmp_path, cli):
    builder = working_session(8)
    png = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgoA"}}
    builder.prompt([{"type": "text", "text": "see"}, png])
    builder.tool("Bash", "BASH-OUT " * 100, command="make")
    source = builder.write(tmp_path)

    def written(*what):
        return Path(cli("compact", source, *what, "--json").json["output"]).read_text()

    text = written("--clear-tool-results", "--keep-recent", 3)
    assert [f"FILE-{number}." in text for number in (5, 6, 7)] == [False, True, True]
    assert ["BASH-OUT" in (text := written("--clear-tool", "bash")), "FILE-1." in text] == [False, True]
    assert ["iVBOR" in (text := written("--clear-images")), "[Image cleared]" in text] == [False, True]


def test_a_saved_plan_gives_the_same_result(source, tmp_path, cli):
    plan = tmp_path / "plan.json"
    what = ["--range", "2:4", "--drop", "5:5", "--clear-tool-results", "--pin", 3]
    first = cli("compact", source, *what, "--save-plan", plan, "--json").json
    second = cli("compact", source, "--plan", plan, "--json").json
    assert said(first["output"]) == said(second["output"])
    assert "made for session" in cli("compact", working_session(seed=5).write(tmp_path), "--plan", plan).err


def test_files_and_memories_are_put_in(source, cli):
    cli("memory", "add", "mod_11.py must stay idempotent", "--project", "/home/dev/app")
    text = said(cli("compact", source, "--up-to", 11, "--restore-files", 2, "--memories", "--json").json["output"])
    assert [f"FILE-{number}." in text for number in (8, 9, 10, 11)] == [False, True, True, True]
    assert text.count("FILE-11.") == 1
    assert text.index("must stay idempotent") < text.index("1. Primary Request")


@pytest.mark.parametrize(
    ("what", "code", "words"),
    [
        ([], 2, "say what to compact"),
        (["--up-to", 99], 2, "the live rounds are 1–12"),
        (["--range", "9:3"], 2, "not a range"),
        (["--drop", "3:99"], 2, "not live"),
        (["--all", "--from", 3], 2, "not allowed with"),
        (["--all", "--summary-file", "missing.md"], 2, "No such file"),
        (["--up-to", 1], 1, "nothing to do"),
        (["--drop", "1:12"], 1, "nothing to resume"),
        (["--all", "--redact", "x", "--in-place"], 1, "cannot redact"),
    ],
)
def test_refusals(source, home, cli, what, code, words):
    outcome = cli("compact", source, *what)
    assert (outcome.code, words in outcome.err, outcome.out) == (code, True, "")
    assert not list(home.rglob("*.jsonl"))


def test_never_over_an_existing_file(source, cli):
    before = source.read_bytes()
    assert (cli("compact", source, "--all", "--output", source).code, source.read_bytes()) == (1, before)


@pytest.mark.parametrize(
    "what",
    [["--clear-tool-results", "--keep-recent", 0], ["--strategy", "microcompact"], ["--target", 21_800], ["--all"]],
)
def test_what_the_user_said_in_a_result_is_never_cleared(tmp_path, cli, what):
    builder = Builder()
    builder.prompt("go")
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    builder.tool("Bash", refusal + "REFUSED: that is the live database. " * 5, error=True, command="drop")
    builder.tool("AskUserQuestion", "ANSWERED: keep the old schema. " * 8)
    for number in range(8):
        builder.tool("Bash", "line of output\n" * 500, command=f"make {number}")
    builder.reply("Done.")
    text = said(cli("compact", builder.write(tmp_path), *what, "--json").json["output"])
    assert ("REFUSED" in text, "ANSWERED" in text) == (True, True)


def test_the_prompt_of_a_reply_that_the_client_preserved_is_recovered(tmp_path, cli):
    builder = working_session(3)
    builder.prompt("never touch the billing tables")
    (reply,) = builder.reply("Understood.")
    boundary, summary = builder.compact("A summary that forgot it.")
    boundary["compactMetadata"]["preservedMessages"] = {"anchorUuid": summary["uuid"], "uuids": [reply["uuid"]]}
    builder.prompt("go on")
    builder.reply("Done.")
    source = builder.write(tmp_path)
    assert "never touch the billing tables" in cli("compact", source, "--all", "--dry-run", "--json").json["summary"]
    assert "never touch the billing tables" in cli("forgot", source).out


def test_a_target_heeds_instructions(tmp_path, cli):
    command = ("compact", busy_session().write(tmp_path), "--target", 23_000, "--dry-run", "--json")
    plain, told = cli(*command).json, cli(*command, "--instructions", "step_0").json
    assert ["`step_0` does not" in each["summary"] for each in (plain, told)] == [False, True]
    assert told["after_tokens"] <= 23_000


def test_a_summary_file_that_has_no_place_is_not_passed_over_in_silence(source, cli, tmp_path):
    (mine := tmp_path / "mine.md").write_text("MINE")
    assert (
        "your own summary is not used. (--summary-file)"
        in cli("compact", source, "--drop", "2:5", "--summary-file", mine).err
    )
    assert "not used" not in cli("compact", source, "--range", "2:5", "--summary-file", mine).err


def test_a_note_beside_an_answer_is_in_the_summary(tmp_path, cli):
    builder = working_session(2)
    shown = {"answers": {"Which port?": "8080"}, "annotations": {"Which port?": {"notes": "but only in tests"}}}
    builder.tool("AskUserQuestion", "Answered.", shown=shown)
    summary = cli("compact", builder.write(tmp_path), "--all", "--dry-run", "--json").json["summary"]
    assert "Which port? → 8080; but only in tests" in summary
