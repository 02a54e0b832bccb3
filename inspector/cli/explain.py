"""The command `explain`, which says why a session filled up, what it cost, and what was avoidable."""

import shutil
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice

from inspector.api.explaining import CAUSES, ExplainedContext, Explanation, SourceShare
from inspector.cli import options
from inspector.cli.opening import open_and_report
from inspector.cli.output import say, say_json, say_table
from inspector.config import Config
from inspector.quantities import count_of, format_dollars
from inspector.text import one_line, shorten_paths

_LARGEST_SHOWN = 5
_ITEMS_NAMED = 3
_UNUSED_NAMED = 8
_WIDEST_PARAGRAPH = 100


def configure_explain(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_window(parser)
    options.add_json(parser)
    parser.add_argument("--round", type=options.round_number, metavar="N", help="break this round's context down")


def run_explain(arguments: Namespace, config: Config) -> int:
    explanation = open_and_report(arguments, config).explain(arguments.round)
    if arguments.json:
        say_json(explanation)
        return 0
    for sentence in explanation.verdict_sentences:
        _say_paragraph(sentence)
    if explanation.peak and explanation.peak.round and not arguments.round:
        say(f"\nAt the peak, in round {explanation.peak.round}")
        _say_context(explanation.peak, next_request=explanation)
    else:
        next_request = "At the peak, in the next request" if explanation.peak else "In the next request"
        say(f"\nIn round {arguments.round}" if arguments.round else f"\n{next_request}")
        _say_context(explanation)
    _say_cost(explanation)
    say(f"\n{count_of(len(explanation.findings), 'finding')}")
    for finding in explanation.findings:
        say(f"  round {finding.round}: {finding.text} {format_dollars(finding.dollars)}".rstrip())
        say("\n".join(f"    {one_line(line, 120)}" for line in (finding.subject, finding.advice) if line))
    return 0


def _say_paragraph(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, _WIDEST_PARAGRAPH)
    say(textwrap.fill(text, width, break_on_hyphens=False) if sys.stdout.isatty() else text)


def _say_context(context: ExplainedContext, next_request: ExplainedContext | None = None) -> None:
    total = max(context.context_tokens, 1)
    rows = ([each.name, f"{each.tokens:,}", f"{each.tokens / total:.0%}"] for each in context.fillers[:_LARGEST_SHOWN])
    say_table(["filled most by", ">~tokens", ">share"], rows)
    say()
    header = ["part", ">~tokens", ">share", *([">next request"] if next_request else [])]
    say_table(header, _part_rows(context, next_request))
    for title, shares in (("overhead by source", context.overhead), ("attachments by source", context.attachments)):
        if shares:
            say()
            say_table(
                [">~tokens", title, "largest"], ([f"{each.tokens:,}", each.name, _items(each)] for each in shares)
            )
    if unused := context.unused_tools:
        names = ", ".join(one_line(name, 60) for name in islice(unused, _UNUSED_NAMED))
        names += f" and {len(unused) - _UNUSED_NAMED} more" if len(unused) > _UNUSED_NAMED else ""
        say()
        _say_paragraph(f"Never called, for ~{sum(unused.values()):,} tokens in each request: {names}.")
    elif unused is None:
        say("\nThe transcript does not record which tools were offered.")
    for title, sizes in (("results by tool", context.by_tool), ("reads by file", context.by_file)):
        if sizes:
            say()
            largest = islice(sizes.items(), _LARGEST_SHOWN)
            say_table([">~tokens", title], ([f"{tokens:,}", name] for name, tokens in largest))
    if heaviest := context.heaviest[:_LARGEST_SHOWN]:
        say()
        say_table(
            [">~tokens", ">round", "still sent", "heaviest"],
            (
                [f"{each.tokens:,}", each.round or "", "yes" if each.live else "no", one_line(each.text, 80)]
                for each in heaviest
            ),
        )


def _part_rows(context: ExplainedContext, next_request: ExplainedContext | None) -> Iterator[list[str]]:
    total = context.context_tokens
    later = next_request.breakdown | {"total": next_request.context_tokens} if next_request else {}
    for name, tokens in (context.breakdown | {"total": total}).items():
        if tokens or later.get(name):
            row = [name.replace("_", " "), f"{tokens:,}", f"{tokens / max(total, 1):.0%}"]
            yield [*row, f"{later[name]:,}"] if later else row


def _items(share: SourceShare) -> str:
    largest = dict(islice(share.items.items(), _ITEMS_NAMED))
    names = shorten_paths(largest)
    return ", ".join(f"{one_line(names[name], 40)} {tokens:,}" for name, tokens in largest.items())


def _say_cost(explanation: Explanation) -> None:
    if explanation.spending:
        say()
        rows = (
            [part.amount or "not known", f"{part.tokens:,}" if part.tokens else "", part.name]
            for part in explanation.spending
        )
        say_table([">cost", ">tokens", "paid for"], rows)
    say(f"The cost leaves out subagents{''.join(f'; {gap}' for gap in explanation.cost_gaps)}.")
    for waste in explanation.waste:
        cause = CAUSES[waste.kind]
        cost = waste.amount or "cost not known"
        say(f"\nAvoidable through {cause.name}: {cost}, {waste.tokens:,} tokens, {count_of(waste.count, 'case')}")
        for case in explanation.costliest:
            if case.kind == waste.kind:
                what = f"{one_line(case.text, 50)}. {case.detail}" if case.is_result else case.detail
                say(f"  round {case.round}: {what} {format_dollars(case.cost_usd)}".rstrip())
        say(f"  {cause.advice}")
