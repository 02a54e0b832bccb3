"""Finds the text that a session's requests carried needlessly, and which requests carried it.

A *round* is one API request with its reply and tool results, and its *context* is all that the model read for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from inspector.analysis.cache_misses import inputs_of
from inspector.analysis.failing_loops import failing_loops
from inspector.analysis.waste.causes import LARGE_RESULT_TOKENS
from inspector.tokens.block_sizes import MOST_TIMES_THE_ESTIMATE
from inspector.tokens.estimator import Estimator
from inspector.tokens.size import true_output
from inspector.transcript.model import Block, BlockKind, Round, ToolAction
from inspector.transcript.session import Session

_LEAST_REPEATED_CHARS = 800  # A shorter result may be the client's note that the file has not changed.
_LEAST_CLEARING_TOKENS = 1_000  # A context that falls by less has only lost a reminder.
_RESULT, _READ, _CHANGES = BlockKind.RESULT, ToolAction.READ, (ToolAction.EDIT, ToolAction.WRITE)


@dataclass(slots=True, eq=False)
class Needless:
    """A stretch of a context that the session could have done without."""

    kind: str  # a key of `CAUSES`
    round: int  # the round that made the call
    block: Block  # the result
    tokens: int
    first_request: int  # the round that first sent it
    end: int  # where it ends, on the scale of `Request.end`
    earlier: "Needless | None"  # the stretch before it in the same context


class Request(NamedTuple):
    """The needless text in one round's context."""

    previous: int  # the round that it went on from, or 0
    inherits: bool  # It holds all the results that that round held.
    end: int  # how much the context has grown since it began. Unlike its size, this never falls.
    latest: Needless | None  # the last stretch, which leads to all the others
    tokens: int  # of them all


def needless_by_request(session: Session) -> list[Request]:
    """Return one `Request` for each round, at the index of the round's number. Index 0 is a blank."""
    previous_of = [0, *(_round_before(session, round_) for round_ in session.rounds)]
    retries = {number for loop in failing_loops(session) for number in loop.rounds[1:]}
    after_clearing = {micro.after_round + 1 for micro in session.microcompactions}
    estimator = Estimator.for_model(session.model)
    requests = [Request(0, False, 0, None, 0)]
    reads: dict[str, tuple[int, int]] = {}  # For each file that the context holds whole: its size, and the round.
    for round_ in session.rounds:
        number, previous = round_.number, previous_of[round_.number]
        source, before = session.rounds[previous - 1], requests[previous]
        context, context_before = session.contexts[number - 1], session.contexts[previous - 1]
        growth = context - context_before if context and context_before else None
        if (
            not previous
            or source.reply.compactions_before != round_.reply.compactions_before
            or number in after_clearing
            or 0 < context < before.tokens
            or (
                growth is not None
                and -growth >= _LEAST_CLEARING_TOKENS
                and not is_dropped_thinking(session, round_, -growth)
            )
        ):
            # The file does not say which results are left, so none is charged any longer.
            requests.append(Request(previous, False, 0, None, 0))
            reads = {}
            continue
        if previous != number - 1:  # A rewind takes the reads of the abandoned rounds out of the context.
            for abandoned in _abandoned_rounds(requests, number - 1, previous):
                _forget_reads(session.rounds[abandoned - 1], reads)
        latest, total, end = before.latest, before.tokens, before.end + max(growth or 0, 0)
        if suspects := _suspects(source, reads, previous in retries):
            scale = _scale(session, source, round_, growth, estimator)
            position = before.end
            for kind, block in suspects:
                tokens = int(_estimate(kind, block, source, estimator) * scale)
                tokens -= LARGE_RESULT_TOKENS if kind == "large_result" else 0
                tokens = min(tokens, context - total) if context else tokens
                if tokens > 0:
                    position, total = position + tokens, total + tokens
                    latest = Needless(kind, previous, block, tokens, number, position, latest)
            end = max(end, position)
        requests.append(Request(previous, True, end, latest, total))
    return requests


