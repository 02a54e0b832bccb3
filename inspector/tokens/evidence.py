"""Gathers what a session shows about its window: how large its requests grew, where it compacted, and what was refused.

Only what happened on the present model counts, because another model has another window.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from inspector.refusals import StatedLimit, too_long
from inspector.tokens.models import model_key, model_named
from inspector.transcript.model import BlockKind, Entry, Role
from inspector.transcript.session import Session

_IS_ABOUT_SIZE = re.compile(r"\b413\b|too.large", re.IGNORECASE)


class Stretch(NamedTuple):
    """The rounds between two automatic compactions, or between one and an end of the session."""

    peak: int  # the largest request that was answered
    went_on_from: int  # the largest context after which the client sent a larger request and did not compact
    compacted_at: int  # the size at the automatic compaction that ended it; 0 if none did


@dataclass(frozen=True)
class Evidence:
    """What happened on the session's present model."""

    stretches: Sequence[Stretch]  # in order; the last one is still going on
    stated_limit: int  # the limit in the latest refusal that nothing has contradicted; 0 if there is none
    compacts_early: bool = False  # The client is of a version that compacted before today's threshold.

    @property
    def peak(self) -> int:
        """The largest request that was answered."""
        return max(stretch.peak for stretch in self.stretches)


def evidence_of(session: Session) -> Evidence:
    """Return what the session shows about its present model."""
    contexts = _contexts_on_present_model(session)
    stretches, start = [], 0
    for compaction in session.compactions:
        end = compaction.after_round
        if compaction.trigger == "auto" and compaction.pre_tokens and end > start and contexts[end - 1]:
            if _follows_refused_bytes(session, compaction.entry):  # It was a recovery, and no threshold set it off.
                continue
            stretches.append(_stretch(contexts[start:end], compaction.pre_tokens))
            start = end
    stretches.append(_stretch(contexts[start:], compacted_at=0))
    return Evidence(stretches, _stated_limit(session), session.format.compacts_early(session.header.version))


def _follows_refused_bytes(session: Session, boundary: Entry) -> bool:
    """Return whether the last request before a compaction was refused for its bytes."""
    end = bisect_left(session.entries, boundary.line, key=lambda entry: entry.line)
    for position in reversed(range(end)):
        entry = session.entries[position]
        if entry.role is Role.REPLY:
            break
        if any(block.kind is BlockKind.ERROR and _IS_ABOUT_SIZE.search(block.target) for block in entry.blocks):
            return True
    return False


def selects_present_model(session: Session) -> bool:
    """Return whether the model that the client last noted as chosen, if it noted any, is the one that replied last."""
    selected, present = session.header.selected_model, model_key(session.model)
    if not selected or not present or model_key(selected) == present:
        return True
    # A gateway or a cloud answers under another name than the one asked for, and the first reply shows which.
    first_reply = session.rounds[_rounds_before_choice(session) :][:1]
    return not model_named(selected).is_listed and any(model_key(round_.model) == present for round_ in first_reply)


def _rounds_before_choice(session: Session) -> int:
    line = session.header.selected_model_line
    return bisect_left(session.rounds, line, key=lambda round_: round_.reply.lines[0].line)


def ends_on_refusal(session: Session) -> bool:
    """Return whether the last request was refused as too long, and nothing has made the context smaller since."""
    last_compaction_line = session.last_boundary_line
    for entry in reversed(session.chain):
        if entry.role is Role.REPLY or entry.origin or entry.line <= last_compaction_line:
            break
        for block in entry.blocks:
            is_error = block.kind is BlockKind.ERROR and not session.format.is_failed_compaction(block.target)
            if is_error and too_long(block.target):
                return True
    return False


def _contexts_on_present_model(session: Session) -> list[int]:
    """Return the size of each round's request, with 0 for those on another model or before it was last chosen."""
    present = model_key(session.model)
    contexts = [
        context if model_key(round_.model) == present else 0
        for round_, context in zip(session.rounds, session.contexts, strict=True)
    ]
    if selects_present_model(session):  # The same model may have been chosen again, with another window.
        earlier = _rounds_before_choice(session)
        contexts[:earlier] = [0] * earlier
    return contexts


def _stretch(contexts: Sequence[int], compacted_at: int) -> Stretch:
    went_on_from = max((before for before, after in pairwise(contexts) if after > before), default=0)
    return Stretch(max(contexts, default=0), went_on_from, compacted_at)


def _stated_limit(session: Session) -> int:
    """A refusal does not name its model. It is the present one's if the rounds on both sides of it are."""
    present = model_key(session.model)
    stated = session.header.stated_limits
    since_choice = bisect_right(stated, session.header.selected_model_line, key=lambda limit: limit.line)
    for limit in reversed(stated[since_choice:]):
        # The round before it does not matter if the client noted a choice of model in between.
        around = session.rounds[max(limit.after_round - 1, 0) : limit.after_round + 1]
        around = [round_ for round_ in around if round_.reply.lines[0].line > session.header.selected_model_line]
        if not around and not selects_present_model(session):  # It is that of a model that has not replied yet.
            continue
        if _follows_unrecorded_switch(session, limit):
            continue
        if all(model_key(round_.model) == present for round_ in around):
            later = session.rounds[limit.after_round :]
            sizes = [round_.usage.context for round_ in later if round_.usage and model_key(round_.model) == present]
            return limit.tokens if max(sizes, default=0) <= limit.tokens else 0
    return 0


def _follows_unrecorded_switch(session: Session, limit: StatedLimit) -> bool:
    """Return whether the user chose a model since the last reply before a refusal, and the file does not name it."""
    end = bisect_left(session.entries, limit.line, key=lambda entry: entry.line)
    for position in reversed(range(end)):
        entry = session.entries[position]
        if entry.role is Role.REPLY or entry.line <= session.header.selected_model_line:
            break
        commands = (block.target for block in entry.blocks if block.kind is BlockKind.COMMAND)
        if any(command.split()[:1] == [session.format.model_command] for command in commands):
            return bool(limit.after_round)
    return False
