"""Lays out a conversation as one HTML page, with the chart on top and the tool calls folded.

The page has no script and fetches nothing, and its only links lead to its own rounds. In `tag("p.muted", ...)`, the
words after a dot are CSS classes. `tag` escapes every plain string that it is given.
"""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from rich.syntax import Syntax

from inspector.analysis.conversation import Form, Section
from inspector.export.chart import CHART_LABEL, inline_chart
from inspector.export.conversation import prose
from inspector.export.conversation.cards import Card, Conversation, Group
from inspector.export.markup import Markup, opening_tag, tag
from inspector.export.report import Report
from inspector.quantities import count_of
from inspector.transcript.model import BlockKind

_STYLESHEETS = (Path(__file__).parent.parent / "style.css", Path(__file__).with_name("page.css"))
_MOST_PROMPTS_SHOWN = 8  # A longer list of contents starts folded.
_LONGEST_COLOURED_CHARS = 8_000  # Colouring is slow, and makes the code several times as long.
_CLASS_BY_DIFF_MARK = {"+": "added", "-": "removed", "@": "hunk", "*": "hunk", "[": "hunk"}
_CLASS_BY_TOKEN = {
    ("Comment",): "comment",
    ("Keyword",): "keyword",
    ("Literal", "String"): "string",
    ("Literal", "Number"): "figure",
    ("Name", "Function"): "name",
    ("Name", "Class"): "name",
    ("Name", "Tag"): "name",
}


def as_page(conversation: Conversation, report: Report) -> Iterator[str]:
    """Yield the document in pieces. The report must hold none of the transcript's text."""
    yield f'<!doctype html>\n<html lang="en">{_head(conversation.title)}<body><main>\n'
    yield tag("header", tag("h1", conversation.title), tag("p.muted", " · ".join(conversation.facts)))
    if report.points[1:]:
        caption = CHART_LABEL + (", for the whole session as it was recorded" if conversation.is_partial else "")
        yield tag("figure", inline_chart(report)) + tag("p.muted.caption", caption)
    yield _contents(conversation)
    for group in conversation.groups():
        yield "\n" + (_group(group) if isinstance(group, Group) else tag("p.divider", group.text))
    yield f"\n{tag('footer.muted', conversation.closing_words)}</main></body></html>\n"


def _head(title: str) -> Markup:
    css = "".join(path.read_text(encoding="utf-8") for path in _STYLESHEETS)
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return tag(
        "head",
        opening_tag("meta", charset="utf-8"),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        opening_tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        opening_tag("meta", name="format-detection", content="telephone=no"),
        tag("title", title),
        tag("style", Markup(css)),
    )


def _contents(conversation: Conversation) -> str:
    links = [
        tag("a", tag("span.muted", str(number)), tag("span", text), href=f"#round-{number}")
        for number, text in conversation.prompts()
        if number
    ]
    if len(links) < 2:
        return ""
    is_open = "open" if len(links) <= _MOST_PROMPTS_SHOWN else ""
    return tag("details.contents", tag("summary", count_of(len(links), "prompt")), tag("nav", *links), open=is_open)


def _group(group: Group) -> Markup:
    cards = list(map(_card, group.cards))
    if not group.round:
        return tag("section", *cards)
    name = f"round-{group.round}"
    number = tag("a.number", str(group.round), href=f"#{name}", title=f"Round {group.round}")
    return tag("section", *cards[: group.lead], tag("div.round", number, *cards[group.lead :]), id=name)


def _card(card: Card) -> Markup:
    remark = [tag("span.remark", card.remark)] if card.remark else []
    body = list(map(_section, card.sections))
    if card.kind is BlockKind.USER:
        return tag("div.prompt", tag("p.speaker", tag("b", card.title), *remark, tag("span.when", card.when)), *body)
    if card.kind is BlockKind.TEXT:
        return tag("div.reply", *body, *remark)
    line = [tag("b", card.title), tag("span.subject", card.subject), *remark, _outcome(card.outcome)]
    classes = f"fold.is-{card.kind}" + (".failed" if card.has_failed else "")
    if body:
        fold = tag(f"details.{classes}", tag("summary.line", *line), tag("div.inside", *body))
    else:
        fold = tag(f"div.{classes}", tag("p.line", *line))
    if card.left_out:
        fold = Markup(fold + tag("p.left-out", card.left_out))
    if not card.user_words:
        return fold
    return Markup(fold + tag("div.prompt", tag("p.speaker", tag("b", "User")), _prose(card.user_words)))


def _outcome(outcome: str) -> Markup:
    if not outcome.startswith("+"):
        return tag("span.outcome", outcome)
    added, _, removed = outcome.partition(" ")
    return tag("span.outcome", tag("span.plus", added), " ", tag("span.minus", removed))


def _section(section: Section) -> Markup:
    if section.form is Form.MARKDOWN:
        return _prose(section.text)
    if section.form is Form.DIFF:
        runs = groupby(section.text.split("\n"), key=lambda line: _CLASS_BY_DIFF_MARK.get(line[:1], "same"))
        return tag("pre.diff", *(tag(f"span.{name}", "\n".join(lines)) for name, lines in runs))
    if section.is_result:  # These are most of a session's text, so they are not coloured.
        return tag("pre.output", section.text.strip("\n"))
    return _code(section.text, prose.language_of(section.file_name))


def _prose(text: str) -> Markup:
    root = prose.parse(text)
    return tag("div.prose", *map(_node, root.children)) if root else tag("pre", text)


def _node(node: SyntaxTreeNode) -> str:
    """Return the node as markup, or as a plain string if it is text. Only the parser chooses an element's name."""
    children = list(map(_node, node.children))
    match node.type:
        case "text":
            return node.content
        case "softbreak" | "hardbreak" | "hr":
            return opening_tag(node.tag)
        case "code_inline":
            return tag("code", node.content)
        case "fence" | "code_block":
            return _code(node.content, prose.language_of(node.info))
        case "link":
            address = prose.address_of(node)
            return tag("span", *children, tag("span.address", f" ({address})") if address else "")
        case "heading":
            return tag(f"h{min(int(node.tag[1]) + 1, 6)}", *children)
        case "table":
            return tag("div.wide", tag("table", *children))
        case "ordered_list":
            return tag("ol", *children, start=str(node.attrs.get("start", "")))
    return tag(node.tag or "span", *children)


def _code(text: str, language: str) -> Markup:
    text = text.strip("\n")
    if not language or len(text) > _LONGEST_COLOURED_CHARS:
        return tag("pre", text)
    runs = groupby(_lexer(language).get_tokens(text), key=lambda token: _class_of(token[0]))
    coloured = ((name, "".join(piece for _, piece in tokens)) for name, tokens in runs)
    return tag("pre", *(tag(f"span.{name}", piece) if name else piece for name, piece in coloured))


@cache
def _lexer(language: str) -> Any:
    return Syntax("", language).lexer


def _class_of(token_type: tuple[str, ...]) -> str:
    return _CLASS_BY_TOKEN.get(token_type[:2]) or _CLASS_BY_TOKEN.get(token_type[:1], "")
