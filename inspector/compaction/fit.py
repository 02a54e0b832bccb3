"""Finds the plan that gets a session under a target size, allowing for the real size of its summary.

A plan can only guess how large its summary will be. So each plan is drafted, which writes the summary, and the next
plan aims as much higher or lower as the guess was wrong.
"""

from dataclasses import replace

from inspector.compaction.draft import Draft, offline_draft
from inspector.compaction.file_inserts import with_files
from inspector.compaction.strategies.target import to_target
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.plan import Fate, Plan
from inspector.plan.predict import predict

_ATTEMPTS = 6
_SLACK = 0.03  # A result this close under the target, as a share of the present size, is good enough.


def fit_to_target(workspace: Workspace, target: int, base: Plan | None = None, own_summary: str = "") -> Draft:
    """Return the draft that fits in `target` tokens and keeps most. Raises `Refused` if none does.

    `base` holds the user's pins, drops and edits. `own_summary` is used in place of the offline one.
    """
    context, config = workspace.context, workspace.config
    base = base or edits.keep_all(context)
    if own_summary:
        context = replace(context, summary_tokens=context.estimator.text(own_summary))

    def drafted(plan: Plan) -> Draft:
        plan = with_files(workspace, plan) if plan.files_to_restore else plan
        return Draft(workspace, plan, own_summary) if own_summary else offline_draft(workspace, plan)

    fitting: list[Draft] = []
    aim = target
    for _ in range(_ATTEMPTS):
        plan = to_target(context, config, aim, base)
        draft = drafted(plan)
        after, guessed = draft.prediction.after, predict(plan, context).after
        if after <= target:
            fitting.append(draft)
            if target - after <= _SLACK * context.tokens or after == guessed:
                break
        elif not draft.plan.kept:
            break
        aim = min(target - (after - guessed), aim - 1) if after > target else target - (after - guessed)
    if fitting:
        return max(fitting, key=lambda draft: draft.prediction.after)
    # Even summarising everything is too large, so the summary itself has to shrink.
    everything = edits.mark(base, context, base.kept, Fate.SUMMARISE)
    budget = config.summary.budget_chars
    while True:
        reason = f"Summarised everything, in {budget:,} characters beside the user's messages."
        draft = drafted(replace(everything, summary_chars=budget, reasons=(reason,)))
        over = draft.prediction.after - target
        if over <= 0:
            return draft
        if not budget or own_summary:
            smallest = min(draft.prediction.after, context.tokens)
            raise Refused(
                f"{target:,} tokens is out of reach: the smallest size possible is {smallest:,}, "
                f"of which ~{context.overhead:,} are the system prompt and tools"
            )
        budget = max(min(budget, len(draft.text)) - max(over * 3, budget // 8 + 50), 0)
