"""Replays a recorded session's growth under a compaction policy, to see what it would have cost and kept.

`Growth.of(workspace)` extracts what each API request added to the context, and `simulate` replays that.
"""

from inspector.simulation.growth import Growth
from inspector.simulation.knobs import Knobs
from inspector.simulation.policy import USUAL_POLICIES, policies, simulate
from inspector.simulation.ranking import Verdict, compare, rank
from inspector.simulation.recorded import replay_recorded
from inspector.simulation.run import Event, EventKind, Run

__all__ = [
    "ASSUMPTION",
    "USUAL_POLICIES",
    "Event",
    "EventKind",
    "Growth",
    "Knobs",
    "Run",
    "Verdict",
    "compare",
    "policies",
    "rank",
    "replay_recorded",
    "simulate",
]

ASSUMPTION = "This assumes that the agent would have done the same things, whatever a policy took out of its context."
