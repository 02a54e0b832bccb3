"""The benchmark of growth runs for minutes, so this makes sure beforehand that its commands still work."""

import pytest

from inspector.cli.main import main
from tests.bench import shapes
from tests.bench.growth import COMMAND_LINES, SESSION, arguments_of


@pytest.mark.parametrize("shape", [shapes.compactions, shapes.shell_work])
def test_every_command_line_succeeds(shape, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude"))
    shapes.write_session(tmp_path / SESSION, shape, 20)
    assert {line: main(arguments_of(line)) for line in COMMAND_LINES} == dict.fromkeys(COMMAND_LINES, 0)
