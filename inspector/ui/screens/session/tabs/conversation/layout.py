"""Reads items and draws them as cards. This is slow, so workers do it.

An *item* is a round (one request to the model), a summary or an unanswered prompt. A *passage* is a prompt, a reply,
or a tool call with its result. A *card* is a passage as drawn, or a compaction's divider; the cursor is on one card.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from inspector.api import reading
from inspector.api.reading import Form, Passage, Section
from inspector.api.viewing import BlockSizes, record_as_json
from inspector.errors import Refused, describe_error
from inspector.plan.plan import Replacement, ReplacementKind
from inspector.text import one_line
from inspector.transcript.model import BlockKind, Compaction, Entry
from inspector.transcript.session import Session
from inspector.ui.look import Colours, plain, spread
from inspector.ui.screens.session.tabs.conversation.markdown import tint
from inspector.ui.screens.session.tabs.conversation.sections import (
    Line,
    holds,
    line_of,
    mark_hits,
    section_lines,
    wrapped,
)

_WIDEST = 160  # cells; beyond that, the eye loses the way from a call to its outcome
_NARROWEST = 16
_DEEPEST = 3  # subagents within subagents
_TOOLS = (BlockKind.CALL, BlockKind.RESULT)


class Fold(NamedTuple):
    """How the user wants one card shown."""

    is_open: bool
    most_lines: int = 400  # of each of its texts
    shows_json: bool = False


class Look(NamedTuple):
    """All that the drawing of one item depends on, apart from the session."""

    width: int
    colours: Colours
    search: str
    opens_all: bool
    folds: Mapping[str, Fold]  # by the name of the card
    replacements: Mapping[str, Replacement]  # what the plan clears or edits, by the name of the block


@dataclass(eq=False)
class Card:
    """A passage or a divider, as lines."""

    name: str  # It is unique within its item, and stays the same when the item is drawn again.
    lines: list[Line]
    passage: Passage | None = None
    session: Session | None = None  # that holds the passage, which may be a subagent's
    gap: int = 0  # the number of empty lines that stand before it, and are among `lines`
    hits: Sequence[int] = ()  # the lines where the search text starts
    is_open: bool = False
    is_nested: bool = False  # It belongs to a subagent.


@dataclass(eq=False)
class DrawnItem:
    """The cards of one item, of which there is at least one, and what they were drawn from."""

    cards: list[Card]
    look: Look | None = None  # None for a stand-in, until the item has been read
    sizes: BlockSizes | None = None  # of the snapshot
    entries: tuple[Entry, ...] = ()
    passages: list[Passage] = field(default_factory=list)
    facts: object = None  # all else in the snapshot that shows on the cards


def stand_in(words: str, colours: Colours) -> DrawnItem:
    return DrawnItem([Card("", [[Segment(one_line(words), Style(color=colours.muted))]])])


def draw_item(
    sizes: BlockSizes, key: int, dividers: Sequence[Compaction], look: Look, before: DrawnItem | None
) -> DrawnItem:
    """Draw an item with the dividers next to it. What is unchanged since `before` is not read or drawn again."""
    session, sized = sizes.session, sizes.by_key.get(key)
    tokens = dict(zip(sized.refs, sized.sizes, strict=True)) if sized else {}
    item, facts = session.for_reading(key), (tokens, dividers)
    try:
        if before and before.entries == item.entries:
            if (before.look, before.facts) == (look, facts):
                return DrawnItem(before.cards, look, sizes, item.entries, before.passages, facts)
            passages = before.passages
        else:
            passages = reading.passages_of(session, item)
        cards = list(_Painter(session, look, tokens).cards(passages))
    except (Refused, OSError) as error:
        return DrawnItem(stand_in(describe_error(error), look.colours).cards, look, sizes)
    line = item.entries[min(item.lead, len(item.entries) - 1)].line
    above = [_divider(compaction, look) for compaction in dividers if compaction.entry.line <= line]
    below = [_divider(compaction, look) for compaction in dividers if compaction.entry.line > line]
    cards = [*above, *(cards or stand_in("(empty)", look.colours).cards), *below]
    return DrawnItem(cards, look, sizes, item.entries, passages, facts)


def _divider(compaction: Compaction, look: Look) -> Card:
    words = f"━━ ▼ {reading.describe_compaction(compaction)} ".ljust(min(look.width, _WIDEST), "━")
    line = [Segment(words, Style(color=look.colours.summary))]
    return Card(f"divider {compaction.entry.line}", [[], line], gap=1)


class _Painter:
    """Draws the passages of one item, or those of a subagent that it ran. `within` names the call of that subagent."""

    def __init__(self, session: Session, look: Look, tokens: Mapping[str, int], within: tuple[str, ...] = ()) -> None:
        self._session, self._look, self._tokens, self._within = session, look, tokens, within
        self._colours = look.colours
        self._width = max(min(look.width, _WIDEST) - 4 * len(within), _NARROWEST)

    def cards(self, passages: Sequence[Passage]) -> Iterator[Card]:
        look, previous = self._look, None
        shown = [one for one in passages if look.opens_all or not one.is_minor or holds(one.body.text, look.search)]
        for passage in shown or passages[:1]:
            # What the model says starts a paragraph, and the calls that it then makes stand right below.
            starts_paragraph = passage.kind in (BlockKind.THINKING, BlockKind.COMMAND, BlockKind.SUMMARY)
            follows_thought = previous is BlockKind.THINKING and passage.kind is BlockKind.TEXT
            has_gap = (passage.is_speech and not follows_thought) or starts_paragraph or previous is BlockKind.USER
            yield from self._cards_of(passage, int(has_gap))
            previous = passage.kind

    def _cards_of(self, passage: Passage, gap: int) -> Iterator[Card]:
        look, name = self._look, "/".join([*self._within, passage.parts[0].ref])
        is_open = passage.is_speech or look.opens_all
        fold = look.folds.get(name, Fold(is_open))
        shows_hits = bool(look.search) and name not in look.folds and not is_open
        if fold.is_open:
            body = self._body(passage, self._sections(passage, fold), fold.most_lines)
        else:
            body = self._body(passage, self._sections_with_hits(passage), 0) if shows_hits else []
        if words := passage.user_words:
            said = Text.assemble(("❯ ", "bold"), plain(words[:4_000]).plain.expandtabs(4), style=self._colours.good)
            body += wrapped(said, self._width - 2, self._colours)
        hits = mark_hits(body, look.search, self._colours)
        if fold.is_open and passage.is_speech and not fold.shows_json:
            if not hits and holds(passage.body.text, look.search):  # It is in the Markdown's own marks.
                body = self._body(passage, [Section(Form.PLAIN, passage.body.text)], fold.most_lines)
                hits = mark_hits(body, look.search, self._colours)
            head, body = self._speech(passage, body)
        else:
            head = [self._folded_line(passage, fold.is_open)]
            body = [[Segment("│ ", Style(color=self._colours.faint)), *line] for line in body]
        hits = [*mark_hits(head, look.search, self._colours), *(len(head) + hit for hit in hits)]
        margin = [Segment("  ┆ " * len(self._within), Style(color=self._colours.summary))]
        lines = [[*margin, *line] for line in [*[[]] * gap, *head, *body]]
        yield Card(
            name, lines, passage, self._session, gap, [gap + hit for hit in hits], fold.is_open, bool(self._within)
        )
        if (fold.is_open and not fold.shows_json) or shows_hits:
            yield from (card for card in self._subagent(passage) if fold.is_open or card.hits)

    def _subagent(self, passage: Passage) -> list[Card]:
        within = (*self._within, passage.parts[0].ref)
        try:
            subagent = reading.subagent_of(self._session, passage) if len(within) <= _DEEPEST else None
            if subagent is None:
                return []
            return list(_Painter(subagent, self._look, {}, within).cards(list(reading.all_passages(subagent))))
        except (Refused, OSError) as error:
            words = f"  The subagent cannot be read: {describe_error(error)}"
            return [Card("/".join([*within, ""]), stand_in(words, self._colours).cards[0].lines)]

    def _sections(self, passage: Passage, fold: Fold) -> list[Section]:
        if fold.shows_json:
            return [Section(Form.CODE, record_as_json(self._session, part.entry), "a.json") for part in passage.parts]
        asked = [section for section in passage.sections if passage.result and not section.is_result]
        replacement = self._replacement(passage)
        if replacement and replacement.how is ReplacementKind.EDITED:
            return [*asked, Section(Form.MARKDOWN if passage.is_speech else Form.PLAIN, replacement.text)]
        if (saved := reading.saved_output_of(self._session, passage)) is not None:
            return [*asked, Section(Form.PLAIN, saved)]
        if reading.subagent_file(self._session, passage):
            # Its own transcript follows, and that ends with its report. In the background, it reports elsewhere.
            return [] if passage.result and passage.result.report else passage.sections[len(asked) :]
        return passage.sections

    def _sections_with_hits(self, passage: Passage) -> list[Section]:
        search = self._look.search
        found = [section for section in self._sections(passage, Fold(is_open=True)) if holds(section.text, search)]
        if len(passage.parts) > 1 and holds(passage.subject, search):  # The folded line shows the call's own hit.
            return [section for section in found if section not in passage.sections[:1]]
        # A diff or a command leaves out some of the call's text.
        return found or [Section(Form.PLAIN, part.body.text) for part in passage.parts if holds(part.body.text, search)]

    def _body(self, passage: Passage, sections: Sequence[Section], most_lines: int) -> list[Line]:
        colours, width, lines = self._colours, self._width - 2, list[Line]()
        style = f"italic {colours.muted}" if passage.kind is BlockKind.THINKING else ""
        for section in sections:
            if lines:
                lines.append([Segment("╌" * width, Style(color=colours.faint))])
            lines += section_lines(section, width, colours, most_lines, self._look.search, style)
        return lines

    def _replacement(self, passage: Passage) -> Replacement | None:
        return None if self._within else self._look.replacements.get(passage.parts[-1].ref)

    def _notes(self, passage: Passage) -> Text:
        replacement = self._replacement(passage)
        notes = [passage.remark, f"✂ {replacement.how} in the plan" if replacement else ""]
        return Text("".join(f"  {note}" for note in notes if note), self._colours.warning)

    def _speech(self, passage: Passage, body: list[Line]) -> tuple[list[Line], list[Line]]:
        """Return the heading and the text of an open prompt or reply."""
        colours, notes = self._colours, self._notes(passage)
        if passage.kind is BlockKind.TEXT:
            dot = Segment("● ", Style(color=colours.accent))
            lines = [[Segment("  ") if index else dot, *line] for index, line in enumerate(body or [[]])]
            return [line_of(notes, colours)] if notes else [], lines
        moment = passage.parts[0].entry.time
        when = time.strftime("%d %b %H:%M ", time.localtime(moment)) if moment > 0 else ""
        name = Text.assemble((f"❯ {'Task' if self._within else passage.title}", f"bold {colours.good}"), notes)
        head = line_of(spread(name, Text(when, colours.muted), self._width), colours)
        ground = Style(bgcolor=tint(colours.good, colours))
        lines = [
            Segment.adjust_line_length(list(Segment.apply_style(line, ground)), self._width, ground)
            for line in [head, *([Segment("  "), *line] for line in body)]
        ]
        return lines[:1], lines[1:]

    def _folded_line(self, passage: Passage, is_open: bool) -> Line:
        colours = self._colours
        by_kind = {BlockKind.USER: colours.good, BlockKind.COMMAND: colours.good, BlockKind.SUMMARY: colours.summary}
        colour = colours.accent if passage.kind in _TOOLS else by_kind.get(passage.kind, colours.muted)
        colour = colours.bad if passage.has_failed else colour
        subject = "" if is_open and passage.kind not in _TOOLS else passage.subject  # It is the start of the text.
        left = Text.assemble(
            (f"{'▾' if is_open else '▸'} {passage.title} ", colour if colour == colours.muted else f"bold {colour}"),
            ("· " if colour == colours.muted and subject else "", colours.muted),
            (subject, "" if passage.kind is BlockKind.COMMAND else colours.muted),
        )
        outcome = Text(f" ✗ {passage.outcome}", colours.bad) if passage.has_failed else Text(f" {passage.outcome}")
        outcome.highlight_regex(r"\+[\d,]+", colours.good)
        outcome.highlight_regex(r"−[\d,]+", colours.bad)
        tokens = sum(self._tokens.get(part.ref, 0) for part in passage.parts)
        size = f"{f'~{tokens:,}' if tokens else '':>8} " if self._tokens else " "
        right = Text.assemble(self._notes(passage), outcome, size, style=colours.muted)
        return line_of(spread(left, right, self._width), colours)
