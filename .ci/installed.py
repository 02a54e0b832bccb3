"""Tries an installed wheel as a user would: its files, its command and its app.

.venv/bin/python .ci/installed.py VENV_WITH_THE_WHEEL
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.terminal import Terminal

CHECKOUT = Path(__file__).resolve().parent.parent


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths}


def main(venv, home):
    (package,) = venv.glob("lib/*/site-packages/inspector")
    missing = files_in(CHECKOUT / "inspector") - files_in(package)
    assert not missing, f"the wheel lacks {missing}"

    inspector, environment = venv / "bin/inspector", {"HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    assert subprocess.check_output([inspector, "--version"], env=environment).startswith(b"inspector ")

    sample, output = package / "sample_transcripts/single-prompt.jsonl", Path(home, "smaller.jsonl")
    command = [inspector, "compact", sample, "--up-to", "140", "--output", output, "--json"]
    result = json.loads(subprocess.check_output(command, env=environment))
    assert result["after_tokens"] < result["before_tokens"]

    with Terminal([inspector, output], environment) as app:
        app.wait_for("Round ")
    print("the installed wheel works")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty_home:
        main(Path(sys.argv[1]), empty_home)
