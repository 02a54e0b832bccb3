"""`report` counts each request once. Expected dollars are worked out here, from prices that the tests set."""

import copy
import json
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from inspector.catalogue import quick_looks, scanning
from tests.support.builder import Builder, working_session
from tests.support.files import assert_one_line, settled
from tests.support.openclaw_database import Database, turn
from tests.support.other_formats import working_pi
from tests.support.plugin_compaction import compact_by_plugin
from tests.support.rollouts import continuing, working_rollout
from tests.support.shared import SHARED, needs_shared
from tests.support.synthetic_keys import provider_key

USAGE = {"input_tokens": 10_000, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch, home):
    """A request of `talk` to this model costs one dollar."""
    (path := tmp_path / "config.toml").write_text("[models.flat]\ninput = 100\noutput = 0\n", encoding="utf-8")
    monkeypatch.setenv("INSPECTOR_CONFIG", str(path))
    return path


def talk(session, rounds):
    for _ in range(rounds):
        session.prompt("Go on")
        session.reply("Done.", output=50, usage=USAGE)
    return session


def fork_of(session, seed):
    fork = Builder(seed, session.model, session.cwd)
    fork.records = [copy.deepcopy(record) | {"sessionId": fork.session_id} for record in session.records]
    fork.leaf, fork.clock = session.leaf, session.clock + timedelta(hours=1)
    return fork


def costs(rows, name):
    return {row[name]: row["cost_usd"] for row in rows}


def test_totals_by_day_project_and_model(project, cli):
    shop = talk(Builder(1, "flat", "/work/shop"), 2)
    shop.wait(24 * 60)
    shop.compact()
    talk(shop, 3).write(project)
    talk(Builder(2, "flat", "/work/site"), 1).write(project)
    talk(Builder(3, "unheard-of", "/work/site"), 4).write(project)
    report = cli("report", "--json").json
    assert (report["sessions"], report["requests"], report["cost_usd"], report["tokens"]) == (3, 10, 6, 100_500)
    assert costs(report["by_day"], "day") == {"2026-03-02": 3, "2026-03-03": 3}
    assert costs(report["by_project"], "project") == {"shop": 5, "site": 1}
    assert costs(report["by_model"], "model") == {"flat": 6, "unheard-of": None}
    assert (report["is_complete"], report["gaps"]) == (False, ["no price for 4 requests to unheard-of"])
    assert [(row["session_id"], row["compactions"]) for row in report["most_compacted"]] == [(shop.session_id, 1)]
    assert "3 sessions cost at least $6.00" in cli("report").out
    assert cli("report", "--project", "SHOP", "--json").json["cost_usd"] == 5
    assert cli("report", "--client", "codex", "--json").json["sessions"] == 0
    since = cli("report", "--since", "2026-03-03", "--json").json
    assert (since["sessions"], costs(since["by_day"], "day")) == (1, {"2026-03-03": 3})


def test_an_age_goes_by_each_request_and_includes_today(project, cli):
    session = Builder(1, "flat")
    for days in (7, 6):
        session.clock = datetime.now(UTC).replace(hour=12) - timedelta(days=days)
        talk(session, 1)
    session.write(project)
    assert [cli("report", "--since", age, "--json").json["cost_usd"] for age in ("2w", "7d", "1h")] == [2, 1, 0]
    assert_one_line(cli("report", "--since", "soon"), 2, "30d")
    assert_one_line(cli("report", project / "absent"), 2, "not a folder")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs to change the time zone")
def test_days_are_local(project, cli, monkeypatch):
    talk(Builder(1, "flat"), 1).write(project)
    assert cli("report", "--json").json["by_day"][0]["day"] == "2026-03-02"
    monkeypatch.setenv("TZ", "WEST+11")
    time.tzset()
    assert cli("report", "--json").json["by_day"][0]["day"] == "2026-03-01"


def test_forks_copies_and_subagents_are_counted_once(project, cli):
    source = talk(Builder(1, "flat"), 3)
    source.compact()
    talk(source, 1)
    fork, subagent = talk(fork_of(source, 2), 2), talk(fork_of(source, 3), 5)
    subagent.records = [record | {"isSidechain": True, "sessionId": source.session_id} for record in subagent.records]
    compact_by_plugin(source, source.records[-2:])
    path = settled(source.write(project))
    subagent.write(path.with_suffix("") / "subagents/workflows/w1/agent-a1.jsonl")
    fork.write(project)
    assert cli("compact", path, "--all").code == 0
    report = cli("report", "--json").json
    assert (report["sessions"], report["requests"], report["cost_usd"], report["is_complete"]) == (3, 11, 11, True)
    assert costs(report["costliest"], "session_id") == {source.session_id: 9, fork.session_id: 2}
    assert {row["session_id"]: row["compactions"] for row in report["costliest"]} == {
        source.session_id: 2,
        fork.session_id: 0,
    }
    path.unlink()  # The fork is now the first to hold the four requests.
    assert costs(cli("report", "--json").json["costliest"], "session_id")[fork.session_id] == 6


