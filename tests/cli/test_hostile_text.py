"""What a transcript says stays text, leads nowhere, and can be redacted."""

import csv
import hashlib
import json
import os
import shlex
from pathlib import Path

import pytest

from inspector.text import sanitise_for_terminal
from tests.measure.fuzz import COMMANDS
from tests.support.builder import Builder, working_session
from tests.support.files import assert_one_line, contents, settled
from tests.support.mutations import places
from tests.support.other_formats import PiSample, working_pi
from tests.transcript.formats.test_hostile import codex

HOSTILE = "=cmd|'x'!A1 \x1b]52;c;aGk=\x07\x1b[2J\x9b2J\r\u202e[bold]<script>"


def restamp(path, **changes):
    """Forges the provenance, with a seal that fits."""
    first, *middle, last = path.read_bytes().splitlines(keepends=True)
    opening, closing = json.loads(first), json.loads(last)
    opening["inspector"] |= changes
    body = json.dumps(opening).encode() + b"\n" + b"".join(middle)
    closing["inspector"]["sha256"] = hashlib.sha256(body).hexdigest()
    path.write_bytes(body + json.dumps(closing).encode() + b"\n")


@pytest.mark.parametrize("make", [lambda: working_session(4, 200), lambda: working_pi(rounds=4), lambda: codex(0)])
def test_no_command_passes_on_a_control_or_a_formula(tmp_path, monkeypatch, cli, make):
    monkeypatch.chdir(tmp_path)
    sample, path, shown = make(), tmp_path / "hostile.jsonl", 0
    for holder, key in list(places(sample.records)):
        if isinstance(holder[key], str) and key not in ("type", "role"):
            holder[key] = HOSTILE + holder[key]
    for words in COMMANDS:
        path.write_bytes(b"".join(sample.lines()))
        outcome = cli(*words.replace("F", settled(path).name).split())
        said = outcome.out + outcome.err
        assert sanitise_for_terminal(said) == said, words
        shown += "=cmd" in said
    assert shown > 5
    cells = [cell for row in csv.reader(cli("rounds", path, "--csv").out.splitlines()) for cell in row]
    assert any(cell.startswith("'=cmd") for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    assert "<script>" not in (tmp_path / "out.html").read_text()


@pytest.mark.parametrize(
    ("cwd", "entered"),
    [
        ("/a b/$(x);'`y`", True),
        ("/../../..", True),
        ("/a\nb", False),
        ("/a\x1b[2J", False),
        ("/a\\'; x #", False),
        ("-", False),
    ],
)
def test_the_working_folder_is_one_shell_word_and_leads_no_write_astray(tmp_path, home, cli, cwd, entered):
    session = working_session(4, cwd=cwd, model="$(x)")
    for record in session.records:
        record["sessionId"] = "../../../escape"
    written = cli("compact", session.write(tmp_path / "in.jsonl"), "--all", "--json").json
    assert Path(written["output"]).resolve().parent.parent == (home / ".claude/projects").resolve()
    resume = ["claude", "--resume", written["session_id"]]
    assert shlex.split(written["resume"]) == (["cd", cwd, "&&", *resume] if entered else resume)


def test_a_pi_session_stays_in_pis_folder(tmp_path, home, cli):
    sample = working_pi()
    sample.records[0]["cwd"] = "/../../.."
    output = cli("compact", sample.write(tmp_path), "--all", "--json").json["output"]
    assert Path(output).resolve().parent.parent == (home / ".pi/agent/sessions").resolve()
    sample.records[0]["cwd"] = "/a\x1b[2J"
    assert_one_line(cli("compact", sample.write(tmp_path), "--all"), 1, "control characters")


def test_a_forged_stamp_removes_nothing_else(source, project, cli):
    written = Path(cli("compact", source, "--up-to", 4, "--json").json["output"])
    (written.with_suffix("") / "link").symlink_to(project)
    names = [f"{written.stem}/../{source.name}", f"{written.stem}/link/{source.name}", source.name, str(source)]
    restamp(written, sidecars=dict.fromkeys(names, hashlib.sha256(source.read_bytes()).hexdigest()))
    assert cli("undo", written).code == 0
    assert source.exists()


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.write_text("PRIVATE\n" * 9_000)], ids=["fifo", "text"])
def test_a_forged_source_that_is_no_transcript_counts_as_gone(source, tmp_path, cli, make):
    written = Path(cli("compact", source, "--up-to", 4, "--json").json["output"])
    make(tmp_path / "private")
    restamp(written, source_path=str(tmp_path / "private"), source_id="private")
    assert "is gone" in cli("restore", written).err
    assert_one_line(cli("undo", written), 1, "was kept")


def leaky(secret):
    """A session that holds the secret in every place that we know of."""
    session, spelled = Builder(), json.dumps({"key": secret}).replace("/", "\\/")
    session.note("custom-title", customTitle=f"About {secret}")
    session.note("tag", tag=secret)
    for _ in range(2):
        session.prompt(f"Never forget to use {secret} here")
        session.queued(f"and {secret}")
        session.read("/home/dev/app/.env", f"KEY={secret}\n", think=f"I see {secret}", say=f"Found `{secret}`.")
        session.tool("Bash", f"Error: bad {spelled}", error=True, command=f"login {secret}", shown={secret: [secret]})
        session.reply("Done.")
    return session


@pytest.mark.parametrize(
    "secret",
    ["sk_live_QZX81mmv0TT7", 'QZX81"ü\\p/w0TT7', "-----BEGIN KEY-----\nQZX81aaaabbbb\nccccdddd0TT7\n-----END KEY-----"],
    ids=["token", "escapes", "lines"],
)
@pytest.mark.parametrize("what", [[], ["--up-to", 4], ["--all", "--restore-files", 1], ["--drop", "1:3"]], ids=str)
def test_a_redacted_text_is_nowhere(tmp_path, cli, secret, what):
    source, output = leaky(secret).write(tmp_path), tmp_path / "out/new.jsonl"
    agent = leaky(secret).write(source.with_suffix("") / "subagents/agent-a1.jsonl")
    agent.write_bytes(agent.read_bytes().replace(b"QZX81", b"\\u0051ZX81", 3))
    dry = cli("compact", source, *what, "--redact", secret, "--dry-run")
    outcome = cli("compact", source, *what, "--redact", secret, "--output", output, "--json")
    assert outcome.code == 0, outcome.err
    written = contents(output.parent)
    assert len(written) == 2
    assert all(json.loads(line) for data in written.values() for line in data.splitlines())
    for text in (dry.out + dry.err, outcome.out + outcome.err, *(data.decode() for data in written.values())):
        assert "ZX81" not in text
        assert "0TT7" not in text


def test_a_pi_session_is_redacted_too(tmp_path, cli):
    sample, output = PiSample(), tmp_path / "new.jsonl"
    sample.prompt("use hunter2hunter")
    sample.tool("bash", "hunter2hunter", command="echo hunter2hunter")
    sample.reply("Done.")
    assert cli("compact", sample.write(tmp_path), "--redact", "hunter2hunter", "--output", output).code == 0
    assert "hunter" not in output.read_text()


def test_an_unredacted_leftover_is_not_taken_for_a_copy(source, tmp_path, cli):
    output = tmp_path / "new.jsonl"
    cli("compact", source, "--all", "--output", output)
    output.unlink()
    assert_one_line(cli("compact", source, "--redact", "idempotent", "--output", output), 1, "already exists")
