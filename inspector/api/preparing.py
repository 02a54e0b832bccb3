"""Turns the options of a compaction into a draft. Nothing here sends or writes anything."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from inspector.api.drafts import PreparedDraft
from inspector.api.options import OFFLINE_SUMMARISER, CompactOptions
from inspector.api.registries import strategy_named, summariser_named
from inspector.api.secrets import Secrets
from inspector.compaction.draft import Draft, offline_draft
from inspector.compaction.file_inserts import with_files
from inspector.compaction.fit import fit_to_target
from inspector.compaction.memories import with_memories
from inspector.compaction.redactions import require_found
from inspector.compaction.strategies.layers import NOTES_STAND_IN, is_bulky
from inspector.compaction.strategy_plans import context_with_notes, strategy_plan
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput, NothingToDo
from inspector.notices import Notice
from inspector.plan import edits, plan_file
from inspector.plan.context import Context
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate, Plan
from inspector.plan.predict import block_at, predict
from inspector.plan.turns import last_turns
from inspector.quantities import count_of, format_rounds
from inspector.transcript.model import is_round
from inspector.transcript.write_spec import AdditionKind


def prepare(workspace: Workspace, options: CompactOptions) -> PreparedDraft:
    """Return the draft that the options describe, with the offline summary or the user's own.

    Raises `BadInput` for options that do not fit the session, and `Refused` for a target that is out of reach.
    """
    _check_names(options)
    if options.keep_recent is not None:
        config = workspace.config
        microcompact = replace(config.microcompact, keep_recent=options.keep_recent)
        workspace = workspace.with_config(replace(config, microcompact=microcompact))
    if not workspace.context.items and options.plan is None:
        raise NothingToDo("nothing to do: the session has no live round")
    if options.target_share is not None:
        target = workspace.context.share(options.target_share)
        options = msgspec.structs.replace(options, target=target, target_share=None)
    plan, notices = _starting_plan(workspace, options)
    secrets = Secrets(workspace.session, workspace.config) if options.redact_secrets else None
    if secrets:
        plan = secrets.redacted_in(plan)
    draft = _draft_of(workspace, _with_changes(plan, workspace, options), options)
    notices += _about_absent_redactions(draft, known_present=set(secrets.texts() if secrets else ()))
    if secrets:
        notices.append(_about_secrets(draft, len(secrets.found)))
    notices += (Notice(f"unused_{option}", f"Warning: {reason}.") for option, reason in _unused_options(draft, options))
    is_pending = draft.plan.summarised and options.summarizer not in (None, OFFLINE_SUMMARISER)
    return PreparedDraft(
        draft,
        planning_notices=tuple(notices),
        pending_summariser=options.summarizer if is_pending and options.summarizer else "",
        model=options.model,
        target=options.target,
    )


def _check_names(options: CompactOptions) -> None:
    if options.summarizer is not None:
        summariser_named(options.summarizer)
    uses_notes = options.strategy is not None and strategy_named(options.strategy).uses_notes
    if options.notes is not None and not uses_notes and options.plan is None:
        raise BadInput("notes go with a strategy that uses them, or with a plan that it made", code="notes_unused")


def _starting_plan(workspace: Workspace, options: CompactOptions) -> tuple[Plan, list[Notice]]:
    context = workspace.context
    plan = edits.keep_all(context)
    if options.plan is not None:
        return _saved_plan(workspace, options.plan, has_own_notes=options.notes is not None)
    if options.strategy is not None:
        plan = strategy_plan(workspace, options.strategy, options.notes)
    elif options.all:
        plan = edits.mark(plan, context, context.keys, Fate.SUMMARISE)
    elif options.up_to is not None:
        plan = edits.split(plan, context, options.up_to, Direction.UP_TO)
    elif options.from_round is not None:
        plan = edits.split(plan, context, options.from_round, Direction.FROM)
    elif options.keep_turns and not options.removes_something:
        plan = _summarising_before(plan, context, last_turns(context, options.keep_turns))
    return plan, []


def _summarising_before(plan: Plan, context: Context, tail: list[int]) -> Plan:
    if len(tail) == sum(map(is_round, context.keys)):
        return replace(plan, reasons=("No round precedes the turns that are to be kept.",))
    return edits.split(plan, context, tail[0], Direction.UP_TO)


def load_plan(given: Plan | Path | str) -> Plan:
    """Return the plan itself, or the one that is saved at this path. Raises `BadInput` if the file holds no plan."""
    return given if isinstance(given, Plan) else plan_file.load(Path(given))


def _saved_plan(workspace: Workspace, given: Plan | Path | str, has_own_notes: bool) -> tuple[Plan, list[Notice]]:
    """Return an earlier plan, extended to keep the rounds that have arrived since it was made."""
    plan, arrived = edits.catch_up(load_plan(given), workspace.context)
    plan_file.validate(plan, workspace.context)
    notices = []
    if arrived:
        text = f"Keeping what arrived after the plan was saved: round {format_rounds(arrived)}."
        notices.append(Notice("rounds_arrived", text))
    # Version 1 of the plan format says that notes stand in for the summary, but does not hold them.
    if not plan.notes and not has_own_notes and any(NOTES_STAND_IN in reason for reason in plan.reasons):
        plan = replace(plan, notes=context_with_notes(workspace).notes)
        instead = "the client's present notes are used" if plan.notes else "the rounds are summarised"
        notices.append(Notice("plan_lacks_notes", f"Warning: the saved plan does not hold its notes, so {instead}."))
        if not plan.notes:
            plan = replace(plan, reasons=tuple(reason for reason in plan.reasons if NOTES_STAND_IN not in reason))
    return plan, notices


def _with_changes(plan: Plan, workspace: Workspace, options: CompactOptions) -> Plan:
    context = workspace.context
    for first, last in options.ranges:
        plan = edits.mark(plan, context, edits.between(context, first, last), Fate.SUMMARISE)
    for first, last in options.drops:
        plan = edits.mark(plan, context, edits.between(context, first, last), Fate.DROP)
    for number in options.pins:
        edits.position_of(context, number)  # This raises unless the round is live.
        plan = edits.pin(plan, context, [number])
    if options.keep_turns and options.removes_something:
        plan = replace(edits.pin(plan, context, last_turns(context, options.keep_turns)), reasons=plan.reasons)
    if options.clear_tool_results:
        plan = edits.substitute(plan, edits.clearings(context, is_bulky, workspace.config.microcompact.keep_recent))
    if options.clear_images:
        plan = edits.substitute(plan, edits.image_clearings(context))
    if options.clear_tools:
        tools = {name.casefold() for name in options.clear_tools}
        plan = edits.substitute(plan, edits.clearings(context, lambda block: block.tool.casefold() in tools))
    for secret in options.redact:
        plan = edits.redact(plan, secret)
    if options.memories:
        plan = with_memories(workspace, plan)
    return replace(
        plan,
        notes=plan.notes if options.notes is None else options.notes.strip(),
        notes_are_own=plan.notes_are_own or options.notes is not None,
        instructions=options.instructions or plan.instructions,
        files_to_restore=options.restore_files or plan.files_to_restore,
    )


def _draft_of(workspace: Workspace, plan: Plan, options: CompactOptions) -> Draft:
    if options.target is not None:
        return fit_to_target(workspace, options.target, plan, options.summary or "")
    if plan.files_to_restore:
        plan = with_files(workspace, plan)
    if options.summary is not None:
        return Draft(workspace, plan, options.summary)
    return offline_draft(workspace, plan)


def _about_secrets(draft: Draft, count: int) -> Notice:
    """Say how many secrets are redacted. Raises `NothingToDo` if there are none and the plan does nothing else."""
    if count:
        return Notice("secrets_redacted", f"Redacting {count_of(count, 'likely secret')}.")
    if not predict(draft.plan, draft.workspace.context).changes:
        raise NothingToDo("nothing to do: nothing in the session looks like a secret")
    return Notice("no_secrets", "Nothing in the session looks like a secret.")


def _about_absent_redactions(draft: Draft, known_present: set[str]) -> list[Notice]:
    """Warn of each text to redact that is nowhere. Raises `NothingToDo` if the plan does nothing else."""
    plan = draft.plan
    refusals = []
    for text in plan.redactions:
        if text in known_present:
            continue
        try:
            require_found(draft.workspace, text)
        except NothingToDo as refusal:
            refusals.append(refusal)
    all_are_absent = bool(refusals) and len(refusals) == len(plan.redactions)
    if all_are_absent and not predict(replace(plan, redactions=()), draft.workspace.context).changes:
        raise NothingToDo(f"nothing to do: {refusals[0]}")
    return [Notice("redaction_not_found", f"Warning: {refusal}.") for refusal in refusals]


def _unused_options(draft: Draft, options: CompactOptions) -> Iterator[tuple[str, str]]:
    """Yield the name of each option that turns out to have no effect on this draft, with the reason."""
    plan, context = draft.plan, draft.workspace.context
    if not plan.summarised:
        if options.summary is not None:
            yield "summary", "the plan summarises nothing, so your own summary is not used"
        if options.notes is not None:
            yield "notes", "the plan summarises nothing, so the notes are not used"
        if options.model or options.summarizer not in (None, OFFLINE_SUMMARISER):
            yield "summarizer", f"the plan summarises nothing, so {options.model or options.summarizer} is not used"
    if options.instructions and (options.summary is not None or not plan.summarised):
        yield "instructions", "no summary is written for you, so the instructions are not used"
    if options.keep_recent is not None and not plan.applied:
        yield "keep_recent", "the plan clears no result, so the number of recent results to keep is not used"
    if options.clear_tools:
        cleared_blocks = (block_at(context.sized(change.key), change.ref)[0] for change in plan.applied)
        cleared_tools = {block.tool.casefold() for block in cleared_blocks}
        for name in options.clear_tools:
            if name.casefold() not in cleared_tools:
                yield "clear_tools", f"the kept rounds have no result of {name} to clear"
    added = {insert.kind for insert in plan.inserts}
    if options.memories and AdditionKind.MEMORIES not in added:
        yield "memories", "no stored memory bears on the latest messages, so none is added"
    if options.restore_files and AdditionKind.FILE not in added:
        reason = "no file is known as it now stands and missing from the kept rounds, so none is put back"
        yield "restore_files", reason
