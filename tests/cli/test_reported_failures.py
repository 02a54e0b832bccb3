"""Failures that other tools were reported to have, each named after its kind. Those of repair are in tests/damage."""

import base64
import json
import shlex
import tracemalloc

import pytest

from inspector.transcript.reader import Reader, open_session
from tests.support.builder import Builder, working_session

PNG_HEAD = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x07\xd0\0\0\x05\xdc"


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def compacted(cli, path, *what):
    output = path.with_name("out.jsonl")
    outcome = cli("compact", path, *what, "--output", output, "--json")
    assert outcome.code == 0, outcome.err
    return output


def test_huge_progress_lines(tmp_path, cli):
    builder = working_session(4)
    nested = [record for record in builder.records if record["type"] == "assistant"]
    for _ in range(30):
        builder.add("progress", data={"messages": nested, "padding": "x" * 3_000_000})
    builder.prompt("go on")
    builder.reply("done")
    path = builder.write(tmp_path)
    tracemalloc.start()
    session = open_session(path)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(session.rounds), held < 2_000_000, peak < path.stat().st_size * 0.7) == (5, True, True)
    assert cli("list", tmp_path, "--json").json[0]["context_tokens"] == builder.context


def test_parallel_results_as_siblings(tmp_path, cli):
    builder = working_session(2)
    builder.prompt("both")
    calls = builder.call("Read", file_path="/a"), builder.call("Read", file_path="/b")
    builder.parallel(*calls)
    builder.reply("done")
    path = builder.write(tmp_path)
    assert cli("check", path, "--json").json == {"faults": []}
    for split, times in ((3, 2), (4, 0)):
        blocks = open_session(output := compacted(cli, path, "--up-to", split)).live
        ids = [block.call_id for item in blocks for block in item.blocks]
        assert [ids.count(call["id"]) for call in calls] == [times, times]
        output.unlink()


def test_half_written_tail(tmp_path):
    *lines, last = working_session(3).lines()
    path = tmp_path / "s.jsonl"
    path.write_bytes(b"".join(lines) + b"{junk\n" + last[:40])
    reader = Reader(path)
    waiting = reader.read()
    assert (len(waiting.rounds), [each.kind for each in waiting.damage]) == (
        2,
        ["unreadable_line", "half_written_line"],
    )
    with path.open("ab") as file:
        file.write(last[40:])
    whole = reader.read()
    assert (len(whole.entries), [each.kind for each in whole.damage]) == (len(lines) + 1, ["unreadable_line"])


def test_subagent_files(tmp_path, cli):
    main = working_session(3)
    path = main.write(tmp_path)
    for seed in (1, 2):
        agent = working_session(5, seed=seed, context=90_000)
        for record in agent.records:
            record["isSidechain"] = True
        agent.write(path.with_suffix("") / "subagents" / f"agent-{seed}.jsonl")
    assert [row["context_tokens"] for row in cli("list", tmp_path, "--json").json] == [main.context]
    assert cli("status", path, "--json").json["rounds"] == 3
    assert "read-only" in cli("compact", path.with_suffix("") / "subagents/agent-1.jsonl", "--all").err


def test_lossy_project_folder(home, cli):
    for seed, cwd in enumerate(("/p/my app", "/p/my-app")):
        path = working_session(3, seed=seed, cwd=cwd).write(home / ".claude/projects/-p-my-app")
        assert shlex.split(cli("compact", path, "--up-to", 2, "--json").json["resume"])[:2] == ["cd", cwd]
    assert {row["cwd"] for row in cli("list", "--json").json} == {"/p/my app", "/p/my-app"}


def test_one_reply_many_lines(tmp_path, cli):
    builder = Builder()
    builder.prompt("go")
    for line, output in zip(builder.reply("a", "b", "c", context=30_000), (4, 4, 210), strict=True):
        line["message"]["usage"]["output_tokens"] = output
    (only,) = cli("rounds", builder.write(tmp_path), "--json").json
    assert (only["context_tokens"], only["output_tokens"]) == (30_000, 210)


def test_synthetic_zero_usage(tmp_path, cli):
    builder = Builder(model="claude-opus-5-5")
    builder.prompt("go")
    builder.reply("done", context=170_000, output=40)
    notice = {"id": "x", "model": "<synthetic>", "content": [{"type": "text", "text": "Limit reached"}], "usage": {}}
    builder.add("assistant", message=notice, isApiErrorMessage=True)
    status = cli("status", builder.write(tmp_path), "--json").json
    assert [status[name] for name in ("rounds", "context_tokens", "model", "window")] == [
        1,
        170_040,
        builder.model,
        10**6,
    ]


@pytest.mark.parametrize("metadata", [{}, {"postTokens": 900}])
def test_stale_size_after_compaction(tmp_path, cli, metadata):
    builder = working_session(2)
    builder.prompt("more")
    builder.reply("long", context=160_000)
    builder.compact("A short summary.", **metadata)
    status = cli("status", builder.write(tmp_path), "--json").json
    assert (status["context_tokens"], status["measured"]) == (pytest.approx(20_000, abs=100), False)
    assert status["peak_tokens"] == 160_000


