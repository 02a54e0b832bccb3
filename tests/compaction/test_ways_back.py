"""Every cut has a way back: `show` prints its round, and a hard link keeps the source for `restore`."""

import errno
import os
import re
from pathlib import Path

import pytest

from tests.support.builder import working_session


def links(config):
    return sorted((config.data_folder / "sources").glob("*/*.jsonl"))


def written(cli, *arguments):
    return Path(cli(*arguments, "--json").json["output"])


def test_a_cleared_result_names_the_round_that_show_prints(source, cli):
    output = written(cli, "compact", source, "--drop", "1:1", "--clear-tool", "Read")
    number, session = re.search(r"\(round (\d+) of session (\w+)\)", output.read_text()).groups()
    assert "FILE-2." not in output.read_text()
    assert "# FILE-2.\n" in cli("show", session, number).out
    assert "# FILE-2.\n" in cli("show", output, number).out
    source.unlink()
    assert "# FILE-2.\n" in cli("show", session, number).out


def test_show_prints_a_range_and_names_a_round_that_does_not_exist(source, cli):
    rounds = cli("show", source, "2:3", "--json").json
    assert [(shown["round"], shown["live"]) for shown in rounds] == [(2, True), (3, True)]
    assert [block["kind"] for block in rounds[0]["blocks"]] == ["thinking", "text", "call", "result"]
    missing = cli("show", source, 99)
    assert (missing.code, "the session has 7" in missing.err) == (2, True)


def test_restore_works_after_the_client_deleted_the_source_and_undo_does_not(source, cli, config):
    outcome = cli("compact", source, "--up-to", 5, "--json")
    output, [link] = Path(outcome.json["output"]), links(config)
    assert link.samefile(source)
    assert str(link) in outcome.err
    source.unlink()
    assert "FILE-2." in written(cli, "restore", output, "--round", 2).read_text()
    assert (cli("undo", output).code, output.exists()) == (1, True)


def test_a_write_prunes_the_links_that_no_session_needs(source, project, cli, config):
    first = written(cli, "compact", source, "--up-to", 3)
    second = written(cli, "compact", first, "--up-to", 3)
    first.unlink()  # The second still needs it, and the source behind it.
    other = working_session(5, seed=5).write(project)
    written(cli, "compact", other, "--up-to", 3)
    assert {link.name for link in links(config)} == {source.name, first.name, other.name}
    second.unlink()
    written(cli, "compact", other, "--up-to", 4)
    assert {link.name for link in links(config)} == {other.name}


def test_a_redaction_removes_the_links_of_its_whole_ancestry(source, project, cli, config):
    other = working_session(5, seed=5).write(project)
    written(cli, "compact", other, "--up-to", 3)
    second = written(cli, "compact", written(cli, "compact", source, "--up-to", 3), "--up-to", 3)
    assert "Removed 2 links" in cli("compact", second, "--redact", "idempotent").err
    assert [link.name for link in links(config)] == [other.name]


def test_without_a_link_the_end_of_restore_is_named(source, cli, config, monkeypatch):
    link = os.link

    def only_within_a_folder(existing, new, **options):
        if Path(existing).parent != Path(new).parent:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        link(existing, new, **options)

    monkeypatch.setattr(os, "link", only_within_a_folder)
    outcome = cli("compact", source, "--up-to", 3)
    assert (outcome.code, links(config)) == (0, [])
    assert "30 days after its last change, on 1970-01-31" in outcome.err


def test_the_config_turns_links_off(source, cli, config, tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text("[history]\nkeep_sources = false\n")
    monkeypatch.setenv("INSPECTOR_CONFIG", str(tmp_path / "config.toml"))
    assert (cli("compact", source, "--up-to", 3).code, links(config)) == (0, [])


@pytest.mark.parametrize("options", [["--keep-turns", 2], ["--keep-turns", 2, "--all"], ["--target", "70%"]])
def test_the_last_turns_stay_word_for_word(project, cli, options):
    session = working_session(12, size=20_000)
    session.prompt("Now make the cache expire after one hour.")
    for number in range(6):
        session.read(f"/home/dev/app/cache_{number}.py", f"CACHE-{number}.\n" + "line\n" * 900)
    session.reply("Shall I go on?")
    session.prompt("yes")
    session.reply("Done.")
    report = cli("compact", session.write(project), *options, "--json").json
    text = Path(report["output"]).read_text()
    assert [f"1\\tCACHE-{number}." in text for number in range(6)] == [True] * 6
    assert "1\\t# FILE-1." not in text
    assert report["after_tokens"] <= 0.7 * report["before_tokens"]


def test_a_plan_that_makes_the_session_larger_is_warned_of(project, cli):
    outcome = cli("compact", working_session(2, size=10).write(project), "--all", "--dry-run")
    assert "this makes the session larger" in outcome.err
