"""Finds the branch of a Claude Code transcript that the client would resume.

Each record names its parent, and a rewind starts a second child of an old record, so the file is a tree. The client
picks a leaf and follows the parents up to a root or to a boundary, the record that marks a compaction.

A boundary may keep some records from before it. They stay where they are in the file, but the client hangs them in
order under an anchor, which is usually the summary, and moves the anchor's own children after them.
"""

from inspector.transcript.chain import path_to
from inspector.transcript.formats.values import as_dict, as_list, as_text
from inspector.transcript.index import Index
from inspector.transcript.model import Entry, Record, Role


class Branch:
    """What the records so far say about the live branch. It holds ids, because the index may replace an entry."""

    def __init__(self, index: Index) -> None:
        self.last_id = ""  # of the last record that can be a leaf
        self._index = index
        self._chosen_id = ""  # the leaf that a `last-prompt` record names
        # `last_id` as it was at an explicit choice. After any later record, those below the chosen one count too.
        self._last_id_at_rewind: str | None = None
        self._unresolved_metadata: Record = {}  # of the last boundary, until all that it names has been read
        self._anchor_id = ""
        self._kept_ids: list[str] = []
        self._kept_parents: dict[str, str] = {}  # the parent that the client gives each kept record

    def choose(self, leaf_id: str, explicit: bool) -> None:
        """Note that a record names the leaf to resume from. An explicit choice leaves out that leaf's descendants."""
        if explicit or leaf_id != self._chosen_id:  # A plain choice of the same leaf leaves an explicit one in force.
            self._last_id_at_rewind = self.last_id if explicit else None
        self._chosen_id = leaf_id

    def cross_boundary(self, metadata: Record) -> None:
        """Note a boundary with its `compactMetadata`. Earlier choices and kept records no longer count."""
        self._chosen_id = ""
        self._kept_ids = []
        self._kept_parents = {}
        self._unresolved_metadata = metadata
        self._index.header.missing_kept_records = 0

    def walk(self, first: Entry | None) -> list[Entry]:
        """Return the live branch from its root to its leaf. It may start at `first`, if that lies on it."""
        if self._unresolved_metadata:
            self._resolve_kept_records()
            first = None
        leaf = self._leaf()
        if not self._kept_ids:
            return path_to(leaf, self._index.by_id, first)
        if leaf and leaf.id == self._anchor_id:
            leaf = self._index.by_id[self._kept_ids[-1]]
        return path_to(leaf, self._index.by_id, first, self._parent_id)

    def _resolve_kept_records(self) -> None:
        """Work out what the last boundary keeps, and count in the header what the file lacks of that.

        The boundary either lists the records or gives the two ends of a segment. It may name records that come after
        it, such as the summary, so this is tried again until nothing is missing.
        """
        by_id = self._index.by_id
        listing = as_dict(self._unresolved_metadata.get("preservedMessages"))
        segment = as_dict(self._unresolved_metadata.get("preservedSegment"))
        listed_ids = [as_text(value) for value in as_list(listing.get("uuids"))]
        if listed_ids:
            self._anchor_id = as_text(listing.get("anchorUuid"))
            missing = sum(1 for entry_id in listed_ids if entry_id not in by_id)
            self._kept_ids = [] if missing else listed_ids
        else:
            self._anchor_id = as_text(segment.get("anchorUuid"))
            self._kept_ids = self._ids_in(segment)
            missing = 1 if segment and not self._kept_ids else 0
        if self._kept_ids and self._anchor_id not in by_id:
            missing += 1
        self._kept_parents = dict(zip(self._kept_ids, [self._anchor_id, *self._kept_ids], strict=False))
        self._index.header.missing_kept_records = missing
        if not missing:
            self._unresolved_metadata = {}

    def _ids_in(self, segment: Record) -> list[str]:
        """Return the ids from a segment's head to its tail, or none if the chain between them is broken."""
        head = self._index.by_id.get(as_text(segment.get("headUuid")))
        tail = self._index.by_id.get(as_text(segment.get("tailUuid")))
        path = path_to(tail, self._index.by_id, head)
        return [entry.id for entry in path] if path and path[0] is head else []

    def _parent_id(self, entry: Entry) -> str | None:
        """Return the id of an entry's parent once the client has moved the kept records."""
        if entry.id in self._kept_parents:
            return self._kept_parents[entry.id]
        if self._kept_ids and entry.parent == self._anchor_id:
            return self._kept_ids[-1]
        return entry.parent

    def _leaf(self) -> Entry | None:
        last = self._index.by_id.get(self.last_id)
        if last and last.role is Role.BOUNDARY and not self._kept_ids:
            # The client ignores a boundary that has nothing after it.
            return next((entry for entry in reversed(self._index.entries) if entry.blocks), last)
        chosen = self._index.by_id.get(self._chosen_id)
        if chosen is None or chosen is last:
            return last
        return chosen if self._last_id_at_rewind == self.last_id else self._last_descendant(chosen)

    def _last_descendant(self, ancestor: Entry) -> Entry:
        """Return the file's last entry that goes on from `ancestor`, through a parent or through a shared reply."""
        entries = self._index.entries
        position = len(entries) - 1
        while entries[position] is not ancestor:
            position -= 1
        family_ids = {ancestor.id}
        family_replies = {ancestor.reply}
        descendant = ancestor
        for entry in entries[position + 1 :]:
            has_parent_in_family = entry.parent in family_ids or self._parent_id(entry) in family_ids
            if has_parent_in_family or (entry.reply and entry.reply in family_replies):
                family_ids.add(entry.id)
                family_replies.add(entry.reply)
                descendant = entry
        return descendant
