"""Finds what a compaction in a session's past forgot. This serves the `forgot` command.

The summary is compared with the rounds that it replaced, so those must still exist. They lie earlier in the same file
if the client compacted the session, or if we did so in place. If we wrote a new session, they lie in its *source*: the
file that it was written from.
"""

from itertools import takewhile
from typing import NamedTuple

from inspector.config import Config
from inspector.errors import Refused
from inspector.summary.facts import replaced_rounds
from inspector.summary.facts.gather import gather
from inspector.summary.loss import Loss, LossKind
from inspector.summary.losses import Comparison
from inspector.transcript.model import Compaction, Entry, Role, block_ref, is_round
from inspector.transcript.reader import open_before
from inspector.transcript.session import Session


class Audit(NamedTuple):
    """Holds what one summary forgot, and says where the rounds that it replaced are."""

    losses: list[Loss]  # The worst come first.
    session: Session  # The losses' round numbers refer to this. It may be a source of the session asked about.
    redacted: bool  # A later write redacted strings that this session still holds, so the losses may show them.
    is_encrypted: bool = False  # The summary cannot be read, so only the lost messages of the user's are listed.


def audit(session: Session, summary_key: int, config: Config) -> Audit:
    """Return what a summary lacks of the rounds that it replaced. The file's first summary has the key -1, the next -2.

    What an earlier compaction had already forgotten is not held against this one. Raises `Refused` if there is no such
    summary, or if the rounds that it replaced can no longer be found.
    """
    if summary_key not in session.summaries.values():
        raise Refused(f"this session has no summary {-summary_key}; it has {len(session.summaries)}")
    item = session.item(summary_key)
    # The summary may be a copy that a later write of ours made. `home` is the session in which it was first written.
    home = replaced_rounds.home_of(session, item.entries[item.lead], config)
    before = replaced_rounds.session_before(home, config)
    compaction = home.session.compaction_of(home.summary)
    if before is None or compaction is None:
        message = "the rounds behind that summary are not in this file, so there is no telling what it forgot"
        if home.session.header.created_by:
            message += f"; its source, {home.session.header.created_by.source_path}, is gone"
        raise Refused(message)

    if replaced_rounds.is_ours(home.summary):
        losses = _losses_of_our_summary(home.session, home.summary, before.session, config)
    elif _copies_after(home.session, compaction):
        losses = _losses_of_plugin(home.session, compaction, before.session, config)
    else:
        losses = _losses_of_client_summary(home.session, home.summary, compaction, before.session, config)
    [(_, bodies)] = home.session.read([home.summary])
    is_encrypted = any(body.is_encrypted for body in bodies)
    # A summary is not blamed for a message that it quotes in part.
    losses = [loss for loss in losses if loss.kind != LossKind.SHORTENED]
    if is_encrypted:
        losses = [loss for loss in losses if loss.kind == LossKind.INSTRUCTION]
    rounds_are_in = home.session if before.session.path == home.session.path else before.session
    return Audit(losses, rounds_are_in, before.redacted, is_encrypted)


def audit_without_summary(session: Session, config: Config) -> Audit | None:
    """Return what the last compaction removed, if a plugin made it and wrote no summary. Otherwise return None."""
    if not session.compactions or not _copies_after(session, compaction := session.compactions[-1]):
        return None
    if any(summary.line > compaction.entry.line and not summary.copy_of for summary in session.summaries):
        return None
    before = open_before(session, compaction)
    return Audit(_losses_of_plugin(session, compaction, before, config), session, redacted=False)


def _copies_after(session: Session, compaction: Compaction) -> list[Entry]:
    """Return the copies that the client made for a compaction. It makes them only when a plugin compacts."""
    return [entry for entry in _entries_after(session, compaction) if entry.copy_of]


