"""Makes the records of an undo, which repeat the context that a write replaced.

Codex is given the same records in the same order as before, so that it builds the same request from them. Inspector's
own reader knows them by their stamps, and goes back to where it was before the write.
"""

from inspector.transcript import provenance
from inspector.transcript.formats.codex import carried, new_records, records, stamps
from inspector.transcript.formats.values import as_dict, timestamp_now
from inspector.transcript.model import Record, Role
from inspector.transcript.session_view import SessionView


def undo_records(before: SessionView, write_id: str) -> list[Record]:
    """Return the records that bring back the context of `before`, which is the session as it was before the write."""
    compaction: Record = {"message": "", "replacement_history": []}
    replayed = []
    entries = [entry for entry in before.chain if not records.is_in_history(entry)]
    for entry, record in before.records(entries, exact=True):
        if entry.role is Role.BOUNDARY:
            compaction = as_dict(record.get("payload"))
        elif record.get("type") == "response_item":
            replayed.append(record)
    if not isinstance(compaction.get("replacement_history"), list):
        compaction = compaction | {"replacement_history": _history_of_old_compaction(before)}
    state_names = [name for name in before.header.carried if name.startswith(carried.WORLD_STATE)]
    for name in (*sorted(state_names, key=lambda name: before.header.carried[name].line), carried.TURN_CONTEXT):
        if carried.is_live(before, name):
            replayed.append(carried.record_of(before, name) | {"timestamp": timestamp_now()})
    last_count = carried.record_of(before, carried.TOKEN_COUNT) or new_records.token_count(0, before.header.window)
    stamp = {stamps.UNDOES: write_id}
    return [
        *(record | {provenance.KEY: stamp} for record in (new_records.record("compacted", compaction), *replayed)),
        last_count | {"timestamp": timestamp_now(), provenance.KEY: stamp | {stamps.ENDS_UNDO: True}},
    ]


def _history_of_old_compaction(before: SessionView) -> list[Record]:
    """Early versions record only the summary. Codex then keeps the user's earlier prompts beside it."""
    kept = [entry for entry in before.entries if entry.opens_round and entry.line < before.chain[0].line]
    kept += filter(records.is_in_history, before.chain)
    return [records.item_of(record, entry) for entry, record in before.records(kept, exact=True)]
