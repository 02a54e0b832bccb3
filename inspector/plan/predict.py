"""Predicts the size of the context that a plan would leave, and says in words what the plan does.

A plan keeps, summarises or drops *items*: rounds (requests to the model) and earlier summaries. Its *head* is the run
of items at the start that it leaves untouched. The API's prompt cache stays valid for the head, and only there does the
model's thinking stay. A *replacement* clears or edits one block of a kept item.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from inspector.plan.context import Context
from inspector.plan.plan import Fate, Insert, Keep, Plan, Replacement, ReplacementKind, Summarise
from inspector.quantities import consecutive_runs, count_of, format_runs
from inspector.tokens.block_sizes import SILENT_DROP_TOKENS, SizedItem
from inspector.transcript.model import Block, BlockKind, is_summary
from inspector.transcript.write_spec import AdditionKind

# The size of the note that takes a block's place, with the words that name its round.
_NOTE_TOKENS = {ReplacementKind.CLEARED: 22, ReplacementKind.STUBBED: 31, ReplacementKind.IMAGES: 18}


@dataclass(frozen=True)
class Prediction:
    """The tokens of the next request, before and after a plan is written."""

    before: int
    after: int
    head: int  # live items that stay untouched at the start; they keep their thinking
    cached: int  # the tokens at the start for which the prompt cache stays valid; 0 if it is rebuilt
    summary: int  # the part of `after` that is the summary
    changes: bool  # False if the plan keeps everything as it is
    head_tokens: int = 0  # the size of the context at the end of the head, which is the overhead if there is no head

    @property
    def change(self) -> str:
        """The change in size, such as "−62%"."""
        share = (self.after - self.before) / max(self.before, 1)
        return f"{share:+.0%}".replace("-", "−")

    @property
    def cache(self) -> str:
        """What happens to the prompt cache, in words."""
        return f"kept for ~{self.cached:,}" if self.cached else "rebuilt"


def predict(plan: Plan, context: Context, most_head: int | None = None) -> Prediction:
    """Return what the plan would leave. `most_head` shortens the head, for a write that must mend an item in it."""
    head, items = untouched_head(plan, context), context.items
    kept = [segment for segment in plan.segments if isinstance(segment, Keep)]
    changes = head < len(items) or sum(len(keep.keys) for keep in kept) != head or any(map(_adds, plan.segments))
    head = head if most_head is None else min(head, most_head)
    head_tokens, cached = _size_of_head(context, head, is_written=changes)
    rest = sum(context.edited(keep.keys, keep.source) for keep in kept) - context.edited_before(head)
    ranges = [segment.keys for segment in plan.segments if isinstance(segment, Summarise)]
    summary = context.expected_summary(ranges, plan.summary_chars) if ranges else 0
    after = head_tokens + rest + summary + context.pending
    after += sum(context.estimator.text(insert.text) for insert in plan.inserts)
    after -= sum(saving(replacement, context) for replacement in plan.applied)
    return Prediction(context.tokens, after, head, cached, summary, changes, head_tokens)


def _size_of_head(context: Context, head: int, is_written: bool) -> tuple[int, int]:
    """Return the size of the context after so many untouched items, and how much of that is in the prompt cache."""
    items, present = context.items, context.tokens - context.pending
    if not head:
        return context.overhead, 0
    measured = (items[head].start if head < len(items) else present) or context.overhead
    if not is_written:
        return measured, measured
    in_the_file = context.overhead + context.edited_before(head)
    if in_the_file > measured + SILENT_DROP_TOKENS:
        return in_the_file, 0  # Results that a client dropped are still in the file, and come back.
    if items[0].start > context.overhead + SILENT_DROP_TOKENS:
        # The head was measured with earlier rounds that a broken link has cut off, and a resume does not send those.
        return min(measured, context.overhead + context.total("tokens", context.keys[:head])), 0
    # A client that drops results begins with the oldest, so its latest requests no longer began with this head.
    was_thinned_later = context.overhead + context.edited_before(len(items)) > present + SILENT_DROP_TOKENS
    return measured, 0 if was_thinned_later or measured > present else measured


def planned_sizes(plan: Plan, context: Context, prediction: Prediction) -> Callable[[int], int | None]:
    """Return a function from a live round to the size of the new context at its end, or to None if it is not kept."""
    running, positions = context.edited_before, context.positions
    size = prediction.head_tokens - running(prediction.head)
    # For each run of kept items: where it starts, and what must be added to the running total to give the new size.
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
    savings = sorted((positions.get(change.key, -1), saving(change, context)) for change in plan.applied)
    saved = list(accumulate((tokens for _, tokens in savings), initial=0))

    def size_at(key: int) -> int | None:
        if (at := positions.get(key)) is None or plan.fate_of(key) is not Fate.KEEP:
            return None
        if at < prediction.head:
            return context.items[at].start + context.items[at].tokens
        return offsets[bisect_right(starts, at) - 1] + running(at + 1) - saved[bisect_left(savings, (at + 1,))]

    return size_at


def untouched_head(plan: Plan, context: Context) -> int:
    """Return how many items at the start of the context the plan leaves exactly as they are."""
    head = 0
    for segment in plan.segments:
        if plan.redactions or not isinstance(segment, Keep) or segment.source:
            break
        live = context.keys[head : head + len(segment.keys)]
        if segment.keys != live:
            head += next((at for at, key in enumerate(live) if key != segment.keys[at]), len(live))
            break
        head += len(live)
    return min([head, *(context.positions.get(replacement.key, head) for replacement in plan.applied)])


def saving(replacement: Replacement, context: Context) -> int:
    """Return the tokens that a replacement saves."""
    block, tokens = block_at(context.sized(replacement.key), replacement.ref)
    return tokens - tokens_left(replacement, block, tokens, context)


def tokens_left(replacement: Replacement, block: Block, tokens: int, context: Context) -> int:
    """Return the tokens that remain of a block of that size after the replacement."""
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
    """Return the item's block with this name, and its tokens."""
    at = item.refs.index(ref)
    return item.blocks[at], item.sizes[at]


