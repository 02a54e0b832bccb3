"""The command `search`, which finds text in one session, in a folder of them, or in all."""

from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path

from inspector import api
from inspector.api.searching import names_many_sessions
from inspector.cli import options
from inspector.cli.output import flush, report, say, say_json, say_table, warn
from inspector.config import Config
from inspector.errors import BadInput
from inspector.quantities import count_of
from inspector.text import one_line, pad

_HITS_SHOWN = 5
_WHERE_CELLS = 16


def configure_search(parser: ArgumentParser) -> None:
    parser.usage = "inspector search (SESSION | FOLDER | --all) TEXT [options]"
    parser.add_argument(
        "words", nargs="+", metavar="TEXT", help="the text to find; it is taken literally, and case is ignored"
    )
    options.add_json(parser)
    many = parser.add_argument_group("many sessions")
    many.add_argument("--all", action="store_true", help="search every session of every client")
    many.add_argument("--project", default="", metavar="NAME", help="only sessions whose folder has this in its path")
    many.add_argument(
        "--client", default="", metavar="NAME", help="only sessions of this client, such as claude, codex or pi"
    )
    many.add_argument(
        "--since", default="", metavar="AGE", help="only sessions changed since then: 12h, 30d, 2w or 2026-01-31"
    )
    many.add_argument(
        "--hits",
        type=options.whole_number,
        default=_HITS_SHOWN,
        metavar="K",
        help=f"print the best K hits of each session (default: {_HITS_SHOWN}); --json prints all",
    )


def run_search(arguments: Namespace, config: Config) -> int:
    *places, text = arguments.words
    if len(places) != (0 if arguments.all else 1):
        raise BadInput("give a session, a folder or --all, and then one text; put quotes around several words")
    if arguments.all or names_many_sessions(Path(places[0])):
        filters = {name: getattr(arguments, name) for name in ("project", "client", "since")}
        _search_many(api.search_all(text, places[0] if places else None, config, **filters), arguments)
    elif arguments.project or arguments.client or arguments.since:
        raise BadInput("--project, --client and --since choose among sessions, so they go with a folder or --all")
    else:
        _search_one(api.open(places[0], config), text, arguments.json)
    return 0


def _search_one(session: api.OpenSession, text: str, as_json: bool) -> None:
    def state(hit: api.SearchHit) -> str:
        if hit.path != session.path:
            return f"in {hit.session_id[:8]}"
        return "live" if hit.live else "history"

    report(session.notices)
    result = session.search(text)
    report(result.notices)
    if as_json:
        say_json(result.hits)
    elif result.hits:
        rows = ([hit.round or "", state(hit), hit.where, hit.text] for hit in result.hits)
        say_table([">round", "state", "where", "text"], rows)
    else:
        warn("No match.")


def _search_many(search: "api.SearchOfAll", arguments: Namespace) -> None:
    from inspector.api.searching_all import ranked

    if arguments.json:
        say_json([hit for session in ranked(search) for hit in session.hits])
        report(search.notices)
        return
    counts = []
    for session in search:
        _say_session(session, arguments.hits)
        flush()  # A pipe too gets each session as soon as it is found.
        counts.append(len(session.hits))
    report(search.notices)
    searched = count_of(search.searched, "session")
    warn(f"{count_of(sum(counts), 'hit')} in {len(counts):,} of {searched}." if counts else f"No match in {searched}.")


def _say_session(session: "api.SessionHits", most_hits: int) -> None:
    day = f"{datetime.fromtimestamp(session.modified):%Y-%m-%d}"
    facts = [session.title, session.project, session.client, day]
    say(" · ".join(one_line(fact, 60) for fact in facts if fact))
    say(one_line(str(session.path), 1000))
    for hit in session.hits[:most_hits]:
        where = pad(one_line(hit.where, _WHERE_CELLS), _WHERE_CELLS)
        say(f"  {hit.round or '':>5}  {'live' if hit.live else 'history':<7}  {where}  {one_line(hit.text, 400)}")
    if len(session.hits) > most_hits:
        say(f"         and {len(session.hits) - most_hits:,} more")
    say()
