"""A snapshot of a session together with what planning needs: the settings, and the tokens of every block."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from inspector.config import Config
from inspector.integrity.warnings import branch_warnings
from inspector.notices import Notice
from inspector.plan.context import Context, SourceSessions, context_of
from inspector.tokens.block_sizes import BlockSizes
from inspector.tokens.context_status import measure_context
from inspector.transcript.reader import Reader
from inspector.transcript.session import Session


class Workspace:
    """It never changes. A change in the file or in the settings gives a new one."""

    def __init__(self, reader: Reader, session: Session, config: Config, previous: BlockSizes | None = None) -> None:
        """`previous` holds the sizes of an earlier snapshot, which spare weighing the old rounds again."""
        self.reader, self.session, self.config = reader, session, config
        self.status = measure_context(session, config)
        self.block_sizes = BlockSizes(self.status, previous)
        self._last_redacted = session
        self.sources = SourceSessions(self.block_sizes, config)

    @classmethod
    def open(cls, path: Path, config: Config) -> "Workspace":
        """Read a transcript. Raises `BadInput` if it cannot be read as one."""
        reader = Reader(path)
        return cls(reader, reader.read(), config)

    def refreshed(self, config: Config | None = None) -> "Workspace":
        """Return a workspace for the file as it is now, which is this very one if nothing has changed."""
        session, config = self.reader.read(), config or self.config
        if session is self.session and config == self.config:
            return self
        return Workspace(self.reader, session, config, self.block_sizes)

    def with_config(self, config: Config) -> "Workspace":
        """Return a workspace for the same snapshot of the session, with other settings."""
        return Workspace(self.reader, self.session, config, self.block_sizes)

    def redacted_session(self, secrets: Sequence[str]) -> Session:
        """Return the session as it reads without these texts. Whatever is made from a plan reads it this way."""
        redacted = self._last_redacted  # Another thread may replace it meanwhile.
        if redacted.redactions != tuple(secrets):
            redacted = self._last_redacted = self.session.redacted(secrets)
        return redacted

    @cached_property
    def context(self) -> Context:
        """The sizes of the rounds that the client would send, as strategies and predictions take them."""
        return context_of(self.block_sizes, self.config, self.sources)

    @cached_property
    def branch_warnings(self) -> list[Notice]:
        """The warning about newer work that a resume would pass over, if there is any. Every draft repeats it."""
        return branch_warnings(self.session)
