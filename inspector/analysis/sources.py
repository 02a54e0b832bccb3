"""Divides the overhead and the attachments of a context by their source, as far as the transcript records their text.

The *overhead* opens every request and is no message: the system prompt, the tools, and the listings of skills and the
like. *Attachments* are whatever else the client put into the conversation.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from inspector.analysis.breakdown import Breakdown, SizedBlock, last_round_before_context, part_of
from inspector.tokens.block_sizes import apportion
from inspector.tokens.estimator import Estimator
from inspector.transcript.client_texts import ClientText, ContextStart, Source
from inspector.transcript.model import Block, BlockKind, Entry
from inspector.transcript.session import Session

_NAMES = {
    Source.MCP_SERVERS: "MCP servers",
    Source.BACKGROUND_TASKS: "background reports",
    Source.FILES: "attached files",
    Source.CHANGED_FILES: "notes on changed files",
    Source.OTHER: "other notes",
}


class SourceShare(msgspec.Struct, frozen=True):
    """The tokens that one source has in a context."""

    source: Source
    tokens: int
    items: dict[str, int]  # by tool, server, skill, file or hook, largest first; the names quote the transcript

    @property
    def name(self) -> str:
        return _NAMES.get(self.source, self.source.replace("_", " "))


class Sources(NamedTuple):
    """Each list has the largest first, and adds up to its part of the breakdown."""

    overhead: list[SourceShare]
    attachments: list[SourceShare]
    # The tokens that each tool takes which the session never called, or None if the transcript lists no tools.
    unused_tools: dict[str, int] | None


def sources_of(session: Session, parts: Breakdown, number: int | None) -> Sources:
    """Divide the context of the round with that number, or that of the next request. This reads the file."""
    overhead = _overhead(session, parts, number)
    attachments = _attachments(session, [sized for sized in parts.blocks if part_of(sized.block) == "attachments"])
    fitted = apportion([tokens for _, tokens in attachments], parts.parts["attachments"])
    attachments = [(text, tokens) for (text, _), tokens in zip(attachments, fitted, strict=True)]
    return Sources(_shares(overhead), _shares(attachments), _unused_tools(session, overhead + attachments))


def _overhead(session: Session, parts: Breakdown, number: int | None) -> list[tuple[ClientText, int]]:
    texts = session.format.overhead_texts(session, _start_of(session, parts, number))
    estimator = Estimator.for_model(session.rounds[number - 1].model if number else session.model)
    sizes, total = [estimator.text(text.text) for text in texts], parts.parts["overhead"]
    if sum(sizes) > total:
        sizes = apportion(sizes, total)
    return [*zip(texts, sizes, strict=True), (ClientText(Source.NOT_RECORDED, "", ""), total - sum(sizes))]


def _start_of(session: Session, parts: Breakdown, number: int | None) -> ContextStart:
    kept_until = last_round_before_context(session, number)
    first = next((sized.key for sized in parts.blocks if sized.key > kept_until), number)
    listings = [sized for sized in parts.blocks if sized.block.kind is BlockKind.SETUP and not sized.tokens]
    last = number or len(session.rounds)
    return ContextStart(
        list(_by_entry(session, listings)),
        session.rounds[first - 1].reply.lines[0].line if first else sys.maxsize,
        session.rounds[last].reply.lines[0].line if last < len(session.rounds) else sys.maxsize,
    )


def _by_entry(session: Session, blocks: Iterable[SizedBlock]) -> dict[Entry, list[SizedBlock]]:
    by_entry = defaultdict(list)
    for sized in blocks:
        if entry := session.by_id.get(sized.ref.rpartition("#")[0]):
            by_entry[entry].append(sized)
    return by_entry


def _attachments(session: Session, blocks: list[SizedBlock]) -> list[tuple[ClientText, int]]:
    by_entry = _by_entry(session, (sized for sized in blocks if sized.tokens))
    sized_texts: list[tuple[ClientText, int]] = []
    for entry, record in session.records(by_entry):
        members = by_entry[entry]
        # A record that also holds a prompt or a reply is not the client's alone.
        texts = session.format.attachment_texts(record) if len(members) == len(entry.blocks) else []
        if texts:
            sizes = apportion([len(text.text) for text in texts], sum(sized.tokens for sized in members))
            sized_texts += zip(texts, sizes, strict=True)
        else:
            sized_texts += ((_described(sized.block), sized.tokens) for sized in members)
    return sized_texts


def _described(block: Block) -> ClientText:
    if block.has_skills:
        return ClientText(Source.SKILLS, "invoked skills", "")
    return ClientText(Source.OTHER, block.tool.replace("_", " ") or block.kind, "")


def _shares(sized_texts: list[tuple[ClientText, int]]) -> list[SourceShare]:
    by_source: dict[Source, Counter[str]] = defaultdict(Counter)
    for text, tokens in sized_texts:
        if tokens:
            by_source[text.source][text.name] += tokens
    shares = [
        SourceShare(source, items.total(), {name: tokens for name, tokens in items.most_common() if name})
        for source, items in by_source.items()
    ]
    return sorted(shares, key=lambda share: share.tokens, reverse=True)


def _unused_tools(session: Session, sized_texts: list[tuple[ClientText, int]]) -> dict[str, int] | None:
    offered = Counter[str]()
    for text, tokens in sized_texts:
        if text.tool:
            offered[text.tool] += tokens
    if not offered:
        return None
    called = {block.tool for entry in session.entries for block in entry.blocks if block.kind is BlockKind.CALL}
    return {tool: tokens for tool, tokens in offered.most_common() if tool not in called}
