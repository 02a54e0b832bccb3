"""The command `secrets`, and the question that other commands ask before they send a secret to a model."""

import sys
from argparse import ArgumentParser, Namespace

from inspector.cli import options
from inspector.cli.output import report, say, say_json, say_table, warn
from inspector.cli.sessions import open_and_report
from inspector.config import Config
from inspector.errors import Refused
from inspector.quantities import count_of


def configure_secrets(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_json(parser)


def run_secrets(arguments: Namespace, config: Config) -> int:
    secrets = open_and_report(arguments, config).secrets()
    report(secrets.notices)
    found = secrets.found
    if arguments.json:
        say_json(found)
    elif found:
        rows = (
            [each.round or "", each.kind, "live" if each.live else "not sent", each.where, each.records, each.hint]
            for each in found
        )
        say_table([">round", "kind", "state", "where", ">records", "hint"], rows)
        advice = "`inspector compact SESSION --redact-secrets` writes a session without any"
        warn(f"{count_of(len(found), 'likely secret')}. {advice}.")
    else:
        say("Nothing looks like a secret. A password that stands in ordinary prose would not be recognised.")
    return 0


def wants_redaction() -> bool:
    """Ask a user at a terminal whether to redact the secrets that are about to be sent. A script is not asked.

    Raises `Refused` if the user wants neither to redact them nor to send them.
    """
    answer = _ask("Redact them first (r), send them as they are (s), or stop (Enter)? ")
    if answer not in ("r", "s", None):
        raise Refused("stopped before the secrets were sent")
    return answer == "r"


def _ask(question: str) -> str | None:
    """Return the answer, or None if there is no terminal to ask at."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower()
