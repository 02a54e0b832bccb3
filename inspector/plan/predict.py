"""What a plan would leave, without writing anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from inspector.plan.context import Context
from inspector.plan.plan import How, Insert, Keep, Plan, Replacement, Summarise
from inspector.text import count, spans
from inspector.tokens.ledger import Sized
from inspector.transcript.model import Block, Kind

_NOTE_TOKENS = {How.CLEARED: 9, How.STUBBED: 18, How.IMAGES: 5}
_TOKENS, _THINKING = attrgetter("tokens"), attrgetter("thinking")


@dataclass(frozen=True)
class Prediction:
    before: int
    after: int
    head: int  # live items that stay untouched at the start; they keep their thinking
    cached: int  # their tokens with the overhead, for which the prompt cache stays valid; 0 if there are none
    summary: int
    changes: bool

    @property
    def change(self) -> str:
        share = (self.after - self.before) / max(self.before, 1)
        return f"{share:+.0%}".replace("-", "−")

    @property
    def cache(self) -> str:
        return f"kept for ~{self.cached:,}" if self.cached else "rebuilt"


def predict(plan: Plan, context: Context, most_head: int | None = None) -> Prediction:
    """`most_head` shortens the untouched head, for a write that must mend something in it."""
    head = untouched_head(plan, context)
    changes = head < len(context.items) or len(plan.kept) != head or any(map(_adds, plan.segments))
    head = head if most_head is None else min(head, most_head)
    items, positions = context.items, context.positions
    cached = (items[head].start if head < len(items) else context.tokens - context.pending) if head else 0
    if head and changes:  # Results that a client dropped without a trace are still in the file, and come back.
        cached = max(cached, context.overhead + _without_thinking(items[:head]))
    rest = [items[positions[key]] if key in positions else context.sized(key) for key in plan.kept[head:]]
    rest += (context.sized(key, s.source) for s in plan.segments if isinstance(s, Keep) and s.source for key in s.keys)
    summary = _summary_tokens(plan, context)
    after = (cached or context.overhead) + _without_thinking(rest) + context.pending
    after += summary + sum(context.estimator.text(each.text) for each in plan.inserts)
    after -= sum(saving(each, context) for each in plan.applied)
    return Prediction(context.tokens, after, head, cached, summary, changes)


def planned_curve(plan: Plan, context: Context, prediction: Prediction) -> dict[int, int]:
    """The size of the new context at each kept round."""
    savings: dict[int, int] = {}
    for each in plan.applied:
        savings[each.key] = savings.get(each.key, 0) + saving(each, context)
    curve = {each.key: each.start + each.tokens for each in context.items[: prediction.head]}
    size, summary = prediction.cached or context.overhead, prediction.summary
    items, positions = context.items, context.positions
    for segment in plan.segments:
        if isinstance(segment, Insert):
            size += context.estimator.text(segment.text)
        elif isinstance(segment, Summarise):
            size, summary = size + summary, 0
        elif not segment.source:
            for key in segment.keys:
                if key not in curve:
                    item = items[positions[key]] if key in positions else context.sized(key)
                    curve[key] = size = size + item.tokens - item.thinking - savings.get(key, 0)
    return curve


def untouched_head(plan: Plan, context: Context) -> int:
    head = 0
    for segment in plan.segments:
        if plan.redactions or not isinstance(segment, Keep) or segment.source:
            break
        live = context.keys[head : head + len(segment.keys)]
        if segment.keys != live:
            head += next((at for at, key in enumerate(live) if key != segment.keys[at]), len(live))
            break
        head += len(live)
    return min([head, *(context.positions.get(each.key, head) for each in plan.applied)])


def saving(replacement: Replacement, context: Context) -> int:
    block, tokens = block_at(context.sized(replacement.key), replacement.ref)
    return tokens - tokens_left(replacement, block, tokens, context)


def tokens_left(replacement: Replacement, block: Block, tokens: int, context: Context) -> int:
    estimator = context.estimator
    if replacement.how is How.SHORTENED:
        return min(replacement.tokens, tokens)
    if replacement.how is How.IMAGES:
        share = estimator.images(block) / max(estimator.block(block), 1)
        return round(tokens * (1 - share)) + _NOTE_TOKENS[How.IMAGES]
    words = estimator.text(replacement.text) if replacement.how is How.EDITED else _NOTE_TOKENS[replacement.how]
    return words + round(estimator.framing.get(block.kind, 0))


def block_at(item: Sized, ref: str) -> tuple[Block, int]:
    at = item.refs.index(ref)
    return item.blocks[at], item.sizes[at]


def describe(plan: Plan, context: Context) -> str:
    """Such as `summarise 98–211, keep 212–231`."""
    return ", ".join(_clauses(plan, context)) or "keep everything"


def _clauses(plan: Plan, context: Context) -> Iterator[str]:
    fates, live = plan.fates, context.positions
    dropped = [key for key in context.keys if key not in fates]
    back = [key for key in plan.kept if key not in live]
    back += (key for each in plan.segments if isinstance(each, Keep) and each.source for key in each.keys)
    kept = [key for key in plan.kept if key in live] if plan.summarised or dropped else []
    for verb, keys in (("summarise", plan.summarised), ("drop", dropped), ("keep", kept), ("bring back", back)):
        if keys:
            yield f"{verb} {spans(key for key in keys if key > 0) or 'the earlier summary'}"
    if edited := sum(each.how is How.EDITED for each in plan.applied):
        yield f"edit {count(edited, 'block')}"
    if cleared := len(plan.applied) - edited:
        images = all(block_at(context.sized(e.key), e.ref)[0].kind is Kind.IMAGE for e in plan.applied)
        yield f"clear {count(cleared, 'image' if images else 'result')}"
    if plan.redactions:
        yield f"redact {count(len(plan.redactions), 'string')}"
    for kind in dict.fromkeys(each.kind for each in plan.inserts):
        added = sum(each.kind is kind for each in plan.inserts)
        yield f"add {kind}" if kind.endswith("s") else f"add {count(added, kind)}"


def _without_thinking(items: Sequence[Sized]) -> int:
    return int(sum(map(_TOKENS, items)) - sum(map(_THINKING, items)))


def _adds(segment: object) -> bool:
    return not isinstance(segment, Keep) or bool(segment.source)


def _summary_tokens(plan: Plan, context: Context) -> int:
    if not plan.summarised:
        return 0
    items, positions = context.items, context.positions
    return context.expected_summary([items[positions[key]] for key in plan.summarised], plan.summary_chars)
