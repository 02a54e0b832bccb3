"""Finds in a removed block the text that a person would want back: decisions, conclusions and the latest work.

Only what the result lacks is given, and one block gives at most one loss. Weights run up to 7.5. Most rise with
*freshness*, which is 1 for the last of the removed rounds and falls towards 0 with age. The *open turn* is the work
since the user last spoke, as long as the assistant has not reported on it.
"""

from collections.abc import Iterator

from inspector.summary.accounting import ResultText
from inspector.summary.facts import shell
from inspector.summary.facts.failures import up_to_failed_assertion
from inspector.summary.facts.gather import Facts
from inspector.summary.facts.names import base_name, names_in
from inspector.summary.facts.worth import DECISION, pieces_of, worth_of
from inspector.summary.layout import sentences
from inspector.summary.loss import Loss, LossKind, Weighed
from inspector.text import one_line
from inspector.transcript.model import BlockKind, Body, ToolAction

_LOSS_CHARS = 700
_SEARCHED_CHARS = 20_000
_SHORTEST_CHARS = 80  # A shorter text is not worth a line of its own.
_QUOTED_START_CHARS = 100  # A text counts as quoted if the result has this much of its start.
_LEAST_WORTH = 1.4  # A piece of prose that says less is only counted with its block.
_LEAST_SHARE = 0.12  # A text that counts for less than this, by its kind and age, is likewise only counted.
_LEAST_FRESHNESS = 0.35  # Older work, even in the open turn, is only counted.
_TOPIC_CALLS = 6  # The names in so many of the last calls tell what the work is about.
_LOOKUPS = (ToolAction.RUN, ToolAction.SEARCH, ToolAction.FETCH, ToolAction.READ)


