"""Plays a transcript as if it were live: a replay of any session, or a demo scene.

A *scene* plays a bundled sample, and stops at *beats*: captions that may come with a plan to show, simulated curves and
a few lines of numbers. A *position* is the number of rounds (requests to the model) that have been played.
"""

import threading
import time
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.api.playing import SCENES, Beat, Playback, Scene, start_scene
from inspector.config import Config
from inspector.errors import BadInput
from inspector.quantities import parse_tokens
from inspector.ui.look import cell, headings, meter, plain, spread
from inspector.ui.screens.base import KeyGroup, Page, key
from inspector.ui.screens.dialogs import Ask
from inspector.ui.screens.session.screen import SessionScreen
from inspector.ui.screens.session.state import Change
from inspector.ui.widgets.caption import Caption
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows
from inspector.ui.widgets.series import Overlay, curves

_TICK_SECONDS = 0.05
_SCENE_ROUNDS_A_SECOND = 25
_SLOWEST, _FASTEST = 0.25, 1024


class PlayerScreen(SessionScreen):
    """A transcript is played into a temporary file, which this screen tails. Move the cursor or press space to pause;
    every key of a session then works, so try a split of your own."""

    HELP_TITLE = "Play"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "play", "Pause", "Pause, or play on", show=True),
        key("full_stop", "skip(1)", "Step", "Play one round; in a scene, go to the next caption", show=True),
        key("comma", "skip(-1)", "Step back", "Go back one round or caption", show=True),
        key("plus,equals_sign", "speed(2)", "More", "Play faster"),
        key("minus", "speed(0.5)", "Less", "Play slower"),
        key("J", "seek", "Jump", "Play from a round"),
    ]

    def __init__(
        self, playback: Playback, config: Config, speed: float, title: str = "Replay", beats: Sequence[Beat] = ()
    ) -> None:
        super().__init__(playback.target, config)
        self.playback, self.beats, self.speed = playback, beats, speed
        self.playing = True
        self.beat = -1  # the index of the last beat that was reached
        self._title = title
        self._wanted = playback.position  # the position that a worker is moving the file to
        self._arrived = playback.position  # the position on the screen, or -1 while the worker is at it
        self._due = 0.0  # the time, on the monotonic clock, before which playing does not go on
        self._shows_beats_plan = False  # The plan on show is the beat's, and not one that the viewer made.
        self._seeking = threading.Lock()
        self._set_off = (0.0, 0)  # the time and the position from which a scene is playing towards its next beat
        self.caption = Caption()
        self.context_tab.room = playback.rounds

    def on_mount(self) -> None:
        self.set_class(bool(self.beats), "-presenting")
        self.mount(*([self.caption] if self.beats else []), Line(self._progress, "player"), after=self.plan_bar)
        self.set_interval(_TICK_SECONDS, self._tick)

    @property
    def help_text(self) -> str:
        return f"{PlayerScreen.__doc__} {super().help_text}"

    def holds_back(self, key_name: str) -> bool:
        return self.state.snapshot is not None and super().holds_back(key_name)  # Playing can be paused at once.

    def key_groups(self) -> list[KeyGroup]:
        return [KeyGroup.of(self.HELP_TITLE, PlayerScreen.BINDINGS, self), *super().key_groups()]

    def footer_keys(self) -> list[Binding]:
        own = [binding for binding in PlayerScreen.BINDINGS if isinstance(binding, Binding) and binding.show]
        return own if self.has_class("-presenting") else super().footer_keys()

    def _present(self, is_presenting: bool) -> None:
        """Give the screen to the chart and the caption, or back to a viewer whose plan no caption describes."""
        if self.beats and is_presenting != self.has_class("-presenting"):
            self.set_class(is_presenting, "-presenting")
            self.refresh_bindings()

    async def action_open_tab(self, title: str) -> None:
        if title != "Context":
            self.playing = False
            self._present(False)
        await super().action_open_tab(title)

    def action_plan(self, method: str, *argument: object) -> None:
        self.playing = False
        self._present(False)
        super().action_plan(method, *argument)

    def _tick(self) -> None:
        is_ready = self.state.snapshot and self._arrived == self._wanted and time.monotonic() >= self._due
        if not (self.playing and self.is_current and is_ready):
            return
        has_next_beat = self.beat + 1 < len(self.beats)
        if has_next_beat and self.beats[self.beat + 1].round <= self._wanted:
            self._go(self._wanted, self.beat + 1)
        elif self._wanted < self.playback.rounds and (has_next_beat or not self.beats):
            self._advance()
        else:
            self.playing = False
            self.query(Line).refresh()

    def _advance(self) -> None:
        if self.beats:
            # The clock sets the pace, so that a scene takes no longer on a slow machine.
            if not self._between_beats or not self._set_off[0]:
                self._set_off = time.monotonic(), self._wanted
            since, start = self._set_off
            position = max(
                start + round((time.monotonic() - since) * _SCENE_ROUNDS_A_SECOND * self.speed), self._wanted + 1
            )
            next_stop = self.beats[self.beat + 1].round
            if position < next_stop:
                self._go(position, self.beat)
            else:
                self._go(next_stop, self.beat + 1)
        else:
            self._go(self._wanted + max(int(_TICK_SECONDS / max(self.playback.delay(self.speed), 0.001)), 1), -1)

    def _go(self, position: int, beat: int) -> None:
        """Play or rewind the file to a position, in a worker. `beat` is the last beat at or before it."""
        self.state.editor.fix_split()  # This comes first, because it refuses while the session loads.
        self.state.following = True
        self._present(self.tab is self.context_tab)
        if position != self._wanted and not (beat == self.beat >= 0 and self.beats[beat].lasts):
            self.caption.show(None)  # It would stand under rounds that it is not about.
        self._wanted, self._arrived = max(min(position, self.playback.rounds), 0), -1

        def work() -> None:
            with self._seeking:
                self.playback.seek(self._wanted)
                self.feed.read()

        self.job("seek", work, lambda _: self._arrive(beat), self._stop_playing)

    def _stop_playing(self, why: str) -> None:
        self.playing, self._arrived = False, self._wanted
        self.tell(why, warning=True)

    def _arrive(self, beat: int) -> None:
        reached, self.beat = beat != self.beat, beat
        self._wanted = self._arrived = self.playback.position
        self._due = time.monotonic() + (0 if self.beats else self.playback.delay(self.speed))
        now = self.beats[beat] if beat >= 0 and self.beats[beat].round == self._arrived else None
        if now and now.plan:
            self.state.editor.apply(now.plan(self.state.session.workspace))
        elif self._shows_beats_plan:
            self.state.editor.reset()
        self._shows_beats_plan = bool(now and now.plan)
        if now:
            self._count_costs()  # The header must not lag behind a caption.
        if reached and now:
            self._due += self._seconds_to_stay(beat) / self.speed
        self.caption.show(now or (self.beats[beat] if beat >= 0 and self.beats[beat].lasts else None))
        self.state_changed(Change.PLAN)

    def _seconds_to_stay(self, index: int) -> float:
        """Return how long to stop at a beat. A caption that lasts is also read while the next rounds play."""
        beat = self.beats[index]
        rounds_ahead = self.beats[index + 1].round - beat.round if beat.lasts and index + 1 < len(self.beats) else 0
        return max(beat.reading_seconds - rounds_ahead / _SCENE_ROUNDS_A_SECOND, 0)

    def state_changed(self, change: Change) -> None:
        if self.state.snapshot is None:
            return
        is_splitting = self.state.editor.split_at is not None
        if change is Change.CURSOR or is_splitting:  # The viewer has taken over.
            self.playing = False
            self._shows_beats_plan &= not is_splitting
            self._present(False)
        if self.beats and self.caption.is_mounted:
            self.caption.show_size(self.state.snapshot.status.tokens)
        self.context_tab.curves = self._curves()
        super().state_changed(change)
        self.query(Line).refresh()

    def plan_was_reset(self) -> None:
        """Say nothing, because every step back in a replay resets the plan."""

    def _curves(self) -> list[Overlay]:
        if not self.beats:
            return []
        # On the way to a beat, its curves grow along with the bars.
        runs = self.beats[min(self.beat + 1, len(self.beats) - 1) if self._between_beats else self.beat].runs
        played = len(self.state.session.transcript.rounds)
        drawn = curves((run.policy, {n: size for n, size in run.curve.items() if n <= played}) for run in runs)
        return drawn[::-1]  # The first run is the caption's subject, so it goes on top.

    @property
    def _between_beats(self) -> bool:
        return self.beat < 0 or self.beats[self.beat].round != self._arrived

    def _progress(self, width: int) -> Text:
        colours, playback = self.colours, self.playback
        over = self.beat == len(self.beats) - 1 if self.beats else playback.position == playback.rounds
        state = "▶" if self.playing else "■ the end" if over else "‖ paused"
        place = f"{self.beat + 1}/{len(self.beats)}" if self.beats else f"{playback.position:,}/{playback.rounds:,}"
        right = Text.assemble(
            meter(playback.position / max(playback.rounds, 1), width // 10, colours.accent, colours),
            (f" {place} ×{self.speed:g}", colours.muted),
        )
        if over and not self.playing:
            hint = "esc lists the scenes · " if self.beats else ", back · "
        elif self.has_class("-presenting"):
            hint = ""  # The footer has the keys.
        else:
            hint = f"space {'pause' if self.playing else 'play'} · . step · "
        return spread(
            Text.assemble((f"{state} ", colours.accent), (hint, colours.muted), plain(self._title)), right, width
        )

    def action_play(self) -> None:
        self.playing, self._due, self._set_off = not self.playing, 0, (0, 0)
        self.query(Line).refresh()

    def action_skip(self, step: int) -> None:
        self.playing = False
        if self.beats:
            beat = max(min(self.beat + step, len(self.beats) - 1), 0)
            self._go(self.beats[beat].round, beat)
        else:
            self._go(self._wanted + step, -1)

    def action_speed(self, factor: float) -> None:
        self.speed, self._due = max(min(self.speed * factor, _FASTEST), _SLOWEST), 0
        self._set_off = 0, 0
        self.query(Line).refresh()

    def action_seek(self) -> None:
        def seek(answer: str) -> None:
            if (number := parse_tokens(answer)) is None:
                raise BadInput(f"There is no round “{answer}”.")
            self._set_off = 0, 0
            self._go(number, sum(beat.round <= number for beat in self.beats) - 1)

        self.show(Ask("Seek", f"A round from 1 to {self.playback.rounds:,}"), seek)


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
            self.show(PlayerScreen(playback, config, 1, scene.title, beats))

        self.job("scene", lambda: start_scene(scene, config), lambda started: play(*started))
