"""Finds files that the agent read more often than it had to.

A *round* is one API request with its reply and tool results. A *compaction* replaces older rounds with a summary, so
the model no longer sees the files that they read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.findings.finding import Finding
from inspector.analysis.findings.tool_results import ToolResult, live_ref, tool_results
from inspector.analysis.waste.needless import shared_contexts
from inspector.compaction.workspace import Workspace
from inspector.quantities import count_of, format_rounds
from inspector.transcript.model import ToolAction

_TOO_MANY_IDENTICAL_READS = 3
# Reads of a whole file count even with edits between them, if there are this many and the repeats are this large.
_TOO_MANY_WHOLE_READS = 4
_COSTLY_REPEATS_TOKENS = 15_000

_ROUNDS_RIGHT_AFTER_COMPACTION = 15
_LEAST_REREAD_TOKENS = 1_000


class _Read(NamedTuple):
    result: ToolResult
    edits_before: int  # How often the agent had changed the file by then.


def find_repeated_reads(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each file that was read again and again while the model could still see the first read."""
    reads: dict[tuple[int, str], list[_Read]] = defaultdict(list)  # By the context that they share, and by path.
    edit_counts, contexts = Counter[str](), shared_contexts(workspace.session)
    for result in tool_results(workspace.block_sizes):
        path = result.block.target
        if result.block.action in (ToolAction.EDIT, ToolAction.WRITE):
            edit_counts.update((path, *result.block.more_targets))
        elif result.block.action is ToolAction.READ and not result.block.error:
            reads[contexts[result.round], path].append(_Read(result, edit_counts[path]))
    for (_, path), reads_of_file in reads.items():
        wasteful = _wasteful_series(reads_of_file)
        if wasteful:
            tokens = _tokens_of_repeats(wasteful)
            text = f"One file was read {len(wasteful)} times; the repeats took ~{tokens:,} tokens."
            sent = [read.round for read in wasteful if live_ref(workspace.block_sizes, read.round, read.block)]
            if len(sent) > 1:
                advice = f"Clear all but the last read: see {_rounds(sent[:-1])}."
            else:
                advice = "The repeats have left the context. Next time, tell the agent to read only what has changed."
            yield Finding("repeated_read", wasteful[-1].round, text, advice, tokens, subject=path)


def _rounds(numbers: list[int]) -> str:
    distinct = sorted(set(numbers))
    return f"round{'s' if len(distinct) > 1 else ''} {format_rounds(distinct)}"


def _wasteful_series(reads: list[_Read]) -> list[ToolResult]:
    """Return those reads of one file that repeat each other, the first included, or none if they are too few."""
    whole_reads = [read.result for read in reads if not read.result.block.partial]
    if len(whole_reads) >= _TOO_MANY_WHOLE_READS and _tokens_of_repeats(whole_reads) >= _COSTLY_REPEATS_TOKENS:
        return whole_reads
    # The text is not at hand here. Reads of the same length with no edit between them are taken to be identical.
    identical: dict[tuple[int, int], list[ToolResult]] = defaultdict(list)
    for read in reads:
        if read.result.block.partial:  # Two parts of one length need not be the same part.
            continue
        identical[read.result.block.size, read.edits_before].append(read.result)
    longest = max(identical.values(), key=len, default=[])
    return longest if len(longest) >= _TOO_MANY_IDENTICAL_READS else []


def _tokens_of_repeats(series: list[ToolResult]) -> int:
    return sum(result.tokens for result in series[1:])


def find_rereads_after_compaction(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each compaction right after which the agent read files again that it had read before it."""
    session = workspace.session
    # These are the last rounds of the stretches into which compactions divide the session.
    ends = [0, *(compaction.after_round for compaction in session.compactions), len(session.rounds)]
    for previous_end, compacted_after, next_end in zip(ends, ends[1:], ends[2:], strict=False):
        known_paths = {read.block.target for read in _reads_between(workspace, previous_end + 1, compacted_after)}
        last_round = min(compacted_after + _ROUNDS_RIGHT_AFTER_COMPACTION, next_end)
        later_reads = _reads_between(workspace, compacted_after + 1, last_round)
        rereads = [read for read in later_reads if read.block.target in known_paths]
        tokens = sum(read.tokens for read in rereads)
        if tokens >= _LEAST_REREAD_TOKENS:
            paths = list(dict.fromkeys(read.block.target for read in rereads))
            files = count_of(len(paths), "file")
            text = f"Right after a compaction, the agent read {files} again, for ~{tokens:,} tokens."
            advice = "Next time, compact between tasks, or keep the latest rounds when you compact."
            yield Finding("reread_after_compaction", rereads[0].round, text, advice, tokens, subject=", ".join(paths))


def _reads_between(workspace: Workspace, first_round: int, last_round: int) -> list[ToolResult]:
    results = tool_results(workspace.block_sizes, range(first_round, last_round + 1))
    return [result for result in results if result.block.action is ToolAction.READ]
