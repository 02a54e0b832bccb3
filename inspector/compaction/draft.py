"""A draft: a plan with its summary, which is all that a write needs.

A plan says which *items* (rounds and earlier summaries) the next context keeps, summarises or drops. The *offline*
summary is built from the transcript without a model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from inspector.compaction.assemble import Assembly, assemble
from inspector.compaction.lineage import identity_of
from inspector.compaction.skills import carried_skills
from inspector.compaction.workspace import Workspace
from inspector.plan.plan import Fate, Keep, Plan, ReplacementKind, Summarise
from inspector.plan.predict import Prediction, predict
from inspector.summary.facts.gather import Facts, gather
from inspector.summary.facts.stored_contents import describe, digest_of
from inspector.summary.layout import Label, join_blocks
from inspector.summary.losses import Comparison, Loss
from inspector.summary.offline import summariser
from inspector.summary.request import SummaryPlace, SummaryRequest
from inspector.summary.sections import CURRENT_WORK, Summary, parse
from inspector.transcript.model import PENDING_KEY, Item
from inspector.transcript.redaction import redact_derived
from inspector.transcript.session import Session
from inspector.transcript.write_spec import Addition, AdditionKind

_OLDER_ROUNDS_FOLLOW = (
    "Some of the messages after it are older than the end of what it covers. Where they disagree, section 6 has the "
    "user's last word, unless a message is newer than all of those."
)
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
    frame_note: str = ""  # one more line for the model, ahead of a summary that is not the user's own

    @property
    def session(self) -> Session:
        """The session as it reads with the plan's redactions."""
        return self.workspace.redacted_session(self.plan.redactions)

    @cached_property
    def text(self) -> str:
        """The summary with the redactions applied, or "" if the plan summarises nothing."""
        text = self.summary if isinstance(self.summary, str) else self.summary.text
        return redact_derived(text, self.plan.redactions) if self.plan.summarised else ""

    @cached_property
    def framed_text(self) -> str:
        """The summary as the model will read it, after a few words on where it stands."""
        if isinstance(self.summary, str):
            return self.text
        lines = [_PLACES[summary_place(self.plan)]]
        if sum(isinstance(segment, Summarise) for segment in self.plan.segments) > 1:
            lines.append(_OLDER_ROUNDS_FOLLOW)
        if not self.plan.redactions:
            lines.append(_pointer_to(self.workspace.session.path))
        if self.frame_note:
            lines.append(self.frame_note)
        return "\n".join([*lines, "", self.text])

    @cached_property
    def stored_contents(self) -> dict[str, Any]:
        """What the summary holds, as it is stored for the next compaction, with the user's own text set apart."""
        generated = redact_derived(self._generated_text(), self.plan.redactions)
        contents = describe(self.text, generated, self._summarised_facts.messages)
        contents.digest, contents.until = digest_of(self.framed_text), self._summarised_facts.until
        return contents.as_stored(is_redacted=bool(self.plan.redactions))

    def _generated_text(self) -> str:
        """Return the summary as it was before the user edited it, or "" if all of it is their own."""
        if isinstance(self.summary, Summary):
            return Summary(self.summary.generated or self.summary.sections).text
        # The user may have saved our summary and edited it.
        ours = offline_draft(self.workspace, self.plan).summary if parse(self.summary) else ""
        return ours.text if isinstance(ours, Summary) else ""

    @cached_property
    def additions(self) -> list[Addition]:
        """The summary and the skills that are carried over, or nothing if the plan summarises nothing."""
        if not self.plan.summarised:
            return []
        tokens = self.workspace.context.estimator.text(self.framed_text)
        summary = Addition(AdditionKind.SUMMARY, self.framed_text, tokens, summary_contents=self.stored_contents)
        return [summary, *filter(None, [carried_skills(self.workspace, self.plan)])]

    @property
    def message(self) -> Addition | None:
        """The message that holds the summary, or None if the plan summarises nothing."""
        return self.additions[0] if self.additions else None

    @cached_property
    def assembly(self) -> Assembly:
        """The records of the new context."""
        return assemble(self.workspace, self.plan, self.additions)

    @cached_property
    def prediction(self) -> Prediction:
        """The size of the new context, with the real summary and any mends."""
        context = replace(self.workspace.context, summary_tokens=sum(added.tokens for added in self.additions))
        predicted = predict(self.plan, context, self.assembly.head)
        return replace(predicted, after=predicted.after + self.assembly.extra_tokens)

    @property
    def losses(self) -> list[Loss]:
        """What the new context lacks, the most likely to be needed first."""
        return self.comparison.losses

    @property
    def information_kept(self) -> float:
        """The share of the conversation's text that stays word for word."""
        return self.comparison.share_kept

    @cached_property
    def comparison(self) -> Comparison:
        """The comparison of the session with the new context."""
        plan, session = self.plan, self.session
        removed = [
            item for item in session.live if plan.fates.get(item.key) is not Fate.KEEP and item.key != PENDING_KEY
        ]
        removed = _not_brought_back(self.workspace, plan, removed)
        without_images = {change.ref for change in plan.applied if change.how is ReplacementKind.IMAGES}
        texts = [added.text for added in self.additions] + [insert.text for insert in plan.inserts]
        texts += [change.text for change in plan.applied if change.how is ReplacementKind.EDITED]
        return Comparison(
            session,
            removed,
            kept_items(self.workspace, plan),
            redact_derived("\n".join(texts), plan.redactions),
            self.workspace.config,
            cleared={change.ref for change in plan.applied} - without_images,
            stripped=without_images | self.assembly.void_thinking.keys(),
            facts=self._summarised_facts if len(removed) == len(plan.summarised) else None,
        )

    @cached_property
    def _summarised_facts(self) -> Facts:
        if self.facts:
            return self.facts
        items = [self.session.item(key) for key in self.plan.summarised]
        return gather(self.session, items, config=self.workspace.config)


