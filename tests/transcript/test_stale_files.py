"""Files that a client refuses or has left, and sizes that a rewind has made stale."""

import pytest

import inspector
from tests.support.builder import Builder, working_session
from tests.support.files import settled
from tests.support.other_formats import PiSample
from tests.support.rollouts import continuing, working_rollout


def pi_session():
    sample = PiSample()
    for _ in range(3):
        sample.prompt("Go.")
        sample.reply("Done. " * 500)
    return sample


@pytest.mark.parametrize("build", [working_rollout, pi_session])
def test_a_byte_order_mark_is_an_error_for_the_clients_that_refuse_it(tmp_path, cli, build):
    path = tmp_path / "marked.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + b"".join(build().lines()))
    assert [fault["kind"] for fault in cli("check", settled(path), "--json").json["faults"]] == ["byte_order_mark"]
    assert "byte order mark" in cli("compact", path, "--drop", "1:1", "--in-place").err
    assert inspector.open(path).repair().output.read_bytes().startswith(b"{")


@pytest.mark.parametrize("command", [["status"], ["check"], ["compact", "--all"]])
def test_a_rollout_that_a_revert_left_behind_says_so(home, cli, command):
    first = working_rollout(1)
    reverted = continuing(first.base())
    first.turn(2)
    stale, current = first.install(home), reverted.install(home, "019e0001-0000-7000-8000-000000000001")
    assert current.name in cli(command[0], stale, *command[1:]).err


def test_a_new_rollout_names_its_model(home):
    source = inspector.open(working_rollout().install(home))
    written = inspector.open(source.compact(inspector.CompactOptions(keep_turns=1)).output)
    assert written.status().model == source.status().model != ""


def test_a_rewind_into_a_written_context_makes_it_smaller(project):
    source = inspector.open(working_session(8, size=20_000).write(project))
    written = inspector.open(source.compact(inspector.CompactOptions(up_to=2)).output)
    rewind = Builder()
    rewind.note("last-prompt", leafUuid=written.transcript.live[1].entries[-1].id, explicit=True)
    with written.path.open("ab") as file:
        file.writelines(rewind.lines())
    assert written.status().context_tokens - written.refreshed().status().context_tokens > 5 * 6_000


def test_a_command_that_the_model_answered_is_the_title(project):
    session = Builder()
    session.prompt("<command-name>/model</command-name>")
    session.prompt("<command-name>/paper</command-name>\n<command-args>summarise it</command-args>")
    session.reply("Done.")
    assert session.open(project).title == "/paper summarise it"
