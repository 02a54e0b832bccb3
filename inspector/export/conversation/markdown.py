"""Lays out a conversation as Markdown in which a viewer finds no HTML, no image and no link.

No text of the transcript is copied as Markdown. Prose is parsed and written anew with its special characters escaped,
and all else goes into fences that are longer than any run of backticks in it.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from inspector.analysis.conversation import Form, Section
from inspector.export.conversation import prose
from inspector.export.conversation.cards import Card, Conversation, Group
from inspector.transcript.model import BlockKind

_BACKTICKS = re.compile(r"`+")
_SPECIAL = re.compile(r"[\\`*\[|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_STARTS_A_BLOCK = re.compile(r"^([0-9]+(?=[.)])|(?=[#>+=:-]))", re.MULTILINE)
# Viewers make a link of a word that holds one of these, whatever is escaped in it. They leave code alone.
_LIKE_AN_ADDRESS = re.compile(r"://|//\w|www\.|@[\w\[]|mailto:|xmpp:", re.IGNORECASE)
_EMPHASIS = {"em": "*", "strong": "**", "s": "~~"}
_OWN_HEADING_LEVELS = 3  # The headings of a message rank below ours, so that it cannot pose as another message.


class _Run(NamedTuple):
    """A stretch of a line."""

    kind: str  # "text", "code", or "mark" for Markdown of our own
    text: str


def as_markdown(conversation: Conversation) -> Iterator[str]:
    """Yield the document in pieces."""
    yield f"# {_escaped(conversation.title)}\n\n{_escaped(' · '.join(conversation.facts))}\n\n"
    for group in conversation.groups():
        blocks = _group(group) if isinstance(group, Group) else ["***", f"*{group.text}*"]
        yield "".join(f"{block}\n\n" for block in blocks if block)
    yield f"***\n\n*{conversation.closing_words}*\n"


def _group(group: Group) -> Iterator[str]:
    for card in group.cards[: group.lead]:
        yield from _card(card)
    if group.round:
        yield f"### Assistant, round {group.round}"
    for card in group.cards[group.lead :]:
        yield from _card(card)


def _card(card: Card) -> Iterator[str]:
    notes = "".join(f" · {note}" for note in (card.when, card.remark) if note)
    body = [_section(section) for section in card.sections]
    if card.kind in (BlockKind.USER, BlockKind.SUMMARY):
        yield from [f"## {_escaped(card.title + notes)}", *map(_quoted, body)]
    elif card.kind is BlockKind.TEXT:
        yield from [*body, f"*({card.remark})*" if card.remark else ""]
    elif card.kind is BlockKind.THINKING:
        yield _quoted("\n\n".join(["*Thinking*", *body]))
    else:
        subject = f" {_code_span(card.subject)}" if card.subject else ""
        yield f"▸ **{_escaped(card.title)}**{subject}" + (f" · {card.outcome}" if card.outcome else "") + notes
        if card.left_out:
            yield f"*{card.left_out}*"
        for section, block in zip(card.sections, body, strict=True):
            if section.text.strip() != card.subject:
                yield _quoted(block) if section.form is Form.MARKDOWN else block
        if card.user_words:
            yield _quoted(f"**User:**\n\n{_prose(card.user_words)}")


def _section(section: Section) -> str:
    if section.form is Form.MARKDOWN:
        return _prose(section.text)
    return _fenced(section.text, "diff" if section.form is Form.DIFF else prose.language_of(section.file_name))


def _prose(text: str) -> str:
    root = prose.parse(text)
    return _blocks(root) if root else _fenced(text, "")


def _blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(map(_block, parent.children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph":
            return _STARTS_A_BLOCK.sub(r"\1\\", _joined(_runs(node)))
        case "heading":
            return f"{'#' * min(int(node.tag[1]) + _OWN_HEADING_LEVELS, 6)} {_joined(_runs(node))}"
        case "blockquote":
            return _quoted(_blocks(node))
        case "bullet_list" | "ordered_list":
            return "\n".join(map(_list_item, node.children))
        case "table":
            head, *rows = [[_cell(cell) for cell in row.children] for part in node.children for row in part.children]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *rows])
        case "hr":
            return "___"
    return _fenced(node.content, prose.language_of(node.info))


def _list_item(item: SyntaxTreeNode) -> str:
    marker = f"{item.info}{item.markup} "
    return marker + _prefixed(_blocks(item), " " * len(marker))[len(marker) :]


def _cell(cell: SyntaxTreeNode) -> str:
    """Viewers disagree on a bar inside code in a table, and one that ends the cell there would end the code too."""
    return _joined(
        _Run("text", piece) if piece == "|" else run._replace(text=piece)
        for run in _runs(cell)
        for piece in re.split(r"(\|)", run.text)
    )


def _runs(parent: SyntaxTreeNode) -> Iterator[_Run]:
    for node in parent.children:
        if node.type in ("softbreak", "hardbreak"):
            yield _Run("mark", "  \n")
        elif node.type == "code_inline":
            yield _Run("code", node.content)
        elif node.type == "text":
            yield _Run("text", node.content)
        elif mark := _EMPHASIS.get(node.type):
            yield from [_Run("mark", mark), *_runs(node), _Run("mark", mark)]
        else:
            yield from _runs(node)
            if node.type == "link" and (address := prose.address_of(node)):
                yield from [_Run("text", " ("), _Run("code", address), _Run("text", ")")]


def _escaped(line: str) -> str:
    return _joined([_Run("text", line)])


def _joined(runs: Iterable[_Run]) -> str:
    """Return the runs as Markdown. Code joins any code that it touches, lest their backticks run together."""
    pieces = []
    for kind, text in _merged(word for run in _merged(runs) for word in _with_addresses_as_code(run)):
        if kind == "text":
            pieces.append(_SPECIAL.sub(r"\\\g<0>", text).replace("<", "&lt;"))
        else:
            pieces.append(_code_span(text) if kind == "code" else text)
    return "\n".join(line.lstrip(" \t") for line in "".join(pieces).split("\n"))


def _merged(runs: Iterable[_Run]) -> Iterator[_Run]:
    for kind, alike in groupby((run for run in runs if run.text), key=lambda run: run.kind):
        yield _Run(kind, "".join(run.text for run in alike))


def _with_addresses_as_code(run: _Run) -> list[_Run]:
    if run.kind != "text" or not _LIKE_AN_ADDRESS.search(run.text):
        return [run]
    return [_Run("code" if _LIKE_AN_ADDRESS.search(word) else "text", word) for word in re.split(r"([\s|])", run.text)]


def _code_span(line: str) -> str:
    ticks = "`" * (_most_backticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(_most_backticks(text) + 1, 3)
    return "\n".join([fence + language, text.rstrip("\n"), fence])


def _most_backticks(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)


def _quoted(text: str) -> str:
    return _prefixed(text, "> ")


def _prefixed(text: str, prefix: str) -> str:
    return "\n".join(prefix + line if line else prefix.rstrip() for line in text.split("\n"))