def _not_brought_back(workspace: Workspace, plan: Plan, removed: list[Item]) -> list[Item]:
    """Leave out the cleared copies in whose place a restore puts the whole round."""
    sources = [segment for segment in plan.segments if isinstance(segment, Keep) and segment.source]
    whole = {
        identity_of(workspace.sources[keep.source].session, workspace.sources.item(keep.source, key))
        for keep in sources
        for key in keep.keys
    }
    return [item for item in removed if identity_of(workspace.session, item) not in whole] if whole else removed


def _pointer_to(transcript: Path) -> str:
    return (
        f"The full transcript, for details that it lacks, is {transcript.absolute()}\n"
        "The command `inspector show SESSION N` prints round N of a session, given by its path or its id."
    )


def kept_items(workspace: Workspace, plan: Plan) -> list[Item]:
    """Return the items that the plan keeps, and the unanswered prompt if there is one."""
    session = workspace.session
    return [*map(session.item, plan.kept), *(item for item in session.live[-1:] if item.key == PENDING_KEY)]


def summary_place(plan: Plan) -> SummaryPlace:
    """Return where the plan's summary stands among the kept rounds. Stray pinned rounds after it do not count."""
    place = next(at for at, segment in enumerate(plan.segments) if isinstance(segment, Summarise))
    before, after = (replace(plan, segments=side).kept for side in (plan.segments[:place], plan.segments[place:]))
    if set(after) <= plan.pins and plan.basis.last_live not in after:
        return SummaryPlace.FROM if before else SummaryPlace.FULL
    return SummaryPlace.RANGE if before else SummaryPlace.UP_TO


def request_for(workspace: Workspace, plan: Plan) -> SummaryRequest:
    """Return what a summariser needs to summarise the plan's rounds."""
    session, config = workspace.redacted_session(plan.redactions), workspace.config
    return SummaryRequest(
        session,
        items=[session.item(key) for key in plan.summarised],
        kept=kept_items(workspace, plan),
        shape=summary_place(plan),
        config=config,
        budget_chars=config.summary.budget_chars if plan.summary_chars is None else plan.summary_chars,
        redactions=plan.redactions,
        instructions=plan.instructions,
        max_tokens=summary_limit(workspace),
        specification_chars=plan.summary_chars,
    )


def summary_limit(workspace: Workspace) -> int:
    """Return the most tokens that a summary of this session may have."""
    return int(workspace.status.limits.auto_compact_window * workspace.config.summary.max_share)


def offline_draft(workspace: Workspace, plan: Plan) -> Draft:
    """Return the plan with its offline summary. The plan's notes stand in for all but what a summary must hold."""
    if not plan.summarised:
        return Draft(workspace, plan)
    request = request_for(workspace, plan)
    facts = gather(request.session, request.items, config=request.config)
    if not plan.notes:
        return Draft(workspace, plan, summariser.summarise(request, facts), facts)
    notes, notes_tokens = plan.notes.strip(), workspace.context.estimator.text(plan.notes)
    # An earlier summary may hold these very notes, and then they are not given twice.
    facts.own_text = [note for note in facts.own_text if note.text not in notes]
    summary = summariser.summarise(
        replace(request, budget_chars=0, max_tokens=request.max_tokens - notes_tokens), facts
    )
    heading = join_blocks(summary.sections[CURRENT_WORK], Label.NOTES)
    with_notes = summary.with_section(CURRENT_WORK, f"{heading}\n\n{notes}")
    if plan.notes_are_own:
        with_notes = summary.with_section(CURRENT_WORK, heading).edited_to(with_notes)
    return Draft(workspace, plan, with_notes, facts)
