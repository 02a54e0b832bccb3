"""Totals what a session paid for and could have done without, by cause.

A *round* is one API request, and its *context* is all that the model read for it. Text that enters the context is paid
for again by every later request, until a compaction, a rewind or the client takes it out. Each token of each request
goes to at most one cause, at no more than the price that this request paid for it. So the causes can be added up, and
their sum cannot exceed the session's cost.

Only the index is used: no text is read, and none is held.
"""

from inspector.analysis.waste.causes import CAUSES, Cause
from inspector.analysis.waste.ledger import Example, Waste, avoidable_cost

__all__ = ["CAUSES", "Cause", "Example", "Waste", "avoidable_cost"]
