"""Lists what a compaction would forget, with what a person would want back first.

There are two sources. The accounting compares the text of every removed block with the result, and so misses nothing.
The *facts* of the removed rounds, such as the open to-dos, tell which of those losses matter. Each loss has a weight,
and the many light ones of a kind are *folded* into one that counts them.

An *item* is a round or an earlier summary. A *cleared* block is one that a plan removes from an item that it keeps.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspector.config import Config
from inspector.errors import Refused
from inspector.quantities import count_of, format_rounds
from inspector.summary.accounting import RemovedBlock, ResultText, removed_blocks, share_kept, unknown_records
from inspector.summary.facts.gather import Facts, gather
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.layout import Label, with_entries
from inspector.summary.loss import Loss as Loss
from inspector.summary.loss import LossKind, LostPart, Weighed
from inspector.summary.lost_blocks import BlockWeigher
from inspector.summary.lost_facts import FactWeigher
from inspector.summary.retained import Retained
from inspector.summary.sections import CONCEPTS, ERRORS, FILES, PENDING_TASKS, REQUEST, SOLVING, USER_MESSAGES, Summary
from inspector.transcript.model import Item, block_ref, is_round
from inspector.transcript.redaction import redact_derived
from inspector.transcript.session import Session

# The ordinary bulk of a session, with a noun for each kind. Up to `_FEW` of a kind are listed one by one.
_BULK = {
    LossKind.REPLY: "reply text",
    LossKind.SUMMARY: "earlier summary line",
    LossKind.RESULT: "tool result",
    LossKind.CALL: "tool call",
    LossKind.IMAGE: "image",
    LossKind.THINKING: "thinking block",
    LossKind.NOTE: "client note",
}
BULK_KINDS = frozenset({*_BULK, LossKind.IDENTIFIER})
_FEW = 3
# Of these kinds only the heaviest are listed one by one. Of any other kind, all are.
_MOST_LISTED = {
    LossKind.DECISION: 15,
    LossKind.CONCLUSION: 15,
    LossKind.EDIT: 5,
    LossKind.OUTPUT: 5,
    LossKind.UNKNOWN: 20,
    LossKind.PATH: 100,
    LossKind.COMMAND: 8,
    LossKind.IDENTIFIER: 0,
}
_NAMES_SHOWN = 6
# The section of a summary that a loss is put back into, if that is not the one on problem solving.
_SECTIONS: dict[str, int] = {
    LossKind.INSTRUCTION: USER_MESSAGES,
    LossKind.PLAN: REQUEST,
    LossKind.PATH: FILES,
    LossKind.EDIT: FILES,
    LossKind.IDENTIFIER: CONCEPTS,
    LossKind.COMMAND: CONCEPTS,
    LossKind.ERROR: ERRORS,
    **dict.fromkeys((LossKind.TODO, LossKind.PROCESS, LossKind.CHECK), PENDING_TASKS),
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Compares a session with what a compaction leaves of it. Its results are worked out when first read."""

    session: Session
    removed: Sequence[Item]
    kept: Sequence[Item]
    text: str  # All that the compaction adds or changes: the summary, edited blocks, and inserted messages.
    config: Config
    cleared: Collection[str] = ()  # The names of the blocks that are cleared, edited or shortened in kept items.
    stripped: Collection[str] = ()  # Those of other blocks that go from kept items, such as void thinking.
    facts: Facts | None = None  # Those of `removed`, if the caller has gathered them.
    is_our_write: bool = True  # A write of ours also leaves out the records of unknown types.

    @cached_property
    def losses(self) -> list[Loss]:
        """What the result lacks, the most likely to be needed first. The session's redactions are applied."""
        facts, items = self._gather()
        retained = Retained(self.session, self.kept, self.text, self.cleared, facts_include_kept=bool(self.cleared))
        kept_rounds, paste_chars = KeptRounds(self.session, items, self.kept), self.config.summary.paste_chars
        blocks = BlockWeigher(self.session, facts, self._result)
        weighed = [
            *FactWeigher(facts, kept_rounds, retained, self.session.short_id, paste_chars).weigh(),
            *blocks.weigh(self._lost_blocks),
            *blocks.weigh_records(unknown_records(self.session) if self.is_our_write else ()),
        ]
        weighed = [entry for entry in weighed if not self._is_still_in_its_round(entry.loss)]
        return [_redacted(loss, self.session.redactions) for loss in _ranked_and_folded(weighed)]

    @property
    def share_kept(self) -> float:
        """The share of the conversation's text that stays word for word. No summariser's judgement goes into it."""
        return share_kept(self.session, self._lost_blocks)

    @cached_property
    def _result(self) -> ResultText:
        return ResultText(self.text)

    @cached_property
    def _lost_blocks(self) -> list[RemovedBlock]:
        refs = {*self.cleared, *self.stripped}
        return list(removed_blocks(self.session, self.removed, self.kept if refs else [], refs, self._result))

    def _is_still_in_its_round(self, loss: Loss) -> bool:
        """Return whether this is a check or a plan from a round that stays whole. `_gather` reads those too."""
        return loss.kind in (LossKind.CHECK, LossKind.PLAN) and not loss.session and loss.round in self._whole_rounds

    @cached_property
    def _whole_rounds(self) -> set[int]:
        if not self.cleared:
            return set()
        return {item.key for item in self.kept if is_round(item.key) and not _has_cleared_block(item, self.cleared)}

    def _gather(self) -> tuple[Facts, Sequence[Item]]:
        if not self.cleared:
            return self.facts or gather(self.session, self.removed, config=self.config), self.removed
        # Gather from the kept items too, from the first cleared block on. What they still hold is then found in them.
        first = next(
            (at for at, item in enumerate(self.kept) if _has_cleared_block(item, self.cleared)), len(self.kept)
        )
        items = _in_session_order(self.session, [*self.removed, *self.kept[first:]])
        return gather(self.session, items, recover=self.is_our_write, config=self.config), items


