"""Keeps a compaction from copying the blocks that its session is stuck on.

A copy leaves out the API's errors, so afterwards nothing would show which blocks those are. An item is the records
(entries) of one round, of a summary, or of an unanswered prompt.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from inspector.integrity import mends
from inspector.integrity.culprits import find_all_culprits
from inspector.integrity.failed_requests import closing_failures
from inspector.integrity.faults import FaultKind
from inspector.integrity.rejections import Rejection
from inspector.transcript.model import Entry, Item, Record
from inspector.transcript.session import Session
from inspector.transcript.write_spec import Copy


@dataclass
class ItemEdits:
    """The mends of one item's blocks that keep their place and size."""

    by_entry: dict[Entry, list[Callable[[Record], None]]] = field(default_factory=lambda: defaultdict(list))
    new_call_ids: dict[str, str] = field(default_factory=dict)  # by the old id
    descriptions: list[str] = field(default_factory=list)

    def applied_to(self, copy: Copy) -> Copy:
        """Return the copy with the edits of its record."""
        return replace(copy, edits=self.by_entry.get(copy.entry, ()), new_call_ids=self.new_call_ids)


class RefusedBlocks:
    """The blocks that a session's closing errors are about. Which images go to save bytes is left to the plan."""

    def __init__(self, session: Session) -> None:
        self._editor = session.format.record_editor()
        self._by_entry: dict[Entry, list[Rejection]] = defaultdict(list)
        for _, culprits in find_all_culprits(session, closing_failures(session)):
            for culprit in culprits:
                if culprit not in self._by_entry[culprit.entry]:
                    self._by_entry[culprit.entry].append(culprit)

    def _in(self, item: Item, *kinds: FaultKind) -> list[Rejection]:
        return [each for entry in item.entries for each in self._by_entry.get(entry, ()) if each.kind in kinds]

    def has_refused_ids(self, item: Item) -> bool:
        """Return whether `edits_of` gives calls of the item new ids."""
        return bool(self._by_entry and self._in(item, FaultKind.BAD_CALL_ID))

    def to_rewrite(self, item: Item, with_thinking: bool) -> list[Rejection]:
        """Return the item's blocks that must be removed, or replaced with a note."""
        if not self._by_entry:  # Nearly no session has any, and this is asked for every kept round.
            return []
        thinking = self._in(item, FaultKind.REFUSED_THINKING) if with_thinking else []
        return thinking + self._in(item, FaultKind.REFUSED_SERVER_TOOL, FaultKind.REFUSED_MEDIA)

    def edits_of(self, item: Item) -> ItemEdits:
        """Return the edits that mend the item's other refused blocks."""
        edits, editor = ItemEdits(), self._editor
        if editor is None or not self._by_entry:
            return edits
        for rejection in self._in(item, *mends.EDITABLE):
            edits.by_entry[rejection.entry].append(partial(mends.edit_block, editor, rejection))
            edits.descriptions.append(f"line {rejection.entry.line}: {mends.describe_edit(rejection)}")
        for call in self._in(item, FaultKind.BAD_CALL_ID):
            edits.new_call_ids[call.block.call_id] = editor.new_call_id()
            edits.descriptions.append(f"line {call.entry.line}: gave the call and its result an id that the API takes")
        for entry in item.entries if edits.new_call_ids else ():
            for position, block in enumerate(entry.blocks):
                if new_id := edits.new_call_ids.get(block.call_id):
                    edits.by_entry[entry].append(partial(editor.rename_call, position=position, call_id=new_id))
        return edits
