"""Secrets are found wherever a write would copy them, can be redacted at once, and are shown only masked."""

import json
import random

import pytest

import inspector
from inspector.credentials import find_credentials
from tests.support.builder import Builder, working_session
from tests.support.fake_api import FakeApi
from tests.support.foreign_keys import foreign_keys
from tests.support.shared import corpus_files
from tests.support.synthetic_keys import BASE64, draw, in_settings, private_key, provider_key

PLACES = ("history", "prompt", "input", "screen", "title", "subagent", "working subagent", "saved output")
KEYS = {place: provider_key("github_token", seed) for seed, place in enumerate(PLACES)}
PASSWORD = in_settings(random.Random(1))[0][2]
PEM = private_key(random.Random(2))


def has_a_piece(text, secret, size=9):
    return any(secret[start : start + size] in text for start in range(len(secret) - size + 1))


@pytest.fixture
def leaky(project):
    session = Builder()
    beside = project / session.session_id
    session.prompt(f"Deploy with {KEYS['history']}")
    session.reply("Done.")
    session.compact()
    session.prompt("." * 140 + f" {KEYS['prompt']} is the new one")  # Its preview is cut off in the key.
    session.tool("mcp__db__connect", options={"password": PASSWORD, "note": KEYS["input"]})
    session.tool("Bash", "ok", command="env", shown={"stdout": f"GH={KEYS['screen']}"})
    session.read("/home/dev/id_rsa", "\n".join(PEM))
    session.tool("Task", "agentId: a1", description="look", shown={"agentId": "a1"})
    saved = beside / "tool-results/big.txt"
    saved.parent.mkdir(parents=True)
    saved.write_text(f"a long log\n{KEYS['saved output']}\n")
    session.tool("Bash", f"<persisted-output>\nOutput too large (60KB). Full output saved to: {saved}\n\nPreview")
    session.reply("Done.")
    session.note("custom-title", customTitle=f"Try {KEYS['title']}")
    for name, place in (("a1", "subagent"), ("a2", "working subagent")):
        agent = Builder(seed=len(place))
        agent.prompt("Look")
        agent.reply(f"I found {KEYS[place]}")
        agent.write(beside / f"subagents/agent-{name}.jsonl")
    return session.write(project)


def everything():
    return [*KEYS.values(), PASSWORD, *PEM[1:-1]]


def test_each_secret_is_listed_once_with_its_round(cli, leaky):
    found = cli("secrets", leaky, "--json").json
    assert [(each["kind"], each["round"], each["live"]) for each in found if each["kind"] != "github_token"] == [
        ("password", 2, True),
        ("private_key", 4, True),
    ]
    by_ending = {each["hint"][-4:]: (each["round"], each["live"]) for each in found}
    assert len(found) == 10
    assert {place: by_ending[key[-4:]] for place, key in KEYS.items()} == {
        "history": (1, False),
        "prompt": (2, True),
        "input": (2, True),
        "screen": (3, False),
        "title": (7, False),
        "subagent": (5, False),
        "working subagent": (7, False),
        "saved output": (6, False),
    }


def test_no_report_shows_a_secret(cli, leaky, tmp_path):
    shown = [cli(name, leaky, *flags).out for name in ("secrets", "explain") for flags in ([], ["--json"])]
    for name in ("page.html", "page.svg"):
        cli("export", leaky, tmp_path / name, "--with-text")
        shown.append((tmp_path / name).read_text(encoding="utf-8"))
    shown.append(cli("memory", "add", f"Deploy with {KEYS['history']}").out)
    assert "10 likely secrets, and a resume would send 4" in shown[3]
    assert [secret for secret in everything() for text in shown if has_a_piece(text, secret)] == []


def test_a_memory_does_not_repeat_a_password_from_elsewhere(cli, project):
    session = Builder()
    session.prompt(f"Always connect with {PASSWORD} on staging.\nAlways use tabs, never spaces.")
    session.tool("Bash", f"DB_PASSWORD={PASSWORD}", command="cat .env")
    memories = cli("memory", "extract", session.write(project), "--json").json
    assert [memory["content"] for memory in memories] == ["Always use tabs, never spaces."]


def test_redacting_leaves_no_secret_in_any_written_file(cli, leaky, tmp_path):
    output = tmp_path / "out/clean.jsonl"
    output.parent.mkdir()
    outcome = cli("compact", leaky, "--redact-secrets", "--output", output)
    assert outcome.code == 0, outcome.err
    files = [path.read_text() for path in output.parent.rglob("*") if path.is_file()]
    assert len(files) == 4
    assert [secret for secret in everything() for text in [*files, outcome.err] if has_a_piece(text, secret)] == []
    assert cli("secrets", output, "--json").json == []


def test_with_no_secret_there_is_nothing_to_redact(cli, source):
    assert "nothing in the session looks like a secret" in cli("compact", source, "--redact-secrets").err
    assert cli("compact", source, "--redact-secrets", "--all").code == 0


def test_a_growing_and_a_replaced_file_are_scanned_as_they_are_now(project):
    session = working_session(2, size=50)
    path = session.write(project)
    assert inspector.open(path).secrets().found == []
    session.prompt(KEYS["prompt"])
    assert inspector.open(session.write(project)).secrets().texts() == [KEYS["prompt"]]
    path.write_text(path.read_text().replace(KEYS["prompt"], KEYS["title"]))
    assert inspector.open(path).secrets().texts() == [KEYS["title"]]


