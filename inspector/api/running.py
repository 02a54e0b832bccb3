"""A session that a client may have open: whether the plugin runs in it, what that decided, and a plan for it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from inspector.api.bridge import OPENED_BY_CLIENT
from inspector.config import Config
from inspector.errors import Refused
from inspector.live import decisions, presence, waiting_plan
from inspector.live.decisions import Decision as Decision
from inspector.transcript.session import Session

if TYPE_CHECKING:
    from inspector.api.drafts import PreparedDraft
    from inspector.api.writing import WriteResult


class RunningSession:
    """The state of a session in the client. Each property looks anew, which takes about a millisecond."""

    def __init__(self, transcript: Session, config: Config) -> None:
        self._transcript, self._path, self._config = transcript, transcript.path, config

    @property
    def is_open(self) -> bool:
        """Whether Claude Code has the session open."""
        return presence.client_of(self._path, self._config) is not None

    @property
    def has_plugin(self) -> bool:
        """Whether it is open in a client that runs the plugin, so that a plan can be applied to it."""
        return presence.has_plugin(self._path, self._config)

    @property
    def client_awaits_us(self) -> bool:
        """Whether `/inspect` started this program, so that a plan takes effect only when it ends."""
        return bool(self._config.env.get(OPENED_BY_CLIENT))

    @property
    def has_waiting_plan(self) -> bool:
        """Whether a confirmed plan has not been applied yet."""
        return waiting_plan.path_of(self._path, self._config).exists()

    def decisions(self) -> list[Decision]:
        """Return all that the plugin has decided in this session, the oldest first."""
        return decisions.logged(self._path, self._config)

    def decisions_by_compaction(self) -> dict[int, Decision]:
        """Return the decision behind each compaction that has one, by the compaction's index, counted from 0."""
        return decisions.by_compaction(self._transcript, self._config)

    def reason_at(self, key: int, by_compaction: Mapping[int, Decision]) -> str:
        """Return the reason for the compaction that made this summary or followed this round, or "". Reads no file."""
        return decisions.reason_at(self._transcript, by_compaction, key)

    def rounds_before_clearings(self, by_compaction: Mapping[int, Decision]) -> list[int]:
        """Return the last round before each compaction of the plugin's that left no summary. Reads no file."""
        return decisions.rounds_before_clearings(self._transcript, by_compaction)

    def check_can_apply(self) -> None:
        """Raise `Refused` unless a plan can be applied to the session."""
        if not self.is_open:
            raise Refused("Claude Code does not have this session open", code="not_running")
        if not self.has_plugin:
            raise Refused("the client that has this session open does not run the plugin", code="no_plugin")

    def apply(self, draft: "PreparedDraft") -> "WriteResult":
        """Confirm a draft for the running session, which takes it when its turn ends. The result has `waiting` set.

        A draft that redacts is written as a new session instead, because the old text would stay in this one's file.
        """
        from inspector.api import writing

        draft.check_prepared_for(self._path)
        self.check_can_apply()
        return writing.apply_to_running(draft)

    def withdraw_plan(self) -> bool:
        """Take back the confirmed plan, and return whether it was still waiting."""
        return waiting_plan.withdraw(self._path, self._config)