def shared_contexts(session: Session) -> list[int]:
    """Return a number for each round, at the index of the round's own. Index 0 is a blank.

    Of two rounds with the same number, the later one still held the results of the earlier. A compaction, a clearing
    or a rewind between them gives them different numbers.
    """
    requests = needless_by_request(session)
    numbers = [0] * len(requests)
    for number in range(len(requests) - 1, 0, -1):
        numbers[number] = numbers[number] or number
        request = requests[number]
        if request.inherits and not numbers[request.previous]:
            numbers[request.previous] = numbers[number]
    return numbers


def _round_before(session: Session, round_: Round) -> int:
    parent = session.by_id.get(round_.reply.lines[0].parent or "")
    if parent and parent.reply and parent.reply.number < round_.number:  # This is the usual case, and needs no walk.
        return parent.reply.number
    return session.round_before(round_.number)


def _abandoned_rounds(requests: list[Request], left: int, resumed: int) -> Iterator[int]:
    """Yield the rounds in the context of `left` that are not in that of `resumed`. Both go back only to their fork."""
    while left and left != resumed:
        if left > resumed:
            yield left
            left = requests[left].previous if requests[left].inherits else 0
        else:
            resumed = requests[resumed].previous if requests[resumed].inherits else 0


def _forget_reads(round_: Round, reads: dict[str, tuple[int, int]]) -> None:
    """Take out of `reads` the files that the context has held since this round."""
    for entry in round_.reply.results:
        for block in entry.blocks:
            if block.target in reads and reads[block.target][1] == round_.number:
                del reads[block.target]


def is_dropped_thinking(session: Session, round_: Round, fall: int) -> bool:
    """Return whether a fall can be the last turn's thinking, which some models no longer read after a new prompt."""
    if round_.prompt is None or round_.turn < 2:
        return False
    last_turn = session.rounds[session.turn_starts[round_.turn - 2] - 1 : round_.number - 1]
    return fall <= sum(
        each.usage.output
        for each in last_turn
        if each.usage and any(block.kind is BlockKind.THINKING for line in each.reply.lines for block in line.blocks)
    )


def _suspects(round_: Round, reads: dict[str, tuple[int, int]], is_retry: bool) -> list[tuple[str, Block]]:
    """Return the round's results that may be needless, each with one cause, and bring `reads` up to date."""
    suspects = []
    for entry in round_.reply.results:
        for block in entry.blocks:
            if block.kind is not _RESULT:
                continue
            is_repeat = False
            if block.action in _CHANGES:
                for path in (block.target, *block.more_targets):
                    reads.pop(path, None)
            elif block.action is _READ and block.size >= _LEAST_REPEATED_CHARS and not (block.partial or block.error):
                # The text is not at hand. Whole reads of the same length with no edit between are taken to be equal.
                size, first_round = reads.get(block.target, (0, 0))
                is_repeat = size == block.size and bool(block.target)
                reads[block.target] = block.size, first_round if is_repeat else round_.number
            if is_retry:
                suspects.append(("failing_loop", block))
            elif is_repeat:
                suspects.append(("repeated_read", block))
            elif (
                block.size > LARGE_RESULT_TOKENS and block.action is not ToolAction.ASK
            ):  # A token is a character or more.
                suspects.append(("large_result", block))
    return suspects


def _estimate(kind: str, result: Block, round_: Round, estimator: Estimator) -> int:
    """Estimate a needless result. A failed retry has its call counted too."""
    blocks = [result]
    if kind == "failing_loop":
        blocks += [block for line in round_.reply.lines for block in line.blocks if block.call_id == result.call_id]
    return sum(map(estimator.block, blocks))


def _scale(session: Session, source: Round, round_: Round, growth: int | None, estimator: Estimator) -> float:
    """Return the factor that makes the estimates between two requests add up to the measured growth."""
    if growth is None:
        return 1
    reply = sum(estimator.block(block) for line in source.reply.lines for block in line.blocks)
    output = true_output(source.usage, reply) if source.usage else None
    entries = (*source.reply.results, *inputs_of(session, round_))
    estimated = (output or reply) + sum(estimator.block(block) for entry in entries for block in entry.blocks)
    return min(max(growth, 0) / max(estimated, 1), MOST_TIMES_THE_ESTIMATE)
