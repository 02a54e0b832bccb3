"""Proposes the content of section 5 of an offline summary, which tells in order what was found and decided.

The story quotes *pieces*, of a paragraph or less, from the assistant's remarks and thinking, and from subagents'
reports. Between them stand the user's messages in brief, the options that the user chose between, and the commits. The
pieces that say most are offered first, and all are shown in the order of time, so that a guess is followed by its
refutation.
"""

import re
from collections.abc import Iterator
from itertools import count

from inspector.summary.facts.recent_activity import Prose
from inspector.summary.facts.worth import announces_cause, pieces_of, worth_of
from inspector.summary.layout import Label
from inspector.summary.offline.budget import Offer
from inspector.summary.offline.material import BRIEF_ANSWER_CHARS, Material
from inspector.summary.sections import CURRENT_WORK, SOLVING
from inspector.text import one_line

_MOST_REMARKS = 400  # Only so many of the latest are looked at.
_MOST_THOUGHTS = 30
_SHORTEST_PIECE_CHARS = 25
_PLAIN_PIECE_CHARS = 300
_OPTION = re.compile(r"(?:[^:]{0,60}: )?(?:Option )?\(?[1-9A-D][.):] ")  # It may stand under a heading.
_FOCUS_WORD = re.compile(r"\w{4,}")  # A word of the user's instructions for the summary. Shorter ones say too little.
_AGEING = 0.3  # Freshness counts to this power, because a finding stays true for longer than other facts do.
_OLD_LISTS = (Label.STORY, Label.OUTCOMES, Label.FINDINGS, Label.REPORTS, Label.COMMITS)

# The scores of entries that are not judged by their words. Most pieces score from 0 to 6.
_LANDMARK = 7  # A message of the user's, a choice, or a commit.
_OPENING_OF_A_REPORT = 3  # The assistant's last remark of a turn opens with the result.
_OFFERED_OPTION = 4
_STATED_CAUSE = 2.5
_RECENT_REMARK = 1.5  # Whatever was said lately tells something of the state.
_FOCUS = 5  # For each word of the user's instructions.
_LEAST_SCORE = 0.6
_LEAST_WORTH_OF_A_THOUGHT = 2.2
_EARLIER_SHARE = 0.5  # An entry of an earlier summary counts this much.

# Within one round, the user speaks first, then the assistant, and then come the results of its calls.
_PROMPT, _THOUGHT, _REPLY, _RESULT = 0.0, 0.05, 0.1, 0.2

_LONG_AGO = 10**9  # An order lower by this much precedes that of any entry of an earlier summary.

_Scored = tuple[float, Offer]


