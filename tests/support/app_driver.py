"""Runs the app as a user would, without a terminal."""

import asyncio
from contextlib import asynccontextmanager

from inspector.ui.app import Inspector
from inspector.ui.messages import log_of
from inspector.ui.screens.session.screen import SessionScreen

PATIENCE_SECONDS = 60


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return self.app.screen

    @property
    def text(self):
        """What is on the screen."""
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    @property
    def told(self):
        return " ".join(told.text for told in log_of(self.app).recent)

    @property
    def jobs(self):
        return [each.group for each in self.app.workers if each.group != "follow" and not each.is_finished]

    async def until(self, condition):
        """Waits for a text on the screen, or for a function to hold."""
        holds = condition if callable(condition) else lambda: condition in self.text
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not holds():
                    await self.pilot.pause(0.02)
        except TimeoutError:
            raise AssertionError(f"never saw {condition!r}; was told {self.told!r}\n{self.text}") from None
        await self.rest()

    async def rest(self):
        """Waits until no job is left."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                for _ in range(2):
                    await self.pilot.pause(0.05)
                    while self.jobs:
                        await self.pilot.pause(0.01)
        except TimeoutError:
            raise AssertionError(f"never came to rest; still at work: {self.jobs}\n{self.text}") from None

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.rest()

    async def answer(self, text):
        self.screen.query_one("Input").value = text
        await self.press("enter")

    async def go_to(self, number):
        await self.press("colon")
        await self.answer(str(number))


@asynccontextmanager
async def using(config, first, size=(100, 30)):
    async with Inspector(config, first).run_test(size=size) as pilot:
        user = User(pilot)
        await user.rest()
        yield user


@asynccontextmanager
async def viewing(path, config, size=(100, 30)):
    async with using(config, lambda: SessionScreen(path, config), size) as user:
        await user.until(lambda: user.screen.header.costs)
        yield user
