"""The command `memory`, whose actions store and find short facts that outlive a session."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from inspector.api.memories import (
    EXTRACTORS,
    IMPORTANCES,
    FoundMemories,
    Memories,
    MemoryType,
    StoredMemory,
    extract_memories,
)
from inspector.cli import options
from inspector.cli.consent import wants_redaction
from inspector.cli.opening import open_and_report
from inspector.cli.output import report, say, say_json, say_table, warn
from inspector.config import Config


def configure_memory(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    about = {
        "extract": "find and store the memories of a session",
        "list": "list the stored memories",
        "search": "search by keyword, and also by meaning if the extra `semantic` is installed",
        "add": "add a memory to this folder's project",
        "forget": "erase a memory",
        "export": "print the memories as Markdown, for a CLAUDE.md",
        "fetch-model": "download the model for search by meaning (90 MB, from Hugging Face)",
    }
    action = {name: actions.add_parser(name, help=text, description=text) for name, text in about.items()}
    options.add_session(action["extract"])
    action["extract"].add_argument(
        "--summarizer",
        choices=EXTRACTORS,
        default="offline",
        help="who finds them (default: offline, which uses rules and sends nothing)",
    )
    action["extract"].add_argument("--model", default="", help="the model to ask (default: the session's)")
    action["extract"].add_argument("--redact-secrets", action="store_true", help="send no likely secret to a model")
    action["forget"].add_argument("id", type=options.whole_number, metavar="ID", help="its id, as `list` shows it")
    action["add"].add_argument(
        "--type",
        choices=[kind.value for kind in MemoryType],
        default=MemoryType.PROJECT.value,
        help="what kind of fact it is (default: project)",
    )
    action["add"].add_argument(
        "--importance", type=int, choices=IMPORTANCES, default=3, help="5 is the most important (default: 3)"
    )
    action["search"].add_argument("text", metavar="TEXT", help="the words to look for")
    action["add"].add_argument("text", metavar="TEXT", help="the fact to remember")
    for name in ("list", "search", "export", "add"):
        default = "this folder" if name == "add" else "all projects"
        action[name].add_argument(
            "--project", type=Path, metavar="FOLDER", help=f"the project's folder (default: {default})"
        )
    for name in ("extract", "list", "search", "add", "forget"):
        options.add_json(action[name])


def run_memory(arguments: Namespace, config: Config) -> int:
    memories = Memories(config)
    match arguments.action:
        case "extract":
            _show_found(_extract(arguments, config), arguments.json)
        case "list":
            _show(memories.list(arguments.project), arguments.json)
        case "search":
            _show_found(memories.search(arguments.text, arguments.project), arguments.json)
        case "add":
            added = memories.add(arguments.text, arguments.project, arguments.type, arguments.importance)
            _show([added], arguments.json)
        case "forget":
            _show([memories.forget(arguments.id)], arguments.json)
        case "export":
            say(memories.export(arguments.project).rstrip("\n"))
        case "fetch-model":
            say(f"The model is in {memories.fetch_model()}")
    return 0


def _extract(arguments: Namespace, config: Config) -> FoundMemories:
    session = open_and_report(arguments, config)
    return extract_memories(
        session.transcript,
        config,
        arguments.summarizer,
        arguments.model,
        redact_secrets=arguments.redact_secrets,
        on_notice=lambda notice: report([notice]),
        ask_to_redact=wants_redaction,
    )


def _show_found(found: FoundMemories, as_json: bool) -> None:
    report(found.notices)
    _show(found.memories, as_json)


def _show(memories: Sequence[StoredMemory], as_json: bool) -> None:
    if as_json:
        say_json(memories)
    elif memories:
        say_table(
            [">id", "type", ">importance", "project", "content"],
            ([row.id, row.type, row.importance, Path(row.project).name, row.content] for row in memories),
        )
    else:
        warn("No memories.")
