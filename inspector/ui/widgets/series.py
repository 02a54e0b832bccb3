"""What the chart draws, as numbers.

A *round* is one request to the model, and a *turn* is a prompt with the rounds that answer it. A `Series` has one
*point* for each round or for each turn. Its bars can be stacked in *layers*, and an *overlay* is a curve over them.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import cycle
from typing import NamedTuple

from inspector.api.charting import PARTS, parts_by_round, silent_drops
from inspector.api.viewing import BlockSizes
from inspector.quantities import exact_tokens, format_dollars
from inspector.tokens.limits import Limits

_TITLES = {"context": "tokens in context", "parts": "parts", "cache": "cache", "cost": "cost"}
VIEWS = tuple(_TITLES)
COMPACTION, DROP = "▼", "▽"  # The marks under a bar. A drop is a fall in size that no record explains.


class Layer(NamedTuple):
    """How one part of a stacked bar, or one curve, is named and drawn."""

    name: str
    glyph: str  # a layer's pattern where there is no colour, or the marker at the end of a curve
    colour: str  # a field of `Colours`


class Overlay(NamedTuple):
    """A curve that is drawn over the bars."""

    layer: Layer
    size_in: Callable[[range], int]  # the height to draw for those rounds, or 0 for none


def curves(named: Iterable[tuple[str, Mapping[int, int]]]) -> list[Overlay]:
    """Return an overlay for each named curve of sizes by round, each with a glyph and a colour of its own."""

    def peak(curve: Mapping[int, int], rounds: range) -> int:
        return max(filter(None, map(curve.get, rounds)), default=0)

    return [
        Overlay(layer._replace(name=name), partial(peak, curve))
        for layer, (name, curve) in zip(cycle(CURVES), named, strict=False)
    ]


def planned_curve(size_at: Callable[[int], int | None]) -> Overlay:
    """Return the curve of the sizes that a plan would leave. Those only grow, so a column's ends tell its peak."""
    return Overlay(Layer("after the plan", "●", "text"), lambda rounds: size_at(rounds[-1]) or size_at(rounds[0]) or 0)


# The layers of the view "parts", each with the kinds of content that it adds up.
_PART_LAYERS = {
    Layer("overhead", "░", "muted"): ("overhead",),
    Layer("text", "▓", "good"): ("summary", "user_text", "replies"),
    Layer("thinking", "▒", "summary"): ("thinking",),
    Layer("calls", "▚", "teal"): ("tool_calls",),
    Layer("results", "█", "accent"): ("tool_results",),
    Layer("other", "▞", "warning"): ("images", "attachments", "unattributed"),
}
CURVES = (
    Layer("", "○", "text"),
    Layer("", "◆", "high"),
    Layer("", "■", "teal"),
    Layer("", "▪", "summary"),
    Layer("", "□", "warning"),
    Layer("", "◇", "bad"),
)
_CACHE_LAYERS = (Layer("read", "░", "good"), Layer("written", "█", "high"), Layer("uncached", "▚", "bad"))


@dataclass(frozen=True)
class Series:
    """The bars of one chart."""

    name: str
    values: Sequence[float]  # by round, from round 1
    starts: Sequence[int]  # the first round of each point
    limits: Limits | None = None  # the thresholds to draw as lines
    label: Callable[[float], str] = exact_tokens  # writes a value for the axis
    estimated: Collection[int] = ()  # the rounds whose size is not measured
    live: Collection[int] = ()  # the rounds that the client would still send
    marks: Mapping[int, str] = field(default_factory=dict)  # by round
    prompts: Sequence[int] = ()  # the rounds that answer a new prompt
    layers: Sequence[Layer] = ()
    parts: Sequence[Sequence[int]] = ()  # by round, one number for each layer
    room: int = 0  # rounds to leave space for, so that a replay's bars stay where they are
    next_request: int = 0  # its tokens, if it is to be drawn as a bar after the last round
    ranks: Sequence[float] = ()  # A column for several rounds shows the one with the highest rank, or else value.

    @cached_property
    def peak(self) -> float:
        return max(max(self.values), self.next_request)

    def rounds_of(self, first_point: int, end_point: int) -> range:
        """Return the rounds of the points from `first_point` up to, but without, `end_point`."""
        return range(
            self.starts[first_point], self.starts[end_point] if end_point < len(self.starts) else len(self.values) + 1
        )


def series_of(block_sizes: BlockSizes, view: str = "context", by_turn: bool = False) -> Series:
    """Return a session's bars in one of the `VIEWS`."""
    session, rounds = block_sizes.session, block_sizes.session.rounds
    marks = dict.fromkeys(silent_drops(session), DROP)
    marks |= {min(compaction.after_round + 1, len(rounds)): COMPACTION for compaction in session.compactions}
    series = Series(
        name=f"{_TITLES[view]} per {'turn' if by_turn else 'round'}",
        values=block_sizes.curve,
        starts=session.turn_starts if by_turn else range(1, len(rounds) + 1),
        limits=block_sizes.status.limits,
        estimated=set(block_sizes.unmeasured),
        live=session.live_items,
        marks=marks,
        prompts=() if by_turn else session.turn_starts,
    )
    if view == "parts":
        return replace(series, layers=list(_PART_LAYERS), parts=_parts_in_layers(block_sizes))
    if view == "cache":
        usages = [round_.usage for round_ in rounds]
        parts = [(usage.cache_read, usage.cache_write, usage.uncached) if usage else (0, 0, 0) for usage in usages]
        ranks = [written + uncached for _, written, uncached in parts]  # Some APIs count no writes.
        return replace(series, layers=_CACHE_LAYERS, parts=parts, ranks=ranks)
    if view == "cost":
        costs = [block_sizes.status.round_cost(round_) or 0 for round_ in rounds]
        name = f"{series.name}, dearest round" if by_turn else series.name
        if not any(costs):
            name = f"{series.name}: no price is known for this model"
        return replace(series, name=name, values=costs, limits=None, label=format_dollars, estimated=())
    return replace(series, next_request=block_sizes.status.tokens)


def _parts_in_layers(block_sizes: BlockSizes) -> list[list[int]]:
    """Return, for each round, the tokens of each of the `_PART_LAYERS`."""
    positions_by_layer = [[PARTS.index(name) for name in names] for names in _PART_LAYERS.values()]
    stacks = parts_by_round(block_sizes, range(1, len(block_sizes.session.rounds) + 1))
    return [[sum(stack[position] for position in positions) for positions in positions_by_layer] for stack in stacks]
