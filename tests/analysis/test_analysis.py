import csv
import io
import json

import pytest

from inspector.analysis.breakdown import PARTS, breakdown, parts_by_round
from inspector.compaction.suggest import suggest_splits
from inspector.compaction.workspace import Workspace
from tests.support.app_driver import viewing
from tests.support.builder import Builder, random_session, working_session


def findings(builder, tmp_path, cli):
    return [
        (each["kind"], each["round"]) for each in cli("explain", builder.write(tmp_path), "--json").json["findings"]
    ]


def started(rounds=6):
    builder = working_session(rounds)
    builder.prompt("go on")
    return builder


def test_a_healthy_session_has_no_findings(tmp_path, cli):
    assert findings(working_session(30), tmp_path, cli) == []


def test_a_spike(tmp_path, cli):
    builder = started()
    builder.tool("Bash", "log line\n" * 9_000, command="cat big.log")
    builder.reply("done")
    assert findings(builder, tmp_path, cli) == [("spike", 7)]


def test_the_same_file_read_again_and_again_but_not_between_edits(tmp_path, cli):
    builder = started()
    for _ in range(3):
        builder.read("/a.py", "x = 1\n" * 200)
        builder.read("/b.py", "x = 1\n" * 200)
        builder.tool("Edit", file_path="/b.py", old_string="1", new_string="2")
    assert findings(builder, tmp_path, cli) == [("repeated_read", 13)]


@pytest.mark.parametrize(("failures", "found"), [(2, []), (3, [("failing_loop", 7)])])
def test_a_loop_of_failing_calls(tmp_path, cli, failures, found):
    builder = started()
    for _ in range(failures):
        builder.tool("Bash", "Exit code 1", error=True, command="make")
    assert findings(builder, tmp_path, cli) == found


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("pause", "a pause of 90 minutes"),
        ("model", "change of model"),
        ("tools", "tools or settings"),
        ("", "no pause"),
    ],
)
def test_a_cache_miss_and_its_cause(tmp_path, cli, cause, words):
    builder = started()
    if cause == "tools":
        builder.add("attachment", attachment={"type": "deferred_tools_delta", "addedLines": ["WebFetch"]})
    builder.wait(90 if cause == "pause" else 0)
    builder.model = "claude-opus-5-5" if cause == "model" else builder.model
    builder.reply("back", usage={"cache_read_input_tokens": 0, "cache_creation_input_tokens": builder.context})
    (miss,) = cli("explain", builder.write(tmp_path), "--json").json["findings"]
    assert (miss["kind"], miss["round"], words in miss["text"]) == ("cache_miss", 7, True)
    assert miss["dollars"] == pytest.approx(miss["tokens"] * (5 - 0.2 if cause == "model" else 6.25 - 0.5) / 1e6)


def test_quick_compactions_and_files_read_again(tmp_path, cli):
    builder = started()
    builder.compact()
    builder.read("/home/dev/app/mod_1.py", "value = compute(x)\n" * 300)
    builder.compact()
    builder.reply("on")
    assert sorted(findings(builder, tmp_path, cli)) == [("quick_compactions", 7), ("reread_after_compaction", 7)]


def test_api_errors_and_failed_compactions(tmp_path, cli):
    builder = started()
    builder.add("system", subtype="api_error", error={"status": 529})
    builder.reply("at last")
    builder.prompt(
        "<local-command-stderr>Error: Error during compaction: Conversation too long.</local-command-stderr>"
    )
    builder.reply("still here")
    builder.add("system", subtype="informational", content="Error during compaction: aborted")
    builder.prompt("again")
    builder.reply("and still")
    assert findings(builder, tmp_path, cli) == [("api_error", 7), ("failed_compaction", 8), ("failed_compaction", 9)]


def test_the_breakdown_puts_results_under_their_tool_and_file(tmp_path, cli):
    builder = started(2)
    builder.tool("Bash", "out " * 7_000, command="make")
    builder.reply("done")
    explained = cli("explain", builder.write(tmp_path), "--json").json
    assert explained["by_tool"] == {"Bash": pytest.approx(10_000, rel=0.02), "Read": pytest.approx(1_800, rel=0.1)}
    assert sum(explained["by_tool"].values()) == explained["breakdown"]["tool_results"]
    assert (list(explained["by_file"]), explained["heaviest"][0]["round"]) == (["/home/dev/app/mod_1.py"], 3)


def reading_namesakes():
    builder = Builder()
    builder.prompt("go")
    for folder, lines in (("api", 900), ("cli", 600), ("web", 300)):
        builder.read(f"/app/{folder}/main.py", "x = 1\n" * lines)
    builder.reply("done")
    return builder


