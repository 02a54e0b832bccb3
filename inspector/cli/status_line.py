"""The part of `status --line` that serves as Claude Code's status line, which names the session on stdin."""

import sys
from argparse import Namespace

from inspector.api.status import Status
from inspector.api.status_line import status_for_status_line
from inspector.config import Config
from inspector.errors import BadInput


def status_from_stdin(arguments: Namespace, config: Config) -> Status | None:
    """Return the status of the session that stdin names, or None if it has no transcript yet."""
    if not arguments.line or sys.stdin is None or sys.stdin.isatty():
        raise BadInput("give a SESSION; only --line can do without, when Claude Code's status-line JSON is on stdin")
    return status_for_status_line(sys.stdin.buffer.read(), config)
