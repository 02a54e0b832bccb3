"""A session with everything that planning needs."""

from functools import cached_property
from pathlib import Path

from inspector.config import Config
from inspector.plan.context import Context, Sources, context_of
from inspector.tokens.gauge import measure
from inspector.tokens.ledger import Ledger
from inspector.transcript.reader import Reader
from inspector.transcript.session import Session


class Workspace:
    """Frozen: a change in the file or the config gives a new one."""

    def __init__(self, reader: Reader, session: Session, config: Config, previous: Ledger | None = None) -> None:
        self.reader, self.session, self.config = reader, session, config
        self.gauge = measure(session, config)
        self.ledger = Ledger(self.gauge, previous)
        self.sources = Sources(self.ledger, config)

    @classmethod
    def open(cls, path: Path, config: Config) -> "Workspace":
        reader = Reader(path)
        return cls(reader, reader.read(), config)

    def refreshed(self, config: Config | None = None) -> "Workspace":
        """As the file is now: this very one if nothing has changed."""
        session, config = self.reader.read(), config or self.config
        if session is self.session and config == self.config:
            return self
        return Workspace(self.reader, session, config, self.ledger)

    @cached_property
    def context(self) -> Context:
        return context_of(self.ledger, self.config, self.sources)