def test_files_that_share_a_name_are_neither_one_file_nor_a_repeated_read(tmp_path, cli):
    explained = cli("explain", reading_namesakes().write(tmp_path), "--json").json
    assert list(explained["by_file"]) == ["/app/api/main.py", "/app/cli/main.py", "/app/web/main.py"]
    assert explained["findings"] == []


async def test_files_that_share_a_name_each_have_a_row_on_the_explain_screen(tmp_path, config):
    async with viewing(reading_namesakes().write(tmp_path), config, (120, 55)) as user:
        await user.press("3")
        assert user.text.index("api/main.py") < user.text.index("cli/main.py") < user.text.index("web/main.py")


@pytest.mark.parametrize("seed", range(4))
def test_the_stacked_view_adds_up_at_every_round(tmp_path, config, seed):
    block_sizes = Workspace.open(random_session(seed).write(tmp_path), config).block_sizes
    numbers = range(1, len(block_sizes.curve) + 1)
    assert [sum(each) for each in parts_by_round(block_sizes, numbers)] == block_sizes.curve
    assert dict(zip(PARTS, parts_by_round(block_sizes, [2])[0], strict=True)) == breakdown(block_sizes, 2).parts


def test_search_is_literal_in_any_case_and_any_spelling(tmp_path, cli):
    builder = started(2)
    builder.reply('He said "Grüße" (a.*b) in C:\\temp 你好')
    path = builder.write(tmp_path)
    for text in ('"GRÜßE"', "(a.*b)", "c:\\temp", "你好"):
        assert [hit["round"] for hit in cli("search", path, text, "--json").json] == [3]
    assert cli("search", path, "parentUuid", "--json").json == []


def test_search_covers_subagents_and_saved_output(tmp_path, cli):
    builder = started(2)
    builder.tool("Agent", "report", shown={"agentId": "a1"}, description="look")
    builder.tool(
        "Bash", "<persisted-output>\nOutput too large. Full output saved to: /x/tool-results/b.txt\n", command="ls"
    )
    path = builder.write(tmp_path)
    agent = Builder(1)
    agent.prompt("find the NEEDLE")
    agent.write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    (path.with_suffix("") / "tool-results").mkdir()
    (path.with_suffix("") / "tool-results/b.txt").write_text("a needle")
    hits = [(hit["round"], hit["where"], hit["live"]) for hit in cli("search", path, "needle", "--json").json]
    assert hits == [(3, "subagent", False), (4, "saved output", False)]


def test_search_counts_a_copy_once_and_knows_what_was_cleared(tmp_path, cli):
    path = working_session(12).write(tmp_path)
    assert cli("compact", path, "--clear-tool-results", "--in-place").code == 0
    for text, live in (("FILE-1.", False), ("FILE-11.", True)):
        assert [hit["live"] for hit in cli("search", path, text, "--json").json] == [live]


def test_rounds_as_csv_and_status_in_one_line(tmp_path, cli):
    builder = Builder()
    builder.prompt("go")
    builder.tool("Bash", command="ls", context=22_000)
    builder.reply("done", context=23_900, output=100)
    path = builder.write(tmp_path)
    rows = list(csv.DictReader(io.StringIO(cli("rounds", path, "--csv").out)))
    assert [row["context_tokens"] for row in rows] == [
        json.dumps(each["context_tokens"]) for each in cli("rounds", path, "--json").json
    ]
    assert cli("status", path, "--line").out == "24K/200K 12% ok · 143,000 to auto-compact ≈ 75 rounds\n"


def test_good_splits_are_new_tasks_commits_and_pauses(tmp_path, config):
    builder = working_session(2)
    builder.prompt("now write the documentation for all of it")
    builder.tool("Bash", command="git add -A && git commit -m docs")
    builder.tool("Bash", command="ls")
    builder.wait(45)
    builder.reply("done")
    builder.prompt("yes")
    builder.reply("ok")
    found = suggest_splits(Workspace.open(builder.write(tmp_path), config).context)
    assert found == [(3, "a new task"), (4, "after a commit"), (5, "after a pause of 45 minutes")]


def test_a_spike_of_many_injected_pieces_counts_them_all(tmp_path, cli):
    builder = started()
    for _ in range(10):
        builder.prompt("injected words " * 600, isMeta=True)
    builder.prompt("go on")
    builder.reply("ok")
    (spike,) = cli("explain", builder.write(tmp_path), "--json").json["findings"]
    assert int(spike["text"].partition("~")[2].split()[0].replace(",", "")) > 0.9 * spike["tokens"]
