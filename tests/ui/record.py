"""Makes the README's screenshot and recording by using the app on a sample: python -m tests.ui.record"""

import asyncio
import tempfile
from pathlib import Path

from inspector.api.samples import copy_samples
from inspector.config import Config
from inspector.demo.replay import Playback
from inspector.ui.screens.sessions import SessionsScreen
from tests.support.app_driver import using
from tests.support.pictures import picture

DOCS = Path(__file__).parents[2] / "docs"


async def record(home):
    config, folder = Config(env={}, home=home, data_folder=home / "data"), home / ".claude/projects/-home-dev-payments"
    folder.mkdir(parents=True)
    copy_samples(folder)
    playback = Playback((folder / "four-thresholds.jsonl").rename(home / "whole.jsonl"), folder / "running.jsonl")
    playback.seek(40)
    frames = []
    async with using(config, lambda: SessionsScreen([folder], config, home), (120, 32)) as user:

        async def hold(seconds, *keys):
            await user.press(*keys)
            await user.rest()
            frames.append((picture(user.app, 0.7), seconds * 1000))

        await user.until(lambda: "3 sessions" in user.text and "reading" not in user.text)
        await hold(2)
        await user.press("enter")
        for number in (*range(40, 112, 8), 112, 114):
            playback.seek(number)
            await user.until(f"Round {number} ")
            await hold(0.4)
        await user.go_to(92)
        await hold(1.5, "s")
        for _ in range(4):
            await hold(0.4, "down", "down", "down")
        await user.until(lambda: "roughly" not in user.text)
        picture(user.app).quantize(128).save(DOCS / "screenshot.png", optimize=True)
        await hold(1.5)
        await user.press("u")
        await hold(4, "c")
        await hold(2, "enter")
        await hold(2.5, *["down"] * 5)
        await hold(1.5, "w")
        await hold(4, "y")
    first, *rest = (frame.quantize(64) for frame, _ in frames)
    first.save(DOCS / "recording.gif", save_all=True, append_images=rest, duration=[ms for _, ms in frames], loop=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(record(Path(temporary)))