def test_encoded_media_and_ids_are_no_secrets(project):
    rng, session = random.Random(0), Builder()
    data = f"{draw(rng, 400, BASE64)}/{provider_key('aws_access_key')}/{draw(rng, 400, BASE64)}"
    session.prompt([{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}])
    session.reply(session.call("Bash", command="ls") | {"id": f"gateway_{draw(rng, 40)}"})
    assert inspector.open(session.write(project)).secrets().found == []


@pytest.mark.parametrize(("flags", "sent"), [([], 4), (["--redact-secrets"], 0)])
def test_the_disclosure_counts_what_is_sent(cli, leaky, monkeypatch, flags, sent):
    with FakeApi() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        outcome = cli("compact", leaky, "--all", "--summarizer", "api", "--dry-run", *flags)
    assert sum(secret in "".join(server.prompts) for secret in [*KEYS.values(), PASSWORD, PEM[1]]) == sent
    assert ("The text holds 4 likely secrets." in outcome.err and "(--redact-secrets)" in outcome.err) == bool(sent)


@pytest.mark.parametrize(("answer", "requests", "is_sent"), [("r", 1, False), ("s", 1, True), ("", 0, False)])
def test_a_user_at_a_terminal_is_asked_first(cli, leaky, monkeypatch, answer, requests, is_sent):
    monkeypatch.setattr("inspector.cli.consent._ask", lambda _: answer)
    with FakeApi() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        cli("compact", leaky, "--all", "--summarizer", "api", "--dry-run")
    assert (len(server.requests), KEYS["prompt"] in json.dumps(server.requests)) == (requests, is_sent)


@pytest.mark.parametrize(("answer", "is_sent"), [("r", False), ("s", True)])
def test_a_user_is_asked_before_memories_are_extracted(cli, leaky, monkeypatch, answer, is_sent):
    monkeypatch.setattr("inspector.cli.consent._ask", lambda _: answer)
    with FakeApi() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        outcome = cli("memory", "extract", leaky, "--summarizer", "api")
    assert server.requests and (KEYS["prompt"] in json.dumps(server.requests)) == is_sent
    assert "unless you redact them. (--redact-secrets)" in outcome.err


def test_a_summary_that_was_paid_for_is_not_asked_for_again_to_redact(cli, leaky, monkeypatch):
    answers = iter("sr")  # The second question is about the exact count.
    monkeypatch.setattr("inspector.cli.consent._ask", lambda _: next(answers))
    with FakeApi() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        outcome = cli("compact", leaky, "--all", "--summarizer", "api", "--exact", "--dry-run")
    assert (outcome.code, len(server.requests)) == (1, 1)
    assert "is kept" in outcome.err and "were sent; add --redact-secrets" in outcome.err


def test_the_kinds_of_another_scanner_are_found_whole():
    for seed in range(5):
        for kind, (text, secret) in foreign_keys(random.Random(seed)).items():
            assert any(secret in text[start:end] for _, start, end in find_credentials(text)), kind


@pytest.mark.parametrize(
    "template", ["mysql -u app -p{} shop", "<password>{}</password>", "CREATE USER app IDENTIFIED BY '{}';"]
)
def test_a_password_is_found_in_the_syntax_of_a_tool(template):
    text = template.format(PASSWORD)
    assert [text[start:end] for _, start, end in find_credentials(text)] == [PASSWORD]


def test_a_token_is_found_by_a_prefix_or_a_sentence_and_an_id_is_not():
    token = "7" + draw(random.Random(3), 39)
    for text in (f"try acme_live_{token}", f"my key for staging is {token}"):
        assert len(find_credentials(text)) == 1
    for text in (f"see msg_{token}", f"the public key of the host is {token}", f"it printed {token}"):
        assert find_credentials(text) == []


@pytest.mark.parametrize(
    "code", ["opts.PWD = *other.PWD", "auto next_pass = [&](int n) {", "{password:a.b.password},x=!1"]
)
def test_code_is_no_password(code):
    assert find_credentials(code) == []


@pytest.mark.parametrize("path", corpus_files(subagents=False))
def test_the_public_transcripts_hold_none(path):
    assert inspector.open(path).secrets().found == []


def test_a_compaction_stores_no_memory_that_repeats_a_password(tmp_path, cli):
    session = Builder()
    session.prompt("Always use tabs, never spaces.")
    session.tool("Bash", "DB_PASSWORD=Zx9kQ2mVt7Lp\n", command="cat .env")
    session.prompt("From now on always use Zx9kQ2mVt7Lp when you connect to the staging database.")
    for number in range(25):
        session.tool("Bash", "x " * 3_000, command=f"ls {number}")
        session.prompt(f"next step number {number} please")
    assert cli("compact", session.write(tmp_path), "--strategy", "aggressive").code == 0
    stored = cli("memory", "export").out
    assert "tabs" in stored and "Zx9kQ2mVt7Lp" not in stored


def test_the_verdict_masks_the_command_that_it_names(tmp_path):
    session = working_session(2, size=100)
    session.prompt("go on")
    session.tool("Bash", "row data here\n" * 9_000, command="PGPASSWORD=Zx9kQ2mVt7Lp psql -c 'select * from t'")
    assert "PGPASSWORD=[masked]" in inspector.open(session.write(tmp_path)).explain().verdict