def describe_plan(plan: Plan, context: Context) -> str:
    """Return the plan in words, such as "summarise 98–211, keep 212–231"."""
    return ", ".join(_clauses(plan, context)) or "keep everything"


def _clauses(plan: Plan, context: Context) -> Iterator[str]:
    yield from _clauses_about_items(plan, context)
    edited = sum(replacement.how is ReplacementKind.EDITED for replacement in plan.applied)
    if edited:
        yield f"edit {count_of(edited, 'block')}"
    if len(plan.applied) > edited:
        kinds = {block_at(context.sized(change.key), change.ref)[0].kind for change in plan.applied}
        yield f"clear {count_of(len(plan.applied) - edited, 'image' if kinds == {BlockKind.IMAGE} else 'result')}"
    if plan.redactions:
        yield f"redact {count_of(len(plan.redactions), 'string')}"
    for kind, added in Counter(insert.kind for insert in plan.inserts).items():
        yield f"add {kind}" if kind is AdditionKind.MEMORIES else f"add {count_of(added, kind)}"


def _clauses_about_items(plan: Plan, context: Context) -> Iterator[str]:
    """This runs at every move of the cursor, so it looks at single keys only where a plan is more than a split."""
    live, brought_back, dropped = context.positions, [], []
    for segment in plan.segments:
        if isinstance(segment, Keep) and (segment.source or not context.place_of(segment.keys)):
            brought_back += [key for key in segment.keys if segment.source or key not in live]
    kept = [key for key in plan.kept if key in live] if brought_back else plan.kept
    if len(kept) + len(plan.summarised) < len(live):
        dropped = [key for key in context.keys if key not in plan.fates]
    kept_runs = consecutive_runs(kept) if brought_back else plan.runs_by_fate[Fate.KEEP]
    runs_by_verb = {
        "summarise": plan.runs_by_fate[Fate.SUMMARISE],
        "drop": consecutive_runs(dropped),
        "keep": kept_runs if plan.summarised or dropped else [],
        "bring back": consecutive_runs(brought_back),
    }
    for verb, runs in runs_by_verb.items():
        if not runs:
            continue
        rounds, has_summary = format_runs(runs), any(is_summary(first) for first, _ in runs)
        if not rounds:
            yield f"{verb} the earlier summary"
        elif has_summary and verb in ("drop", "bring back"):  # That a summary is merged or stays goes without saying.
            yield f"{verb} the earlier summary and {rounds}"
        else:
            yield f"{verb} {rounds}"


def _adds(segment: object) -> bool:
    return not isinstance(segment, Keep) or bool(segment.source)
