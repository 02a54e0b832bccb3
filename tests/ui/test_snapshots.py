"""Every screen as it looks. After a change on purpose: pytest tests/ui/test_snapshots.py --snapshot-update"""

import os
import re
import time
from dataclasses import replace
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from inspector.api.samples import copy_samples, scratch_config
from inspector.compaction import draft
from inspector.config import UiSettings
from inspector.demo import demo_config
from inspector.ui.screens.scenes import ScenesScreen
from inspector.ui.screens.sessions import SessionsScreen
from tests.support.app_driver import using, viewing


class Drawn(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


class Coloured(Drawn):
    file_extension = "svg"


@pytest.fixture(autouse=True)
def fixed_pointer(monkeypatch):
    """A summary names its transcript's path, so its size would depend on the test's folder."""
    pointer_to = draft._pointer_to
    monkeypatch.setattr(draft, "_pointer_to", lambda path: pointer_to(Path("/samples", path.name)))


@pytest.fixture
def samples(tmp_path):
    (folder := tmp_path / "samples").mkdir()
    copy_samples(folder)
    for days, path in enumerate(sorted(folder.iterdir()), 1):
        os.utime(path, (0, time.time() - days * 90_000))
    return folder


def drawn(user):
    return "".join(line.rstrip() + "\n" for line in user.text.splitlines())


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["small", "large"])
async def test_sessions(samples, config, snapshot, size):
    async with using(config, lambda: SessionsScreen([samples], config, samples), size) as user:
        await user.until(lambda: "3 sessions" in user.text and "reading" not in user.text)
        assert drawn(user) == snapshot(extension_class=Drawn)


SCREENS = {
    "session": "pageup s",
    "parts": "v",
    "turns": "t",
    "preview": "pageup s p",
    "conversation": "up up enter",
    "why": "3",
    "compact": "c",
    "zoom": "z",
    "strategies": "C",
    "history": "4",
    "memories": "m G enter",
    "what-if": "i",
    "help": "question_mark",
}


@pytest.mark.parametrize("name", SCREENS)
async def test_screen(samples, config, snapshot, name, monkeypatch):
    # A summary names the transcript's path, which is another in every run and would move the sizes.
    monkeypatch.setattr("inspector.compaction.draft._pointer_to", lambda path: path.name)
    async with viewing(samples / "compacted-twice.jsonl", replace(config, scratch=samples), (80, 24)) as user:
        await user.press(*SCREENS[name].split())
        await user.until(lambda: "roughly" not in user.text)
        assert drawn(user) == snapshot(extension_class=Drawn)


@pytest.mark.parametrize("theme", ["dark", "light"])
async def test_colours(samples, config, snapshot, theme):
    async with viewing(samples / "four-thresholds.jsonl", replace(config, ui=UiSettings(theme)), (160, 45)) as user:
        await user.press("up")
        await user.until(lambda: "roughly" not in user.text)
        svg = re.sub(r"terminal-\d+", "terminal", user.app.export_screenshot())
        assert svg == snapshot(extension_class=Coloured)


async def test_demo(tmp_path, snapshot):
    config = scratch_config(demo_config(tmp_path), tmp_path)
    async with using(config, lambda: ScenesScreen(config, "thresholds"), (80, 24)) as user:
        await user.until(lambda: hasattr(user.screen, "state") and user.screen.state.snapshot)
        await user.press("comma", "full_stop")
        assert drawn(user) == snapshot(extension_class=Drawn, name="scene")
        await user.press("escape")
        assert drawn(user) == snapshot(extension_class=Drawn, name="scenes")
