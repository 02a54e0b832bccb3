"""A draft: a plan with its summary, which is all that a write needs.

A plan says which *items* (rounds and earlier summaries) the next context keeps, summarises or drops. The *offline*
summary is built from the transcript without a model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from inspector.compaction.assemble import Assembly, assemble
from inspector.compaction.workspace import Workspace
from inspector.plan.plan import Fate, Plan, ReplacementKind, Summarise
from inspector.plan.predict import Prediction, predict
from inspector.summary import losses
from inspector.summary.facts.gather import Facts, gather
from inspector.summary.offline import summariser
from inspector.summary.request import SummaryPlace, SummaryRequest
from inspector.summary.sections import CURRENT_WORK, Summary
from inspector.transcript.model import PENDING_KEY, Item
from inspector.transcript.redaction import redact_excerpts
from inspector.transcript.write_spec import Addition, AdditionKind

_PLACES = {
    SummaryPlace.FULL: "The conversation so far was compacted into the summary below.",
    SummaryPlace.UP_TO: "The earlier part of this conversation was compacted into the summary below. "
    "The recent messages follow it unchanged.",
    SummaryPlace.FROM: (
        "The conversation went on after the messages above. That part was compacted into the summary below."
    ),
    SummaryPlace.RANGE: "A middle part of this conversation was compacted into the summary below. "
    "The messages before and after it are kept.",
}


@dataclass(frozen=True, eq=False)
class Draft:
    """A plan with its summary. What follows from the two is worked out when it is first read."""

    workspace: Workspace
    plan: Plan
    summary: Summary | str = ""  # a plain text is the user's own, and is used as it is
    facts: Facts | None = None  # of the summarised items, if they have been gathered

    @cached_property
    def text(self) -> str:
        """The summary with the redactions applied, or "" if the plan summarises nothing."""
        text = self.summary if isinstance(self.summary, str) else self.summary.text
        return redact_excerpts(text, self.plan.redactions) if self.plan.summarised else ""

    @cached_property
    def message(self) -> Addition | None:
        """The summary as the model will read it, after a few words on where it stands."""
        if not self.plan.summarised:
            return None
        text = self.text
        if isinstance(self.summary, Summary):
            where = _pointer_to(self.workspace.session.path)
            text = "\n".join([_PLACES[summary_place(self.plan)], *([] if self.plan.redactions else [where]), "", text])
        return Addition(AdditionKind.SUMMARY, text, self.workspace.context.estimator.text(text))

    @cached_property
    def assembly(self) -> Assembly:
        """The records of the new context."""
        return assemble(self.workspace, self.plan, self.message)

    @cached_property
    def prediction(self) -> Prediction:
        """The size of the new context, with the real summary and any mends."""
        context = replace(self.workspace.context, summary_tokens=self.message.tokens if self.message else 0)
        predicted = predict(self.plan, context, self.assembly.head)
        return replace(predicted, after=predicted.after + self.assembly.extra_tokens)

    @cached_property
    def losses(self) -> list[losses.Loss]:
        """What the new context lacks, the most likely to be needed first."""
        removed, kept, cleared = self._fates()
        facts = self.facts if len(removed) == len(self.plan.summarised) else None
        found = losses.find_losses(
            self.workspace.session, removed, kept, self._told, self.workspace.config.summary.paste_chars, facts, cleared
        )
        return [msgspec.structs.replace(loss, text=redact_excerpts(loss.text, self.plan.redactions)) for loss in found]

    @cached_property
    def information_kept(self) -> float:
        removed, kept, cleared = self._fates()
        return losses.information_kept(self.workspace.session, removed, kept, self._told, cleared=cleared)

    @property
    def _told(self) -> str:
        text = self.summary if isinstance(self.summary, str) else self.summary.text
        edits = (each.text for each in self.plan.applied if each.how is ReplacementKind.EDITED)
        return "\n".join([text, *edits, *(each.text for each in self.plan.inserts)])

    def _fates(self) -> tuple[list[Item], list[Item], set[str]]:
        session, fates = self.workspace.session, self.plan.fates
        removed = [item for item in session.live if fates.get(item.key) is not Fate.KEEP and item.key != PENDING_KEY]
        cleared = {each.ref for each in self.plan.applied if each.how is not ReplacementKind.IMAGES}
        return removed, kept_items(self.workspace, self.plan), cleared


def _pointer_to(transcript: Path) -> str:
    return f"The full transcript, for details that it lacks, is {transcript.absolute()}"


def kept_items(workspace: Workspace, plan: Plan) -> list[Item]:
    """Return the items that the plan keeps, and the unanswered prompt if there is one."""
    session = workspace.session
    return [*map(session.item, plan.kept), *(item for item in session.live[-1:] if item.key == PENDING_KEY)]


def summary_place(plan: Plan) -> SummaryPlace:
    """Return where the plan's summary stands among the kept rounds. Pinned rounds after it do not count."""
    place = next(at for at, segment in enumerate(plan.segments) if isinstance(segment, Summarise))
    before, after = (replace(plan, segments=side).kept for side in (plan.segments[:place], plan.segments[place:]))
    if set(after) <= plan.pins:
        return SummaryPlace.FROM if before else SummaryPlace.FULL
    return SummaryPlace.RANGE if before else SummaryPlace.UP_TO


def request_for(workspace: Workspace, plan: Plan) -> SummaryRequest:
    """Return what a summariser needs to summarise the plan's rounds."""
    session, config = workspace.session, workspace.config
    budget = config.summary.budget_chars if plan.summary_chars is None else plan.summary_chars
    items = list(map(session.item, plan.summarised))
    kept, place = kept_items(workspace, plan), summary_place(plan)
    return SummaryRequest(session, items, kept, place, config, budget, plan.redactions, plan.instructions)


def offline_draft(workspace: Workspace, plan: Plan) -> Draft:
    """Return the plan with its offline summary. The plan's notes stand in for all but what a summary must hold."""
    if not plan.summarised:
        return Draft(workspace, plan)
    request = request_for(workspace, replace(plan, summary_chars=0) if plan.notes else plan)
    facts = gather(workspace.session, request.items)
    summary = summariser.summarise(request, facts)
    if plan.notes:
        summary = summary.with_section(CURRENT_WORK, f"Notes kept during the session:\n\n{plan.notes.strip()}")
    return Draft(workspace, plan, summary, facts)
