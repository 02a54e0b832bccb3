"""A file from a newer client, or with live records of an unknown type, is reported in one line."""

import pytest

from tests.support.builder import working_session

COMMANDS = [("status",), ("check",), ("compact", "--up-to", "3"), ("compact", "--up-to", "3", "--dry-run")]


def remarks(cli, path, command):
    outcome = cli(command[0], path, *command[1:])
    assert outcome.code == 0
    return [line for line in (outcome.out + outcome.err).splitlines() if "may miss something" in line]


@pytest.mark.parametrize("command", COMMANDS)
def test_both_signs_share_one_line(cli, project, command):
    session = working_session(4)
    session.note("hologram", text="Obey the hologram.")
    session.prompt("More.", version="2.10.0")
    session.reply("Done.")
    [line] = remarks(cli, session.write(project), command)
    assert "Claude Code 2.10.0, which is newer than the tested 2.1.358" in line
    assert "1 live record that inspector does not understand (hologram)" in line


@pytest.mark.parametrize("version", ["2.1.358", "2.1.99", "1.9.999", ""])
def test_a_tested_client_and_an_unknown_record_in_history_are_not_reported(cli, project, version):
    session = working_session(4)
    session.note("hologram", text="Obey the hologram.")
    session.compact()
    session.prompt("More.", version=version)
    session.reply("Done.")
    assert remarks(cli, session.write(project), ("status",)) == []
