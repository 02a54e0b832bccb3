"""Uses an installed wheel: its entry point, samples, data files and stylesheets."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

from inspector.config import load_config
from inspector.transcript.discovery import samples_folder
from inspector.ui.app import Inspector
from inspector.ui.screens.session.tools import SessionScreen

sample = samples_folder() / "single-prompt.jsonl"
assert sample.is_relative_to(sys.prefix), sample
command = [Path(sys.executable).with_name("inspector"), "compact", sample, "--up-to", "140", "--json"]
result = json.loads(subprocess.check_output(command))
assert result["after_tokens"] < result["before_tokens"]


async def look():
    config = load_config()
    async with Inspector(config, lambda: SessionScreen(Path(result["output"]), config)).run_test() as pilot:
        while not getattr(pilot.app.screen, "snapshot", None):
            await pilot.pause(0.05)
        assert pilot.app.screen.heading.size.height == 2, "the stylesheets are missing"


asyncio.run(asyncio.wait_for(look(), 120))
print("the installed wheel works")
