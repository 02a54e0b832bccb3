"""Lets a demo try things out on its sample session, out of reach of the user's config and stored memories.

A *workspace* is an open session with its config. A *round* is one API request. A *strategy* makes a *plan*, which says
what a compaction would keep, and a *policy* decides when the simulator compacts.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from inspector.compaction.draft import offline_draft
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.demo.replay import Playback
from inspector.plan.context import Context
from inspector.plan.plan import Plan
from inspector.plan.predict import Prediction, predict
from inspector.simulation import Growth, Knobs, Run, simulate

PlanMaker = Callable[[Workspace], Plan]
_MORE_RESULTS_THAN_ANY_SAMPLE_HAS = 10**9


def demo_config(folder: Path) -> Config:
    """Return the default config, with no environment variables and with the folder as the user's home."""
    return Config(env={}, home=folder, data_folder=folder / "data")


@contextmanager
def isolated(workspace: Workspace) -> Iterator[Workspace]:
    """Yield a workspace of the same session with the default config, and a temporary home that is deleted after."""
    with tempfile.TemporaryDirectory(prefix="inspector-demo-") as folder:
        yield Workspace(workspace.reader, workspace.session, demo_config(Path(folder)))


def plan_maker(strategy: Callable[[Context, Config], Plan]) -> PlanMaker:
    """Return a function that runs the strategy on a workspace, with the default config in place of its own."""

    def make_plan(workspace: Workspace) -> Plan:
        with isolated(workspace) as sample:
            return strategy(sample.context, sample.config)

    return make_plan


def previewed(workspace: Workspace, plan: Plan) -> Prediction:
    """Return what the plan would leave with its offline summary."""
    path, context = workspace.session.path, workspace.context
    # The summary names the transcript, whose temporary folder would make the figures vary from run to run.
    summary = offline_draft(workspace, plan).text.replace(str(path), path.name)
    return predict(plan, replace(context, summary_tokens=context.estimator.text(summary)))


class Stage:
    """A whole sample, from which a demo computes its numbers. The workspace must be an `isolated` one."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.config = workspace.config
        self.last_round = len(workspace.session.rounds)
        self._played: dict[int, Workspace] = {}

    @cached_property
    def growth(self) -> Growth:
        """What each round of the sample added to the context, for the simulator."""
        return Growth.of(self.workspace)

    def first_round_at(self, tokens: int) -> int:
        """Return the first round of the sample whose request had at least this size."""
        return next(number for number, size in enumerate(self.workspace.block_sizes.curve, 1) if size >= tokens)

    def played_to(self, number: int) -> Workspace:
        """Return the sample as the player will have it at that round. This writes a file in the temporary home."""
        if number not in self._played:
            playback = Playback(self.workspace.session.path, self.config.home / f"round-{number}.jsonl")
            playback.seek(number)
            self._played[number] = Workspace.open(playback.target, self.config)
        return self._played[number]

    def simulate(self, policy: str, knobs: Knobs | None = None, label: str = "") -> Run:
        """Simulate the sample under a policy. The label, if any, replaces the policy's name in the outcome."""
        return replace(simulate(self.growth, policy, self.config, knobs), policy=label or policy)

    def simulate_without_clearing(self, knobs: Knobs, label: str) -> Run:
        """Simulate the `layered` policy without its clearing of old results, which would leave nothing to summarise."""
        keep_all = replace(self.config.microcompact, keep_recent=_MORE_RESULTS_THAN_ANY_SAMPLE_HAS)
        config = replace(self.config, microcompact=keep_all)
        return replace(simulate(self.growth, "layered", config, knobs), policy=label)
