"""Opens the session that a command is about."""

from argparse import Namespace

from inspector import api
from inspector.cli.output import report
from inspector.config import Config


def open_and_report(arguments: Namespace, config: Config) -> api.OpenSession:
    """Open the session that the arguments name, and warn of any lines in it that cannot be read."""
    session = api.open(arguments.session, config)
    report(session.notices)
    return session