def _losses_of_plugin(session: Session, compaction: Compaction, before: Session, config: Config) -> list[Loss]:
    """Return the losses of a plugin's compaction, which may keep any message and put other text in place of any."""
    copies = _copies_after(session, compaction)
    copied_ids = {copy.copy_of for copy in copies}
    new_context = list(takewhile(lambda entry: not _goes_on(entry, compaction), _entries_after(session, compaction)))
    kept_rounds = {entry.reply.number for entry in new_context if entry.reply}
    kept = [
        item
        for item in before.live
        if item.key in kept_rounds or any({entry.id, entry.copy_of} & copied_ids for entry in item.entries)
    ]
    kept_keys = {item.key for item in kept}
    removed = [item for item in before.live if item.key not in kept_keys]
    not_copied = {
        block_ref(entry, position)
        for item in kept
        for entry in item.entries
        if not {entry.id, entry.copy_of} & copied_ids
        for position in range(len(entry.blocks))
    }
    built = [entry for entry in new_context if not entry.copy_of]
    text = "\n".join(body.text for _, bodies in session.read(built) for body in bodies)
    facts = gather(before, removed, recover=False, config=config)
    return Comparison(before, removed, kept, text, config, not_copied, facts=facts, is_our_write=False).losses


def _goes_on(entry: Entry, compaction: Compaction) -> bool:
    return entry.reply is not None and entry.reply.number > compaction.after_round


def _losses_of_client_summary(
    session: Session, summary: Entry, compaction: Compaction, before: Session, config: Config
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
    facts = gather(session, removed, recover=False, config=config)
    text = _text_of_compaction(session, summary)
    return Comparison(session, removed, kept, text, config, facts=facts, is_our_write=False).losses


def _losses_of_our_summary(session: Session, summary: Entry, before: Session, config: Config) -> list[Loss]:
    """Return the losses of a summary that we wrote into `session`. `before` is the session that we compacted."""
    origins = {entry.origin.uuid: entry.origin for entry in _entries_of_compaction(session, summary) if entry.origin}
    kept = [item for item in before.live if any(entry.id in origins for entry in item.entries)]
    kept_keys = {item.key for item in kept}
    removed = [item for item in before.live if item.key not in kept_keys]
    cleared = {
        block_ref(entry, position)
        for item in kept
        for entry in item.entries
        if entry.id in origins and origins[entry.id].edited and not entry.is_edited
        for position in range(len(entry.blocks))
    }
    facts = gather(before, removed, recover=False, config=config)
    text = _text_of_compaction(session, summary)
    return Comparison(before, removed, kept, text, config, cleared, facts=facts, is_our_write=False).losses


def _entries_of_compaction(session: Session, summary: Entry) -> list[Entry]:
    """Return the records from the compaction that wrote this summary up to the next one."""
    return _entries_after(session, session.compaction_of(summary))


def _entries_after(session: Session, compaction: Compaction | None) -> list[Entry]:
    """Return the records from a compaction, or from the start of the file, up to the next compaction."""
    first_line = compaction.entry.line if compaction else 0
    later_lines = [later.entry.line for later in session.compactions if later.entry.line > first_line]
    end_line = min(later_lines, default=session.entries[-1].line + 1)
    return [entry for entry in session.entries if first_line <= entry.line < end_line]


def _text_of_compaction(session: Session, summary: Entry) -> str:
    """Return the summary with what was put back beside it, such as skills, and with the texts that we edited."""
    entries, has_replied = [], False
    for entry in _entries_of_compaction(session, summary):
        has_replied = has_replied or (entry.role is Role.REPLY and not entry.origin)
        if entry.origin:
            is_added = entry.origin.edited or not entry.origin.uuid
        else:
            is_added = not has_replied and not entry.opens_round and entry.role is not Role.RESULT
        if is_added or entry.line == summary.line:  # Codex keeps the user's messages in its summary's record.
            entries.append(entry)
    return "\n".join(body.text for _, bodies in session.read(entries) for body in bodies)
