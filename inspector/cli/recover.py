"""`restore`, `undo`, `check` and `repair`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from inspector.analysis.labels import item_label
from inspector.api.recovery import undo as take_back
from inspector.cli import options
from inspector.cli.output import round_of, say, say_json, say_table, warn
from inspector.cli.writing import add_destination, finish
from inspector.compaction import restore as restoring
from inspector.compaction.draft import Draft
from inspector.compaction.lineage import RemovedItem, lineage
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.errors import Refused
from inspector.integrity.check import find_faults
from inspector.transcript.destination import resume_command, serialiser_for
from inspector.transcript.discovery import locate
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session


def configure_restore(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.epilog = "With neither --round nor --query, all that the last compaction removed comes back."
    parser.add_argument(
        "--round",
        type=options.round_number,
        action="extend",
        nargs="+",
        metavar="N",
        help="as numbered in the file that it was removed from",
    )
    parser.add_argument("--query", metavar="TEXT", help="the removed rounds that match best")
    parser.add_argument("--list", action="store_true", help="only list them, or all that were removed")
    add_destination(parser, in_place=False)


def restore(arguments: Namespace, config: Config) -> int:
    workspace = Workspace.open(locate(arguments.session, config), config)
    found = lineage(workspace)
    if found.missing:
        warn(f"warning: the history in {found.missing} is unavailable")
    chosen = restoring.by_number(found, arguments.round) if arguments.round else []
    if arguments.query is not None:
        chosen += (each for each in restoring.by_query(found, arguments.query) if each not in chosen)
    if arguments.list:
        return _list_removed(chosen or found.removed, arguments.json)
    serialiser_for(workspace.session)
    chosen = chosen or restoring.latest(workspace, found)
    if found.redacted:
        warn("warning: text that an earlier write redacted may come back with these rounds")
    restored = {"restored": [{"source": each.source, "round": round_of(each.item.key)} for each in chosen]}
    return finish(Draft(workspace, restoring.restore_plan(workspace, chosen)), arguments, "restore", restored)


def _list_removed(removed: list[RemovedItem], as_json: bool) -> int:
    rows = [
        {"round": round_of(each.item.key), "source": each.source, "text": item_label(each.item)} for each in removed
    ]
    if as_json:
        say_json(rows)
    else:
        say_table(
            [">round", "from", "what"], ([r["round"] or "", Path(str(r["source"])).name, r["text"]] for r in rows)
        )
    return 0


def configure_undo(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_json(parser)


configure_check = configure_undo


def undo(arguments: Namespace, config: Config) -> int:
    path = locate(arguments.session, config)
    undone = take_back(path, config)
    if undone.notice:
        warn(undone.notice)
    if arguments.json:
        say_json({"removed": undone.removed, "session": str(undone.session)})
    else:
        say(f"Removed {path}; its source is {undone.session}." if undone.removed else f"{path} is as it was before.")
    return 0


def check(arguments: Namespace, config: Config) -> int:
    session = open_session(locate(arguments.session, config))
    faults = find_faults(session)
    broken = any(fault.severity == "error" for fault in faults)
    if arguments.json:
        say_json({"faults": [msgspec.to_builtins(fault) for fault in faults]})
    else:
        for fault in faults:
            say(f"line {fault.line}: {fault.severity}: {fault.kind}: {fault.message}")
        say(_way_out(session) if broken else "It resumes as it is." if faults else "No faults.")
    return int(broken)


def _way_out(session: Session) -> str:
    try:
        serialiser_for(session)
    except Refused as read_only:
        return f"It cannot be repaired: {read_only}."
    return "`inspector repair` writes a mended copy."


def configure_repair(parser: ArgumentParser) -> None:
    configure_undo(parser)
    parser.add_argument(
        "--output", type=Path, metavar="F", help="write this new file, not a session that the client finds"
    )


def repair(arguments: Namespace, config: Config) -> int:
    from inspector.integrity.repair.write import repair as mend

    session = open_session(locate(arguments.session, config))
    done = mend(session, config, arguments.output)
    command = resume_command(session, done.output, done.session_id, config)
    for notice in serialiser_for(session).resume_notices(done.output, done.session_id):
        warn(notice)
    if arguments.json:
        say_json(
            {"output": str(done.output), "session_id": done.session_id, "changes": done.changes, "resume": command}
        )
    else:
        say("\n".join([*done.changes, f"Wrote {done.output}", "Resume it with:", f"  {command}"]))
    return 0
