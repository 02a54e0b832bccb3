"""The numbers behind a chart of a session, beyond the size of each round (one request to the model)."""

from inspector.analysis.breakdown import PARTS, parts_by_round
from inspector.analysis.drops import silent_drops

__all__ = ["PARTS", "parts_by_round", "silent_drops"]
