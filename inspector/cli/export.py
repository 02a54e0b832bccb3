"""The command `export`, which writes a session's conversation, or its chart and findings, as a file to share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from inspector.api.exporting import MARKDOWN_SUFFIXES, TOOL_OUTPUTS, ExportOptions
from inspector.cli import options
from inspector.cli.opening import open_and_report
from inspector.cli.output import report, say
from inspector.config import Config
from inspector.errors import BadInput

_CONVERSATION_OPTIONS = ("rounds", "no_history", "thinking", "tool_output", "keep_secrets", "redact")


def configure_export(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument(
        "output",
        type=Path,
        metavar="FILE",
        help="a new file: .md for the conversation, .html or .svg for the chart and findings",
    )
    parser.add_argument(
        "--with-text", action="store_true", help="add the title, prompts and paths to the chart and findings"
    )
    options.add_window(parser)
    group = parser.add_argument_group("the conversation")
    group.add_argument(
        "--conversation",
        action="store_true",
        help="write the conversation, not the chart and findings, to a .html file",
    )
    group.add_argument(
        "--rounds", type=options.round_or_range, metavar="N[:M]", help="export only round N, or rounds N to M"
    )
    group.add_argument("--no-history", action="store_true", help="leave out rounds that were compacted or rewound")
    group.add_argument("--thinking", action="store_true", help="include the model's thinking")
    group.add_argument(
        "--tool-output",
        choices=TOOL_OUTPUTS,
        help="how much to keep of long tool output (default: short, its two ends)",
    )
    group.add_argument("--redact", action="append", metavar="TEXT", help="remove this exact text; can be repeated")
    group.add_argument("--keep-secrets", action="store_true", help="do not mask keys, tokens and passwords")


def run_export(arguments: Namespace, config: Config) -> int:
    if arguments.conversation or arguments.output.suffix.lower() in MARKDOWN_SUFFIXES:
        chosen = ExportOptions(
            rounds=arguments.rounds,
            history=not arguments.no_history,
            thinking=arguments.thinking,
            tool_output=arguments.tool_output or ExportOptions.tool_output,
            keep_secrets=arguments.keep_secrets,
            redact=tuple(arguments.redact or ()),
        )
        report(open_and_report(arguments, config).export_conversation(arguments.output, chosen).notices)
    elif given := [name for name in _CONVERSATION_OPTIONS if getattr(arguments, name)]:
        raise BadInput(f"--{given[0].replace('_', '-')} needs a .md file, or a .html file and --conversation")
    else:
        report(open_and_report(arguments, config).export(arguments.output, arguments.with_text))
    say(f"Wrote {arguments.output}")
    return 0