def test_a_subagents_request_is_counted_from_its_echo_only_if_its_file_is_gone(project, cli):
    session, subagent = talk(Builder(1, "flat"), 1), talk(Builder(2, "flat"), 2)
    for reply in copy.deepcopy(subagent.records[1::2]):
        reply["message"]["usage"]["output_tokens"] = 1  # An echo is made before the reply is finished.
        session.add("progress", data={"type": "agent_progress", "message": reply})
    path = session.write(project)
    subagent.records = [record | {"isSidechain": True} for record in subagent.records]
    own_file = subagent.write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    for output_tokens in (150, 52):
        report = cli("report", "--json").json
        assert (report["cost_usd"], report["output_tokens"]) == (3, output_tokens)
        assert cli("status", path, "--json").json["subagent_cost"]["known_usd"] == 2
        own_file.unlink(missing_ok=True)


@pytest.mark.parametrize("reply_id", ["chatcmpl-{}", "chatcmpl-the-same-id-every-time"])
def test_a_proxy_that_repeats_ids_loses_no_request(project, cli, reply_id):
    for seed in (1, 2):
        session = Builder(seed, "flat")
        session.wait(seed)
        for number, record in enumerate(talk(session, 3).records[1::2]):
            record["message"]["id"] = reply_id.format(number)
        session.write(project)
    fork_of(session, 3).write(project)
    assert cli("report", "--json").json["cost_usd"] == 6


def test_codex_counts_what_a_revert_took_back_and_a_fork_once(home, cli):
    first = working_rollout(2)
    reverted, fork = continuing(first.base()), continuing(first.base(), "019e0000-0000-7000-8000-00000000000f")
    for hours, rollout in enumerate((first, reverted, fork)):
        rollout.clock += timedelta(hours=hours)
        rollout.turn(3)
    first.install(home), fork.install(home), reverted.install(home, "019e0001-0000-7000-8000-000000000001")
    report = cli("report", "--json").json
    assert (report["sessions"], report["requests"], report["cost_usd"]) == (2, 10, None)


def test_an_older_codex_fork_is_known_by_its_calls(home, cli):
    for thread, hour in (("a", b"T09:"), ("b", b"T10:")):
        rollout = working_rollout(2)
        rollout.thread = rollout.thread[:-1] + thread
        path = rollout.install(home)
        path.write_bytes(path.read_bytes().replace(b"T09:", hour).replace(b':"call_', b':"call_Qx81mZk02PwB'))
    assert cli("report", "--json").json["requests"] == 4


@pytest.mark.parametrize("version", [1, 3])
def test_pi_sessions_differ_by_time_and_their_copies_do_not(tmp_path, cli, version):
    session = working_pi(version)
    replies = sum(record.get("message", {}).get("role") == "assistant" for record in session.records)
    session.write(tmp_path / "s/source"), session.write(tmp_path / "s/fork")
    other = session.write(tmp_path / "s/other")
    other.write_bytes(other.read_bytes().replace(b"T09:", b"T10:"))
    assert cli("report", tmp_path / "s", "--json").json["requests"] == 2 * replies


