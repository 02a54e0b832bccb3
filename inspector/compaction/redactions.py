"""Finds where the texts that a plan redacts stand, in a session and around it.

A *piece* of such a text is 12 or more of its letters and digits in a row. A *saved output* is a tool's result that was
too big to send, and that the client keeps in a file beside the transcript.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.compaction.draft import Draft
from inspector.compaction.workspace import Workspace
from inspector.credentials.known import PIECE_CHARS
from inspector.errors import NothingToDo, Refused
from inspector.notices import Notice
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.transcript.ancestry import ancestors
from inspector.transcript.model import BlockKind, Entry, Role
from inspector.transcript.redaction import find_pieces, lines_holding, redact_derived
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of
from inspector.transcript.write_spec import Copy

_SHOWN_CHARS = PIECE_CHARS  # With its ellipsis, this is enough to tell which text is meant, and less than a piece.


def require_found(workspace: Workspace, text: str) -> int:
    """Return how many records hold the text, in the session, its side files or its sources.

    Raises `NothingToDo` if none does, because a mistyped text would otherwise look removed.
    """
    session = workspace.session
    subagents = session.format.subagent_paths(session)
    found = sum(_lines_holding(path, text) for path in (session.path, *subagents, *saved_outputs(session).values()))
    found = found or sum(_lines_holding(source.path, text) for source in ancestors(session, workspace.config))
    if not found:  # An earlier summary may still hold a part of it.
        derived = [entry for item in session.live for entry in item.entries if is_derived(entry)]
        found = _count_pieces(session, derived, [text])
    if not found:
        raise NothingToDo(
            f"“{one_line(text, _SHOWN_CHARS)}” is nowhere in the session, so it was not redacted; the case must match"
        )
    return found


def _lines_holding(path: Path, text: str) -> int:
    with storage_of(path).open() as contents:
        return lines_holding(contents.lines(), [text])


def saved_outputs(session: Session) -> dict[str, Path]:
    """Return the file of each saved output that can be found, by the path with which the session names it."""
    entries = [entry for entry in session.entries if any(block.spilled for block in entry.blocks)]
    names = [body.saved_output for _, bodies in session.read(entries) for body in bodies if body.saved_output]
    paths = {name: session.format.saved_output_path(session, name) for name in names}
    return {name: path for name, path in paths.items() if path}


def is_derived(entry: Entry) -> bool:
    """Return whether a record's text was cut or put together from other text, as that of a summary or a stub is."""
    return entry.role is Role.SUMMARY or entry.is_edited


def about_redactions(draft: Draft) -> Iterator[Notice]:
    """Yield a notice for each place where a redacted text, or a piece of it, will remain after the write."""
    source = draft.workspace.session.path
    yield Notice("source_not_redacted", f"The source still holds what was redacted: {source}, and any files beside it.")
    for path in draft.workspace.session.earlier_files:
        yield Notice("source_not_redacted", f"The source continues {path}, which is not redacted either.")
    yield from _about_named_sources(draft)
    yield from _about_pieces(draft)
    yield from _about_memories(draft)


def _about_named_sources(draft: Draft) -> Iterator[Notice]:
    secrets, session = draft.plan.redactions, draft.workspace.session
    copies = [part for part in draft.assembly.parts if isinstance(part, Copy) and part.session is session]
    summaries = [copy.entry for copy in copies if copy.entry.role is Role.SUMMARY]
    texts = [body.text for _, bodies in session.read(summaries) for body in bodies]
    written = redact_derived("\n".join([draft.text, *texts]), secrets)
    for earlier in (session, *ancestors(session, draft.workspace.config)):
        if earlier.path.name in written:
            yield Notice("source_named", f"Warning: a summary names {earlier.path.name}, which is not redacted.")


def _about_pieces(draft: Draft) -> Iterator[Notice]:
    secrets = draft.plan.redactions
    untouched: dict[Session, list[Entry]] = {}
    for part in draft.assembly.parts:
        if not isinstance(part, Copy) or is_derived(part.entry) or not isinstance(part.session, Session):
            continue
        is_only_thinking = all(block.kind is BlockKind.THINKING for block in part.entry.blocks)
        if not is_only_thinking and not any(rewrite.text for rewrite in part.rewrites.values()):
            untouched.setdefault(part.session, []).append(part.entry)
    pieces = sum(_count_pieces(source.redacted(secrets), entries, secrets) for source, entries in untouched.items())
    if pieces:
        yield Notice(
            "pieces_remain",
            f"Warning: the kept rounds still hold {count_of(pieces, 'piece')} of what was redacted, each of "
            f"{PIECE_CHARS} or more letters and digits. A piece may be an ordinary word; redact it too if it is not.",
        )


def _count_pieces(session: Session, entries: list[Entry], secrets: Sequence[str]) -> int:
    if all(len(secret) < PIECE_CHARS for secret in secrets):
        return 0
    return sum(len(list(find_pieces(body.text, secrets))) for _, bodies in session.read(entries) for body in bodies)


def _about_memories(draft: Draft) -> Iterator[Notice]:
    from inspector.memory.store import MemoryStore

    try:
        memories = MemoryStore(draft.workspace.config).holding(draft.plan.redactions)
    except Refused as failure:
        yield Notice("memories_not_checked", f"Warning: the stored memories were not checked for it: {failure}.")
        return
    if memories:
        ids = ", ".join(str(memory.id) for memory in memories)
        yield Notice(
            "memories_hold_secret", f"Warning: what was redacted is also in the stored memories with the ids {ids}."
        )
