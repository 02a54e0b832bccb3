"""The strategies and summarisers that can be chosen by name. docs/extending.md shows how to add one."""

from inspector.compaction.strategies import STRATEGIES, Strategy
from inspector.errors import BadInput
from inspector.summary.summarisers import SUMMARISERS, Summariser


def strategies() -> dict[str, str]:
    """Return the name of every strategy, with one line about it."""
    return {name: strategy.about for name, strategy in STRATEGIES.items()}


def when_to_use(strategy: str) -> str:
    """Return one sentence on when to use the strategy with this name, or "" if it has none."""
    return strategy_named(strategy).when


def summarisers() -> dict[str, str]:
    """Return the name of every summariser, with one line about it."""
    return {name: summariser.description for name, summariser in SUMMARISERS.items()}


def strategy_named(name: str) -> Strategy:
    """Return the strategy with this name, or raise `BadInput`."""
    if name not in STRATEGIES:
        raise BadInput(f"{name} is no strategy; choose one of {', '.join(STRATEGIES)}")
    return STRATEGIES[name]


def summariser_named(name: str) -> Summariser:
    """Return the summariser with this name, or raise `BadInput`."""
    if name not in SUMMARISERS:
        raise BadInput(f"{name} is no summariser; choose one of {', '.join(SUMMARISERS)}")
    return SUMMARISERS[name]
