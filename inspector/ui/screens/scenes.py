"""The list of the demo's scenes, each of which plays a bundled sample on a Session screen."""

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from inspector.api.playing import SCENES, Beat, Playback, Scene, start_scene
from inspector.config import Config
from inspector.ui.look import cell, headings
from inspector.ui.screens.base import Page
from inspector.ui.screens.session.player import Programme
from inspector.ui.screens.session.screen import SessionScreen
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows


class ScenesScreen(Page[None]):
    """Short scenes on synthetic sessions. They need no key and no network, and touch none of your files."""

    def __init__(self, config: Config, first: str | None) -> None:
        super().__init__()
        self._config, self._first = config, first
        self.scenes = Rows[Scene](
            lambda scene, width: Text.assemble(cell(scene.name, 16, self.colours.teal), scene.title),
            "scenes",
            headings=lambda _: headings(("scene", 15), ("what it shows", 13)),
        )

    def compose(self) -> ComposeResult:
        yield Line(
            lambda _: Text.assemble(
                ("How compaction works", "bold"), ("  enter plays a scene, esc comes back", self.colours.muted)
            ),
            "heading",
        )
        yield self.scenes
        yield KeyBar()

    def on_mount(self) -> None:
        self.scenes.show(list(SCENES.values()), list(SCENES).index(self._first) if self._first else 0)
        if self._first:
            self._play()

    @on(Rows.Chosen)
    def _play(self) -> None:
        scene, config = self.scenes.rows[self.scenes.cursor], self._config

        def play(playback: Playback, beats: list[Beat]) -> None:
            self.show(SessionScreen.playing(Programme(playback, 1, scene.title, beats), config))

        self.job("scene", lambda: start_scene(scene, config), lambda started: play(*started))
