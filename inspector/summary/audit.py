"""Finds what a compaction in a session's past forgot. This serves the `forgot` command.

The summary is compared with the rounds that it replaced, so those must still exist. They lie earlier in the same file
if the client compacted the session, or if we did so in place. If we wrote a new session, they lie in its *source*: the
file that it was written from.
"""

from itertools import chain, pairwise
from typing import NamedTuple

from inspector.config import Config
from inspector.errors import Refused
from inspector.summary.facts import replaced_rounds
from inspector.summary.facts.gather import gather
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.losses import Loss, find_losses, rank_losses
from inspector.summary.retained import Retained
from inspector.transcript.ancestry import ancestors
from inspector.transcript.model import Compaction, Entry, is_round
from inspector.transcript.reader import open_as_it_was
from inspector.transcript.session import Session


class Audit(NamedTuple):
    """Holds what one summary forgot, and says where the rounds that it replaced are."""

    losses: list[Loss]  # The worst come first.
    session: Session  # The losses' round numbers refer to this. It may be a source of the session asked about.
    redacted: bool  # A later write redacted strings that this session still holds, so the losses may show them.


def audit(session: Session, summary_key: int, config: Config) -> Audit:
    """Return what a summary lacks of the rounds that it replaced. The file's first summary has the key -1, the next -2.

    What an earlier compaction had already forgotten is not held against this one. Raises `Refused` if there is no such
    summary, or if the rounds that it replaced can no longer be found.
    """
    if summary_key not in session.summaries.values():
        raise Refused(f"this session has no summary {-summary_key}; it has {len(session.summaries)}")
    item = session.item(summary_key)
    # The summary may be a copy that a later write of ours made. `home` is the session in which it was first written.
    home, summary, redacted = replaced_rounds.home_of(session, item.entries[item.lead], config)
    written_by_us = replaced_rounds.is_ours(summary)
    paste_chars = config.summary.paste_chars

    compaction = home.compaction_of(summary)
    if compaction and compaction.after_round:  # Rounds precede it, so it happened within this file.
        before = open_as_it_was(home.path, compaction.entry.offset)
        if written_by_us:
            losses = _losses_of_our_summary(home, summary, before, paste_chars)
        else:
            losses = _losses_of_client_summary(home, summary, compaction, before, paste_chars)
        return Audit(losses, home, redacted)

    if written_by_us:
        for copy, source in pairwise(chain([home], ancestors(home, config))):
            if copy.header.created_by and copy.header.created_by.redacts:
                redacted = True
            # The source of a repair has the very same summary record. The rounds are then further back.
            if summary.id not in source.by_id:
                return Audit(_losses_of_our_summary(home, summary, source, paste_chars), source, redacted)

    message = "the rounds behind that summary are not in this file, so there is no telling what it forgot"
    if home.header.created_by:
        message += f"; its source, {home.header.created_by.source_path}, is gone"
    raise Refused(message)


def _losses_of_client_summary(
    session: Session, summary: Entry, compaction: Compaction, before: Session, paste_chars: int
) -> list[Loss]:
    """Return the losses of a summary that the client wrote. `before` is the session just before its compaction."""
    replaced = [item for item in replaced_rounds.replaced_by(session, summary) if item.key in before.live_items]
    # A round that the client kept is either still live, or has a copy after the compaction.
    rounds_after = {
        entry.reply.number for entry in session.entries if entry.line > compaction.entry.line and entry.reply
    }
    kept = [
        session.live_items.get(item.key, item)
        for item in replaced
        if is_round(item.key) and (item.key in session.live_items or item.key in rounds_after)
    ]
    removed = replaced_rounds.not_kept(session, replaced, {item.key for item in kept})
    facts = gather(session, removed, recover=False)
    kept_rounds = KeptRounds(session, [], [item for item in kept if item.key > facts.last_round])
    summary_item = session.item(session.summaries[summary])
    retained = Retained(session, [*kept, summary_item], text="", cleared=(), facts_include_kept=False)
    return rank_losses(facts, kept_rounds, retained, paste_chars)


def _losses_of_our_summary(session: Session, summary: Entry, before: Session, paste_chars: int) -> list[Loss]:
    """Return the losses of a summary that we wrote into `session`. `before` is the session that we compacted."""
    copied_ids = {entry.origin.uuid for entry in session.entries if entry.origin}  # Each copy names its original.
    kept = {item.key: item for item in before.live if any(entry.id in copied_ids for entry in item.entries)}
    removed = [item for item in before.live if item.key not in kept]
    [(_, bodies)] = session.read([summary])
    text = "\n".join(body.text for body in bodies)
    facts = gather(before, removed, recover=False)
    return find_losses(before, removed, list(kept.values()), text, paste_chars, facts)
