"""The command `secrets`, which lists the likely keys and passwords in a session."""

from argparse import ArgumentParser, Namespace

from inspector.cli import options
from inspector.cli.opening import open_and_report
from inspector.cli.output import report, say, say_json, say_table, warn
from inspector.config import Config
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