@pytest.mark.parametrize(("peak", "window"), [(150_000, 200_000), (400_000, 1_000_000)])
def test_window_not_recorded(tmp_path, cli, peak, window):
    builder = working_session(2)
    builder.prompt("more")
    builder.reply("long", context=peak)
    path = builder.write(tmp_path)
    assert f"{window:,} (inferred" in cli("status", path).out
    assert "500,000 (set)" in cli("status", path, "--window", 500_000).out


def test_usage_summed_over_iterations(tmp_path, cli):
    builder = Builder()
    builder.prompt("go")
    iterations = [
        {"type": kind, "input_tokens": size}
        for kind, size in (("message", 90_000), ("advisor_message", 7), ("message", 90_500))
    ]
    builder.reply("advised", context=180_500, usage={"iterations": iterations})
    assert cli("status", builder.write(tmp_path), "--json").json["peak_tokens"] == 90_500


def test_image_counted_as_text(tmp_path, cli):
    builder = Builder()
    builder.prompt("look")
    source = {
        "type": "base64",
        "media_type": "image/png",
        "data": base64.b64encode(PNG_HEAD + bytes(2_300_000)).decode(),
    }
    builder.tool("Read", [{"type": "image", "source": source}], file_path="/a.png", context=30_000)
    assert 31_000 < cli("status", builder.write(tmp_path), "--json").json["context_tokens"] < 35_000


def test_silent_context_drop(tmp_path, cli):
    builder = Builder()
    builder.prompt("go")
    for context in (20_000, 80_000, 140_000, 80_000):
        builder.tool("Bash", "out " * 40_000, command="make", context=context)
    path = builder.write(tmp_path)
    findings = cli("explain", path, "--json").json["findings"]
    assert [(each["round"], each["tokens"]) for each in findings if each["kind"] == "context_drop"] == [(4, 60_000)]
    assert cli("status", path, "--json").json["compactions"] == []
    assert cli("rounds", path, "--json").json[-1]["context_tokens"] == 80_000


def test_stale_thinking_signature(tmp_path, cli):
    path = working_session(6).write(tmp_path)
    text = compacted(cli, path, "--range", "3:4").read_text()
    assert [f"THINK-{number}." in text for number in (1, 2, 5)] == [True, True, False]
    assert "ROUND-5." in text
    assert cli("check", tmp_path / "out.jsonl", "--json").json == {"faults": []}


def test_compaction_undone_on_resume(tmp_path, cli, monkeypatch):
    path = working_session(12, size=38_000).write(tmp_path)
    output = compacted(cli, path, "--up-to", 10)
    assert cli("status", output, "--json").json["context_tokens"] < 60_000
    assert not any(any(r["message"]["usage"].values()) for r in records(output) if r["type"] == "assistant")
    output.unlink()
    # A writer that leaves the copies their usage is caught by the read-back.
    monkeypatch.setattr("inspector.transcript.formats.claude.writer._NO_USAGE", {"input_tokens": 170_000})
    outcome = cli("compact", path, "--up-to", 10, "--output", output)
    assert (outcome.code, "failed its check" in outcome.err) == (1, True)
    assert [each.name for each in tmp_path.iterdir() if each.is_file()] == [path.name]


def test_too_long_to_summarise(tmp_path, cli):
    path = working_session(14, size=37_000).write(tmp_path)
    result = cli("compact", path, "--all", "--window", 200_000, "--json").json
    assert (result["before_tokens"] > 200_000, result["after_tokens"] < 30_000) == (True, True)


def test_prompt_typed_mid_turn(tmp_path, cli):
    builder = working_session(2)
    builder.prompt("next")
    builder.tool("Bash", command="sleep 9")
    builder.queued("no, use the staging database")
    builder.reply("Switching.")
    path = builder.write(tmp_path)
    assert [(hit["round"], hit["where"]) for hit in cli("search", path, "staging", "--json").json] == [(4, "user")]
    summary = cli("compact", path, "--all", "--dry-run", "--json").json["summary"]
    assert "no, use the staging database" in summary.partition("6. All user messages")[2].partition("7. Pending")[0]
    assert "no, use the staging database" in compacted(cli, path, "--up-to", 3).read_text()


def test_unreachable_history(tmp_path, cli):
    builder = working_session(3)
    builder.compact()
    builder.reply("after")
    fork = builder.leaf
    for way in range(4):
        builder.leaf = fork
        builder.prompt(f"WAY-{way}")
    builder.reply("continued")
    path = builder.write(tmp_path)
    assert [hit["live"] for hit in cli("search", path, "way-", "--json").json] == [False, False, False, True]
    assert [(hit["round"], hit["live"]) for hit in cli("search", path, "FILE-2", "--json").json] == [(2, False)]
    assert cli("check", path, "--json").json == {"faults": []}
