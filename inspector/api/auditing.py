"""What an earlier compaction's summary left out."""

from pathlib import Path

import msgspec

from inspector.config import Config
from inspector.errors import BadInput, NothingToDo
from inspector.notices import Notice
from inspector.summary.audit import audit, audit_without_summary
from inspector.summary.losses import Loss
from inspector.transcript.model import is_round, is_summary
from inspector.transcript.session import Session


class Forgotten(msgspec.Struct, frozen=True):
    """What a summary lacks, the most likely to be needed first."""

    losses: list[Loss]
    source: Path  # the transcript whose round numbers the losses use; it may be one that the session was written from
    notices: list[Notice]
    summary: int | None = None  # its number in the file; None for a compaction that wrote no summary


def forgot(session: Session, config: Config, summary: int | None = None) -> Forgotten:
    """Compare the file's n-th summary, by default its last, with the rounds that it replaced.

    Raises `NothingToDo` if the session has no summary, and `BadInput` if it has none with that number.
    """
    count = len(session.summaries)
    if summary is None and (cleared := audit_without_summary(session, config)):
        text = "The last compaction wrote no summary. This is what it cleared or left out."
        return Forgotten(cleared.losses, session.path, [Notice("no_summary", text)])
    if not count:
        raise NothingToDo("nothing to do: the session has no summary")
    if summary is not None and not 1 <= summary <= count:
        raise BadInput(f"there is no summary {summary}; the session has {count}")
    result = audit(session, -(summary or count), config)  # The keys of summaries are -1, -2 and so on.
    notices = []
    if result.losses and result.session is not session:
        notices.append(Notice("rounds_elsewhere", f"The rounds are those of {result.session.path}."))
    if result.losses and result.redacted:
        text = "Warning: that file still holds what a later write redacted, so this list may show it."
        notices.append(Notice("may_show_redacted", text))
    if result.is_encrypted:
        text = "The summary is encrypted, so what it holds is unknown. Only messages that were not kept are listed."
        notices.append(Notice("summary_encrypted", text))
    return Forgotten(result.losses, result.session.path, notices, summary or count)


def forgot_at(session: Session, config: Config, key: int) -> Forgotten:
    """Like `forgot`, for the compaction nearest before an item, or else for the first.

    `key` is a round's number, or -1, -2 and so on for the file's summaries.
    """
    if is_summary(key):
        return forgot(session, config, -key)
    if not is_round(key) or key == len(session.rounds) or not session.summaries:
        return forgot(session, config)
    line = session.rounds[key - 1].reply.lines[0].line
    if line > session.last_boundary_line:
        return forgot(session, config)
    return forgot(session, config, max(sum(summary.line < line for summary in session.summaries), 1))
