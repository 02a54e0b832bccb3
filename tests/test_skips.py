"""With INSPECTOR_TEST_NO_SKIPS, which CI sets when it has real transcripts, every way of not running a test fails."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PASSING = "def test_passes():\n    pass\n"
WAYS_TO_SKIP = {
    "mark": "@pytest.mark.skip\ndef test_it():\n    pass\n",
    "call": "def test_it():\n    pytest.skip()\n",
    "module": "pytest.importorskip('no_such_module')\n",
    "expected failure": "@pytest.mark.xfail\ndef test_it():\n    raise ValueError\n",
}


def run_pytest(folder, sources, no_skips):
    """Runs the sources as test files, with the hooks of our conftest.py."""
    for number, source in enumerate(sources):
        (folder / f"test_{number}.py").write_text(f"import pytest\n{source}")
    environment = os.environ | {
        "INSPECTOR_TEST_NO_SKIPS": "1" if no_skips else "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(Path(__file__).parent.parent),
    }
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("way", WAYS_TO_SKIP)
def test_a_skip_fails_the_run(way, tmp_path):
    run = run_pytest(tmp_path, [PASSING, WAYS_TO_SKIP[way]], no_skips=True)
    assert run.returncode != 0
    assert "skipped, which CI does not allow" in run.stdout


def test_a_run_with_no_skip_passes(tmp_path):
    assert run_pytest(tmp_path, [PASSING], no_skips=True).returncode == 0


def test_skips_pass_without_the_variable(tmp_path):
    assert run_pytest(tmp_path, [PASSING, *WAYS_TO_SKIP.values()], no_skips=False).returncode == 0