class NotableText:
    """Looks into the blocks that one compaction loses. `facts` are those of the rounds that the blocks are from."""

    def __init__(self, facts: Facts, result: ResultText) -> None:
        self._facts, self._result = facts, result
        recent, calls = facts.recent, list(facts.recent.calls.values())
        self._closing_rounds = {remark.round for remark in recent.remarks if remark.ends_turn}
        self._open_turn_start = max(recent.turn_start, max(self._closing_rounds, default=0) + 1)
        self._last_edits = {call.target: call.round for call in calls if call.changed_a_file}
        self._topics = {name for call in calls[-_TOPIC_CALLS:] for name in names_in(call.target[:_LOSS_CHARS])}

    def losses_in(self, body: Body, round_number: int) -> Iterator[Weighed]:
        """Yield the notable loss of this block, if it has one."""
        kind, freshness = body.block.kind, self._facts.freshness(round_number)
        is_current = round_number >= self._open_turn_start and freshness >= _LEAST_FRESHNESS
        plan_file = self._facts.recent.plan_file
        if body.report:
            is_news = round_number >= self._open_turn_start  # Otherwise the assistant has told what it took from it.
            yield from self._prose(body, round_number, (0.7 if is_news else 0.3) * freshness, "An agent reported: ")
        elif kind is BlockKind.TEXT:  # A remark in mid-turn is soon overtaken, and the turn's report is what lasts.
            share = freshness**0.3 if round_number in self._closing_rounds else 0.7 * freshness
            yield from self._prose(body, round_number, share)
        elif kind is BlockKind.SUMMARY:
            yield from self._prose(body, round_number, 0.15)
        elif kind is BlockKind.THINKING and is_current:
            yield from self._prose(body, round_number, 0.4 * freshness**2, source="Only thought: ")
        elif (
            kind is BlockKind.CALL
            and plan_file
            and (plan_file.round, plan_file.about) == (round_number, body.block.target)
        ):
            missing = self._missing_pieces(self._facts.quoter.mask(plan_file.text))
            if missing:
                yield self._loss(
                    LossKind.PLAN, f"From {base_name(plan_file.about)}: {_best_of(missing)}", round_number, 7
                )
        elif kind is BlockKind.CALL and is_current:
            yield from self._edit(body, round_number, 1 + 3 * freshness)
        elif kind is BlockKind.RESULT and is_current and body.block.action in _LOOKUPS and not body.declined:
            yield from self._output(body, round_number, 1 + 4 * freshness)

    def _prose(self, body: Body, round_number: int, share: float, source: str = "") -> Iterator[Weighed]:
        if share < _LEAST_SHARE:
            return
        body = self._facts.quoter.cleaned(body)
        missing = [piece for piece in self._missing_pieces(body.report or body.text) if worth_of(piece) >= _LEAST_WORTH]
        text = _best_of(missing)
        if len(text) >= _SHORTEST_CHARS:
            kind = LossKind.DECISION if DECISION.search(text) else LossKind.CONCLUSION
            worth = sum(sorted(map(worth_of, missing))[-3:])
            yield self._loss(kind, source + text, round_number, 1 + share * min(worth, 6.5))

    def _missing_pieces(self, text: str) -> list[str]:
        """Return the paragraphs and list items of which the result lacks more than half."""
        missing = []
        for piece in pieces_of(text[:_SEARCHED_CHARS]):
            lacking = [sentence for sentence in sentences(piece) if not self._result.holds(sentence)]
            if sum(map(len, lacking)) * 2 > len(piece):
                missing.append(piece)
        return missing

    def _edit(self, body: Body, round_number: int, weight: float) -> Iterator[Weighed]:
        """Yield what the last edit of a file inserted. An earlier one may have been undone."""
        if self._last_edits.get(body.block.target) != round_number:
            return
        changes = self._facts.quoter.cleaned(body).changes
        lines = [line for change in changes for line in change.new.split("\n") if line not in (change.old or "")]
        inserted = "\n".join(lines)[:_SEARCHED_CHARS]
        if len(inserted) >= _SHORTEST_CHARS and not self._is_quoted(inserted):
            yield self._loss(LossKind.EDIT, f"{base_name(body.block.target)} got: {inserted}", round_number, weight)

    def _output(self, body: Body, round_number: int, weight: float) -> Iterator[Weighed]:
        """Yield what a call found out since the last edit. What it printed before that may no longer hold."""
        block = body.block
        is_check = block.action is ToolAction.RUN and shell.is_check(block.target)
        if round_number < max(self._last_edits.values(), default=0) or (is_check and not block.error):
            return
        output = self._facts.quoter.cleaned(body).text
        if len(output) < _SHORTEST_CHARS or self._result.holds(output):
            return
        lines = output[-_SEARCHED_CHARS:].split("\n")
        on_topic = [line for line in lines if any(topic in line for topic in self._topics)]
        if is_check:
            lines = up_to_failed_assertion(lines)
        elif block.action is not ToolAction.READ and len(output) > 2 * _LOSS_CHARS:
            lines = on_topic or lines
        elif on_topic and block.action is ToolAction.READ:
            lines = lines[lines.index(on_topic[0]) :]
        excerpt = " ".join(self._facts.quoter.mask("\n".join(lines)).split())
        if block.action is ToolAction.RUN and len(excerpt) > _LOSS_CHARS:  # The news of a log stands at its end.
            excerpt = f"…{excerpt[-_LOSS_CHARS:]}"
        subject = base_name(block.target) if block.action is ToolAction.READ else self._facts.quoter.mask(block.target)
        yield self._loss(
            LossKind.OUTPUT, f"{block.tool} `{one_line(subject, 70)}` gave: {excerpt}", round_number, weight
        )

    def _is_quoted(self, text: str) -> bool:
        start = " ".join(text[: 4 * _QUOTED_START_CHARS].split())[:_QUOTED_START_CHARS]
        return self._result.holds(start.rpartition(" ")[0] or start)

    def _loss(self, kind: LossKind, text: str, round_number: int, weight: float) -> Weighed:
        # It is masked before the cut, which may fall in a key.
        masked = self._facts.quoter.mask(text[: 4 * _LOSS_CHARS])
        return Weighed(Loss(kind, one_line(masked, _LOSS_CHARS + 100), round_number), weight)


def _best_of(pieces: list[str]) -> str:
    """Join the pieces that say most, in their own order, as far as they fit into one loss."""
    chosen: list[int] = []
    chars = 0
    for position in sorted(range(len(pieces)), key=lambda at: -worth_of(pieces[at])):
        if not chosen or chars + len(pieces[position]) <= _LOSS_CHARS:
            chosen.append(position)
            chars += len(pieces[position])
    return " […] ".join(pieces[position] for position in sorted(chosen))
