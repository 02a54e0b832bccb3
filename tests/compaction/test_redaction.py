"""No piece of a redacted secret is in anything that we write."""

import json
import random
import re

import pytest

import inspector
from tests.support import synthetic_keys
from tests.support.builder import Builder, working_session
from tests.support.chains import random_options
from tests.support.fake_api import FakeApi
from tests.support.files import contents, settled

KEY = synthetic_keys.provider_key(seed=1)


def pieces_in(text, secret):
    """Counted here without the product's code: 12 letters and digits in a row, whatever stands between them."""
    letters, wanted = (re.sub(r"[^A-Za-z0-9]", "", each) for each in (text.replace("\\n", ""), secret))
    return [piece for start in range(len(wanted) - 11) if (piece := wanted[start : start + 12]) in letters]


def session_full_of(secret, seed):
    """The secret stands at a random distance from each start, so that cuts of every length run through it."""
    session = Builder(seed)

    def around(most=500):
        return f"{'word ' * session.random.randrange(most // 5)}{secret} {'tail ' * session.random.randrange(200)}"

    session.prompt(around(70))
    for _ in range(3):
        session.tool("Bash", around(3_000), command=f"curl -H {around(200)}", say=f"The cause is {around()}")
        session.tool("Bash", f"Error: {around(140)}", error=True, command=f"pytest {around(100)}", think=around())
        session.read("/home/dev/app/settings.py", f"{around(4_000)}\n" * 9)
        session.tool("Edit", file_path="/home/dev/app/a.py", old_string="x", new_string=around(600))
        session.tool("TodoWrite", todos=[{"content": around(400), "status": "pending"}])
        session.tool("Agent", f"Found that **{secret}** is wrong because {around()}", description=around(50))
        session.reply(f"We decided on `{secret}` instead. {around()}")
        session.prompt("x " * session.random.randrange(1_950, 2_000) + around(5) * 9)
        source = {"type": "text", "media_type": "text/plain", "data": around()}
        session.prompt([{"type": "document", "source": source}])
        session.tool("Grep", around(), pattern=around(100))
    session.reply(around())
    return session


@pytest.mark.parametrize("seed", range(16))
def test_no_piece_of_a_secret_is_in_anything_that_we_write(seed, project, home):
    pick = random.Random(seed)
    # One kind is known to the detector of credentials, and the other is a secret only to the user.
    secret = KEY if seed % 4 == 0 else "_".join(synthetic_keys.draw(pick, 14) for _ in range(5))
    path = settled(session_full_of(secret, seed).write(project))
    for _ in range(pick.randrange(3)):  # These cut the secret before anyone has asked to redact it.
        session = inspector.open(path)
        try:
            path = session.write(session.prepare(random_options(session, pick))).output
        except inspector.Refused:
            continue
    before, session = contents(home), inspector.open(path)
    try:
        draft = session.prepare(random_options(session, pick, redact=[secret]))
    except inspector.Refused:
        draft = session.prepare(inspector.CompactOptions(redact=[secret]))
    written = session.write(draft)
    new_files = {name: data for name, data in contents(home).items() if before.get(name) != data}
    assert any(name.endswith(written.output.name) for name in new_files)
    assert [name for name, data in new_files.items() if pieces_in(data.decode(), secret)] == []
    assert pieces_in(json.dumps(inspector.as_json_value(written)), secret) == []
    assert path.name not in json.dumps([json.loads(line).get("message") for line in written.output.open()])


def redacted(cli, source, *secrets):
    outcome = cli("compact", source, *(word for secret in secrets for word in ("--redact", secret)), "--json")
    assert outcome.code == 0, outcome.err
    return outcome, inspector.open(outcome.json["output"]).transcript.path


def test_a_number_in_a_tools_input_is_redacted_and_an_id_is_left(project, cli):
    session = Builder()
    session.prompt("Charge the card.")
    call = session.tool("mcp__pay__charge", "ok", card=4111111111119999)
    session.reply("Done.")
    _, output = redacted(cli, session.write(project), "4111111111119999")
    assert "4111111111119999" not in output.read_text()
    assert output.read_text().count(call["id"]) == 2


