"""`memory`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from inspector.cli import options
from inspector.cli.output import say, say_json, say_table, warn
from inspector.cli.sessions import opened
from inspector.config import SUMMARIZERS, Config
from inspector.errors import BadInput
from inspector.memory.model import IMPORTANCES, Memory, MemoryType
from inspector.memory.store import MemoryStore
from inspector.text import format_dollars


def configure_memory(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    about = {
        "extract": "find and store the memories of a session",
        "list": "list them",
        "search": "search by keyword and, with the extra `semantic`, by meaning",
        "add": "add one to this folder's project",
        "forget": "erase one",
        "export": "print them as Markdown, for a CLAUDE.md",
        "fetch-model": "download the model for search by meaning (90 MB, from Hugging Face)",
    }
    action = {name: actions.add_parser(name, help=text, description=text) for name, text in about.items()}
    options.add_session(action["extract"])
    action["extract"].add_argument("--summarizer", choices=SUMMARIZERS, default="offline", help="default: by rules")
    action["extract"].add_argument("--model", default="", help="for a model summariser (default: the session's)")
    action["forget"].add_argument("id", type=options.whole, metavar="ID")
    action["add"].add_argument("--type", choices=[each.value for each in MemoryType], default=MemoryType.PROJECT.value)
    action["add"].add_argument("--importance", type=int, choices=IMPORTANCES, default=3)
    for name in ("search", "add"):
        action[name].add_argument("text", metavar="TEXT")
    for name in ("list", "search", "export", "add"):
        default = "this folder" if name == "add" else "all projects"
        action[name].add_argument("--project", type=Path, metavar="FOLDER", help=f"default: {default}")
    for name in ("extract", "list", "search", "add", "forget"):
        options.add_json(action[name])


def memory(arguments: Namespace, config: Config) -> int:
    store = MemoryStore(config)
    project = str(arguments.project.resolve()) if getattr(arguments, "project", None) else None
    match arguments.action:
        case "extract":
            _show(store.remember(_extracted(arguments, config)), arguments.json)
        case "list":
            _show(store.list(project), arguments.json)
        case "search":
            found = store.search(arguments.text, project)
            warn(found.note or "Searched by meaning and by keyword.")
            _show(found.memories, arguments.json)
        case "add":
            _show(
                [store.add(arguments.text, project or str(Path.cwd()), arguments.type, arguments.importance)],
                arguments.json,
            )
        case "forget":
            _show([store.forget(arguments.id)], arguments.json)
        case "export":
            say(store.export(project).rstrip("\n"))
        case "fetch-model":
            from inspector.memory.meaning import fetch_model

            say(f"The model is in {fetch_model(config)}")
    return 0


def _extracted(arguments: Namespace, config: Config) -> Sequence[Memory]:
    from inspector.memory.extract import extract

    session = opened(arguments, config)
    if arguments.summarizer == "offline":
        if arguments.model:
            raise BadInput("--model goes with --summarizer api or claude")
        return extract(session, ())
    from inspector.memory.by_model import disclose_extraction, extract_by_model
    from inspector.summary.request import JobControl

    name, model = arguments.summarizer, arguments.model
    warn(disclose_extraction(session, name, config, (), model).text)
    found = extract_by_model(session, name, config, (), model, JobControl(on_status=warn))
    warn(f"That cost {format_dollars(found.cost_usd) or 'an unknown amount'}.")
    return found.memories


def _show(memories: Sequence[Memory], as_json: bool) -> None:
    if as_json:
        say_json(
            [
                {"id": each.id, "type": each.type, "content": each.content, "importance": each.importance}
                | {"project": each.project, "session_id": each.session, "round": each.round}
                | {"expires": each.expires and each.expires.isoformat()}
                for each in memories
            ]
        )
    elif memories:
        rows = ([each.id, each.type, each.importance, Path(each.project).name, each.content] for each in memories)
        say_table([">id", "type", ">importance", "project", "content"], rows)
    else:
        warn("No memories.")
