"""The parts of a demo: a *scene* plays one sample session, and its *beats* are the captions at which it stops.

The player shows the sample one *round* (one API request) at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.compaction.workspace import Workspace
from inspector.demo.stage import PlanMaker, Stage, isolated
from inspector.simulation import Run
from inspector.transcript.discovery import samples_folder

_SECONDS_TO_LOOK_UP = 0.8
_WORDS_A_SECOND = 3
_SECONDS_A_LINE = 0.5


class Beat(NamedTuple):
    """One caption, with what is shown beside it."""

    round: int  # The player stops once it has played this round.
    caption: str
    kind: str  # An `EventKind` if the beat shows an event of a simulation. Otherwise a word of the scene's own.
    runs: tuple[Run, ...] = ()  # Simulated curves to draw up to this round. Each is labelled with its `policy`.
    plan: PlanMaker | None = None  # Makes a compaction plan to show, from the session as played up to this round.
    lines: tuple[str, ...] = ()  # A short table or list, aligned for a fixed-width font.
    lasts: bool = False  # Whether the caption stays true, and so on show, while the rounds up to the next beat play.

    @property
    def reading_seconds(self) -> float:
        """How long an audience needs to find the caption, read it, and look over the lines."""
        return _SECONDS_TO_LOOK_UP + len(self.caption.split()) / _WORDS_A_SECOND + len(self.lines) * _SECONDS_A_LINE


@dataclass(frozen=True)
class Scene:
    """One demo."""

    name: str
    title: str
    sample: str  # The name of a bundled sample, without its suffix.
    make_beats: Callable[[Stage], list[Beat]]
    ending: str = ""  # The name of a file in this package, without its suffix, whose records continue the sample.

    @property
    def path(self) -> Path:
        """The sample's file."""
        return samples_folder() / f"{self.sample}.jsonl"

    def transcript(self, folder: Path) -> Path:
        """Return the file that the scene plays. If it has an ending, that is a new file in the folder."""
        if not self.ending:
            return self.path
        whole = folder / f"{self.name}.jsonl"
        files.create(whole, [self.path.read_bytes(), Path(__file__).with_name(f"{self.ending}.jsonl").read_bytes()])
        return whole

    def script(self, workspace: Workspace) -> list[Beat]:
        """Compute the beats from a workspace of its `transcript`. They are ordered by round, and may share one."""
        with isolated(workspace) as sample:
            return sorted(self.make_beats(Stage(sample)), key=lambda beat: beat.round)
