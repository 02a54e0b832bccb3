"""Everything that release f1337a8 offered is still there. Additions pass, and removals fail.

The expected values are in `f1337a8.json`, which `record.py` took from that release. The command line is used as a
black box, through `main` and `--help`.
"""

import importlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.released import runs
from tests.support.fake_api import FakeApi, Reply

RELEASED = json.loads(Path(__file__).with_name("f1337a8.json").read_text())
# `Format.mender` was in no manual, and was renamed together with the class that it returns.
RENAMED_ATTRIBUTES = {"mender": "record_editor"}
INSPECTOR = [sys.executable, "-m", "inspector"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    runs.write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)


def flags_in(help_text):
    """Returns each flag that a help page lists, with how many values it takes: none, one or many."""
    arities = {}
    for entry in re.findall(r"^  (-\S+(?: \S+)*)", help_text, re.MULTILINE):
        for spelling in entry.split(", "):
            flag, _, values = spelling.partition(" ")
            if "..." in values:
                arities[flag] = "many"
            else:
                arities[flag] = "one" if values else "none"
    return arities


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_every_command_has_its_flags(command, cli):
    outcome = cli(*command.split(), "--help")
    assert outcome.code == 0
    assert outcome.out.startswith(f"usage: inspector {command}")
    released, current = RELEASED["commands"][command]["flags"], flags_in(outcome.out)
    assert {flag: current.get(flag) for flag in released} == released


@pytest.mark.parametrize(
    ("words", "choices"),
    [
        pytest.param([*command.split(), *flag.split()], choices, id=f"{command} {flag}")
        for command, surface in RELEASED["commands"].items()
        for flag, choices in surface["choices"].items()
    ],
)
def test_every_choice_is_accepted(words, choices, cli):
    # Arguments are read in order, so a wrong choice is refused before `--help` is reached.
    assert cli(*words, "no-such-choice", "--help").code == 2
    assert [choice for choice in choices if cli(*words, choice, "--help").code != 0] == []


@pytest.mark.parametrize("group", RELEASED["groups"])
def test_exit_codes_and_json(group, tmp_path):
    folder = tmp_path / "inputs"
    folder.mkdir()
    released, current = RELEASED["groups"][group], runs.observe(runs.GROUPS[group], folder)
    assert current["exits"] == released["exits"]
    assert runs.json_breaks(released, current) == []


def test_every_flag_is_in_a_line_that_is_run():
    lines = [line for group in runs.GROUPS.values() for line in group]
    unused = [
        f"{command} {flag}"
        for command, surface in RELEASED["commands"].items()
        for flag in surface["flags"].keys() - {"-h", "--help"}
        if not any(line.startswith(command) and flag in line.split() for line in lines)
    ]
    assert unused == []


@pytest.mark.parametrize("line", [line for line in runs.GROUPS["app"] if line != "--version"])
def test_the_app_is_refused_only_for_want_of_a_terminal(line, inputs, cli):
    assert "needs a terminal" in cli(*line.split()).err


def test_repeated_flags_add_up(inputs, cli):
    options = "--range 1:2 --range 3:4 --drop 5:5 --drop 6:6 --pin 1 --pin 3 --redact FILE-1 --redact FILE-7"
    assert cli("compact", "work.jsonl", *options.split(), "--output", "small.jsonl").code == 0
    removed = cli("restore", "small.jsonl", "--list", "--json").json
    assert [entry["round"] for entry in removed] == [2, 4, 5, 6]
    assert re.findall(r"FILE-[137]", Path("small.jsonl").read_text(encoding="utf-8"))[:1] == ["FILE-3"]
    assert "FILE-7" not in Path("small.jsonl").read_text(encoding="utf-8")
    restored = cli("restore", "small.jsonl", "--round", 2, "--round", 5, "--dry-run", "--json").json["restored"]
    assert [entry["round"] for entry in restored] == [2, 5]
    simulated = cli("simulate", "work.jsonl", "--policy", "layered", "--policy", "claude-code", "--json").json
    assert [entry["policy"] for entry in simulated] == ["layered", "claude-code"]
    cleared = cli("compact", "work.jsonl", "--clear-tool", "Read", "--clear-tool", "Bash", "--dry-run", "--json").json
    assert cleared["after_tokens"] < cleared["before_tokens"]


def test_the_csv_columns_keep_their_places(inputs, cli):
    assert cli("rounds", "work.jsonl", "--csv").out.startswith(RELEASED["csv_header"])


@posix_only
def test_a_closed_pipe_exits_with_141(inputs):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with os.fdopen(writing_end, "wb") as pipe:
        assert subprocess.run([*INSPECTOR, "rounds", "work.jsonl"], stdout=pipe, check=False).returncode == 141


@posix_only
def test_an_interruption_exits_with_130(inputs):
    command = [*INSPECTOR, "compact", "work.jsonl", "--all", "--summarizer", "api"]
    # A shell starts background jobs with SIGINT ignored, and Python would inherit that.
    with (
        FakeApi(Reply(ending="hang")) as api,
        subprocess.Popen(
            command, env=os.environ | api.env, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process,
    ):
        assert api.hanging.wait(300)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_every_config_key_is_accepted(tmp_path, monkeypatch, cli):
    path = tmp_path / "config.toml"
    monkeypatch.setenv("INSPECTOR_CONFIG", str(path))

    def is_accepted(setting):
        path.write_text(setting)
        return cli("list").code == 0

    settings = [f"{key} = {json.dumps(value)}" for key, values in RELEASED["config"].items() for value in values]
    assert [setting for setting in settings if not is_accepted(setting)] == []
    assert not is_accepted("summary.no_such_key = 1")


@pytest.mark.parametrize("dotted_name", RELEASED["classes"])
def test_the_documented_classes_are_where_they_were_with_their_attributes(dotted_name):
    module, _, name = dotted_name.rpartition(".")
    owner = getattr(importlib.import_module(module), name)
    attributes = {*dir(owner), *owner.__annotations__}
    expected = {RENAMED_ATTRIBUTES.get(attribute, attribute) for attribute in RELEASED["classes"][dotted_name]}
    assert expected - attributes == set()


def test_importing_the_package_loads_neither_textual_nor_anthropic():
    script = "import sys, inspector; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded & {"inspector", "textual", "anthropic"} == {"inspector"}


@pytest.mark.parametrize(
    ("documents", "breaks"),
    [
        ([{"cost": 1, "new": 0, "faults": [{"kind": "torn", "line": 1}, {"kind": "new", "line": 2}]}], []),
        ([{"faults": [{"kind": "torn", "line": 1}]}], ["$.cost is gone"]),
        ([{"cost": "1", "faults": [{"kind": "torn", "line": 1}]}], ["$.cost was number, and is string"]),
        ([{"cost": 1, "faults": [{"kind": "TORN", "line": 1}]}], ["$.faults[].kind is never torn"]),
        (
            [{"cost": 1, "faults": [{"kind": "torn", "line": 1}, {"kind": "torn"}]}],
            ["$.faults[].line was integer, and is absent or integer"],
        ),
    ],
)
def test_the_comparison_lets_additions_pass_and_names_each_break(documents, breaks):
    released = runs.describe_json([{"cost": 0.5, "faults": [{"kind": "torn", "line": 3}]}])
    assert runs.json_breaks(released, runs.describe_json(documents)) == breaks
