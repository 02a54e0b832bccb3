"""Writes a draft, or reports what writing it would give."""

from pathlib import Path

import msgspec

from inspector.analysis.request_cost import is_cache_cold
from inspector.api.drafts import PreparedDraft, RestoredRound
from inspector.compaction.draft import Draft
from inspector.compaction.write import check_writable, require_summary, write_draft
from inspector.errors import BadInput, Refused
from inspector.live import new_sessions, waiting_plan
from inspector.notices import Notice
from inspector.plan import edits, plan_file
from inspector.plan.plan import Plan
from inspector.plan.predict import describe_plan
from inspector.summary.losses import Loss

WHY_A_NEW_SESSION = "A redaction would leave the old text in the running session's file, so it needs a new session."


class WriteResult(msgspec.Struct, frozen=True, kw_only=True):
    """What a compaction or a restore wrote. After a dry run, `output`, `session_id` and `resume` are None.

    So they are for a plan that is `waiting` for the running session.
    """

    output: Path | None = None
    session_id: str | None = None
    before_tokens: int
    before_measured: bool  # whether `before_tokens` comes from recorded usage, and not from an estimate
    after_tokens: int  # always an estimate
    change: str  # of the size, such as "−62%"
    summary: str
    losses: list[Loss]
    plan: str  # in words
    reasons: tuple[str, ...]  # what a strategy did, and why
    cached_tokens: int  # for how many tokens the plan leaves the prompt cache valid
    cache: str  # the same in words
    cache_expired: bool = False  # The session has been idle for so long that nothing is cached in any case.
    resume: str | None = None  # the shell command that resumes the written session
    resume_in_client: str | None = None  # what to type instead into the client that has the source open, if one has
    waiting: bool = False  # nothing was written, and the running session applies the plan when its turn ends
    exact_tokens: int | None = None  # the model API's count of the new messages, if that was asked for
    restored: tuple[RestoredRound, ...] = ()
    notices: tuple[Notice, ...] = ()


def check_write(draft: PreparedDraft, in_place: bool = False) -> None:
    """Raise `Refused` if a write of this draft would be refused, as far as that can be known beforehand."""
    check_writable(draft.core, in_place)


def write(draft: PreparedDraft, output: Path | None = None, in_place: bool = False) -> WriteResult:
    """Write the draft as a new session, or append it to its own. Raises `Refused`, and then nothing has changed."""
    if output is not None and in_place:
        raise BadInput("a write goes either to a new file or onto the end of the session, not both")
    _refuse_unsummarised(draft)
    losses = draft.losses  # They are worked out first, so that no failure can follow the write.
    written = write_draft(draft.core, output, in_place, draft.operation)
    if draft.plan.extract_memories:
        from inspector.analysis.memories import store_memories  # It loads SQLite, which most writes do not need.

        written.notices.insert(0, store_memories(written.draft))
    source, config = draft.core.workspace.session.path, draft.core.workspace.config
    return msgspec.structs.replace(
        _result(written.draft, losses, (*draft.planning_notices, *written.notices)),
        output=written.path,
        session_id=written.session_id,
        resume=written.command,
        resume_in_client=new_sessions.announce(source, written.path, written.session_id, config),
        restored=draft.restored,
    )


def apply_to_running(draft: PreparedDraft) -> WriteResult:
    """Leave the draft for the plugin in its running session. One that redacts is written as a new session instead."""
    if draft.needs_new_session:
        result = write(draft)
        notice = Notice("redaction_needs_new_session", WHY_A_NEW_SESSION)
        return msgspec.structs.replace(result, notices=(notice, *result.notices))
    _refuse_unsummarised(draft)
    check_writable(draft.core)
    require_summary(draft.core)
    edits.catch_up(draft.plan, draft.core.workspace.refreshed().context)  # This raises if the plan is stale already.
    result = dry_run(draft)
    waiting_plan.confirm(draft.core)
    return msgspec.structs.replace(result, waiting=True)


def _refuse_unsummarised(draft: PreparedDraft) -> None:
    if draft.pending_summariser:
        raise Refused(
            f"the {draft.pending_summariser} summariser has not run yet; send its request first", code="not_summarised"
        )


def dry_run(draft: PreparedDraft) -> WriteResult:
    """Return what a write of the draft would report, without writing."""
    return msgspec.structs.replace(_result(draft.core, draft.losses, tuple(draft.notices)), restored=draft.restored)


def save_plan(plan: Plan, path: Path) -> list[Notice]:
    """Save a plan as JSON, and return any warning about the file. It replaces an earlier plan, but no other file."""
    plan_file.save(plan, path)
    if plan.redactions:
        return [Notice("plan_holds_secret", f"Warning: {path} holds the text that it redacts.")]
    return []


def _result(draft: Draft, losses: list[Loss], notices: tuple[Notice, ...]) -> WriteResult:
    return WriteResult(
        before_tokens=draft.prediction.before,
        before_measured=draft.workspace.status.measured,
        after_tokens=draft.prediction.after,
        change=draft.prediction.change,
        summary=draft.text,
        losses=losses,
        plan=describe_plan(draft.plan, draft.workspace.context),
        reasons=draft.plan.reasons,
        cached_tokens=draft.prediction.cached,
        cache=draft.prediction.cache,
        cache_expired=is_cache_cold(draft.workspace),
        notices=notices,
    )