def with_loss(summary: Summary, loss: Loss) -> Summary:
    """Return the summary with the loss put back, as the user's own text. Raises `Refused` for a mere count."""
    if loss.kind == LossKind.IDENTIFIER:
        entry = ", ".join(f"`{part.text}`" for part in loss.parts) or f"`{loss.text}`"
    elif loss.parts or loss.count > 1 or loss.kind in (LossKind.SHORTENED, LossKind.SKILL, LossKind.IMAGE):
        raise Refused("That cannot be put into a summary; keep or pin its round instead.")
    elif loss.kind == LossKind.INSTRUCTION and loss.round:
        entry = f"In round {loss.round} the user said: {loss.text}"
    else:
        entry = f"`{loss.text}`" if loss.kind in (LossKind.PATH, LossKind.COMMAND) else loss.text
    section = _SECTIONS.get(loss.kind, SOLVING)
    label = Label.TODOS if loss.kind == LossKind.TODO else Label.ADDED
    edited = summary.with_section(section, with_entries(summary.sections[section], label, [entry]))
    if loss.kind != LossKind.TODO:
        return summary.edited_to(edited)
    if not summary.generated:
        return edited
    # A to-do counts as generated text, so that a later call can close it.
    generated = Summary(summary.generated, generated_is_guessed=summary.generated_is_guessed)
    generated = generated.with_section(section, with_entries(generated.sections[section], label, [entry]))
    return generated.edited_to(edited)


def _ranked_and_folded(weighed: Iterable[Weighed]) -> list[Loss]:
    by_kind: dict[LossKind, list[Weighed]] = {}
    for entry in sorted(weighed, key=lambda entry: (-entry.weight, -entry.loss.round)):
        by_kind.setdefault(LossKind(entry.loss.kind), []).append(entry)
    listed = []
    for kind, entries in by_kind.items():
        most = _MOST_LISTED.get(kind, len(entries))
        if kind in _BULK and (len(entries) > _FEW or not all(entry.loss.text for entry in entries)):
            most = 0
        listed += entries[:most]
        if entries[most:] and kind not in (LossKind.EDIT, LossKind.OUTPUT):  # Those are counted as calls and results.
            weight = entries[0].weight if not most else min(entries[most].weight, 0.65)
            listed.append(Weighed(_folded(kind, entries[most:]), weight))
    return [entry.loss for entry in sorted(listed, key=lambda entry: (-entry.weight, -entry.loss.round))]


def _folded(kind: LossKind, entries: list[Weighed]) -> Loss:
    losses = [entry.loss for entry in entries]
    count = sum(loss.count for loss in losses)
    rounds = sorted({number for entry in entries for number in entry.rounds or [entry.loss.round]} - {0})
    if kind is LossKind.IDENTIFIER:
        text = f"{count_of(count, 'name')}, such as {', '.join(loss.text for loss in losses[:_NAMES_SHOWN])}"
    else:
        text = count_of(count, _BULK.get(kind, f"more {kind} item"))
        text += f" in {'round' if len(rounds) == 1 else 'rounds'} {format_rounds(rounds)}" if rounds else ""
    parts = tuple(LostPart(loss.text, loss.round) for loss in losses if loss.text)
    return Loss(kind, text, max(rounds, default=0), count=count, parts=parts)


def _redacted(loss: Loss, secrets: Sequence[str]) -> Loss:
    if not secrets:
        return loss
    parts = tuple(LostPart(redact_derived(part.text, secrets), part.round) for part in loss.parts)
    return Loss(loss.kind, redact_derived(loss.text, secrets), loss.round, loss.session, loss.count, parts)


def _in_session_order(session: Session, items: Sequence[Item]) -> list[Item]:
    """Return the items from the history by key, and then the live ones in the order in which the client sends them."""
    position_of = {item.key: position for position, item in enumerate(session.live)}
    history = sorted((item for item in items if item.key not in position_of), key=lambda item: item.key)
    live = sorted((item for item in items if item.key in position_of), key=lambda item: position_of[item.key])
    return history + live


def _has_cleared_block(item: Item, cleared: Collection[str]) -> bool:
    return any(block_ref(entry, position) in cleared for entry in item.entries for position in range(len(entry.blocks)))
