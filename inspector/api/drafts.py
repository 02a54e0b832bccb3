"""A draft: what a write would produce, for the caller to look at first."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from inspector.compaction.cautions import cautions
from inspector.compaction.draft import Draft
from inspector.errors import BadInput, NothingToDo
from inspector.notices import Notice
from inspector.plan.plan import Plan
from inspector.plan.predict import Prediction, describe_plan
from inspector.summary.facts.stored_contents import store_in_data_folder
from inspector.summary.losses import Loss
from inspector.summary.sections import Summary


class RestoredRound(msgspec.Struct, frozen=True):
    """A round that a restore brings back."""

    source: str  # the path of the transcript that it comes from
    round: int | None  # its number there; None for an earlier summary


@dataclass(frozen=True, eq=False)
class PreparedDraft:
    """A plan for the next context, with its summary. Its sizes and losses are worked out when first read."""

    core: Draft
    operation: str = "compact"  # or "restore"; the written file records it
    planning_notices: tuple[Notice, ...] = ()  # about the options, such as one that had no effect
    # A summariser that was asked for but has not run, because it may send text. Until then the summary is the
    # offline one, and the draft cannot be written.
    pending_summariser: str = ""
    model: str = ""  # the model that was asked for, if any
    target: int | None = None  # the size that was asked for, if any
    restored: tuple[RestoredRound, ...] = ()  # what a restore brings back

    @property
    def plan(self) -> Plan:
        return self.core.plan

    @property
    def description(self) -> str:
        """The plan in words, such as "summarise 1–99, keep 100–231"."""
        return describe_plan(self.plan, self.core.workspace.context)

    @property
    def summary(self) -> str:
        """The summary as it would be written, with the redactions applied. It is empty if nothing is summarised."""
        return self.core.text

    @property
    def losses(self) -> list[Loss]:
        """What the result would no longer hold, the most likely to be needed first."""
        return self.core.losses

    @property
    def prediction(self) -> Prediction:
        """The size of the context before and after a write, and how much of the prompt cache stays valid."""
        return self.core.prediction

    @property
    def notices(self) -> list[Notice]:
        """Everything that the user should know before a write."""
        return [*self.planning_notices, *cautions(self.core)]

    @property
    def needs_new_session(self) -> bool:
        """Whether it cannot be applied to a running session, because the redacted text would stay in that file."""
        return bool(self.plan.redactions)

    def check_prepared_for(self, path: Path) -> None:
        """Raise `BadInput` unless this is a draft of the session at that path."""
        drafted_from = self.core.workspace.session.path
        if drafted_from.resolve() != path.resolve():
            raise BadInput(f"the draft was prepared for {drafted_from}, not for {path}")

    def remember_summary(self, session_id: str) -> str:
        """Return the summary's whole message, for a client that will write it into this session by itself.

        That record will have no stamp of ours, so what the summary holds is stored in the data folder instead. A later
        compaction then keeps the user's text in it. Raises `Refused` if it cannot be stored, or if there is no summary.
        """
        if not self.plan.summarised:
            raise NothingToDo("nothing to do: the plan summarises nothing")
        store_in_data_folder(self.core.stored_contents, session_id, self.core.workspace.config)
        return self.core.framed_text

    def with_summary(self, summary: Summary | str) -> "PreparedDraft":
        """Return this draft with another summary. A plain text is written as it is, with nothing added."""
        return replace(self, core=replace(self.core, summary=summary), pending_summariser="")
