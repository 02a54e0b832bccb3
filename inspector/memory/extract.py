"""Finds memories in a session by rules, with no model. A memory is a sentence worth knowing in later sessions.

Only the user's own words are read, so no tool output can plant one.
"""

from collections.abc import Iterable, Sequence

from inspector.memory.model import Memory, without_duplicates
from inspector.memory.rules import lasting_sentences
from inspector.transcript.model import BlockKind, Entry, Item, is_round, round_number_of
from inspector.transcript.redaction import REDACTED, redact_derived
from inspector.transcript.rewinds import rewound_rounds, without_rewound_prompts
from inspector.transcript.session import Session


def extract(session: Session, redactions: Sequence[str], items: Iterable[Item] | None = None) -> list[Memory]:
    """Return the memories in these items, or else in all but the rewound rounds. Nothing is stored or sent.

    `redactions` are the strings that the user has asked to take out. A sentence that holds any part of one is skipped.
    """
    if session.header.subagent:  # Its prompts were written by a model, not by the user.
        return []
    secrets = tuple(text for text in redactions if text)
    round_of_prompt: dict[Entry, int | None] = {}
    for item in items_not_rewound(session) if items is None else items:
        for entry in session.with_queued(item).entries:  # This adds what was typed while the assistant worked.
            if any(block.kind is BlockKind.USER for block in entry.blocks):
                round_of_prompt[entry] = round_number_of(item.key)

    memories = []
    for entry, bodies in session.read(round_of_prompt):
        # Redacting comes before the split into sentences, because a secret may span several.
        messages = [redact_derived(body.text, secrets) for body in bodies if body.block.kind is BlockKind.USER]
        for message in messages:
            memories += [
                Memory(
                    type=sentence.type,
                    content=sentence.text,
                    importance=sentence.importance,
                    project=session.header.cwd,
                    session=session.id,
                    round=round_of_prompt[entry],
                )
                for sentence in lasting_sentences(message)
                if REDACTED not in sentence.text
            ]
    return without_duplicates(memories)


def items_not_rewound(session: Session) -> list[Item]:
    """Return the rounds from before the last compaction, but for rewound ones, and then the items that are live."""
    left_out = rewound_rounds(session) | session.live_items.keys()
    compacted_away = [
        without_rewound_prompts(session, item)
        for item in session.originals.values()
        if is_round(item.key) and item.entries[0].line < session.last_boundary_line and item.key not in left_out
    ]
    return [*sorted(compacted_away), *session.live]
