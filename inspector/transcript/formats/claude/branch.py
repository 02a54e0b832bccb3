"""Finds the branch that the client would resume."""

from inspector.transcript.formats.base import as_dict, as_list, as_text
from inspector.transcript.index import Index
from inspector.transcript.model import Entry, Record, Role


class Branch:
    def __init__(self, index: Index) -> None:
        self.last: Entry | None = None  # the last record that can be a leaf
        self._index = index
        self._chosen = ""
        self._explicit = False
        self._anchor = ""
        self._unresolved: Record = {}  # the last boundary's metadata, until all that it names has been read
        self._kept: list[Entry] = []
        self._kept_parents: dict[Entry, str] = {}

    def choose(self, leaf: str, explicit: bool) -> None:
        self._chosen, self._explicit = leaf, explicit

    def cross_boundary(self, metadata: Record) -> None:
        self._chosen, self._kept, self._kept_parents, self._unresolved = "", [], {}, metadata
        self._index.header.missing_kept_records = 0

    def _resolve(self) -> None:
        """Records that a boundary preserves stay where they are, and are hung in order under its anchor.

        The list may name records that come after the boundary, such as the summary.
        """
        by_id, metadata = self._index.by_id, self._unresolved
        listed, segment = as_dict(metadata.get("preservedMessages")), as_dict(metadata.get("preservedSegment"))
        uuids = list(map(as_text, as_list(listed.get("uuids"))))
        if uuids:
            kept = [by_id[uuid] for uuid in uuids] if all(uuid in by_id for uuid in uuids) else []
        else:
            head = by_id.get(as_text(segment.get("headUuid")))
            kept = self._ancestors(by_id.get(as_text(segment.get("tailUuid"))), head)
            kept = kept if kept and kept[0] is head else []
        self._anchor = as_text((listed if uuids else segment).get("anchorUuid"))
        lost = sum(uuid not in by_id for uuid in uuids) if uuids else int(bool(segment) and not kept)
        self._index.header.missing_kept_records = lost + (bool(kept) and self._anchor not in by_id)
        self._kept = kept
        if not self._index.header.missing_kept_records:
            self._unresolved = {}
        self._kept_parents = dict(zip(kept, [self._anchor, *(entry.id for entry in kept)], strict=False))

    def walk(self, first: Entry | None) -> list[Entry]:
        if self._unresolved:
            self._kept, self._kept_parents = [], {}
            self._resolve()
            first = None
        leaf = self._leaf()
        if self._kept and leaf and leaf.id == self._anchor:
            leaf = self._kept[-1]
        return self._ancestors(leaf, first)

    def _parent(self, entry: Entry) -> str | None:
        if entry in self._kept_parents:
            return self._kept_parents[entry]
        return self._kept[-1].id if entry.parent == self._anchor and self._kept else entry.parent

    def _ancestors(self, entry: Entry | None, first: Entry | None) -> list[Entry]:
        found: dict[Entry, None] = {}
        by_id, relinked, boundary = self._index.by_id, bool(self._kept), Role.BOUNDARY
        while entry and entry not in found:
            found[entry] = None
            if entry is first or entry.role is boundary:
                break
            entry = by_id.get((self._parent(entry) if relinked else entry.parent) or "")
        return list(reversed(found))

    def _leaf(self) -> Entry | None:
        last, entries = self.last, self._index.entries
        if last and last.role is Role.BOUNDARY and not self._kept:  # With nothing after it, it is ignored.
            return next((entry for entry in reversed(entries) if entry.blocks), last)
        chosen = self._index.by_id.get(self._chosen)
        if chosen is None or chosen is last:
            return last
        if self._explicit:
            return chosen
        start = next(at for at in range(len(entries) - 1, -1, -1) if entries[at] is chosen)
        family, replies, leaf = {chosen.id}, {chosen.reply}, chosen
        for entry in entries[start + 1 :]:
            if entry.parent in family or self._parent(entry) in family or (entry.reply and entry.reply in replies):
                family.add(entry.id)
                replies.add(entry.reply)
                leaf = entry
        return leaf
