"""The question that commands ask before they send a secret to a model."""

import sys

from inspector.errors import Refused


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
