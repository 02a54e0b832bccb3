"""After a write, looks after the hard links by which `restore` reaches a source that the client has deleted.

A *source* is the transcript that a session was written from, and a session's *ancestry* is the chain of its sources.
"""

from datetime import datetime, timedelta
from pathlib import Path

from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.notices import Notice
from inspector.quantities import count_of
from inspector.transcript import kept_sources
from inspector.transcript.ancestry import ancestors
from inspector.transcript.discovery import is_sample
from inspector.transcript.provenance import Provenance
from inspector.transcript.session import Session


def update_links(source: Session, write: Provenance, path: Path, session_id: str, config: Config) -> list[Notice]:
    """Link to the source of the session at `path`, or after a redaction remove its ancestry's links. Prune the rest.

    Nothing is raised, because the write has succeeded. The notices say what was done.
    """
    notices = []
    if write.redacts:
        notices += _remove_ancestry(source, config)
    elif config.history.keep_sources and not (write.appended or config.scratch) and _can_be_linked(source):
        try:
            link = kept_sources.keep(write, path, session_id, config, source.earlier_files)
            text = f"This hard link lets you restore rounds even if the original is deleted: {link}"
            notices.append(Notice("source_kept", text))
        except (Refused, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) and error.strerror else describe_error(error)
            text = f"Warning: no link to the source could be kept ({reason}), so restore ends {_when_gone(source)}."
            notices.append(Notice("source_not_kept", text))
    kept_sources.prune(config)
    return notices


def _can_be_linked(source: Session) -> bool:
    # A link to a database would not keep its rows, and would give it a second name, which can corrupt it.
    return not source.database and not is_sample(source.path)


def _remove_ancestry(source: Session, config: Config) -> list[Notice]:
    ids = {source.id}
    try:
        for session in (source, *ancestors(source, config)):
            if session.header.created_by:
                ids.add(session.header.created_by.source_id)
    except (Refused, OSError, MemoryError):
        pass  # The notes beside the links tell the rest of the ancestry.
    removed = kept_sources.remove_ancestry(ids, config)
    if not removed:
        return []
    return [
        Notice("links_removed", f"Removed {count_of(removed, 'link')} that we kept to unredacted earlier sessions.")
    ]


def _when_gone(source: Session) -> str:
    days = source.format.days_until_deleted
    try:
        day = datetime.fromtimestamp(source.storage.revision().modified) + timedelta(days=days)
    except Refused:
        day = None
    if not days or not day:
        return "when the source is deleted"
    when = f"by default {days} days after its last change, on {day:%Y-%m-%d}"
    return f"when {source.format.client} deletes the source: {when}"
