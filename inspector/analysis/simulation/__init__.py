"""A session's growth, replayed under a compaction policy. See docs/simulation.md."""

from inspector.analysis.simulation.growth import Growth
from inspector.analysis.simulation.knobs import Knobs
from inspector.analysis.simulation.policies import POLICIES, simulate
from inspector.analysis.simulation.run import Event, EventKind, Run

__all__ = ["ASSUMPTION", "POLICIES", "Event", "EventKind", "Growth", "Knobs", "Run", "simulate"]

ASSUMPTION = "This assumes that the agent would have done the same things, whatever a policy took out of its context."
