"""Decides which round a record of a reply belongs to.

The API gives each reply an id, and every record of the reply repeats it. So does a copy that a compaction makes. But
some proxies give several replies the same id, or all of them. Each such reply is a round of its own, and gets an id of
our making, which a write puts in place of the repeated one.
"""

import re
import zlib
from itertools import chain

from inspector.transcript.index import Index
from inspector.transcript.model import BlockKind, Entry, Reply, Role
from inspector.usage import Usage

_MADE_UP_ID = re.compile(r"(.+)_round_[0-9a-f]{8}")
_APIS_OWN_ID = re.compile(r"msg_[\w-]{12,}")
_LEAST_REAL_CONTEXT = 2_000  # The client's system prompt alone is larger.


class ReplyIds:
    """Gives each round of one file an id that no other round has."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._latest: dict[str, str] = {}  # by recorded id, the id of the last entry that had it
        self._taken_in_source: set[str] = set()  # recorded ids that a file before this one had for several rounds
        self._first_numbers: dict[str, int] = {}  # by recorded id, the number of its first round

    def round_id(self, entry: Entry, recorded_id: str, usage: Usage | None) -> str:
        """Return the id of the entry's round. Call this before the entry is added to the index."""
        latest_id = self._latest.get(recorded_id)
        self._latest[recorded_id] = entry.id
        if latest_id is None:
            self._first_numbers[recorded_id] = len(self._index.rounds) + 1
            if not (entry.origin or entry.copy_of or self._taken_in_source):  # a short cut for the usual case
                return recorded_id
            if entry.origin and (made_up := _MADE_UP_ID.fullmatch(recorded_id)):
                self._taken_in_source.add(made_up[1])
            if entry.origin or recorded_id not in self._taken_in_source:
                return self._id_of_original(entry) or recorded_id
        elif known := self._known_round(entry, recorded_id, usage.context if usage else 0, latest_id):
            return known
        return f"{recorded_id}_round_{zlib.crc32(entry.id.encode()):08x}"

    def _known_round(self, entry: Entry, recorded_id: str, context: int, latest_id: str) -> str:
        """Return the id of the round that the entry continues or copies, or "" if it starts one."""
        index = self._index
        latest = index.by_id[latest_id]
        reply = latest.reply
        assert reply is not None
        if (entry.copy_of or entry.origin) and (original_id := self._id_of_original(entry)):
            return original_id
        known_id, known_context = index.rounds[reply.number - 1].id or "", index.contexts[reply.number - 1]
        if entry.parent == latest_id:  # A new request needs a prompt or a result before it.
            return known_id
        # A request that was really made is measured anew, if the earlier ones were. A copy has no usage or the old one.
        is_same_request, lost_its_usage = 0 < context == known_context, bool(known_context and not context)
        follows_boundary = bool(index.compactions) and latest.line < index.compactions[-1].entry.line
        is_older = entry.timestamp < index.rounds[-1].reply.lines[-1].timestamp
        may_be_copy = lost_its_usage or follows_boundary or is_older
        if may_be_copy and (copied_id := self._copied_round(entry, recorded_id, context, reply.number)):
            return copied_id
        if context and known_context and not is_same_request:
            return ""
        if follows_boundary:
            is_copy = lost_its_usage or entry.time <= index.compactions[-1].entry.time
            return known_id if is_copy else ""
        return known_id if self._continues(entry, reply, recorded_id, is_same_request) else ""

    def _id_of_original(self, entry: Entry) -> str:
        original = self._index.by_id.get(entry.original_id)
        return (self._index.rounds[original.reply.number - 1].id or "") if original and original.reply else ""

    def _copied_round(self, entry: Entry, recorded_id: str, context: int, latest_number: int) -> str:
        """Return the id of a round that has a record with the entry's content, of which the entry is a copy, or ""."""
        index = self._index
        # Copies come in order, so the search starts at the round of the record before.
        later, earlier = (
            range(latest_number, len(index.rounds) + 1),
            range(self._first_numbers[recorded_id], latest_number),
        )
        for number in chain(later, earlier):
            round_, measured = index.rounds[number - 1], index.contexts[number - 1]
            if recorded_id not in (round_.id, round_.recorded_id):
                continue
            has_usage_of_a_copy = measured and context in (0, measured)
            for line in round_.reply.lines:
                if line.blocks == entry.blocks and (has_usage_of_a_copy or line.timestamp == entry.timestamp):
                    return round_.id or ""
        return ""

    def _continues(self, entry: Entry, reply: Reply, recorded_id: str, is_same_request: bool) -> bool:
        """Return whether the entry goes on with a reply, although other records stand between the two.

        The client runs a call while the reply still streams, so results can. A prompt or another reply cannot, unless
        it belongs to another branch, as when two terminals write to one file.
        """
        own_ids = {member.id for member in (*reply.lines, *reply.results)}
        first_line = reply.lines[0].line
        ancestor = self._index.by_id.get(entry.parent or "")
        while ancestor and ancestor.id not in own_ids and ancestor.line > first_line:
            if ancestor.opens_round or ancestor.role is Role.REPLY:
                return False
            parent = self._index.by_id.get(ancestor.parent or "")
            ancestor = parent if parent and parent.line < ancestor.line else None
        if ancestor is None or ancestor.role is not Role.RESULT:
            return True
        calls = {block.call_id for line in reply.lines for block in line.blocks if block.call_id}
        if calls - {block.call_id for result in reply.results for block in result.blocks}:
            return True  # No request is made while a call is unanswered.
        if _APIS_OWN_ID.fullmatch(recorded_id):
            return True
        # In doubt it is a new round, which keeps the order of the file. Some proxies report the same usage always.
        contexts = self._index.contexts[max(reply.number - 2, 0) : reply.number]
        is_really_measured = contexts[-1] >= _LEAST_REAL_CONTEXT and len(set(contexts)) == len(contexts)
        return is_same_request and is_really_measured and all(block.kind is BlockKind.CALL for block in entry.blocks)
