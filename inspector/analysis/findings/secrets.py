"""Reports that a session holds likely secrets."""

from collections.abc import Iterator

from inspector.analysis.findings.finding import Finding
from inspector.analysis.secrets import find_secrets
from inspector.compaction.workspace import Workspace
from inspector.quantities import count_of
from inspector.transcript.model import is_round

_MOST_HINTS = 3


def find_exposed_secrets(workspace: Workspace) -> Iterator[Finding]:
    """Yield one finding for all the session's secrets, at the first round that has one."""
    session = workspace.session
    secrets = find_secrets(session, workspace.config)
    if not secrets:
        return
    rounds = (secret.key for secret in secrets if is_round(secret.key))
    live = sum(secret.live for secret in secrets)
    text = f"The session holds {count_of(len(secrets), 'likely secret')}, and a resume would send {live or 'none'}."
    advice = "Redact secrets before you share the session, and replace those that are real."
    hints = [secret.hint for secret in secrets[:_MOST_HINTS]] + ["…"] * (len(secrets) > _MOST_HINTS)
    yield Finding("secret", min(rounds, default=max(len(session.rounds), 1)), text, advice, subject=", ".join(hints))
