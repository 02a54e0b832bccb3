"""Turns a draft (a plan with its summary) into the rows that the running client goes on with.

A record that the plan keeps unchanged is named by its position among the client's rows, so that the client keeps it
whole. Anything else is built anew from its text. `conversation.py` explains rows, passengers and hosts.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from inspector.compaction.draft import Draft
from inspector.errors import Refused
from inspector.live.conversation import Conversation
from inspector.live.protocol import NewRow
from inspector.plan.plan import ReplacementKind
from inspector.transcript.destination import serialiser_for
from inspector.transcript.formats.claude import mod
from inspector.transcript.model import BlockKind, Role, block_ref
from inspector.transcript.write_spec import Addition, AdditionKind, Copy

RECALL_NOTE = (
    f"Nothing that was summarised or cleared is lost: the tool {mod.RECALL_TOOL} searches it with `query`, "
    "and returns a whole round with `round`. Use it before you guess, ask again or redo work."
)
_RECALL_HINT = f"{mod.RECALL_TOOL} returns it."
_TYPED_IN_MID_TURN = "The user sent the next message while you were working."
_PUT_BACK = "A compaction put the next message of the user's here."
_GAP = "Earlier messages were left out."


def rows_of(draft: Draft, conversation: Conversation, client_restores_since: float | None) -> list[NewRow]:
    """Return the new conversation. Raises `Refused` if it would not be one that the model API takes.

    `client_restores_since` is set if the client's own compaction has run. It is the time at which the client loaded the
    session, and the client itself puts back the skills that were invoked since then.
    """
    rows = _RowBuilder(draft, conversation, client_restores_since).build()
    _check_calls(rows, conversation)
    return rows


class _RowBuilder:
    def __init__(self, draft: Draft, conversation: Conversation, client_restores_since: float | None) -> None:
        self._draft, self._conversation, self._restores_since = draft, conversation, client_restores_since
        self._session = draft.workspace.session
        self._edited_refs = {change.ref for change in draft.plan.applied if change.how is ReplacementKind.EDITED}
        self._placed: list[tuple[int, NewRow]] = []  # each with the position of the old row that it is, or follows
        self._last_position = -1
        self._whole_ids = {
            part.entry.id for part in draft.assembly.parts if isinstance(part, Copy) and self._stays_whole(part)
        }

    def build(self) -> list[NewRow]:
        for part in self._draft.assembly.parts:
            if isinstance(part, Copy):
                self._add_copy(part)
            else:
                self._add_addition(part)
        self._placed += ((position, position) for position in (*self._unrecorded_rows(), *self._tool_loads()))
        # The client may have calls and their results in another order than ours, and its own stands.
        self._placed.sort(key=lambda placed: placed[0])
        rows = [row for _, row in self._placed]
        if not rows:
            raise Refused("the plan leaves nothing")
        first_role = self._conversation.rows[rows[0]].role if isinstance(rows[0], int) else rows[0]["role"]
        if first_role != "user":
            rows.insert(0, mod.reminder_row(f"{_GAP} {RECALL_NOTE}"))
        return rows

    def _add(self, row: NewRow, position: int | None = None) -> None:
        self._placed.append((self._last_position if position is None else position, row))
        self._last_position = max(self._last_position, self._placed[-1][0])

    def _stays_whole(self, copy: Copy) -> bool:
        # A row that has thinking beside other blocks is not taken apart. If the API objects, the client strips it.
        changed = [copy.entry.blocks[position] for position in copy.rewrites]
        is_row = copy.entry.id in self._conversation.positions
        return is_row and all(block.kind is BlockKind.THINKING for block in changed)

    def _add_copy(self, copy: Copy) -> None:
        conversation, entry = self._conversation, copy.entry
        position = conversation.positions.get(entry.id)
        if position is not None and entry.id in self._whole_ids:
            self._add(position, position)
        elif position is not None or entry.id not in conversation.keys:  # It is changed, or is brought back.
            self._add_rebuilt(copy, position)
        elif conversation.is_passenger(entry) and conversation.hosts.get(entry.id) not in self._whole_ids:
            self._add_rebuilt(copy, None)
        elif conversation.is_passenger(entry) and copy.rewrites:
            raise Refused(f"line {entry.line} is attached to another message, so a plugin cannot change it")

    def _add_rebuilt(self, copy: Copy, position: int | None) -> None:
        entry = copy.entry
        copy = self._with_recall_hints(copy)
        stub = copy.rewrites.get(0)
        if entry.role is Role.RESULT and len(entry.blocks) == 1 and stub and stub.text and not stub.images_only:
            self._add(mod.result_row(entry.blocks[0].call_id, stub.text, entry.blocks[0].error), position)
            return  # This is the usual case, which needs no reading.
        if entry.role is Role.INPUT and all(map(mod.can_be_lost, entry.blocks)):
            return
        if any(block.has_skills for block in entry.blocks) and not copy.rewrites:
            for _, record in copy.session.records([entry]):
                for body in self._session.format.bodies(record, entry):
                    for skill in body.skills:
                        self._add(mod.skill_row(skill), position)
            return
        blocks = list(serialiser_for(self._session).api_blocks([copy]) or ())
        if not blocks:
            return
        row = mod.row_of(blocks[0][0], (block for _, block in blocks))
        if entry.role is Role.INPUT:
            typed = [block for block in entry.blocks if block.kind in (BlockKind.USER, BlockKind.COMMAND)]
            introduction = _TYPED_IN_MID_TURN if typed and typed[0].is_mid_turn else _PUT_BACK
            row = mod.reminder_row(introduction, row["text"]) if typed else mod.reminder_row(row["text"])
        if row["text"] or row["toolUses"] or row.get("toolResults"):
            self._add(row, position)

    def _with_recall_hints(self, copy: Copy) -> Copy:
        """Return the copy with a word in each stub on how to get the content back."""
        rewrites = dict(copy.rewrites)
        for position, rewrite in rewrites.items():
            if rewrite.text and block_ref(copy.entry, position) not in self._edited_refs:
                rewrites[position] = rewrite._replace(text=f"{rewrite.text} {_RECALL_HINT}")
        return replace(copy, rewrites=rewrites)

    def _add_addition(self, addition: Addition) -> None:
        match addition.kind:
            case AdditionKind.SUMMARY:
                self._add(mod.user_row(addition.text))
                if RECALL_NOTE not in addition.text:  # The user's own summary is used as it is.
                    self._add(mod.reminder_row(RECALL_NOTE))
            case AdditionKind.SKILLS:
                unknown = None if self._restores_since is None else self._skills_unknown_to_client(self._restores_since)
                for skill in addition.skills:
                    if unknown is None or skill.name in unknown:
                        self._add(mod.skill_row(skill))
            case AdditionKind.RESULT:
                if addition.target in self._calls_left_open():
                    self._add(mod.result_row(addition.target, addition.text, is_error=True))
            case AdditionKind.MESSAGE:
                self._add(mod.reminder_row(_TYPED_IN_MID_TURN, addition.text))
            case AdditionKind.UNSENT_MESSAGE:
                pass  # It stays in the client's queue records, where it was.
            case _:
                self._add(mod.reminder_row(addition.text))

    def _skills_unknown_to_client(self, loaded: float) -> set[str]:
        """Return the names of the skills that the client will not put back.

        It knows those that were invoked since it `loaded` the session, and those that its own compactions attached.
        """
        session = self._session
        entries = [entry for entry in session.chain if any(block.has_skills for block in entry.blocks)]
        known: set[str] = set()
        invoked: set[str] = set()
        for entry, record in session.records(entries):
            names = {skill.name for body in session.format.bodies(record, entry) for skill in body.skills}
            invoked |= names
            if not mod.is_built(record) and (entry.time >= loaded or mod.is_attachment(record)):
                known |= names
        return invoked - known

    def _calls_left_open(self) -> set[str]:
        """Return the calls so far that have no result, here or in the client. It drops some such calls by itself."""
        calls, _ = _calls_and_results([row for _, row in self._placed], self._conversation)
        return set(calls) - {call_id for row in self._conversation.rows for call_id in row.results}

    def _unrecorded_rows(self) -> Iterator[int]:
        """Yield the positions of the rows that the file lacks, such as the client's repairs, where they follow ours."""
        kept_positions = {position for position, _ in self._placed}
        for position, row in enumerate(self._conversation.rows):
            if position and row.handle not in self._session.by_id and position - 1 in kept_positions:
                kept_positions.add(position)
                yield position

    def _tool_loads(self) -> Iterator[int]:
        """Yield the positions of the removed calls and results that loaded tools, which keep those tools on offer."""
        conversation, fates = self._conversation, set(self._draft.plan.kept)
        call_positions = {row.calls: position for position, row in enumerate(conversation.rows) if len(row.calls) == 1}
        for item in self._session.live:
            for entry in item.entries if item.key not in fates else ():
                if len(entry.blocks) == 1 and mod.loads_tools(entry.blocks[0]):
                    pair = call_positions.get((entry.blocks[0].call_id,)), conversation.positions.get(entry.id)
                    if pair[0] is not None and pair[1] is not None:
                        yield from (pair[0], pair[1])


def _calls_and_results(rows: list[NewRow], conversation: Conversation) -> tuple[Counter[str], Counter[str]]:
    calls: Counter[str] = Counter()
    results: Counter[str] = Counter()
    for row in rows:
        if isinstance(row, int):
            calls.update(conversation.rows[row].calls)
            results.update(conversation.rows[row].results)
        else:
            calls.update(call["tool_use_id"] for call in row["toolUses"])
            results.update(result["tool_use_id"] for result in row.get("toolResults", ()))
    return calls, results


def _check_calls(rows: list[NewRow], conversation: Conversation) -> None:
    """Raise `Refused` if a call is parted from its result, unless the client has it that way already."""
    old_calls, old_results = _calls_and_results(list(range(len(conversation.rows))), conversation)
    calls, results = _calls_and_results(rows, conversation)
    for call_id in calls.keys() | results.keys():
        if calls[call_id] != results[call_id] and old_calls[call_id] == old_results[call_id]:
            raise Refused("the result would part a tool call from its result")