def test_a_session_that_openclaw_left_behind_was_paid_for(home, cli):
    database = Database(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    for session_id, turns in (("old", (1, 2)), ("new", (1, 3))):
        database.start("agent:main:main", session_id)
        database.add(session_id, *(record for number in turns for record in turn(number)))
    report = cli("report", "--json").json
    database.close()
    assert (report["sessions"], report["requests"]) == (1, 3)


def test_avoidable_cost_adds_up_across_a_fork(project, cli):
    source = working_session(4, size=40_000)
    fork = fork_of(source, 2)
    fork.context = source.context
    fork.prompt("More")
    fork.reply("Done.")
    source.write(project)
    alone = cli("explain", fork.write(project), "--json").json["waste"]
    (cause,) = cli("report", "--json").json["waste"]
    assert (cause["kind"], cause["tokens"]) == ("large_result", alone[0]["tokens"])
    assert cause["cost_usd"] == pytest.approx(alone[0]["cost_usd"], abs=1e-5)
    assert (cause["examples"][0]["session_id"], cause["examples"][0]["round"]) == (source.session_id, 1)


def test_new_prices_leave_no_old_dollars(project, cli, prices):
    talk(Builder(1, "flat"), 2).write(project)
    assert cli("list", "--json").json[0]["cost_usd"] is None
    assert (cli("report", "--json").json["cost_usd"], cli("list", "--json").json[0]["cost_usd"]) == (2, 2)
    prices.write_text("[models.flat]\ninput = 300\noutput = 0\n", encoding="utf-8")
    assert (cli("list", "--json").json[0]["cost_usd"], cli("report", "--json").json["cost_usd"]) == (None, 6)


def test_the_listed_level_follows_every_setting(project, home, cli):
    path = working_session(2, context=150_000).write(project)
    cli("report")
    assert cli("list", "--json").json[0]["level"] == "error"
    assert cli("list", "--json", "--window", "1M").json[0]["level"] == "ok"
    (home / ".claude/settings.json").write_text(json.dumps({"autoCompactWindow": 120_000}), encoding="utf-8")
    (listed,) = cli("list", "--json").json
    assert (listed["level"], listed["cost_usd"]) == ("auto_compact", cli("status", path, "--json").json["cost_usd"])


@pytest.mark.parametrize("lead", ["Use", "Use " * 30])
def test_secrets_and_escapes_in_a_title_get_nowhere(project, home, cli, lead):
    key, session = provider_key(), Builder(1, "flat\x1b[2J")
    session.prompt(f"{lead} \x1b[31m{key}")
    session.reply("REPLY-TEXT")
    session.write(project)
    said = cli("report").out + cli("report", "--json").out + cli("list").out
    (cache,) = home.rglob("sessions.sqlite")
    stored = cache.read_bytes().decode("latin-1")
    assert ("Use" in said, "Use" in stored) == (True, True)
    assert [text for text in (key[14:26], "\x1b[2J", "REPLY-TEXT") if text in said] == []
    assert [text for text in (key[14:26], "REPLY-TEXT") if text in stored] == []


def test_an_unreadable_file_is_named_every_time(project, cli):
    talk(Builder(1, "flat"), 1).write(project)
    (project / "notes.jsonl").write_text("not a transcript\n", encoding="utf-8")
    for _ in range(2):
        outcome = cli("report", "--json")
        assert (outcome.json["cost_usd"], "notes.jsonl" in outcome.err) == (1, True)


@pytest.mark.parametrize("workers_start", [True, False])
def test_workers_give_the_same_and_can_be_done_without(project, cli, monkeypatch, workers_start):
    for seed in range(4):
        talk(Builder(seed, "flat"), 2).write(project)
    monkeypatch.setattr(scanning, "BYTES_FOR_A_WORKER", 1)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1}, raising=False)
    if workers_start:
        monkeypatch.setattr(scanning, "open_session", lambda _: pytest.fail("a worker should have read it"))
    else:
        monkeypatch.setattr("sys.executable", str(project / "absent"))
    assert cli("report", "--json").json["cost_usd"] == 8


def test_workers_list_the_sessions_in_order_and_name_an_unreadable_file(project, cli, monkeypatch):
    paths = [talk(Builder(seed, "flat"), 1).write(project) for seed in range(45)]
    for seconds, path in enumerate(paths, 1_700_000_000):
        os.utime(path, (seconds, seconds))
    (project / "notes.jsonl").write_text("not a transcript\n", encoding="utf-8")
    monkeypatch.setattr(quick_looks, "FILES_FOR_A_WORKER", 1)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(quick_looks, "quick_overview", lambda *_: pytest.fail("a worker should have read it"))
    outcome = cli("list", "--json")
    assert [session["path"] for session in outcome.json] == [str(path) for path in reversed(paths)]
    assert "notes.jsonl" in outcome.err


@needs_shared
def test_the_tokens_of_real_sessions_match_a_separate_count(cli):
    folder, usages = SHARED / "corpus/claude-code", {}
    for path in folder.rglob("*.jsonl"):
        for line in path.read_text(encoding="utf-8").split("\n"):
            while line.strip():
                record, end = json.JSONDecoder().raw_decode(line)
                record = record.get("data", {}).get("message", record)
                line, message = line[end:].strip(), record.get("message", {})
                if record.get("type") == "assistant" and message.get("usage", {}).get("cache_read_input_tokens"):
                    usages[message["id"]] = message["usage"]["cache_read_input_tokens"]
    assert cli("report", folder, "--json").json["cache_read_tokens"] == sum(usages.values())
