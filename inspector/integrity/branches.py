"""Finds work that a resume would pass over, because it lies on another branch than the one that the client picks.

Each record (an entry) names its parent, so a file is a tree. Claude Code resumes the branch that its last marker
names, or else that of the file's last record, and never looks at the time. So a second terminal that is closed late, or
a notice that is written late, sends a resume back to an old branch. A rewind forks the file too, but on purpose.
"""

from typing import NamedTuple

from inspector.quantities import count_of
from inspector.transcript.chain import walk_parents
from inspector.transcript.model import Block, BlockKind, Entry, Role
from inspector.transcript.session import Session

_TYPED = (BlockKind.USER, BlockKind.IMAGE, BlockKind.COMMAND)


class PassedBranch(NamedTuple):
    """A branch with newer work than the one that resumes."""

    entries: set[Entry]  # those that a resume does not send
    tip: Entry  # its newest reply or prompt
    reason: str  # why the client passes it over, as a clause
    is_accident: bool  # If not, the user may have left it on purpose.

    @property
    def first(self) -> Entry:
        """Its first record in the file."""
        return min(self.entries, key=lambda entry: entry.line)

    @property
    def extent(self) -> str:
        """What only this branch has, in words such as "6 rounds"."""
        rounds = {entry.reply.number for entry in self.entries if entry.reply}
        return count_of(len(rounds), "round") if rounds else "a prompt"


def find_passed_branch(session: Session, live: set[Entry]) -> PassedBranch | None:
    """Return the branch with the newest work that is not `live`, unless the session has simply gone on without it."""
    boundary_line = session.last_boundary_line
    if not any(entry.line > boundary_line and _is_work(entry) for entry in session.entries if entry not in live):
        return None
    editor = session.format.record_editor()
    if editor is None or not editor.can_choose_branch:
        return None
    work = [entry for entry in session.entries if entry.line > boundary_line and _is_work(entry)]
    if all(entry.time and not entry.origin for entry in work):  # Our copies keep the times of their originals.
        work.sort(key=lambda entry: entry.time)
    tip = next(entry for entry in reversed(work) if entry not in live)
    ancestors = set(walk_parents(tip, session.by_id))
    entries = ancestors - live
    if tip is work[-1]:
        root = session.chain[0] if session.chain else tip
        if root.parent is None and root.line > tip.line and any(entry.role is Role.INPUT for entry in session.chain):
            return None  # The user has started afresh, as with /clear.
        return PassedBranch(entries, tip, *_why_passed_over(session, tip, boundary_line))
    # After a rewind the old branch never grows again. With two terminals on one session, both do.
    live_only = live - ancestors
    if any(entry in live_only and entry.opens_round for entry in work[: work.index(tip)]):
        return PassedBranch(entries, tip, "it grew side by side with the one that resumes, as in two terminals", False)
    return None


def find_abandoned_compaction(session: Session) -> Entry | None:
    """Return the last boundary if the session went on from before it, and the client will not read that far back.

    That happens when a client that was running during a compaction from outside is given its next prompt.
    """
    if not session.compactions or not session.chain:
        return None
    boundary = session.compactions[-1].entry
    if not session.chain[0].line < boundary.line < session.chain[-1].line or boundary in session.chain:
        return None
    editor = session.format.record_editor()
    return boundary if editor and 0 < editor.skips_history_above < session.length else None


def _is_work(entry: Entry) -> bool:
    """Return whether the entry is a reply or a prompt. A slash command is not: /exit is typed in stale terminals."""
    if entry.role is Role.REPLY:
        return True
    return entry.opens_round and any(block.kind in _TYPED and not _is_slash_command(block) for block in entry.blocks)


def _is_slash_command(block: Block) -> bool:
    return block.kind is BlockKind.COMMAND and any(word.startswith("/") for word in block.target.split()[:2])


def _why_passed_over(session: Session, tip: Entry, boundary_line: int) -> tuple[str, bool]:
    """Return why the client does not resume from the file's newest work, and whether that must be an accident."""
    header = session.header
    if header.rewind_line > tip.line:
        return f"line {header.rewind_line} records a rewind to before it", False
    if header.provenance and header.provenance.operation == "repair" and header.provenance_line > tip.line:
        return "a repair chose another", False
    if header.leaf_line > boundary_line:
        return f"line {header.leaf_line} names another", True
    # Clients that write no markers record no rewind, and a command after one looks like a command in a stale terminal.
    later = [entry for entry in session.chain if entry.line > tip.line]
    if any(_is_slash_command(block) for entry in later for block in entry.blocks) and not any(map(_is_work, later)):
        return "a later command went on from an older message, after a rewind or in another terminal", False
    return "the file's last record lies on an older one", True