def test_a_piece_in_a_kept_round_is_left_and_counted(project, cli):
    session = Builder()
    session.prompt("The passphrase is internationalisation-4711.")
    session.reply("Noted. Now about internationalisation in general.")
    outcome, output = redacted(cli, session.write(project), "internationalisation-4711")
    assert "about internationalisation in general" in output.read_text()
    assert "1 piece of what was redacted" in outcome.err


def test_saved_tool_output_is_found_and_gets_a_redacted_copy(project, cli):
    session = Builder()
    saved = project / session.session_id / "tool-results/big.txt"
    saved.parent.mkdir(parents=True)
    saved.write_text(f"first line\n{KEY}\n")
    session.prompt("Dump the settings.")
    notice = f"<persisted-output>\nOutput too large (60KB). Full output saved to: {saved}\n</persisted-output>"
    session.tool("Bash", notice, command="env")
    session.reply("Done.")
    _, output = redacted(cli, session.write(project), KEY)
    copy = output.with_suffix("") / "tool-results/big.txt"
    assert copy.read_text() == "first line\n[redacted]\n"
    assert (str(copy) in output.read_text(), str(saved) in output.read_text()) == (True, False)


def test_the_write_says_that_thinking_goes_and_that_memories_hold_the_secret(source, cli):
    memory = inspector.Memories().add("Keep the retry path idempotent", project="/home/dev/app")
    outcome = cli("compact", source, "--redact", "idempotent", "--dry-run")
    assert "the kept rounds lose 5 blocks of thinking" in outcome.err
    assert f"stored memories with the ids {memory.id}" in outcome.err
    assert "memory forget" in outcome.err


def test_show_search_and_export_stop_at_a_redaction(source, cli, tmp_path):
    compacted = cli("compact", source, "--up-to", 5, "--json").json["output"]
    assert "idempotent" in cli("show", compacted, 1).out
    _, output = redacted(cli, compacted, "idempotent")
    for command in (("show", output, "1:9"), ("search", output, "retry"), ("export", output, tmp_path / "a.html")):
        outcome = cli(*command)
        assert "idempotent" not in outcome.out
        assert "stops at a write that redacted something" in outcome.err


def test_no_earlier_file_of_the_chain_is_named(source, cli, tmp_path):
    path = source
    for name in ("first", "second", "third"):
        path = cli("compact", path, "--all", "--output", tmp_path / f"{name}.jsonl", "--json").json["output"]
    _, output = redacted(cli, path, "idempotent")
    assert ".jsonl" not in json.dumps([json.loads(line).get("message") for line in output.open()])


def test_a_credential_in_a_todo_is_masked_and_is_no_loss(project, cli):
    session = Builder()
    session.prompt("Rotate the keys.")
    session.tool("TodoWrite", todos=[{"content": f"Revoke {KEY}", "status": "pending"}])
    report = cli("compact", session.write(project), "--all", "--dry-run", "--json").json
    assert pieces_in(json.dumps(report), KEY) == []
    assert [loss for loss in report["losses"] if loss["kind"] == "todo"] == []


@pytest.mark.parametrize("options", [["--all", "--summarizer", "api"], ["--exact"]])
def test_no_piece_that_an_earlier_write_left_is_sent_to_a_model(project, cli, monkeypatch, options):
    session = Builder()
    session.compact(f"The key began {KEY[:60]} and ended {KEY[50:]}.")
    session.prompt(f"Rotate {KEY}")
    session.reply("Done.")
    with FakeApi() as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        assert cli("compact", session.write(project), *options, "--redact", KEY).code == 0
    assert "The key began" in json.dumps([api.requests, api.counts])
    assert pieces_in(json.dumps([api.requests, api.counts]), KEY) == []


def test_a_subagent_in_a_deeper_folder_is_copied_redacted_and_undone(project, cli):
    source, place = working_session().write(project), "subagents/workflows/w1/agent-a1.jsonl"
    subagent = Builder(seed=5)
    subagent.prompt("Log in with Zq7kp2Lm9xw, and report.", isSidechain=True)
    subagent.write(source.with_suffix("") / place)
    written = inspector.open(source).compact(inspector.CompactOptions(up_to=5, redact=["Zq7kp2Lm9xw"])).output
    copy = (written.with_suffix("") / place).read_text(encoding="utf-8")
    assert "and report." in copy and "Zq7kp2Lm9xw" not in copy
    assert cli("undo", written).code == 0
    assert not written.with_suffix("").exists()
