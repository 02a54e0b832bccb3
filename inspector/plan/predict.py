"""What a plan would leave, without writing anything."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from inspector.plan.context import Context
from inspector.plan.plan import Fate, Insert, Keep, Plan, Replacement, ReplacementKind, Summarise
from inspector.text import consecutive_runs, count_of, format_runs
from inspector.tokens.block_sizes import SILENT_DROP_TOKENS, SizedItem
from inspector.transcript.model import Block, BlockKind

_NOTE_TOKENS = {ReplacementKind.CLEARED: 9, ReplacementKind.STUBBED: 18, ReplacementKind.IMAGES: 5}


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
    head, items = untouched_head(plan, context), context.items
    kept = [each for each in plan.segments if isinstance(each, Keep)]
    changes = head < len(items) or sum(len(each.keys) for each in kept) != head or any(map(_adds, plan.segments))
    head = head if most_head is None else min(head, most_head)
    bare_head = context.edited_before(head)
    cached = (items[head].start if head < len(items) else context.tokens - context.pending) if head else 0
    if changes and head and context.overhead + bare_head > cached + SILENT_DROP_TOKENS:
        cached = context.overhead + bare_head  # Results that a client dropped are still in the file, and come back.
    rest = sum(context.edited(each.keys, each.source) for each in kept) - bare_head
    ranges = [each.keys for each in plan.segments if isinstance(each, Summarise)]
    summary = context.expected_summary(ranges, plan.summary_chars) if ranges else 0
    after = (cached or context.overhead) + rest + summary + context.pending
    after += sum(context.estimator.text(each.text) for each in plan.inserts)
    after -= sum(saving(each, context) for each in plan.applied)
    return Prediction(context.tokens, after, head, cached, summary, changes)


def planned_sizes(plan: Plan, context: Context, prediction: Prediction) -> Callable[[int], int | None]:
    """A function from a live round to the size of the new context at its end, or None if it is not kept."""
    running, positions = context.edited_before, context.positions
    size = (prediction.cached or context.overhead) - running(prediction.head)
    summary, starts, offsets = prediction.summary, [], []
    for segment in plan.segments:
        if isinstance(segment, Insert):
            size += context.estimator.text(segment.text)
        elif isinstance(segment, Summarise):
            size, summary = size + summary, 0
        else:
            for keys in [segment.keys] if context.place_of(segment.keys) else [(key,) for key in segment.keys]:
                if not segment.source and keys[0] in positions:
                    starts.append(positions[keys[0]])
                    offsets.append(size - running(starts[-1]))
                size += context.edited(keys, segment.source)
    savings = sorted((positions.get(each.key, -1), saving(each, context)) for each in plan.applied)
    saved = list(accumulate((tokens for _, tokens in savings), initial=0))

    def size_at(key: int) -> int | None:
        if (at := positions.get(key)) is None or plan.fate_of(key) is not Fate.KEEP:
            return None
        if at < prediction.head:
            return context.items[at].start + context.items[at].tokens
        return offsets[bisect_right(starts, at) - 1] + running(at + 1) - saved[bisect_left(savings, (at + 1,))]

    return size_at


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
    if replacement.how is ReplacementKind.SHORTENED:
        return min(replacement.tokens, tokens)
    if replacement.how is ReplacementKind.IMAGES:
        share = estimator.images(block) / max(estimator.block(block), 1)
        return round(tokens * (1 - share)) + _NOTE_TOKENS[ReplacementKind.IMAGES]
    words = (
        estimator.text(replacement.text) if replacement.how is ReplacementKind.EDITED else _NOTE_TOKENS[replacement.how]
    )
    return words + round(estimator.framing.get(block.kind, 0))


def block_at(item: SizedItem, ref: str) -> tuple[Block, int]:
    at = item.refs.index(ref)
    return item.blocks[at], item.sizes[at]


def describe_plan(plan: Plan, context: Context) -> str:
    """Such as `summarise 98–211, keep 212–231`."""
    return ", ".join(_clauses(plan, context)) or "keep everything"


def _clauses(plan: Plan, context: Context) -> Iterator[str]:
    live = context.positions
    strays = [
        each for each in plan.segments if isinstance(each, Keep) and (each.source or not context.place_of(each.keys))
    ]
    back = [key for each in strays for key in each.keys if each.source or key not in live]
    kept = [key for key in plan.kept if key in live] if back else plan.kept
    dropped = (
        [key for key in context.keys if key not in plan.fates] if len(kept) + len(plan.summarised) < len(live) else []
    )
    clauses = {
        "summarise": plan.runs_by_fate[Fate.SUMMARISE],
        "drop": consecutive_runs(dropped),
        "keep": (consecutive_runs(kept) if back else plan.runs_by_fate[Fate.KEEP])
        if plan.summarised or dropped
        else [],
        "bring back": consecutive_runs(back),
    }
    for verb, found in clauses.items():
        if found:
            # That a summary is merged or stays goes without saying.
            named = verb in ("drop", "bring back") and min(found)[0] < 0 < max(found)[1]
            yield f"{verb} {'the earlier summary and ' * named}{format_runs(found) or 'the earlier summary'}"
    if edited := sum(each.how is ReplacementKind.EDITED for each in plan.applied):
        yield f"edit {count_of(edited, 'block')}"
    if cleared := len(plan.applied) - edited:
        images = all(block_at(context.sized(e.key), e.ref)[0].kind is BlockKind.IMAGE for e in plan.applied)
        yield f"clear {count_of(cleared, 'image' if images else 'result')}"
    if plan.redactions:
        yield f"redact {count_of(len(plan.redactions), 'string')}"
    for kind in dict.fromkeys(each.kind for each in plan.inserts):
        added = sum(each.kind is kind for each in plan.inserts)
        yield f"add {kind}" if kind.endswith("s") else f"add {count_of(added, kind)}"


def _adds(segment: object) -> bool:
    return not isinstance(segment, Keep) or bool(segment.source)
