"""Plays a transcript on the Session screen as if it were live: a replay of any session, or a demo scene.

A *scene* plays a bundled sample, and stops at *beats*: captions that may come with a plan to show, simulated curves and
a few lines of numbers. A *position* is the number of rounds (requests to the model) that have been played.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rich.text import Text
from textual.widget import Widget

from inspector.api.playing import Beat, Playback
from inspector.ui.look import meter, plain, spread
from inspector.ui.screens.base import Base
from inspector.ui.screens.session.feed import SessionFeed
from inspector.ui.screens.session.state import Change, SessionState
from inspector.ui.screens.session.tabs.context import ContextTab
from inspector.ui.widgets.caption import Caption
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.series import Overlay, curves

_TICK_SECONDS = 0.05
_SCENE_ROUNDS_A_SECOND = 25
_SLOWEST, _FASTEST = 0.25, 1024


class Programme(NamedTuple):
    """What a player plays. Without beats, it is a replay."""

    playback: Playback
    speed: float
    title: str = "Replay"
    beats: Sequence[Beat] = ()


class Player:
    """Moves a playback on, whose file the screen follows like any other. `on_beat` is called at each beat."""

    def __init__(
        self,
        programme: Programme,
        page: Base[Any],
        state: SessionState,
        feed: SessionFeed,
        context_tab: ContextTab,
        on_beat: Callable[[], object],
    ) -> None:
        self.playback, self.speed, self._title, self.beats = programme
        self.playing = True
        self.beat = -1  # the index of the last beat that was reached
        self._page, self._state, self._feed, self._context_tab, self._on_beat = page, state, feed, context_tab, on_beat
        self._wanted = self.playback.position  # the position that a worker is moving the file to
        self._arrived = self.playback.position  # the position on the screen, or -1 while the worker is at it
        self._due = 0.0  # the time, on the monotonic clock, before which playing does not go on
        self._shows_beats_plan = False  # The plan on show is the beat's, and not one that the viewer made.
        self._seeking = threading.Lock()
        self._set_off = (0.0, 0)  # the time and the position from which a scene is playing towards its next beat
        self._caption, self._progress_line = Caption(), Line(self._draw_progress, "player")
        context_tab.room = self.playback.rounds

    @property
    def widgets(self) -> list[Widget]:
        """What the screen shows for the player, above its footer."""
        return [self._caption, self._progress_line] if self.beats else [self._progress_line]

    @property
    def is_presenting(self) -> bool:
        """Whether the chart and the caption have the screen to themselves."""
        return self._page.has_class("-presenting")

    def start(self) -> None:
        """Begin to play, once the screen is mounted."""
        self._present(True)
        self._page.set_interval(_TICK_SECONDS, self._tick)

    def give_way(self) -> None:
        """Pause, and give the screen back to a viewer who has begun to work with the session."""
        self.playing = False
        self._present(False)

    def toggle(self) -> None:
        """Pause, or play on."""
        self.playing, self._due, self._set_off = not self.playing, 0, (0, 0)
        self._progress_line.refresh()

    def skip(self, step: int) -> None:
        """Pause, and go so many rounds on or, in a scene, so many beats."""
        self.playing = False
        if self.beats:
            beat = max(min(self.beat + step, len(self.beats) - 1), 0)
            self._go(self.beats[beat].round, beat)
        else:
            self._go(self._wanted + step, -1)

    def change_speed(self, factor: float) -> None:
        self.speed, self._due = max(min(self.speed * factor, _FASTEST), _SLOWEST), 0
        self._set_off = 0, 0
        self._progress_line.refresh()

    def seek(self, position: int) -> None:
        self._set_off = 0, 0
        self._go(position, sum(beat.round <= position for beat in self.beats) - 1)

    def _present(self, is_presenting: bool) -> None:
        if self.beats and is_presenting != self.is_presenting:
            self._page.set_class(is_presenting, "-presenting")
            self._page.refresh_bindings()

    def _tick(self) -> None:
        is_ready = self._state.snapshot and self._arrived == self._wanted and time.monotonic() >= self._due
        if not (self.playing and self._page.is_current and is_ready):
            return
        has_next_beat = self.beat + 1 < len(self.beats)
        if has_next_beat and self.beats[self.beat + 1].round <= self._wanted:
            self._go(self._wanted, self.beat + 1)
        elif self._wanted < self.playback.rounds and (has_next_beat or not self.beats):
            self._advance()
        else:
            self.playing = False
            self._progress_line.refresh()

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
        self._state.editor.fix_split()  # This comes first, because it refuses while the session loads.
        self._state.following = True
        self._present(self._context_tab.display)
        if position != self._wanted and not (beat == self.beat >= 0 and self.beats[beat].lasts):
            self._caption.show(None)  # It would stand under rounds that it is not about.
        self._wanted, self._arrived = max(min(position, self.playback.rounds), 0), -1

        def work() -> None:
            with self._seeking:
                self.playback.seek(self._wanted)
                self._feed.read()

        self._page.job("seek", work, lambda _: self._arrive(beat), self._stop_playing)

    def _stop_playing(self, why: str) -> None:
        self.playing, self._arrived = False, self._wanted
        self._page.warn(why)

    def _arrive(self, beat: int) -> None:
        reached, self.beat = beat != self.beat, beat
        self._wanted = self._arrived = self.playback.position
        self._due = time.monotonic() + (0 if self.beats else self.playback.delay(self.speed))
        now = self.beats[beat] if beat >= 0 and self.beats[beat].round == self._arrived else None
        if now and now.plan:
            self._state.editor.apply(now.plan(self._state.session.workspace))
        elif self._shows_beats_plan:
            self._state.editor.reset()
        self._shows_beats_plan = bool(now and now.plan)
        if now:
            self._on_beat()
        if reached and now:
            self._due += self._seconds_to_stay(beat) / self.speed
        self._caption.show(now or (self.beats[beat] if beat >= 0 and self.beats[beat].lasts else None))
        self._state.announce(Change.PLAN)

    def _seconds_to_stay(self, index: int) -> float:
        """Return how long to stop at a beat. A caption that lasts is also read while the next rounds play."""
        beat = self.beats[index]
        rounds_ahead = self.beats[index + 1].round - beat.round if beat.lasts and index + 1 < len(self.beats) else 0
        return max(beat.reading_seconds - rounds_ahead / _SCENE_ROUNDS_A_SECOND, 0)

    def state_changed(self, change: Change) -> None:
        """Catch up with the state, before the Context tab is drawn."""
        if self._state.snapshot is None:
            return
        is_splitting = self._state.editor.split_at is not None
        if change is Change.CURSOR or is_splitting:  # The viewer has taken over.
            self._shows_beats_plan &= not is_splitting
            self.give_way()
        if self.beats and self._caption.is_mounted:
            self._caption.show_size(self._state.snapshot.status.tokens)
        self._context_tab.curves = self._curves()
        self._progress_line.refresh()

    def _curves(self) -> list[Overlay]:
        if not self.beats:
            return []
        # On the way to a beat, its curves grow along with the bars.
        runs = self.beats[min(self.beat + 1, len(self.beats) - 1) if self._between_beats else self.beat].runs
        played = len(self._state.session.transcript.rounds)
        drawn = curves((run.policy, {n: size for n, size in run.curve.items() if n <= played}) for run in runs)
        return drawn[::-1]  # The first run is the caption's subject, so it goes on top.

    @property
    def _between_beats(self) -> bool:
        return self.beat < 0 or self.beats[self.beat].round != self._arrived

    def _draw_progress(self, width: int) -> Text:
        colours, playback = self._page.colours, self.playback
        over = self.beat == len(self.beats) - 1 if self.beats else playback.position == playback.rounds
        state = "▶" if self.playing else "■ the end" if over else "‖ paused"
        place = f"{self.beat + 1}/{len(self.beats)}" if self.beats else f"{playback.position:,}/{playback.rounds:,}"
        right = Text.assemble(
            meter(playback.position / max(playback.rounds, 1), width // 10, colours.accent, colours),
            (f" {place} ×{self.speed:g}", colours.muted),
        )
        if over and not self.playing:
            hint = "esc lists the scenes · " if self.beats else ", back · "
        elif self.is_presenting:
            hint = ""  # The footer has the keys.
        else:
            hint = f"space {'pause' if self.playing else 'play'} · . step · "
        return spread(
            Text.assemble((f"{state} ", colours.accent), (hint, colours.muted), plain(self._title)), right, width
        )
