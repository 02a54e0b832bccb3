"""Turns the blocks and records that a compaction loses into losses, each with a weight of up to 10.

Every block gives a loss of its ordinary kind, such as a tool's result. Where it holds more than bulk, it gives a
weightier one as well: a skill, a piece of prose that states a decision or a conclusion, or a recent edit or output.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.summary.accounting import RemovedBlock, RemovedRecord, ResultText
from inspector.summary.facts import shell
from inspector.summary.facts.gather import Facts
from inspector.summary.facts.names import base_name
from inspector.summary.facts.worth import DECISION, pieces_of, worth_of
from inspector.summary.layout import Line, sentences
from inspector.summary.loss import Loss, LossKind
from inspector.text import one_line
from inspector.transcript.model import BlockKind, Body, ToolAction
from inspector.transcript.session import Session

_EXCERPT_CHARS = 160
_LONG_EXCERPT_CHARS = 600
_MASKED_CHARS = 2_000  # An excerpt is cut from this much of a text, so that a credential at its end is seen whole.
_LEAST_SHARE = 0.1  # A text that counts for less is not searched for conclusions.
_LEAST_WORTH = 1.5  # A piece of prose that says less is only counted with its reply.
_SHORTEST_CONCLUSION_CHARS = 60
_SHORTEST_WORK_CHARS = 120  # A shorter edit or output is not worth a line of its own.
_LEAST_FRESHNESS = 0.3  # Older edits and outputs are only counted.
_PROSE_KINDS = (BlockKind.TEXT, BlockKind.SUMMARY, BlockKind.THINKING)
_COMMAND_ACTIONS = (ToolAction.RUN, ToolAction.SEARCH, ToolAction.FETCH)
_BULK_KINDS = {
    BlockKind.TEXT: LossKind.REPLY,
    BlockKind.SUMMARY: LossKind.SUMMARY,
    BlockKind.RESULT: LossKind.RESULT,
    BlockKind.CALL: LossKind.CALL,
    BlockKind.IMAGE: LossKind.IMAGE,
    BlockKind.THINKING: LossKind.THINKING,
}
_BULK_WEIGHTS = {LossKind.IMAGE: 3.0, LossKind.SUMMARY: 0.6, LossKind.REPLY: 0.5, LossKind.RESULT: 0.4}


class Weighed(NamedTuple):
    """A loss, with a judgement of how likely it is to be needed and how hard it would be to find again."""

    loss: Loss
    weight: float


class BlockWeigher:
    """Weighs the blocks that one compaction loses. `facts` are those of the rounds that the blocks are from."""

    def __init__(self, session: Session, facts: Facts, result: ResultText) -> None:
        self._session, self._facts, self._result = session, facts, result

    def weigh(self, blocks: Iterable[RemovedBlock]) -> Iterator[Weighed]:
        """Yield the losses of each block. The user's messages are left to the caller, who knows their history."""
        for removed in blocks:
            body = removed.body
            if removed.block.kind is BlockKind.USER and not (body and body.skills):
                continue
            if body and body.skills:
                yield from self._skills(body, removed.round)
                continue
            if body and removed.block.kind is BlockKind.SUMMARY and not body.is_encrypted:
                yield from self._lines_of_summary(body)
            else:
                yield self._as_bulk(removed)
            if body and (body.report or removed.block.kind in _PROSE_KINDS):
                yield from self._telling_pieces(body, removed.round)
            elif body and self._facts.freshness(removed.round) >= _LEAST_FRESHNESS:
                yield from self._recent_work(self._facts.quoter.cleaned(body), removed.round)

    def weigh_records(self, records: Iterable[RemovedRecord]) -> Iterator[Weighed]:
        """Yield a loss for each record of an unknown type."""
        for record in records:
            text = f"A record of the unknown type {record.type}: {self._excerpt(record.text, _LONG_EXCERPT_CHARS)}"
            yield Weighed(Loss(LossKind.UNKNOWN, text, record.round), 4)

    def _skills(self, body: Body, round_number: int) -> Iterator[Weighed]:
        for skill in body.skills:
            if not self._result.holds(skill.content):
                is_shortened = self._result.holds(skill.content[:_EXCERPT_CHARS].rpartition(" ")[0])
                what = "The end of the skill" if is_shortened else "The skill"
                text = f"{what} {skill.name}: {self._excerpt(skill.content, _LONG_EXCERPT_CHARS)}"
                yield Weighed(Loss(LossKind.SKILL, text, round_number), 8)

    def _lines_of_summary(self, body: Body) -> Iterator[Weighed]:
        """Yield each lost line apart, because the new summary takes over most of an earlier one."""
        for line in dict.fromkeys(body.text.split("\n")):
            if not Line(line, is_fenced=False).is_layout and not self._result.holds(line):
                text = self._excerpt(line.removeprefix("- "), _LONG_EXCERPT_CHARS)
                yield Weighed(Loss(LossKind.SUMMARY, text, 0), _BULK_WEIGHTS[LossKind.SUMMARY])

    def _as_bulk(self, removed: RemovedBlock) -> Weighed:
        block, body = removed.block, removed.body
        kind = LossKind.IMAGE if block.images else _BULK_KINDS.get(block.kind, LossKind.NOTE)
        weight, chars = _BULK_WEIGHTS.get(kind, 0.2), _EXCERPT_CHARS
        is_routine = block.tool in (*self._session.format.routine_notes, "reminder")
        if block.kind is BlockKind.INJECTED and not is_routine and not (body and (body.report or body.plan)):
            kind, weight, chars = LossKind.UNKNOWN, 6, _LONG_EXCERPT_CHARS
        if body is None:
            return Weighed(Loss(kind, "", removed.round), weight)
        name = f"{block.tool} {one_line(block.target, 60)}" if block.kind is BlockKind.RESULT else block.tool
        text = ": ".join(filter(None, [self._facts.quoter.mask(name).strip(), self._excerpt(body.text, chars)]))
        return Weighed(Loss(kind, text or "(its text is not recorded)", removed.round), weight)

    def _telling_pieces(self, body: Body, round_number: int) -> Iterator[Weighed]:
        """Yield the lost pieces of a text that state a decision or a conclusion, at 2 to 7.5."""
        body = self._facts.quoter.cleaned(body)
        freshness = self._facts.freshness(round_number)
        if body.block.kind is BlockKind.THINKING:  # A thought is soon overtaken, or else said aloud.
            share = 0.7 * freshness
        else:
            share = (0.4 if body.report or body.block.kind is BlockKind.SUMMARY else 1) * freshness**0.3
        for piece in pieces_of(body.report or body.text) if share >= _LEAST_SHARE else ():
            if len(piece) < _SHORTEST_CONCLUSION_CHARS or (worth := worth_of(piece)) < _LEAST_WORTH:
                continue
            missing = [sentence for sentence in sentences(piece) if not self._result.holds(sentence)]
            if sum(map(len, missing)) * 2 > len(piece):
                kind = LossKind.DECISION if DECISION.search(piece) else LossKind.CONCLUSION
                weight = 2 + min(worth * share, 5.5)
                yield Weighed(Loss(kind, self._facts.quoter.mask(piece), round_number), weight)

    def _recent_work(self, body: Body, round_number: int) -> Iterator[Weighed]:
        """Yield what an edit inserted or a command printed, at 2 to 5."""
        block, freshness = body.block, self._facts.freshness(round_number)
        inserted = [
            line for change in body.changes for line in change.new.split("\n") if line not in (change.old or "")
        ]
        if block.kind is BlockKind.CALL and inserted:
            kind, source, content = LossKind.EDIT, f"{base_name(block.target)} got", "\n".join(inserted)
        elif block.kind is BlockKind.RESULT and block.action in _COMMAND_ACTIONS and not body.declined:
            kind, source, content = LossKind.OUTPUT, f"`{one_line(block.target, 80)}` printed", body.text
            if block.action is ToolAction.RUN and shell.is_check(block.target):
                if not block.error:  # The verdict says all there is to say about a check that passed.
                    return
                content = content[-_LONG_EXCERPT_CHARS:].partition("\n")[2]
        else:
            return
        if len(content) >= _SHORTEST_WORK_CHARS and not self._result.holds(content[:_MASKED_CHARS]):
            text = f"{self._facts.quoter.mask(source)}: {self._excerpt(content, _LONG_EXCERPT_CHARS)}"
            yield Weighed(Loss(kind, text, round_number), 1 + 4 * freshness)

    def _excerpt(self, text: str, chars: int) -> str:
        return one_line(self._facts.quoter.mask(text[:_MASKED_CHARS]), chars)
