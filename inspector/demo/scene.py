"""Scenes, their beats, and the stage on which a script tries things out."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.demo.replay import Playback
from inspector.plan.context import Context
from inspector.plan.plan import Plan
from inspector.simulation import Growth, Knobs, Run, simulate
from inspector.transcript.discovery import samples_folder

Planner = Callable[[Workspace], Plan]
_NEVER = 10**9


class Beat(NamedTuple):
    round: int  # the player stops once it has played this round
    caption: str
    kind: str  # an `EventKind` if the simulator saw it happen; else a word of the scene's own
    runs: tuple[Run, ...] = ()  # curves to overlay up to this round; `policy` is the label of each
    plan: Planner | None = None  # to be built on the workspace as played up to this round
    lines: tuple[str, ...] = ()  # a short table or list, aligned for a fixed-width font


def demo_config(folder: Path) -> Config:
    """The defaults, with no environment, and with `folder` for a home."""
    return Config(env={}, home=folder, data_folder=folder / "data")


@contextmanager
def apart(workspace: Workspace) -> Iterator[Workspace]:
    """The same session, out of reach of the user's config, settings and memories."""
    with tempfile.TemporaryDirectory(prefix="inspector-demo-") as folder:
        yield Workspace(workspace.reader, workspace.session, demo_config(Path(folder)))


def planner(strategy: Callable[[Context, Config], Plan]) -> Planner:
    def plan(workspace: Workspace) -> Plan:
        with apart(workspace) as own:
            return strategy(own.context, own.config)

    return plan


class Stage:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.config = workspace, workspace.config
        self.rounds = len(workspace.session.rounds)
        self._played: dict[int, Workspace] = {}

    @cached_property
    def growth(self) -> Growth:
        return Growth.of(self.workspace)

    def at(self, number: int) -> Workspace:
        """The sample as the player will have it at that round."""
        if number not in self._played:
            playback = Playback(self.workspace.session.path, self.config.home / f"round-{number}.jsonl")
            playback.seek(number)
            self._played[number] = Workspace.open(playback.target, self.config)
        return self._played[number]

    def run(self, policy: str, knobs: Knobs | None = None, label: str = "") -> Run:
        return replace(simulate(self.growth, policy, self.config, knobs), policy=label or policy)

    def upper_layers(self, knobs: Knobs, label: str) -> Run:
        """`layered` without microcompaction, which would leave the other layers nothing to do on a sample."""
        config = replace(self.config, microcompact=replace(self.config.microcompact, keep_recent=_NEVER))
        return replace(simulate(self.growth, "layered", config, knobs), policy=label)


@dataclass(frozen=True)
class Scene:
    name: str
    title: str
    sample: str
    write: Callable[[Stage], list[Beat]]

    @property
    def path(self) -> Path:
        return samples_folder() / f"{self.sample}.jsonl"

    def script(self, workspace: Workspace) -> list[Beat]:
        """`workspace` holds the whole sample. The beats come in the order of their rounds; several may share one."""
        with apart(workspace) as own:
            return sorted(self.write(Stage(own)), key=lambda beat: beat.round)


def table(rows: Iterable[Iterable[object]]) -> tuple[str, ...]:
    """The first column to the left, the others to the right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return tuple("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in cells)


def outcomes(runs: Iterable[Run]) -> tuple[str, ...]:
    rows = ((run.policy, f"~${run.cost_usd or 0:.2f}", f"~{run.information_kept:.0%}") for run in runs)
    return table([("whole session", "cost", "kept"), *rows])
