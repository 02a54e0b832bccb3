"""Strategies: pure functions from a context and the settings to a plan."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.compaction.strategies import budget, layers
from inspector.config import Config
from inspector.plan.context import Context
from inspector.plan.plan import Plan


class Strategy(NamedTuple):
    """A function that makes a plan, with one line about it for menus."""

    plan: Callable[[Context, Config], Plan]
    about: str
    uses_notes: bool = False  # whether its context must carry the notes that were kept during the session


STRATEGIES = {
    "microcompact": Strategy(layers.microcompact, "Clears old results of bulky tools"),
    "session-memory": Strategy(layers.session_memory, "Notes stand in for all but a short tail", uses_notes=True),
    "full": Strategy(layers.full, "Summarises everything"),
    "micro": Strategy(budget.micro, "Drops the oldest rounds until the budget holds"),
    "smart": Strategy(budget.smart, "Summarises all but the latest messages"),
    "aggressive": Strategy(budget.aggressive, "Keeps fewer still, and stores memories"),
    "tiered": Strategy(budget.tiered, "Micro, smart or aggressive, by the excess"),
    "progressive": Strategy(budget.progressive, "The gentlest step that meets the preset's target"),
}
