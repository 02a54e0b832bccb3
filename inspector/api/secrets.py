"""Lists the likely secrets in a session without giving them away, and puts them into a plan."""

from collections.abc import Iterable, Iterator

import msgspec

from inspector.analysis import secrets as finder
from inspector.config import Config
from inspector.notices import Notice
from inspector.plan import edits
from inspector.plan.plan import Plan
from inspector.transcript.ancestry import source_of
from inspector.transcript.model import round_number_of
from inspector.transcript.redaction import index_of
from inspector.transcript.session import Session


class FoundSecret(msgspec.Struct, frozen=True):
    """One likely secret, however often it occurs. No field holds the secret itself."""

    kind: str  # such as "github_token", "private_key" or "password"
    round: int | None  # where it first occurs; None for a summary, or for a prompt that is not answered yet
    hint: str  # enough to recognise it by, and too little to use
    live: bool  # whether a resume would send it to the model
    where: str  # what holds it in that round, such as "Bash result" or "subagent"
    records: int  # how many records and saved outputs hold it
    key: int  # the round's number; negative for a summary, and 0 for a prompt that is not answered yet


class Secrets:
    """The likely secrets of a session, in the order of its file. Making this reads the whole session."""

    def __init__(self, session: Session, config: Config) -> None:
        self._secrets = finder.find_secrets(session, config)
        self.notices = list(_about_missing_source(session, config))
        self.found = [
            FoundSecret(each.kind, round_number_of(each.key), each.hint, each.live, each.where, each.records, each.key)
            for each in self._secrets
        ]

    def texts(self, positions: Iterable[int] | None = None) -> list[str]:
        """Return the texts to redact, unmasked, for the secrets at these positions in `found`, or else for all."""
        return finder.texts_of(self._secrets if positions is None else (self._secrets[each] for each in positions))

    def is_redacted(self, position: int, plan: Plan) -> bool:
        """Return whether the plan takes that secret out."""
        return index_of(plan.redactions).includes(self.texts([position]))

    def redacted_in(self, plan: Plan, positions: Iterable[int] | None = None) -> Plan:
        """Return the plan with these secrets, or else all, among its redactions."""
        return edits.redact(plan, *self.texts(positions))

    def toggled_in(self, plan: Plan, position: int) -> Plan:
        """Return the plan with that secret redacted, or no longer redacted if it is now."""
        if not self.is_redacted(position, plan):
            return self.redacted_in(plan, [position])
        return edits.without_redactions(plan, self.texts([position]))


def _about_missing_source(session: Session, config: Config) -> Iterator[Notice]:
    write = session.header.created_by
    if write and write.leaves_history_behind and source_of(write, session.path, config) is None:
        text = f"warning: {write.source_path} is gone, so a password whose name stands only there is not recognised"
        yield Notice("history_missing", text)
