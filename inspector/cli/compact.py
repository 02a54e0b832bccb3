"""The command `compact`, which writes a smaller session."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from inspector import api, files
from inspector.cli import options
from inspector.cli.consent import wants_redaction
from inspector.cli.output import report
from inspector.cli.writing import add_destination, say_write_result
from inspector.config import Config


def configure_compact(parser: ArgumentParser) -> None:
    options.add_session(parser)
    number, span, strategies = options.round_number, options.round_range, api.strategies()
    what = parser.add_argument_group("what to compact (at most one of these)").add_mutually_exclusive_group()
    what.add_argument("--all", action="store_true", help="summarise everything")
    what.add_argument(
        "--up-to", type=number, metavar="N", help="summarise the rounds before N, and keep N and the rest"
    )
    what.add_argument(
        "--from",
        type=number,
        metavar="N",
        dest="from_round",
        help="keep the rounds before N, and summarise N and the rest",
    )
    what.add_argument("--strategy", choices=strategies, metavar="NAME", help="apply one of the strategies listed below")
    what.add_argument("--target", type=options.target, metavar="SIZE", help="get under this size, such as 80k or 50%%")
    what.add_argument("--plan", type=Path, metavar="F", help="apply a plan that --save-plan or the app saved")
    more = parser.add_argument_group("what to compact (alone, together, or on top of one of the above)")
    more.add_argument(
        "--keep-turns",
        type=options.turn_count,
        metavar="N",
        help="keep your last N prompts and their answers word for word; if given alone, summarise all before them",
    )
    more.add_argument(
        "--range", type=span, action="append", metavar="A:B", help="summarise rounds A to B; can be repeated"
    )
    more.add_argument(
        "--drop",
        type=span,
        action="append",
        metavar="A:B",
        help="remove rounds A to B without a summary; can be repeated",
    )
    more.add_argument(
        "--clear-tool-results",
        action="store_true",
        help="replace old results of bulky tools, such as Read and Bash, with a stub",
    )
    more.add_argument(
        "--keep-recent",
        type=options.whole_number,
        metavar="K",
        help="when clearing results, keep the latest K (default: 5)",
    )
    more.add_argument("--clear-tool", action="append", metavar="TOOL", help="clear every result of this tool")
    more.add_argument("--clear-images", action="store_true", help="clear every image")
    more.add_argument(
        "--redact", action="append", metavar="TEXT", help="remove this exact text everywhere; can be repeated"
    )
    more.add_argument("--redact-secrets", action="store_true", help="remove everything that `inspector secrets` finds")
    how = parser.add_argument_group("the summary, and what to keep beside it")
    summary = how.add_mutually_exclusive_group()
    summary.add_argument(
        "--summarizer",
        choices=api.summarisers(),
        help="who writes the summary: inspector itself, which sends nothing (offline, the default), "
        "the Anthropic API (api), or your Claude Code (claude)",
    )
    summary.add_argument("--summary-file", type=Path, metavar="F", help="use this file as the summary, unchanged")
    how.add_argument("--instructions", default="", metavar="TEXT", help="what the summary should concentrate on")
    how.add_argument("--model", default="", help="the model that writes the summary (default: the session's)")
    how.add_argument(
        "--notes",
        type=Path,
        metavar="F",
        help="notes that replace the summary in --strategy session-memory, or in a saved plan of that strategy",
    )
    how.add_argument(
        "--pin", type=number, action="extend", nargs="+", metavar="N", help="keep these rounds word for word"
    )
    how.add_argument(
        "--restore-files",
        type=options.whole_number,
        default=0,
        metavar="K",
        help="add the content of the K files that were used last",
    )
    how.add_argument("--memories", action="store_true", help="put relevant stored memories before the conversation")
    how.add_argument("--exact", action="store_true", help="also send the result to the API for an exact token count")
    how.add_argument("--save-plan", type=Path, metavar="F", help="also save the plan to this file")
    add_destination(parser, allow_in_place=True)
    options.list_in_help(parser, "strategies", strategies)


def run_compact(arguments: Namespace, config: Config) -> int:
    compact_options = _options_of(arguments)
    result = api.open(arguments.session, config).compact(
        compact_options,
        arguments.output,
        in_place=arguments.in_place,
        running=arguments.running,
        dry_run=arguments.dry_run,
        save_plan=arguments.save_plan,
        exact=arguments.exact,
        on_notice=lambda notice: report([notice]),
        ask_to_redact=wants_redaction,
    )
    say_write_result(result, arguments.json)
    return 0


def _options_of(arguments: Namespace) -> api.CompactOptions:
    return api.CompactOptions(
        all=arguments.all,
        up_to=arguments.up_to,
        from_round=arguments.from_round,
        strategy=arguments.strategy,
        target=arguments.target if isinstance(arguments.target, int) else None,
        target_share=arguments.target if isinstance(arguments.target, float) else None,
        keep_turns=arguments.keep_turns,
        plan=arguments.plan,
        ranges=arguments.range or (),
        drops=arguments.drop or (),
        clear_tool_results=arguments.clear_tool_results,
        clear_tools=arguments.clear_tool or (),
        clear_images=arguments.clear_images,
        redact=arguments.redact or (),
        redact_secrets=arguments.redact_secrets,
        keep_recent=arguments.keep_recent,
        pins=arguments.pin or (),
        restore_files=arguments.restore_files,
        memories=arguments.memories,
        summarizer=arguments.summarizer,
        model=arguments.model,
        instructions=arguments.instructions,
        summary=files.read_text(arguments.summary_file) if arguments.summary_file else None,
        notes=files.read_text(arguments.notes) if arguments.notes else None,
    )