class Story:
    """Scores the entries that section 5 could have."""

    def __init__(self, material: Material) -> None:
        self._material, self._facts, self._recent = material, material.facts, material.facts.recent
        self._focus_words = set(_FOCUS_WORD.findall(material.request.instructions.lower()))
        self._passage_numbers = count(1)

    def offers(self) -> Iterator[Offer]:
        """Offer the entries, the best first."""
        scored = [*self._landmarks(), *self._remarks(), *self._thoughts(), *self._reports()]
        first_newer_round = self._facts.last_round_before_summary + 1
        scored = [
            (score, offer._replace(order=offer.order - _LONG_AGO) if 1 <= offer.order < first_newer_round else offer)
            for score, offer in scored
        ]
        scored += [*self._from_earlier_summaries(), *self._from_overtaken_rounds()]
        for _, offer in sorted(scored, key=lambda entry: (-entry[0], -entry[1].order)):
            yield offer

    def _landmarks(self) -> Iterator[_Scored]:
        entries = [
            (
                f"User: “{one_line(request.text, 90)}”",
                request.round + (_RESULT if request.typed_during_calls else _PROMPT),
            )
            for request in self._recent.requests
            if request.round
        ]
        for choice in self._recent.choices:
            answers = [line.rpartition(" → ")[2] for line in choice.about.split("\n")]
            for question, answer in zip(choice.text.split("\n"), answers, strict=False):
                text = f"The user was asked: {one_line(question, 900)} They chose: {one_line(answer)}"
                entries.append((text, choice.round + _RESULT))
        for commit in self._facts.state.commits:
            if commit.round:
                entries.append((f"Committed: {commit.text}", commit.round + _RESULT))
        for label, specification in self._facts.specification.texts.items():
            if label is Label.PLAN and specification.round:
                entries.append(("The user approved the plan in section 1.", specification.round + _RESULT))
        for text, order in entries:
            offer = Offer(text, order, passage=next(self._passage_numbers), may_repeat=True)
            yield _LANDMARK * self._freshness(int(order)), offer

    def _remarks(self) -> Iterator[_Scored]:
        quoted_elsewhere = {specification.text for specification in self._facts.specification.texts.values()}
        remarks = self._recent.remarks[-_MOST_REMARKS:]
        if self._facts.has_newer_rounds and not self._material.kept_rounds_follow and remarks:
            # Section 8 then quotes these two.
            quoted_elsewhere |= {remarks[-1].text.strip(), self._recent.proposal.strip()}
        answered_briefly = {said.round - 1 for said in self._recent.requests if len(said.text) < BRIEF_ANSWER_CHARS}
        for remark in remarks:
            if remark.text.strip() not in quoted_elsewhere:
                yield from self._pieces_of_remark(remark, remark.ends_turn and remark.round in answered_briefly)

    def _pieces_of_remark(self, remark: Prose, was_answered_briefly: bool) -> Iterator[_Scored]:
        pieces, passage = pieces_of(remark.text), next(self._passage_numbers)
        offers_a_choice = was_answered_briefly and any("?" in piece for piece in pieces[-2:])
        for position, piece in enumerate(pieces):
            # A long piece, such as a table, has many signs of worth by its length alone.
            score = self._worth(piece) * min(1, (_PLAIN_PIECE_CHARS / len(piece)) ** 0.5)
            if position < 3 and announces_cause(remark.text):
                score += _STATED_CAUSE
            score += _RECENT_REMARK * self._facts.freshness(remark.round)
            if remark.ends_turn:
                score += _OPENING_OF_A_REPORT if position == 0 else 0.5
                if position == len(pieces) - 1:  # It ends with what is left to do.
                    score += _RECENT_REMARK * self._facts.freshness(remark.round)
            if offers_a_choice and (_OPTION.match(piece) or piece.endswith("?")):
                score += _OFFERED_OPTION
            if score >= _LEAST_SCORE and (remark.ends_turn or len(piece) >= _SHORTEST_PIECE_CHARS):
                offer = Offer(piece, remark.round + _REPLY, passage=passage, piece=position)
                yield score * self._freshness(remark.round), offer

    def _thoughts(self) -> Iterator[_Scored]:
        """Score what the assistant thought in a turn that it has not reported on yet."""
        remark = self._recent.last_remark
        reported_round = remark.round if remark and remark.ends_turn else self._recent.turn_start - 1
        for thought in self._recent.thoughts[-_MOST_THOUGHTS:] if not self._material.kept_rounds_follow else ():
            pieces = pieces_of(thought.text) if thought.round > reported_round else []
            for position, piece in enumerate(pieces):
                if (worth := self._worth(piece)) >= _LEAST_WORTH_OF_A_THOUGHT:
                    order = thought.round + _THOUGHT + position / 10_000
                    yield 0.6 * worth * self._facts.freshness(thought.round), Offer(f"Only thought: {piece}", order)

    def _reports(self) -> Iterator[_Scored]:
        """Score subagents' reports at half, because the assistant goes on to say what it took from them.

        If it has said nothing since, the report's opening is news.
        """
        for report in self._recent.reports:
            source = f"The agent “{one_line(report.about, 50)}” reported" if report.about else "Another agent reported"
            pieces = pieces_of(report.text)
            best = sorted(range(len(pieces)), key=lambda at: (at > 0, -self._worth(pieces[at])))[:3]
            is_news = not any(remark.round > report.round for remark in self._recent.remarks[-1:])
            for rank, position in enumerate(best):
                # Whichever piece is shown must say whose words these are.
                offer = Offer(
                    f"{source}: {pieces[position]}", report.round + _RESULT, passage=next(self._passage_numbers)
                )
                score = (self._worth(pieces[position]) + 2) / (2 + 2 * rank) + (
                    _LANDMARK if is_news and not rank else 0
                )
                yield score * self._freshness(report.round), offer

    def _from_earlier_summaries(self) -> Iterator[_Scored]:
        material = self._material
        for offer in material.notes(SOLVING, *_OLD_LISTS):
            worth = _LANDMARK / 2 if offer.text.startswith(("User: ", "The user ")) else self._worth(offer.text) + 1
            yield worth * _EARLIER_SHARE, offer
        if self._facts.has_newer_rounds:  # The work went on, so what an earlier summary called current is now the past.
            passage = next(self._passage_numbers)
            for position, offer in enumerate(material.notes(CURRENT_WORK, Label.LAST_SAID, Label.NOTES, None)):
                text = offer.text if position else f"At an earlier compaction: {offer.text}"
                score = (self._worth(text) + _OPENING_OF_A_REPORT * (position == 0)) * _EARLIER_SHARE
                yield score, Offer(text, passage=passage, piece=position)

    def _from_overtaken_rounds(self) -> Iterator[_Scored]:
        """Score the remarks of rounds that are older than the end of an earlier summary. They are told before it."""
        for remark in self._facts.overtaken.remarks[-_MOST_REMARKS:]:
            for score, offer in self._pieces_of_remark(remark, was_answered_briefly=False):
                yield score * _EARLIER_SHARE, offer._replace(order=offer.order - _LONG_AGO)

    def _worth(self, piece: str) -> float:
        return worth_of(piece) + _FOCUS * sum(word in piece.lower() for word in self._focus_words)

    def _freshness(self, round_number: int) -> float:
        return float(self._facts.freshness(round_number) ** _AGEING)
