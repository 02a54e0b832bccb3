"""Reads the chosen parts of a session into what both kinds of file show, one round at a time.

This is the only way for a transcript's text to reach an exported conversation, so it is here that the text is masked,
that a plan's edits are made, and that the options leave things out. A *round* is one request to the model, and a
*passage* is a prompt, a reply, or a tool call with its result. A *card* is a passage that is ready to be laid out.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import msgspec

from inspector.analysis.conversation import Form, Part, Passage, Section, passages_of, saved_output_of
from inspector.analysis.secrets import find_secrets, texts_of
from inspector.compaction.draft import Draft
from inspector.compaction.redactions import is_derived, saved_outputs
from inspector.compaction.workspace import Workspace
from inspector.export.conversation.cleaning import Cleaner
from inspector.export.conversation.options import ExportOptions
from inspector.export.conversation.selection import (
    Divider,
    PlannedSummary,
    Recorded,
    Slot,
    name_rounds,
    round_of,
    select,
)
from inspector.plan.plan import Insert, ReplacementKind
from inspector.quantities import count_of
from inspector.text import cut_note, one_line, shorten_middle
from inspector.tokens.models import short_name
from inspector.transcript.model import BlockKind, Body, Item, ToolAction
from inspector.transcript.session import Session

_TITLE_CHARS = 90
_CONTENTS_CHARS = 120
_SHORT_CHARS = 4_000  # Short tool output keeps this much of each text in a call, from its two ends.
_SHORT_UNFOLDED_RESULT_CHARS = 800  # Where results cannot be folded, longer ones would bury the conversation.
_FOR_OTHER_READERS = {"You": "User", "You ran": "User ran"}
_ADDED_BY_CLIENT = (BlockKind.INJECTED, BlockKind.SETUP)
_TYPED = (BlockKind.USER, BlockKind.COMMAND)
_ALWAYS_WHOLE = (BlockKind.USER, BlockKind.TEXT, BlockKind.THINKING, BlockKind.SUMMARY)


class Card(NamedTuple):
    """A passage. Its texts are masked, but still have to be escaped."""

    kind: BlockKind
    title: str
    sections: list[Section]
    subject: str = ""
    outcome: str = ""
    remark: str = ""
    user_words: str = ""  # what the user said through a tool call, which shows even while that is folded
    left_out: str = ""  # words on what it holds that no export can show, which are seen even while it is folded
    has_failed: bool = False
    when: str = ""  # set for a prompt


class Group(NamedTuple):
    """The cards of one round or summary."""

    round: int  # 0 if it is no round of this session
    cards: list[Card]
    lead: int = 0  # how many of the cards come before the reply, as a prompt does


class Conversation:
    """What one export holds. Making it searches the whole session for secrets, and keeps none of its text."""

    def __init__(self, workspace: Workspace, options: ExportOptions, draft: Draft | None, can_fold: bool) -> None:
        self._result_chars = _SHORT_CHARS if can_fold else _SHORT_UNFOLDED_RESULT_CHARS
        self._workspace, self._options, self._draft = workspace, options, draft
        self._session = workspace.session
        self._slots = select(self._session, options, draft)
        self._replacements = {replacement.ref: replacement for replacement in draft.plan.applied} if draft else {}
        self._cleaner = Cleaner([*options.redact, *(draft.plan.redactions if draft else ())])
        self.rounds = [number for slot in self._slots if (number := round_of(slot))]
        if not options.keep_secrets:
            self._find_secrets()

    @property
    def masked_count(self) -> int:
        """How many different secrets are masked. It is complete once `groups` has been read to its end."""
        return self._cleaner.masked_count

    @property
    def is_partial(self) -> bool:
        """Whether some of the session's rounds are missing."""
        return len(self.rounds) < len(self._session.rounds)

    @cached_property
    def title(self) -> str:
        """The session's title. One that only repeats the first prompt gives way to the first that is exported."""
        header = self._session.header
        title, first_prompt = one_line(header.title), one_line(header.first_prompt)
        if title and not (first_prompt and title.startswith(first_prompt[:_TITLE_CHARS])):
            return _headline(self._cleaner.derived(self._cleaner.preview(header.title)))
        return _headline(next((text for _, text in self.prompts()), "A conversation"))

    @property
    def facts(self) -> list[str]:
        """The client, the model, the day and the rounds, for the line under the title."""
        session = self._session
        model = one_line(short_name(self._cleaner.text(session.model)), _TITLE_CHARS)
        times = (session.rounds[number - 1].reply.lines[0].time for number in self.rounds[:1])
        total = count_of(len(session.rounds), "round")
        rounds = f"{len(self.rounds):,} of {total}" if self.is_partial else total
        return list(filter(None, [session.format.client, model, _local(next(times, 0), "%d %b %Y"), rounds]))

    @property
    def closing_words(self) -> str:
        """Sentences that tell a reader what was changed or left out. They are true once `groups` has been read."""
        options = self._options
        outputs = {"short": "Long tool input and output are shortened.", "none": "Tool output is left out."}
        sentences = [
            "Exported with inspector.",
            "The conversation was curated, so it is not the whole record." if self._draft else "",
            "" if options.thinking else "Thinking is left out.",
            "" if options.tool_output == "full" else "The client's own notes and attachments are left out.",
            outputs.get(options.tool_output, ""),
            f"Masked: {count_of(self.masked_count, 'likely secret')}." if self.masked_count else "",
        ]
        return " ".join(filter(None, sentences))

    def prompts(self) -> Iterator[tuple[int, str]]:
        """Yield the round and the start of each prompt that is exported. The round is 0 if it is not answered."""
        for slot in self._slots:
            if not isinstance(slot, Recorded):
                continue
            session, item = self._item(slot)
            typed = tuple(entry for entry in item.entries if any(block.kind in _TYPED for block in entry.blocks))
            passages = passages_of(session, item._replace(entries=typed)) if typed else []
            cards = (self._card(slot, session, passage) for passage in reversed(passages) if self._is_wanted(passage))
            if last := next((card for card in cards if card.kind is BlockKind.USER and card.sections), None):
                yield round_of(slot), one_line(last.sections[0].text, _CONTENTS_CHARS)

    def groups(self) -> Iterator[Group | Divider]:
        """Read the export's content in order. Raises `Refused` if the transcript was rewritten meanwhile."""
        return map(self._read, self._slots)

    def _find_secrets(self) -> None:
        sources = {"", *(slot.source for slot in self._slots if isinstance(slot, Recorded))}
        for session in (self._workspace.sources[source].session for source in sources):
            entries = [*session.entries, *(message.entry for message in session.queued_messages)]
            for _, bodies in session.read(entry for entry in entries if entry.blocks):
                for body in bodies:
                    self._cleaner.learn_body(body)
            for path in saved_outputs(session).values() if self._options.tool_output == "full" else ():
                self._cleaner.learn(path.read_text(encoding="utf-8", errors="replace"))
        if self._session.header.created_by:  # What shows a text to be a password may have stayed in the source.
            self._cleaner.know(texts_of(find_secrets(self._session, self._workspace.config)))
        added = (slot for slot in self._slots if isinstance(slot, PlannedSummary | Insert))
        edits = self._replacements.values()
        for text in (self._session.header.title, self._session.model, *(each.text for each in (*added, *edits))):
            self._cleaner.learn(text)

    def _read(self, slot: Slot) -> Group | Divider:
        if isinstance(slot, Recorded):
            return self._recorded(slot)
        if isinstance(slot, PlannedSummary):
            sections = [Section(Form.MARKDOWN, self._cleaner.derived(slot.text))]
            return Group(0, [Card(BlockKind.SUMMARY, f"Summary of {name_rounds(list(slot.keys))}", sections)])
        if isinstance(slot, Insert):
            sections = self._as_chosen([Section(Form.PLAIN, self._cleaner.derived(slot.text), is_result=True)])
            subject = one_line(self._cleaner.text(slot.target) or slot.kind)
            return Group(0, [Card(BlockKind.INJECTED, "Added", sections, subject)])
        return slot

    def _item(self, slot: Recorded) -> tuple[Session, Item]:
        sources = self._workspace.sources
        session = sources[slot.source].session
        if slot.with_abandoned:
            return session, session.for_reading(slot.key)
        return session, session.with_queued(sources.item(slot.source, slot.key))

    def _recorded(self, slot: Recorded) -> Group:
        session, item = self._item(slot)
        passages = [passage for passage in passages_of(session, item) if self._is_wanted(passage)]
        lead = sum(passage.parts[0].entry in item.entries[: item.lead] for passage in passages)
        return Group(round_of(slot), [self._card(slot, session, passage) for passage in passages], lead)

    def _is_wanted(self, passage: Passage) -> bool:
        if passage.body.block.unknown_type:  # We cannot tell that a reader would not miss it.
            return True
        if passage.is_minor or (passage.kind is BlockKind.THINKING and not self._options.thinking):
            return False
        if passage.kind in _ADDED_BY_CLIENT:
            # The client's reminders quote private instructions, and are no part of the talk. What sets off a round is.
            is_news = passage.parts[0].entry.opens_round and passage.kind is BlockKind.INJECTED
            return is_news or bool(passage.body.report) or self._options.tool_output == "full"
        return True

    def _card(self, slot: Recorded, session: Session, recorded: Passage) -> Card:
        kind, last = recorded.kind, recorded.parts[-1]
        replacement = None if slot.source else self._replacements.get(last.ref)
        if self._options.tool_output == "full" and not replacement and (saved := saved_output_of(session, recorded)):
            whole = last._replace(body=replace(last.body, text=saved))
            recorded = replace(recorded, parts=(*recorded.parts[:-1], whole))
        parts = tuple(part._replace(body=self._body(slot, part)) for part in recorded.parts)
        passage = replace(recorded, parts=parts, folder=self._cleaner.text(recorded.folder))

        sections, subject, outcome = passage.sections, passage.subject, passage.outcome
        title = _FOR_OTHER_READERS.get(passage.title, passage.title)
        if kind is BlockKind.COMMAND and " " in passage.body.user_words:  # A slash command's arguments are a prompt.
            kind, title, sections = BlockKind.USER, "User", [Section(Form.MARKDOWN, passage.body.user_words)]
        elif kind is BlockKind.COMMAND and subject.startswith("/"):  # Its text is the same, in the client's tags.
            sections = []
        if kind in (BlockKind.COMMAND, *_ADDED_BY_CLIENT):  # What they hold came from a program, as a result does.
            sections = [section._replace(is_result=True) for section in sections]
        if kind in (BlockKind.RESULT, *_ADDED_BY_CLIENT) and self._options.tool_output == "none":
            subject = ""  # It would be the start of the output.
        if kind is BlockKind.IMAGE:
            title, sections, subject, outcome = _media_noun(passage.body).capitalize(), [], "", "not exported"
        if passage.body.block.unknown_type and kind in _ALWAYS_WHOLE:  # Only a folded card says what it leaves out.
            kind = BlockKind.INJECTED
        is_changed = replacement and replacement.how is not ReplacementKind.IMAGES
        return Card(
            kind,
            title,
            sections=sections if kind in _ALWAYS_WHOLE else self._as_chosen(sections),
            subject=subject,
            outcome=outcome,
            remark=", ".join(filter(None, [passage.remark, replacement.how if replacement and is_changed else ""])),
            user_words=passage.user_words,
            left_out=_what_is_left_out(recorded),
            has_failed=passage.has_failed,
            when=_local(parts[0].entry.time, "%d %b %H:%M %Z") if kind is BlockKind.USER else "",
        )

    def _body(self, slot: Recorded, part: Part) -> Body:
        """Return a block's content as the plan leaves it, masked."""
        body = self._cleaner.body(_without_unknown_content(part.body), is_derived(part.entry))
        replacement = None if slot.source else self._replacements.get(part.ref)
        if replacement is None or replacement.how is ReplacementKind.IMAGES:  # No image is exported in any case.
            return body
        text = self._cleaner.text(replacement.text)
        if replacement.how is ReplacementKind.SHORTENED:
            sized = self._workspace.sources.sized("", slot.key)
            tokens = sized.sizes[sized.refs.index(part.ref)]
            text = shorten_middle(body.text, len(body.text) * replacement.tokens // max(tokens, 1)) or text
        # Nothing else of the old content may remain, such as the file that a read showed.
        return Body(msgspec.structs.replace(body.block, target="", images=()), text)

    def _as_chosen(self, sections: list[Section]) -> list[Section]:
        """Return as much of a tool call's texts as the options ask for."""
        if self._options.tool_output == "full":
            return sections
        wanted = (section for section in sections if self._options.tool_output == "short" or not section.is_result)
        return [_shortened(section, self._result_chars if section.is_result else _SHORT_CHARS) for section in wanted]


def _without_unknown_content(body: Body) -> Body:
    """Leave out the text of a block that holds content of an unknown type. Masking cannot look into such content."""
    if not body.block.unknown_type:
        return body
    block = body.block if body.block.kind is BlockKind.RESULT else msgspec.structs.replace(body.block, target="")
    return Body(block, "")


def _what_is_left_out(passage: Passage) -> str:
    """Return a sentence on any images in a result, unknown content, or a subagent's own conversation, or ""."""
    result, things = passage.result, []
    if result and result.block.images:
        documents = sum(medium.is_document for medium in result.media)
        counts = {"image": len(result.block.images) - documents, "document": documents}
        things += [count_of(count, noun) for noun, count in counts.items() if count]
    starts_subagent = passage.body.block.action is ToolAction.AGENT and not (result and result.declined)
    if starts_subagent or (result and result.agent_id):
        things.append("the subagent's own conversation")
    if result and result.block.unknown_type:
        things.append("the result, which holds content of an unknown type")
    elif passage.body.block.unknown_type:
        things.append("content of an unknown type")
    return f"Not exported: {' and '.join(things)}." if things else ""


def _media_noun(body: Body) -> str:
    return "document" if any(medium.is_document for medium in body.media) else "image"


def _shortened(section: Section, limit: int) -> Section:
    """Keep the two ends of a long text, in whole lines where it has them. Prose, such as a report, stays whole."""
    text = section.text
    if len(text) <= limit or section.form is Form.MARKDOWN:
        return section
    head, tail = text[: limit * 3 // 4], text[-limit // 4 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return section._replace(text=f"{head}\n{cut_note(len(text) - len(head) - len(tail), '')}\n{tail}")


def _headline(text: str) -> str:
    """Return the start of a text as one line, cut between words if it has any."""
    line = one_line(text, _TITLE_CHARS)
    words = line.rpartition(" ")[0]
    return f"{words}…" if line.endswith("…") and len(words) > _TITLE_CHARS // 2 else line


def _local(moment: float, pattern: str) -> str:
    return time.strftime(pattern, time.localtime(moment)) if moment > 0 else ""
