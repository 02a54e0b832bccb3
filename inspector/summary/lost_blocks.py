"""Turns the blocks and records that a compaction loses into losses, each with a weight of up to 10.

Every block gives a loss of its ordinary kind, such as a tool's result. Where it holds more than bulk, it gives a
weightier one as well: a skill, a decision, a conclusion, or the latest work.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from inspector.summary.accounting import RemovedBlock, RemovedRecord, ResultText
from inspector.summary.facts.gather import Facts
from inspector.summary.layout import Line
from inspector.summary.loss import Loss, LossKind, Weighed
from inspector.summary.lost_text import NotableText
from inspector.text import one_line
from inspector.transcript.model import BlockKind, Body
from inspector.transcript.session import Session

_EXCERPT_CHARS = 160
_LONG_EXCERPT_CHARS = 600
_MASKED_CHARS = 2_000  # An excerpt is cut from this much of a text, so that a credential at its end is seen whole.
_BULK_KINDS = {
    BlockKind.TEXT: LossKind.REPLY,
    BlockKind.SUMMARY: LossKind.SUMMARY,
    BlockKind.RESULT: LossKind.RESULT,
    BlockKind.CALL: LossKind.CALL,
    BlockKind.IMAGE: LossKind.IMAGE,
    BlockKind.THINKING: LossKind.THINKING,
}
_BULK_WEIGHTS = {LossKind.IMAGE: 3.0, LossKind.SUMMARY: 0.6, LossKind.REPLY: 0.5, LossKind.RESULT: 0.4}


class BlockWeigher:
    """Weighs the blocks that one compaction loses. `facts` are those of the rounds that the blocks are from."""

    def __init__(self, session: Session, facts: Facts, result: ResultText) -> None:
        self._session, self._facts, self._result = session, facts, result
        self._notable = NotableText(facts, result)

    def weigh(self, blocks: Iterable[RemovedBlock]) -> Iterator[Weighed]:
        """Yield the losses of each block. The user's messages are left to the caller, who knows their history."""
        unread_rounds: dict[LossKind, list[int]] = defaultdict(list)
        for removed in blocks:
            body = removed.body
            # A huge session has tens of thousands of these.
            if body is None and (kind := _BULK_KINDS.get(removed.block.kind)):
                unread_rounds[LossKind.IMAGE if removed.block.images else kind].append(removed.round)
                continue
            if removed.block.kind is BlockKind.USER and not (body and body.skills) and not removed.block.unknown_type:
                continue
            if body and body.skills:
                yield from self._skills(body, removed.round)
                continue
            if body and removed.block.kind is BlockKind.SUMMARY and not body.is_encrypted:
                frame = self._session.format.summary_frame  # The client's standing words around a summary are no loss.
                body = replace(
                    body, text="\n".join(line for line in body.text.split("\n") if not line.startswith(frame))
                )
                yield from self._lines_of_summary(body)
            else:
                yield self._as_bulk(removed)
            if body:
                yield from self._notable.losses_in(body, removed.round)
        for kind, rounds in unread_rounds.items():
            yield Weighed(Loss(kind, "", rounds[-1], count=len(rounds)), _BULK_WEIGHTS.get(kind, 0.2), tuple(rounds))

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
        is_unusual = block.kind is BlockKind.INJECTED and not is_routine and not (body and (body.report or body.plan))
        if is_unusual or block.unknown_type:
            kind, weight, chars = LossKind.UNKNOWN, 6, _LONG_EXCERPT_CHARS
        if body is None:
            return Weighed(Loss(kind, "", removed.round), weight)
        name = f"{block.tool} {one_line(block.target, 60)}" if block.kind is BlockKind.RESULT else block.tool
        name = name or block.unknown_type
        text = ": ".join(filter(None, [self._facts.quoter.mask(name).strip(), self._excerpt(body.text, chars)]))
        return Weighed(Loss(kind, text or "(its text is not recorded)", removed.round), weight)

    def _excerpt(self, text: str, chars: int) -> str:
        return one_line(self._facts.quoter.mask(text[:_MASKED_CHARS]), chars)
