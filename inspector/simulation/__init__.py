"""A session's growth, replayed under a compaction policy. See docs/simulation.md."""

from inspector.simulation.growth import Growth
from inspector.simulation.knobs import Knobs
from inspector.simulation.policies import POLICIES, simulate
from inspector.simulation.run import Event, EventKind, Run

__all__ = ["ASSUMPTION", "POLICIES", "Event", "EventKind", "Growth", "Knobs", "Run", "simulate"]

ASSUMPTION = "This assumes that the agent would have done the same things, whatever a policy took out of its context."
