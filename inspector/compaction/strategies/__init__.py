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
    when: str = ""  # one sentence on when to use it


STRATEGIES = {
    "microcompact": Strategy(
        layers.microcompact,
        "Clears old results of bulky tools",
        when="Use it when file reads and command output fill the context.",
    ),
    "session-memory": Strategy(
        layers.session_memory,
        "Notes stand in for all but a short tail",
        uses_notes=True,
        when="Use it when notes were kept, and only the last steps matter.",
    ),
    "full": Strategy(
        layers.full, "Summarises everything", when="Use it between two tasks, to start the next one afresh."
    ),
    "micro": Strategy(
        budget.micro,
        "Drops the oldest rounds until the budget holds",
        when="Use it when the start is irrelevant and needs no summary.",
    ),
    "smart": Strategy(
        budget.smart,
        "Summarises all but the latest messages",
        when="Use it in mid-task, when the last 20 or so messages suffice.",
    ),
    "aggressive": Strategy(
        budget.aggressive,
        "Keeps fewer still, and stores memories",
        when="Use it when you need the most room, and want lessons saved.",
    ),
    "tiered": Strategy(
        budget.tiered,
        "Micro, smart or aggressive, by the excess",
        when="Use it in a script, to cut harder the fuller a session is.",
    ),
    "progressive": Strategy(
        budget.progressive,
        "The gentlest step that meets the preset's target",
        when="Use it in a script, to cut no more than a target needs.",
    ),
}
