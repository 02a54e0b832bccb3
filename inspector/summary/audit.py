"""What an earlier compaction forgot."""

from itertools import chain, pairwise
from typing import NamedTuple

from inspector.config import Config
from inspector.errors import Refused
from inspector.summary.facts import replaced_rounds
from inspector.summary.facts.gather import gather
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.losses import Loss, find_losses, missing
from inspector.summary.retained import Retained
from inspector.transcript.ancestry import ancestors
from inspector.transcript.model import Entry, Item
from inspector.transcript.reader import open_as_it_was
from inspector.transcript.session import Session


class Audit(NamedTuple):
    losses: list[Loss]
    session: Session  # the one that has their rounds, which may be a source of the one asked about
    redacted: bool  # a write since took strings out, which the losses may show


def audit(session: Session, summary_key: int, config: Config | None = None) -> Audit:
    """What an earlier compaction had forgotten is not held against this one."""
    if summary_key not in session.summaries.values():
        raise Refused(f"this session has no summary {-summary_key}; it has {len(session.summaries)}")
    item = session.item(summary_key)
    session, summary, redacted = replaced_rounds.home_of(session, item.entries[item.lead], config)
    boundary = session.compaction_of(summary)
    if boundary and boundary.after_round:
        before = open_as_it_was(session.path, boundary.entry.offset)
        if replaced_rounds.is_ours(summary):
            return Audit(_of_write(session, summary, before), session, redacted)
        replaced = [each for each in replaced_rounds.replaced_by(session, summary) if each.key in before.live_items]
        return Audit(_of_compaction(session, summary, boundary.entry.line, replaced), session, redacted)
    for copy, source in (
        pairwise(chain([session], ancestors(session, config))) if replaced_rounds.is_ours(summary) else ()
    ):
        redacted |= bool(copy.header.created_by and copy.header.created_by.redacts)
        if summary.id not in source.by_id:  # A repair has the very records of its source.
            return Audit(_of_write(session, summary, source), source, redacted)
    gone = f"; its source, {session.header.created_by.source_path}, is gone" if session.header.created_by else ""
    raise Refused(f"the rounds behind that summary are not in this file, so there is no telling what it forgot{gone}")


def _of_compaction(session: Session, entry: Entry, since: int, replaced: list[Item]) -> list[Loss]:
    summary = session.item(session.summaries[entry])
    # Rounds that the compaction kept are live, or have a copy after it.
    copied = {each.reply.number for each in session.entries if each.line > since and each.reply}
    kept = [item for item in replaced if item.key > 0 and (item.key in session.live_items or item.key in copied)]
    facts = gather(session, replaced_rounds.not_kept(session, replaced, {item.key for item in kept}), recover=False)
    kept = [session.live_items.get(item.key, item) for item in kept]
    later = KeptRounds(session, [], [item for item in kept if item.key > facts.last_round])
    return missing(facts, later, Retained(session, [*kept, summary], "", (), own=False))


def _of_write(session: Session, summary: Entry, source: Session) -> list[Loss]:
    config = None
    copied = {entry.origin.uuid for entry in session.entries if entry.origin}
    kept = {item.key: item for item in source.live if any(entry.id in copied for entry in item.entries)}
    removed = [item for item in source.live if item.key not in kept]
    text = "\n".join(body.text for _, bodies in session.read([summary]) for body in bodies)
    return find_losses(
        source,
        removed,
        list(kept.values()),
        text,
        (config or Config()).summary.paste_chars,
        gather(source, removed, recover=False),
    )
