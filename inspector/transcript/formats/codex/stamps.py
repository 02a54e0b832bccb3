"""What inspector's stamps hold in a rollout, beyond what they hold in every format. See docs/formats.md.

Codex tells an item's part in the conversation only by the events around it, which a write does not copy. So each copy's
stamp says it. An undo appends the earlier context again, and its stamps say that those records are nothing new.
"""

from inspector.transcript import provenance
from inspector.transcript.formats.values import as_dict, as_list, as_text
from inspector.transcript.model import Block, BlockKind, Entry, Record, Role, ToolAction

TITLE_STAMP = {"title": True}  # on the prompt event that only gives a new session its title
UNDOES = "undoes"  # on every record of an undo, the `write_id` of what it takes back
ENDS_UNDO = "ends_undo"  # true on the last of them

_PART = "item"
_ROLES = {role.value: role for role in (Role.INPUT, Role.REPLY, Role.RESULT, Role.SUMMARY, Role.STAND_IN)}
_ACTIONS = {action.value: action for action in ToolAction}


def part_of_copy(entry: Entry, opens_reply: bool) -> Record:
    """Return the keys that a copy of the entry adds to its stamp."""
    first = entry.blocks[0]
    part: Record = {"role": entry.role.value, "opens": opens_reply or entry.opens_round}
    if any(block.kind is BlockKind.USER for block in entry.blocks):
        part["typed"] = True
    elif first.kind is BlockKind.INJECTED:
        part["label"] = first.tool
    elif first.kind is BlockKind.CALL:
        part |= {"action": first.action.value, "targets": [first.target, *first.more_targets]}
    elif first.kind is BlockKind.RESULT:
        part["failed"] = first.error
    return {_PART: part}


def part_of_addition(role: Role, label: str) -> Record:
    """Return the keys that a text of inspector's adds to its stamp. `label` says what kind of text it is."""
    return {_PART: {"role": role.value, "opens": False, "label": label, "failed": role is Role.RESULT}}


def part_in(record: Record) -> Record:
    """Return what the record's stamp says of its item, which is nothing if inspector did not write it."""
    return as_dict(as_dict(record.get(provenance.KEY)).get(_PART))


def role_in(part: Record) -> Role | None:
    """Return the role that a stamp gives its item."""
    return _ROLES.get(as_text(part.get("role")))


def describe(block: Block, part: Record) -> None:
    """Give a block of a copy what the events had told about its original."""
    if block.kind is BlockKind.INJECTED:
        block.tool = as_text(part.get("label")) or block.tool
    elif block.kind is BlockKind.RESULT:
        block.error = bool(part.get("failed"))
    elif block.kind is BlockKind.CALL and (targets := [as_text(target) for target in as_list(part.get("targets"))]):
        block.action = _ACTIONS.get(as_text(part.get("action")), block.action)
        block.target, block.more_targets = targets[0], tuple(targets[1:])
