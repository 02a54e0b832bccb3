"""Follows docs/walkthrough.md as a reader would. `python -m tests.walkthrough` retakes its output and its pictures.

The commands come from the page's `console` blocks. The pictures need the font DejaVu Sans Mono.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from inspector.config import Config, HistorySettings
from tests.support.app_driver import viewing
from tests.support.files import settled
from tests.support.pictures import picture

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/walkthrough.md"
PICTURES = ROOT / "docs/walkthrough"
_CONSOLE_BLOCK = re.compile(r"^```console\n(.*?)^```$", re.M | re.S)
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SAMPLE_ID = "cd613e30-d8f1-4adf-91b7-584a2265b1f5"
_SHOWN_HOME = "/home/you"
_SCREEN_SIZE = (110, 30)

# The name of each picture, the keys that the page says to press before it, and what the page says can then be seen.
STEPS = [
    ("1-nearly-full", [], ["nearly full", "auto-compact 167K"]),
    ("2-why", ["3"], ["command output", "kubectl"]),
    ("3-plans", ["1", "c"], ["recommended", "109–114"]),
    ("4-split", ["escape", "colon", *"109", "enter", "s", "s"], ["summarise 1–108, keep 109–114"]),
    ("5-preview", ["p", *["down"] * 5], ["All user messages", "migrations/"]),
    ("6-written", ["w", "y"], ["claude --resume", "~/.claude/projects/-home-dev-payments/"]),
]


def clone_in(home):
    """Returns a folder under `home` that stands for the reader's clone."""
    clone = home / "inspector"
    shutil.copytree(ROOT / "sample_transcripts", clone / "sample_transcripts", dirs_exist_ok=True)
    return clone


def page_with_present_output(home):
    """Runs the page's commands in order, and returns the page with what they printed."""
    clone = clone_in(home)
    environment = {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONPATH": str(ROOT),
        "LANG": "C.UTF-8",
    }

    def run(command):
        shell = ["sh", "-c", f"{{ {command}; }} 2>&1"]
        done = subprocess.run(shell, cwd=clone, env=environment, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, (command, done.stdout)
        printed = done.stdout.replace(str(home), _SHOWN_HOME)
        printed = _SESSION_ID.sub(lambda found: found[0] if found[0] == _SAMPLE_ID else "NEW-ID", printed)
        return f"$ {command}\n{printed}"

    def rerun(block):
        commands = re.findall(r"^\$ (.+)", block[1], re.M)
        return f"```console\n{''.join(run(command) for command in commands)}```"

    return _CONSOLE_BLOCK.sub(rerun, PAGE.read_text(encoding="utf-8"))


async def use_the_app(home, on_step=lambda name, app: None):
    """Presses the page's keys on the copy that its first command made, and returns the session that is written."""
    # With links on, the last picture would show a path in the temporary folder.
    config = Config(env={}, home=home, data_folder=home / "data", history=HistorySettings(keep_sources=False))
    async with viewing(settled(home / "inspector/payments.jsonl"), config, _SCREEN_SIZE) as user:
        for name, keys, texts in STEPS:
            await user.press(*keys)
            for text in texts:
                await user.until(text)
            await user.until(lambda: "roughly" not in user.text)
            on_step(name, user.app)
    (written,) = (home / ".claude/projects/-home-dev-payments").glob("*.jsonl")
    return written


def _save_picture(name, app):
    picture(app, 0.8).quantize(128).save(PICTURES / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch_home = Path(temporary).resolve()
        os.environ["HOME"] = str(scratch_home)
        PICTURES.mkdir(exist_ok=True)
        PAGE.write_text(page_with_present_output(scratch_home), encoding="utf-8")
        asyncio.run(use_the_app(scratch_home, _save_picture))
