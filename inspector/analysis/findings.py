"""What went wrong in a session, or cost more than it had to. Few and true."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, groupby, pairwise
from operator import sub

import msgspec

from inspector.compaction.workspace import Workspace
from inspector.text import count_of
from inspector.tokens.block_sizes import SILENT_DROP_TOKENS, BlockSizes
from inspector.tokens.models import model_named
from inspector.transcript.model import Block, BlockKind, Round, ToolAction
from inspector.transcript.session import Session
from inspector.usage import Usage

_MOST_OF_A_KIND = 4
_SPIKE_TOKENS, _SPIKE_TIMES_USUAL = 15_000, 5
_SAME_READS, _MANY_READS, _MANY_READS_TOKENS = 3, 4, 15_000
_FAILURES_IN_A_ROW = 3
_CACHE_MISS_TOKENS, _CACHE_MINUTES = 20_000, 5
_QUICK_ROUNDS = 15
_REREAD_TOKENS = 1_000
_PLACES = {
    BlockKind.USER: "a prompt",
    BlockKind.TEXT: "the reply",
    BlockKind.THINKING: "thinking",
    BlockKind.CALL: "one tool call",
    BlockKind.IMAGE: "an image",
}
_OWN = (*_PLACES, BlockKind.RESULT)


class Finding(msgspec.Struct, frozen=True):
    kind: str
    round: int
    text: str  # holds nothing from the transcript
    advice: str
    tokens: int = 0
    dollars: float | None = None
    subject: str = ""  # the path, command or message that it is about


def find_findings(workspace: Workspace) -> list[Finding]:
    """By round; of each kind only the largest few."""
    found = []
    for check in (
        _spikes,
        _repeated_reads,
        _failing_loops,
        _cache_misses,
        _drops,
        _quick_compactions,
        _rereads,
        _errors,
    ):
        ranked = sorted(check(workspace.block_sizes), key=lambda each: -each.tokens)
        found += ranked[:_MOST_OF_A_KIND]
        if smaller := ranked[_MOST_OF_A_KIND:]:
            found[-1] = msgspec.structs.replace(
                found[-1], text=f"{found[-1].text} (And {len(smaller)} more like it, none larger.)"
            )
    return sorted(found, key=lambda each: each.round)


def silent_drops(session: Session) -> dict[int, int]:
    """Rounds whose context fell with no compaction or rewind to explain it, and by how much."""
    sizes, rounds = session.contexts, session.rounds
    falls = list(map(sub, sizes, sizes[1:]))  # This runs at every append, so its long loops are the library's.
    return {
        at + 2: falls[at]
        for at in compress(range(len(falls)), map(SILENT_DROP_TOKENS.__lt__, falls))
        if sizes[at + 1] and rounds[at].reply.compactions_before == rounds[at + 1].reply.compactions_before
        if session.round_before(at + 2) == at + 1
    }


def _results(block_sizes: BlockSizes, rounds: range | None = None) -> Iterator[tuple[int, Block, int]]:
    for number in range(1, len(block_sizes.session.rounds) + 1) if rounds is None else rounds:
        item = block_sizes.history[number]
        yield from (
            (number, *each) for each in zip(item.blocks, item.sizes, strict=True) if each[0].kind is BlockKind.RESULT
        )


def _spikes(block_sizes: BlockSizes) -> Iterator[Finding]:
    items = [item for item in block_sizes.history.values() if item.key > 0]
    usual = sorted(item.tokens for item in items)[len(items) // 2] if items else 0
    for item in items:
        if item.tokens < max(_SPIKE_TOKENS, _SPIKE_TIMES_USUAL * usual) or not item.blocks:
            continue
        tokens, block = max(zip(item.sizes, item.blocks, strict=True), key=lambda pair: pair[0])
        text, advice, subject = f"One round added {item.tokens:,} tokens", "Summarise it, or drop it.", ""
        if item.unseen > item.tokens / 2:
            if item.key == 1 or not block_sizes.session.round_before(item.key):
                continue
            text += ", most of which the file does not show"
            advice = "Look for tools, skills or files that the client loaded then."
        elif block.kind is BlockKind.RESULT:
            text, subject = f"{text}, ~{tokens:,} of them in one tool result", f"{block.tool} {block.target}"
            advice = "Clear that result; ask for a range or a filter next time."
        else:
            if block.kind not in _PLACES:  # It comes in many pieces, as after a compaction.
                tokens = sum(size for size, each in zip(item.sizes, item.blocks, strict=True) if each.kind not in _OWN)
            text += f", ~{tokens:,} of them in {_PLACES.get(block.kind, 'text that the client injected')}"
        yield Finding("spike", item.key, f"{text}.", advice, item.tokens, subject=subject)


def _repeated_reads(block_sizes: BlockSizes) -> Iterator[Finding]:
    reads: dict[tuple[int, str], list[tuple[int, Block, int, int]]] = defaultdict(list)
    edits: dict[str, int] = defaultdict(int)
    for number, block, tokens in _results(block_sizes):
        if block.action in (ToolAction.EDIT, ToolAction.WRITE):
            edits[block.target] += 1
        elif block.action is ToolAction.READ and not block.error:
            compactions_before = block_sizes.session.rounds[number - 1].reply.compactions_before
            reads[compactions_before, block.target].append((number, block, tokens, edits[block.target]))
    for (_, path), times in reads.items():
        alike = defaultdict(list)
        for each in times:
            alike[each[1].size, each[3]].append(each)
        same, whole = max(alike.values(), key=len), [each for each in times if not each[1].partial]
        costly = len(whole) >= _MANY_READS and sum(each[2] for each in whole[1:]) >= _MANY_READS_TOKENS
        if costly or len(same) >= _SAME_READS:
            repeats = whole if costly else same
            wasted = sum(each[2] for each in repeats[1:])
            text = f"One file was read {len(repeats)} times; the repeats took ~{wasted:,} tokens."
            yield Finding("repeated_read", repeats[-1][0], text, "Clear all but the last read.", wasted, subject=path)


def _failing_loops(block_sizes: BlockSizes) -> Iterator[Finding]:
    for failed, run in groupby(_results(block_sizes), lambda each: each[1].error and each[1].tool):
        results = list(run)
        rounds = sorted({number for number, _, _ in results})
        if failed and len(rounds) >= _FAILURES_IN_A_ROW:
            tokens = sum(block_sizes.history[number].tokens for number in rounds)
            text = f"One tool failed {len(results)} times in a row, to round {rounds[-1]}, for ~{tokens:,} tokens."
            advice = f"Drop rounds {rounds[0]}–{rounds[-1]} if it was a dead end."
            yield Finding("failing_loop", rounds[0], text, advice, tokens, subject=f"{failed} {results[-1][1].target}")


def _cache_misses(block_sizes: BlockSizes) -> Iterator[Finding]:
    drops = silent_drops(block_sizes.session)  # Each has a finding of its own, and rebuilds the cache.
    for before, now in pairwise(block_sizes.session.rounds):
        cached = before.usage and before.usage.cache_read + before.usage.cache_write
        if not (before.usage and now.usage and cached) or now.number in drops:
            continue
        reusable = min(before.usage.context, now.usage.context)
        missed = reusable - now.usage.cache_read
        if missed >= max(_CACHE_MISS_TOKENS, reusable / 2):
            cause, advice = _miss_cause(block_sizes, before, now)
            model, usage = model_named(now.model), now.usage
            written = min(missed, usage.cache_write)
            paid = model.cost(Usage(missed - written, written, 0, 0, min(written, usage.cache_write_hour)))
            extra = paid and paid - (model.cost(Usage(0, 0, missed, 0)) or 0)
            yield Finding(
                "cache_miss", now.number, f"{missed:,} tokens missed the cache {cause}.", advice, missed, extra
            )


def _miss_cause(block_sizes: BlockSizes, before: Round, now: Round) -> tuple[str, str]:
    minutes = (now.reply.lines[0].time - before.reply.lines[-1].time) / 60
    lifetime = 60 if before.usage and before.usage.cache_write_hour else _CACHE_MINUTES
    if before.reply.compactions_before != now.reply.compactions_before:
        return "after a compaction", "Expected. Summarising from a round on keeps the cache of what precedes it."
    if before.model != now.model:
        return "after a change of model", "Each model has its own cache: switch when the context is small."
    if minutes > lifetime:
        pause = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"
        return f"after a pause of {pause}", "Compact before you go on after a pause: the cache is rebuilt anyway."
    if any(block.kind is BlockKind.SETUP for block in _between(block_sizes, before, now)):
        return "after the tools or settings changed", "They open the context: load tools early in a session."
    return "with no pause to explain it", "Something changed early in the context: tools, a mode, or cleared content."


def _between(block_sizes: BlockSizes, before: Round, now: Round) -> Iterator[Block]:
    """What was added between the two requests."""
    first, second = block_sizes.session.originals[before.number], block_sizes.session.originals[now.number]
    for entry in (*first.entries[first.lead :], *second.entries[: second.lead]):
        yield from entry.blocks


def _drops(block_sizes: BlockSizes) -> Iterator[Finding]:
    session = block_sizes.session
    cleared = {each.after_round + 1: each.tokens_saved for each in session.microcompactions}
    for number, tokens in silent_drops(session).items():
        cause = "no compaction is recorded"
        if number in cleared:
            cause = f"the client cleared old tool results, {cleared[number]:,} tokens by its own count"
        advice = "The model may have lost old results or thinking. The file still has them, so a resume may be larger."
        yield Finding("context_drop", number, f"The context fell by {tokens:,} tokens; {cause}.", advice, tokens)


def _quick_compactions(block_sizes: BlockSizes) -> Iterator[Finding]:
    for first, second in pairwise(block_sizes.session.compactions):
        rounds = second.after_round - first.after_round
        if rounds <= _QUICK_ROUNDS and second.trigger != "manual":
            text = f"Compacted again after only {count_of(rounds, 'round')}, at {second.pre_tokens:,} tokens."
            advice = "Something large keeps coming back: see the heaviest items of these rounds."
            yield Finding("quick_compactions", max(second.after_round, 1), text, advice, second.pre_tokens)


def _rereads(block_sizes: BlockSizes) -> Iterator[Finding]:
    marks = [0, *(each.after_round for each in block_sizes.session.compactions), len(block_sizes.session.rounds)]
    for start, mark, end in zip(marks, marks[1:], marks[2:], strict=False):
        earlier, later = range(start + 1, mark + 1), range(mark + 1, min(mark + _QUICK_ROUNDS, end) + 1)
        known = {block.target for _, block, _ in _results(block_sizes, earlier) if block.action is ToolAction.READ}
        again = [
            each
            for each in _results(block_sizes, later)
            if each[1].action is ToolAction.READ and each[1].target in known
        ]
        if (tokens := sum(each[2] for each in again)) >= _REREAD_TOKENS:
            paths = list(dict.fromkeys(block.target for _, block, _ in again))
            files = count_of(len(paths), "file")
            text = f"Right after a compaction, {files} had to be read again, for ~{tokens:,} tokens."
            advice = "Keep the latest rounds, or put the latest files back when you compact."
            yield Finding("reread_after_compaction", again[0][0], text, advice, tokens, subject=", ".join(paths))


def _errors(block_sizes: BlockSizes) -> Iterator[Finding]:
    number = 1
    for item in block_sizes.session.recorded:
        number = item.key if item.key > 0 else number
        notices = [block for block in item.blocks if block.kind in (BlockKind.ERROR, BlockKind.INJECTED)]
        failed = [block for block in notices if block_sizes.session.format.is_failed_compaction(block.target)]
        errors = [block for block in notices if block.kind is BlockKind.ERROR and block not in failed]
        size = block_sizes.curve[number - 1] if block_sizes.curve else 0
        if failed:
            advice = "The offline summariser has no limit on length: split here instead."
            text = f"The client's compaction failed, at {size:,} tokens."
            yield Finding("failed_compaction", number, text, advice, size, subject=failed[0].target)
        if errors:
            too_long = any("too long" in block.target.lower() for block in errors)
            advice = "Compact the session." if too_long else "Nothing to mend: errors are not sent to the model."
            text = f"{count_of(len(errors), 'request')} of {size:,} tokens failed with an API error."
            yield Finding("api_error", number, text, advice, size, subject=errors[-1].target)
