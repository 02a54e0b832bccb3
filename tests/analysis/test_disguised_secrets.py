"""Secrets that the detector cannot see where they stand: bare in a copy, coloured, or cut short in a title."""

import shutil

import pytest

import inspector
from tests.support.builder import Builder, working_session
from tests.support.synthetic_keys import provider_key

KEY = provider_key("github_token", 11)
PASSWORD = "Kx" + "7wq9" * 2 + "Zp3m"


def test_a_password_that_only_the_source_names_is_found_masked_and_redacted(project, tmp_path, cli):
    session = Builder()
    session.prompt("Connect.")
    session.tool("Bash", f"DB_PASSWORD={PASSWORD}", command="env")
    session.tool("Bash", "connected", command=f"login admin {PASSWORD}")
    session.reply("Done.")
    copy = inspector.open(session.write(project)).compact(inspector.CompactOptions(drops=[(1, 1)])).output
    assert PASSWORD in copy.read_text() and "DB_PASSWORD" not in copy.read_text()
    assert [(each["kind"], each["live"]) for each in cli("secrets", copy, "--json").json] == [("password", True)]
    (project / f"{session.session_id}.jsonl").unlink()  # Our link to the source still has it.
    assert PASSWORD not in cli("explain", copy, "--json").out
    cli("export", copy, tmp_path / "talk.md")
    redacted = inspector.open(copy).compact(inspector.CompactOptions(redact_secrets=True)).output
    assert PASSWORD not in (tmp_path / "talk.md").read_text() + redacted.read_text()


def test_a_key_with_colour_codes_inside_is_redacted(project):
    session = working_session(2)
    session.tool("Bash", f"token: \x1b[01;31m\x1b[K{KEY[:4]}\x1b[m\x1b[K{KEY[4:]}", command="grep -r --color ghp_")
    session.reply("Done.")
    opened = inspector.open(session.write(project))
    assert [secret.kind for secret in opened.secrets().found] == ["github_token"]
    assert KEY[4:16] not in opened.compact(inspector.CompactOptions(redact_secrets=True)).output.read_text()


@pytest.mark.parametrize("words_before", [11, 13, 27])
def test_the_title_of_a_copy_holds_no_part_of_a_key(project, cli, words_before):
    session = Builder()
    session.prompt("word " * words_before + KEY)
    session.tool("Bash", "x " * 3_000, command="ls")
    session.tool("Bash", "x " * 3_000, command="ls")
    session.reply("Done.")
    copy = inspector.open(session.write(project)).compact(inspector.CompactOptions(drops=[(2, 2)])).output
    assert KEY[4:12] not in inspector.open(copy).status().title + cli("list", "--json").out


def test_a_subagent_that_no_result_names_is_searched(source, cli):
    subagent = Builder(seed=5)
    subagent.prompt("The word is heliotrope.")
    subagent.write(source.with_suffix("") / "subagents/agent-a2.jsonl")
    assert len(cli("search", source, "heliotrope", "--json").json) == 1
    assert [hit["session_id"] for hit in cli("search", "--all", "heliotrope", "--json").json] == [source.stem]


def test_a_source_that_cannot_be_scanned_is_named(source, config, cli):
    copy = inspector.open(source).compact(inspector.CompactOptions(up_to=3)).output
    assert cli("secrets", copy).err == ""
    source.unlink()
    shutil.rmtree(config.data_folder / "sources")
    assert f"{source} is gone" in cli("secrets", copy).err
