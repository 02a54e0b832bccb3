"""Turns a post-mortem into the lines of the Why tab's two lists: what filled a context, and what the session cost."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from inspector.api.explaining import CAUSES, ExplainedContext, Explanation, HeavyBlock, SourceShare, Waste
from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.text import one_line, shorten_paths
from inspector.transcript.model import PENDING_KEY

_LARGEST_SHOWN = 8
_SMALL_SHARE = 0.02
_NAMES_IN_A_NOTE = 6
_NOT_RECORDED = "The transcript does not hold this text. It is usually the system prompt and the tools' definitions."


class Line(NamedTuple):
    """One line of a list. A line with no `note` is a heading or a gap, which the cursor passes over."""

    label: str = ""
    amount: str = ""
    share: float | None = None  # of the context, or of the cost
    note: str = ""  # shown below the lists while the cursor is on the line
    advice: str = ""
    is_detail: bool = False  # It divides the line above it, and is indented.
    key: int | None = None  # the item that Enter goes to: a round's number, or a negative one for a summary
    is_block: bool = False  # It stands for one result or message.
    ref: str = ""  # the block that the plan can clear; empty if it is no longer sent
    is_clearable: bool = True  # Of the blocks, only tool results and images are.
    is_trouble: bool = False


def context_lines(context: ExplainedContext) -> list[Line]:
    """Return what filled a context, then its largest items, and then some of its parts in more detail."""
    total = max(context.context_tokens, 1)
    fillers = context.fillers
    lines = [
        Line(each.name, abbreviate(each.tokens), each.tokens / total, each.meaning, each.advice) for each in fillers
    ]
    if len(small := [each for each in fillers if each.tokens < total * _SMALL_SHARE]) > 1:
        tokens, names = sum(each.tokens for each in small), ", ".join(each.name for each in small)
        lines[-len(small) :] = [Line("everything else", abbreviate(tokens), tokens / total, f"That is {names}.")]
    lines += _section("Largest items", (_heavy_line(heavy, total) for heavy in context.heaviest[:_LARGEST_SHOWN]))
    lines += _section("Overhead by source", _source_lines(context.overhead, total))
    lines += _section("Attachments by source", _source_lines(context.attachments, total))
    lines += _section("Results by tool", _size_lines(context.by_tool, total, _LARGEST_SHOWN, "The results of {}."))
    short_names = shorten_paths(context.by_file)
    files = _size_lines(context.by_file, total, _LARGEST_SHOWN, "The reads of {}.")
    lines += _section("Reads by file", (line._replace(label=short_names[line.label]) for line in files))
    return lines + _section("Tools never called", _unused_lines(context.unused_tools, total))


def _section(title: str, lines: Iterable[Line]) -> list[Line]:
    listed = list(lines)
    return [Line(), Line(title), *listed] if listed else []


def _size_lines(sizes: Mapping[str, int], total: int, most: int, note: str) -> Iterator[Line]:
    for name, tokens in islice(sizes.items(), most):
        if tokens:
            yield Line(name, abbreviate(tokens), tokens / total, note.format(one_line(name)))


def _source_lines(shares: list[SourceShare], total: int) -> Iterator[Line]:
    for share in shares:
        largest = dict(islice(share.items.items(), _NAMES_IN_A_NOTE))
        names = shorten_paths(largest)
        note = ", ".join(f"{one_line(names[name], 40)} {abbreviate(tokens)}" for name, tokens in largest.items())
        if share.source == "not_recorded":
            note = _NOT_RECORDED
        note = f"Largest: {note}." if largest else note or f"The {share.name}, as the transcript records it."
        yield Line(share.name, abbreviate(share.tokens), share.tokens / total, note)


def _heavy_line(heavy: HeavyBlock, total: int) -> Line:
    place = f"round {heavy.round}: " if heavy.round else ""
    label, note = place + heavy.text.removeprefix("result: "), f"{place.capitalize()}{one_line(heavy.text, 120)}."
    ref = heavy.ref if heavy.live else ""
    is_clearable = heavy.is_clearable
    advice = _whereabouts(ref) if is_clearable or not ref else f"It is still in the context. {how_to_remove(heavy.key)}"
    line = Line(label, abbreviate(heavy.tokens), heavy.tokens / total, note, advice)
    return line._replace(key=heavy.key, is_block=True, ref=ref, is_clearable=is_clearable)


def how_to_remove(key: int | None) -> str:
    """Return what the user can do about a block of this item that cannot be cleared."""
    if key == PENDING_KEY:
        return "Every plan keeps an input that is not answered yet."
    return "To drop it with its round, press enter and then D."


def _whereabouts(ref: str) -> str:
    return "It is still in the context: x clears it." if ref else "It has since left the context."


def _unused_lines(unused: dict[str, int] | None, total: int) -> Iterator[Line]:
    if unused is None:
        yield Line("not recorded", note="The transcript does not record which tools were offered.")
        return
    advice = "Turn off in the client what you never need."
    for line in _size_lines(unused, total, _LARGEST_SHOWN, "The session never called {}, but each request sends this."):
        yield line._replace(advice=advice)
    if rest := list(unused)[_LARGEST_SHOWN:]:
        tokens = sum(unused[name] for name in rest)
        yield Line(f"{len(rest)} more", abbreviate(tokens), tokens / total, one_line(", ".join(rest)), advice)


def cost_lines(explanation: Explanation) -> list[Line]:
    """Return where the money went, what was avoidable with its worst cases, and the findings.

    Tokens stand in for dollars where no price is known.
    """
    dollars = sum(part.known_usd for part in explanation.spending)
    tokens = max(sum(part.tokens for part in explanation.spending), 1)
    gaps = f"Left out: {'; '.join(['subagents', *explanation.cost_gaps])}."
    lines = [
        Line(
            part.name,
            part.amount or abbreviate(part.tokens),
            part.known_usd / dollars if dollars else part.tokens / tokens,
            f"{part.meaning} {gaps}",
        )
        for part in explanation.spending
    ]
    avoidable: list[Line] = []
    for waste in explanation.waste:
        share = (waste.known_usd / dollars or None) if dollars else waste.tokens / tokens
        avoidable += _waste_lines(waste, share, explanation)
    none_found = Line("none found", note="No large result, repeated read, failing retry or lost cache was paid for.")
    findings = [
        Line(
            " · ".join(filter(None, [f"round {finding.round}: {finding.kind.replace('_', ' ')}", finding.subject])),
            format_dollars(finding.dollars),
            note=finding.text,
            advice=finding.advice,
            key=finding.round,
        )
        for finding in explanation.findings
    ]
    if lines:
        lines += _section("Of that, avoidable", avoidable or [none_found])
    return [*lines, *_section("What happened, at its whole cost", findings)][0 if lines else 1 :]


def _waste_lines(waste: Waste, share: float | None, explanation: Explanation) -> Iterator[Line]:
    cause = CAUSES[waste.kind]
    amount = waste.amount if waste.known_usd else abbreviate(waste.tokens)
    note = f"{count_of(waste.count, 'case')}. {cause.meaning}"
    if waste.cost_usd is None:
        note += " A price is not known."
    yield Line(cause.name, amount, share, note, cause.advice, key=waste.examples[0].round, is_trouble=True)
    for case in explanation.costliest:
        if case.kind == waste.kind:
            yield Line(
                f"round {case.round}: {case.text}",
                format_dollars(case.cost_usd or None) or abbreviate(case.tokens),
                note=f"{one_line(case.text, 60)}. {case.detail}" if case.is_result else case.detail,
                advice=_whereabouts(case.ref) if case.is_result else cause.advice,
                is_detail=True,
                key=case.round,
                is_block=case.is_result,
                ref=case.ref,
            )
