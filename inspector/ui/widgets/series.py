"""What the chart draws, as numbers: one point for each round or turn."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import cycle
from typing import NamedTuple

from inspector.analysis.breakdown import PARTS, parts_by_round
from inspector.analysis.findings import silent_drops
from inspector.text import abbreviate, format_dollars
from inspector.tokens.block_sizes import BlockSizes
from inspector.tokens.context_status import round_cost
from inspector.tokens.limits import Limits

VIEWS = ("context", "parts", "cache", "cost")
COMPACTION, DROP = "▼", "▽"


class Layer(NamedTuple):
    name: str
    glyph: str  # so that colour is not the only signal
    colour: str  # a field of `Colours`


class Overlay(NamedTuple):
    layer: Layer
    size_in: Callable[[range], int]  # what to draw for those rounds; 0: nothing


def curves(named: Iterable[tuple[str, Mapping[int, int]]]) -> list[Overlay]:
    """Each with a glyph and a colour of its own."""

    def peak(curve: Mapping[int, int], rounds: range) -> int:
        return max(filter(None, map(curve.get, rounds)), default=0)

    return [
        Overlay(layer._replace(name=name), partial(peak, curve))
        for layer, (name, curve) in zip(cycle(CURVES), named, strict=False)
    ]


_PART_LAYERS = {
    Layer("overhead", "░", "muted"): ("overhead",),
    Layer("text", "▓", "good"): ("summary", "user_text", "replies"),
    Layer("thinking", "▒", "summary"): ("thinking",),
    Layer("calls", "▚", "teal"): ("tool_calls",),
    Layer("results", "█", "accent"): ("tool_results",),
    Layer("other", "▞", "warning"): ("images", "attachments", "unattributed"),
}
CURVES = (
    Layer("", "●", "accent"),
    Layer("", "◆", "high"),
    Layer("", "■", "teal"),
    Layer("", "▪", "summary"),
    Layer("", "○", "warning"),
    Layer("", "◇", "bad"),
)
_CACHE_LAYERS = (Layer("read", "░", "good"), Layer("written", "█", "high"), Layer("uncached", "▚", "bad"))


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float]  # by round, from round 1
    starts: Sequence[int]  # the first round of each point
    limits: Limits | None = None
    label: Callable[[float], str] = abbreviate
    estimated: Collection[int] = ()
    live: Collection[int] = ()
    marks: Mapping[int, str] = field(default_factory=dict)
    layers: Sequence[Layer] = ()
    parts: Sequence[Sequence[int]] = ()  # by round, one number for each layer
    room: int = 0  # rounds to leave space for, so that a replay's bars stay where they are
    ranks: Sequence[float] = ()  # by round, if not the values decide which one a column shows

    @cached_property
    def peak(self) -> float:
        return max(self.values)

    def rounds_of(self, first_point: int, end_point: int) -> range:
        return range(
            self.starts[first_point], self.starts[end_point] if end_point < len(self.starts) else len(self.values) + 1
        )


def series_of(block_sizes: BlockSizes, view: str = "context", by_turn: bool = False) -> Series:
    session, rounds = block_sizes.session, block_sizes.session.rounds
    numbers = range(1, len(rounds) + 1)
    starts = session.turn_starts if by_turn else numbers
    marks = dict.fromkeys(silent_drops(session), DROP)
    marks |= {min(each.after_round + 1, len(rounds)): COMPACTION for each in session.compactions}
    name = f"{view} per {'turn' if by_turn else 'round'}"
    if view == "cost":
        costs = [round_cost(each) or 0 for each in rounds]
        name = f"{name}{', dearest round' * by_turn}" if any(costs) else f"{name}: no price is known for this model"
        return Series(name, costs, starts, label=format_dollars, live=session.live_items, marks=marks)
    layers: Sequence[Layer] = ()
    parts: Sequence[Sequence[int]] = ()
    ranks: Sequence[int] = ()
    if view == "parts":
        layers, places = list(_PART_LAYERS), [[PARTS.index(name) for name in names] for names in _PART_LAYERS.values()]
        parts = [[sum(stack[at] for at in each) for each in places] for stack in parts_by_round(block_sizes, numbers)]
    elif view == "cache":
        layers = _CACHE_LAYERS
        parts = [(u.cache_read, u.cache_write, u.uncached) if (u := each.usage) else (0, 0, 0) for each in rounds]
        ranks = [written + uncached for _, written, uncached in parts]  # Some APIs count no writes.
    estimated = set(block_sizes.unmeasured)
    limits = block_sizes.status.limits
    return Series(
        name,
        block_sizes.curve,
        starts,
        limits,
        abbreviate,
        estimated,
        session.live_items,
        marks,
        layers,
        parts,
        ranks=ranks,
    )
