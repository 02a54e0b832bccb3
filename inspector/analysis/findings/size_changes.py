"""Finds sudden changes in the size of the context: spikes, unexplained drops, and compactions in quick succession.

A *round* is one API request with its reply and tool results, and its *context* is all that the model read for it. A
*compaction* replaces the older part of the context with a summary.
"""

from collections.abc import Iterator
from itertools import pairwise

from inspector.analysis.drops import silent_drops
from inspector.analysis.findings.finding import Finding
from inspector.analysis.findings.tool_results import live_ref
from inspector.analysis.waste.needless import is_dropped_thinking
from inspector.compaction.workspace import Workspace
from inspector.quantities import count_of
from inspector.tokens.block_sizes import BlockSizes, SizedItem
from inspector.transcript.model import BlockKind, is_round

# A spike is a round that adds at least this many tokens, and at least this many times as much as the median round.
_SPIKE_TOKENS = 15_000
_SPIKE_TIMES_MEDIAN = 5
_QUICK_COMPACTION_ROUNDS = 15  # A compaction within this many rounds of the last one is too soon.

# How a finding names a block of the conversation. Kinds other than these and tool results come from the client.
_BLOCK_NAMES = {
    BlockKind.USER: "a prompt",
    BlockKind.TEXT: "the reply",
    BlockKind.THINKING: "thinking",
    BlockKind.CALL: "one tool call",
    BlockKind.IMAGE: "an image",
    BlockKind.COMMAND: "a command that you ran",
}
_NEXT_TIME = {
    BlockKind.USER: " Next time, put a long text in a file, which the agent can search.",
    BlockKind.THINKING: " Next time, lower the thinking effort if the work is routine.",
}


def find_spikes(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each round that added far more tokens than is usual in this session."""
    rounds = [item for item in workspace.block_sizes.history.values() if is_round(item.key)]
    if not rounds:
        return
    median = sorted(item.tokens for item in rounds)[len(rounds) // 2]
    threshold = max(_SPIKE_TOKENS, _SPIKE_TIMES_MEDIAN * median)
    for item in rounds:
        if item.tokens < threshold or not item.blocks:
            continue
        if item.unseen <= item.tokens / 2:  # `unseen` tokens were measured, but no block of the file explains them.
            yield _spike_from_blocks(item, workspace.block_sizes)
        elif workspace.session.round_before(item.key):  # In a first round, such tokens are the system prompt.
            text = f"One round added {item.tokens:,} tokens, most of which the file does not show."
            advice = "Nothing can be cleared here. The client may have loaded tools, skills or files then."
            yield Finding("spike", item.key, text, advice, item.tokens)


def _spike_from_blocks(item: SizedItem, block_sizes: BlockSizes) -> Finding:
    """Describe a round that is a spike by its largest block."""
    tokens = max(item.sizes)
    largest = item.blocks[item.sizes.index(tokens)]
    remedy, next_time, subject = "Summarise this round to free the room.", "", ""
    if largest.kind is BlockKind.RESULT:
        results = sum(block.kind is BlockKind.RESULT for block in item.blocks)
        place = "one tool result" if results == 1 else f"the largest of {results} tool results"
        remedy = "Clear that result, which is still in the context."
        next_time = " Next time, ask for a line range or filtered output."
        subject = f"{largest.tool} {largest.target}"
    elif largest.kind in _BLOCK_NAMES:
        place = _BLOCK_NAMES[largest.kind]
        next_time = _NEXT_TIME.get(largest.kind, "")
    else:
        place = "a skill's instructions" if largest.has_skills else "text that the client added"
        if not largest.has_skills:
            tokens = _injected_tokens(item)  # It comes in many pieces, as after a compaction, so all of them count.
    if not live_ref(block_sizes, item.key, largest):
        remedy = "It has since left the context."
    text = f"One round added {item.tokens:,} tokens, ~{tokens:,} of them in {place}."
    return Finding("spike", item.key, text, remedy + next_time, item.tokens, subject=subject)


def _injected_tokens(item: SizedItem) -> int:
    return sum(
        tokens
        for block, tokens in zip(item.blocks, item.sizes, strict=True)
        if block.kind not in _BLOCK_NAMES and block.kind is not BlockKind.RESULT
    )


def find_context_drops(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each round at which the client sent much less than before, without having compacted."""
    session = workspace.session
    # A microcompaction is the client's own record that it cleared old tool results.
    cleared = {record.after_round + 1: record.tokens_saved for record in session.microcompactions}
    for number, tokens in silent_drops(session).items():
        advice = "The model may have lost old results or thinking. Repeat anything that it seems to have forgotten."
        if number in cleared:
            cause = f"the client cleared old tool results, {cleared[number]:,} tokens by its own count"
        elif is_dropped_thinking(session, session.rounds[number - 1], tokens):
            cause = "that is probably the last turn's thinking, which some models stop reading at a new prompt"
            advice = "There is nothing to do."
        else:
            cause = "no compaction is recorded"
        if number not in session.live_items:
            advice = "There is nothing to do now: that round has since left the context."
        yield Finding("context_drop", number, f"The context fell by {tokens:,} tokens; {cause}.", advice, tokens)


def find_quick_compactions(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each compaction that came soon after the last one, unless the user asked for it."""
    for first, second in pairwise(workspace.session.compactions):
        rounds_between = second.after_round - first.after_round
        if rounds_between <= _QUICK_COMPACTION_ROUNDS and second.trigger != "manual":
            text = f"Compacted again after only {count_of(rounds_between, 'round')}, at {second.pre_tokens:,} tokens."
            advice = "See the largest items of this round. If they are needed, split the task or use a larger window."
            yield Finding("quick_compactions", max(second.after_round, 1), text, advice, second.pre_tokens)
