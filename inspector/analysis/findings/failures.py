"""Finds failures: a tool that fails again and again, a compaction that the client could not do, and API errors.

A *round* is one API request with its reply and tool results. A *compaction* replaces older rounds with a summary.
"""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.failing_loops import failing_loops
from inspector.analysis.findings.finding import Finding
from inspector.analysis.findings.tool_results import tool_results
from inspector.compaction.workspace import Workspace
from inspector.integrity.failed_requests import last_answer_line, read_failures
from inspector.quantities import count_of
from inspector.transcript.model import Block, BlockKind, Entry, is_round


class _Notices(NamedTuple):
    """The errors and other messages that the client recorded with one round. A block's `target` is its text."""

    round: int
    context_tokens: int  # The size of that round's request.
    blocks: list[Block]
    entries: tuple[Entry, ...]  # All the records of that round.


def find_failing_loops(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each stretch of rounds in which one tool kept failing."""
    block_sizes = workspace.block_sizes
    for tool, rounds in failing_loops(workspace.session):
        failures = list(tool_results(block_sizes, rounds))
        tokens = sum(block_sizes.history[number].tokens for number in rounds)
        text = f"One tool failed {len(failures)} times in a row, to round {rounds[-1]}, for ~{tokens:,} tokens."
        advice = f"Drop rounds {rounds[0]}–{rounds[-1]} if it was a dead end."
        if rounds[-1] not in workspace.session.live_items:
            advice = "Those rounds have since left the context. Next time, interrupt a tool that keeps failing."
        yield Finding("failing_loop", rounds[0], text, advice, tokens, subject=f"{tool} {failures[-1].block.target}")


def find_failed_compactions(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each round at which the client reported that its own compaction had failed."""
    is_failed_compaction = workspace.session.format.is_failed_compaction
    for notices in _notices_by_round(workspace):
        messages = [block.target for block in notices.blocks if is_failed_compaction(block.target)]
        if messages:
            text = f"The client's compaction failed, at {notices.context_tokens:,} tokens."
            advice = "The offline summariser has no limit on length: split here instead."
            if any(
                compaction.entry.line > notices.entries[-1].line or compaction.after_round >= notices.round
                for compaction in workspace.session.compactions
            ):
                advice = "There is nothing to do now: a later compaction worked."
            yield Finding("failed_compaction", notices.round, text, advice, notices.context_tokens, subject=messages[0])


def find_api_errors(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each round at which the API answered with an error, other than to a compaction."""
    session = workspace.session
    is_failed_compaction, answer_line = session.format.is_failed_compaction, last_answer_line(session)
    for notices in _notices_by_round(workspace):
        entries = [
            entry
            for entry in notices.entries
            if any(block.kind is BlockKind.ERROR and not is_failed_compaction(block.target) for block in entry.blocks)
        ]
        failures = read_failures(session, entries)
        if not failures:
            continue
        # A refusal of the conversation matters more than an outage beside it.
        worst = next((failure for failure in reversed(failures) if failure.cause.may_lie_in_session), failures[-1])
        size = f" of {notices.context_tokens:,} tokens" if notices.context_tokens else ""
        text = f"{count_of(len(failures), 'request')}{size} failed with an API error."
        if worst.cause.may_lie_in_session and worst.entry.line < answer_line:
            text += " A later one was answered."
        subject = worst.entry.blocks[0].target
        yield Finding("api_error", notices.round, text, worst.cause.advice, notices.context_tokens, subject=subject)


def _notices_by_round(workspace: Workspace) -> Iterator[_Notices]:
    """Yield the client's notices in file order. Those that are outside any round go with the round before them."""
    context_sizes = workspace.block_sizes.curve
    number = 1
    for item in workspace.session.recorded:
        if is_round(item.key):
            number = item.key
        blocks = [block for block in item.blocks if block.kind in (BlockKind.ERROR, BlockKind.INJECTED)]
        if blocks:
            yield _Notices(number, context_sizes[number - 1] if context_sizes else 0, blocks, item.entries)
