"""Writes the parts that every summary holds, whoever writes the rest, and keeps the summary under its size limit.

They come from the transcript and not from a model. They take the summary's *room* in this order:

1. What the user wrote into earlier summaries, and the changed files. These are never cut.
2. The start of every message of the user's, and then the typed ones whole.
3. The specification: the ticket, and the plan that the user agreed to.
4. The messages that the user pasted, the newest first.

Two kinds of entry are known only from a model's summary, and are listed apart: *retold* messages, in the model's words,
and *inherited* paths, which the model named without our knowing whether they were changed.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from inspector.quantities import count_of
from inspector.summary.facts import earlier_summary
from inspector.summary.facts.gather import Facts, FileUse, gather
from inspector.summary.facts.specification import SpecificationText
from inspector.summary.layout import NOTHING, Label, entries, join_blocks, lines_of, listing
from inspector.summary.quotations import Quotations
from inspector.summary.request import SummaryRequest
from inspector.summary.room import Room
from inspector.summary.sections import FILES, REQUEST, TITLES, USER_MESSAGES, Summary
from inspector.text import place_of, shorten_middle
from inspector.tokens.estimator import Estimator

_FRAME_TOKENS = 400  # This allows for the headings, the labels, and the sentences that introduce the summary.
_PROHIBITION = re.compile(
    r"\b(?:do not|don't|never|must|no longer|avoid|only|out of scope|non-goals?|unchanged)\b", re.I
)
_LONGEST_PASSAGE_CHARS = 600  # A longer paragraph of the specification is cut by lines.
# The lists that this module writes. A summary that has them already gets them anew.
_REQUIRED_LISTS = {
    *(Label.OWN, Label.CHANGED, Label.INHERITED, Label.LEFT_OUT),
    *(Label.TICKET, Label.BRIEF, Label.PLAN, Label.AGREED),
}


class RequiredParts(NamedTuple):
    """Holds the required lists of each section, and the room that they leave."""

    sections: list[str]  # A section without any is "".
    room: Room


def required_parts(facts: Facts, request: SummaryRequest, retold: Iterable[str], reserved: int = 0) -> RequiredParts:
    """Return the required lists. `reserved` tokens are kept from the pastes, and are still in the room afterwards."""
    room = Room(request.max_tokens - _FRAME_TOKENS, Estimator.for_model(request.session.model).text)
    lists: list[list[str]] = [[_own_text(facts, section)] for section in range(len(TITLES))]
    lists[FILES].append(_file_lists(facts))
    for section_lists in lists:
        room.force("\n".join(section_lists))

    quotations = Quotations(facts.messages, request.config.summary.paste_chars, room)
    quotations.grow_typed()
    retold = [entry for entry in retold if room.take(entry)]
    quotations.grow_specification(request.specification_chars)
    for label, specification in facts.specification.texts.items():
        lists[REQUEST].append(listing(label, filter(None, [_fitted(specification, request, room)])))
    room.tokens_left -= reserved
    quotations.grow_pastes()
    room.tokens_left += reserved

    left_out = [f"At least {count_of(quotations.left_out, 'message')}"] if quotations.left_out else []
    lists[USER_MESSAGES] += [
        listing(Label.LEFT_OUT, left_out),
        listing(Label.RETOLD, retold),
        listing(Label.MESSAGES, quotations.texts),
    ]
    return RequiredParts(["\n\n".join(filter(None, section_lists)) for section_lists in lists], room)


def complete(summary: Summary, request: SummaryRequest, facts: Facts | None = None) -> Summary:
    """Return a summary that a model or the user wrote, with the required parts of the summarised rounds added.

    Its own text goes ahead of the pastes, and is shortened only if it does not fit even so. `facts` saves reading
    `request.items` again if the caller has gathered them.
    """
    facts = facts or gather(request.session, request.items, config=request.config)
    listed = [entry for label, entry in entries(summary.sections[USER_MESSAGES]) if label not in _REQUIRED_LISTS]
    retold = earlier_summary.without_quotations([*facts.retold, *listed], [message.text for message in facts.messages])
    changed_paths = set(facts.changed)
    bodies = [_without_required_lists(body, changed_paths) for body in summary.sections]
    bodies[USER_MESSAGES] = ""

    tokens = sum(map(Estimator.for_model(request.session.model).text, bodies))
    required = required_parts(facts, request, retold, reserved=tokens)
    if tokens > required.room.tokens_left and summary.generated is None:  # What the user edited is never cut.
        share = max(required.room.tokens_left, 0) / tokens
        bodies = [shorten_middle(body, int(len(body) * share * 0.9)) for body in bodies]
    completed = Summary(tuple(map(join_blocks, bodies, required.sections)))
    if summary.generated is None:
        return completed
    return replace(
        summary, sections=completed.sections, generated=complete(Summary(summary.generated), request, facts).sections
    )


def _without_required_lists(body: str, changed_paths: set[str]) -> str:
    """Return a section without the lists that are written anew, and without lines that only name a changed file."""
    kept_lines, is_in_required_list = [], False
    for line in lines_of(body):
        is_in_required_list = line.text in _REQUIRED_LISTS or (is_in_required_list and line.looks_like_entry)
        if not is_in_required_list and line.text.strip("-*`• ") not in changed_paths:
            kept_lines.append(line.as_written)
    return "\n".join(kept_lines).strip().removeprefix(NOTHING)


def _own_text(facts: Facts, section: int) -> str:
    return listing(Label.OWN, [note.text for note in facts.own_text if note.section == section])


def _fitted(specification: SpecificationText, request: SummaryRequest, room: Room) -> str:
    """Return the text whole if there is room. Otherwise its prohibitions stay, and then what fits of its start."""
    text, chars_left = specification.text, request.specification_chars
    if specification.answer:
        text += f"\n\nThe user answered: {specification.answer}"
    if (chars_left is None or len(text) <= chars_left) and room.take(text):
        return text
    gap = f"[…] {place_of(specification.round, request.session.short_id)}".rstrip()
    passages = [
        passage
        for paragraph in text.split("\n\n")
        for passage in (paragraph.split("\n") if len(paragraph) > _LONGEST_PASSAGE_CHARS else [paragraph])
    ]
    chars_left = len(text) if chars_left is None else chars_left
    taken = set()
    for position in sorted(range(len(passages)), key=lambda at: not _PROHIBITION.search(passages[at])):
        if len(passages[position]) <= chars_left and room.take(f"{passages[position]} […]"):
            chars_left -= len(passages[position])
            taken.add(position)
    lines = [passages[at] if at in taken else "[…]" for at in range(len(passages)) if at in taken or at - 1 in taken]
    return "\n".join([*lines, gap]) if taken else ""


def _file_lists(facts: Facts) -> str:
    changed = listing(Label.CHANGED, [_changed_file_entry(facts.files[path]) for path in sorted(facts.changed)])
    return "\n\n".join(filter(None, [changed, listing(Label.INHERITED, [f"`{path}`" for path in facts.inherited])]))


def _changed_file_entry(use: FileUse) -> str:
    ways = []
    if use.written:
        ways.append("written")
    if use.edits:
        ways.append(count_of(use.edits, "edit"))
    if use.by_shell:
        ways.append("by a command")
    return f"`{use.path}` ({', '.join(ways) or 'before an earlier compaction'})"
