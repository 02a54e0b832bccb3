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
from inspector.plan.turns import current_task, last_turns
from inspector.transcript.model import is_round

_ATTEMPTS = 6
_SLACK = 0.03  # A result this close under the target, as a share of the present size, is good enough.


def fit_to_target(workspace: Workspace, target: int, base: Plan | None = None, own_summary: str = "") -> Draft:
    """Return the draft that fits in `target` tokens and keeps most. Raises `Refused` if none does.

    If it can, it leaves the current task word for word, or else the current turn.
    `base` holds the user's pins, drops and edits. `own_summary` is used in place of the offline one.
    """
    base = base or edits.keep_all(workspace.context)
    fitter = _Fitter(workspace, target, own_summary)
    task, turn = current_task(workspace.context), last_turns(workspace.context, 1)
    live_rounds = sum(map(is_round, workspace.context.keys))
    for rounds in (task, turn) if task != turn else (task,):
        if len(rounds) < live_rounds and (draft := fitter.leaving_whole(base, rounds)):
            return draft
    draft = fitter.keeping_most(base) or fitter.with_smaller_summary(base)
    if len(turn) < live_rounds and draft.prediction.changes:
        reason = "The current turn alone is too large for the target, so it is not left whole."
        draft = replace(draft, plan=replace(draft.plan, reasons=(*draft.plan.reasons, reason)))
    return draft


class _Fitter:
    def __init__(self, workspace: Workspace, target: int, own_summary: str) -> None:
        self._workspace, self._target, self._own_summary = workspace, target, own_summary
        self._context = workspace.context
        if own_summary:
            self._context = replace(self._context, summary_tokens=self._context.estimator.text(own_summary))

    def leaving_whole(self, base: Plan, rounds: list[int]) -> Draft | None:
        """Return the best draft that changes none of these rounds beyond what `base` does, if one fits."""
        changed = {replacement.key for replacement in base.replacements}
        untouched = [key for key in rounds if base.fates.get(key) is Fate.KEEP and key not in changed]
        draft = self.keeping_most(edits.pin(base, self._context, untouched))
        if draft is None:
            return None
        # The pins only served the search, and the user is free to change these rounds afterwards.
        plan = edits.substitute(replace(draft.plan, pins=base.pins, replacements=base.replacements), draft.plan.applied)
        return replace(draft, plan=plan)

    def keeping_most(self, base: Plan) -> Draft | None:
        """Return the largest draft that fits with a summary of the usual length, if there is one."""
        fitting: list[Draft] = []
        target = aim = self._target
        for _ in range(_ATTEMPTS):
            plan = to_target(self._context, self._workspace.config, aim, base)
            draft = self._drafted(plan)
            after, guessed = draft.prediction.after, predict(plan, self._context).after
            if after <= target:
                fitting.append(draft)
                if target - after <= _SLACK * self._context.tokens or after == guessed:
                    break
            elif plan.pins.issuperset(plan.kept):
                break
            aim = min(target - (after - guessed), aim - 1) if after > target else target - (after - guessed)
        return max(fitting, key=lambda draft: draft.prediction.after, default=None)

    def with_smaller_summary(self, base: Plan) -> Draft:
        """Summarise everything, and shrink the summary until it fits. Raises `Refused` if it never does."""
        context = self._context
        everything = edits.mark(base, context, base.kept, Fate.SUMMARISE)
        budget = self._workspace.config.summary.budget_chars
        while True:
            reason = f"Summarised everything, in {budget:,} characters beside the user's messages."
            draft = self._drafted(replace(everything, summary_chars=budget, reasons=(reason,)))
            over = draft.prediction.after - self._target
            if over <= 0:
                return draft
            if not budget or self._own_summary:
                smallest = min(draft.prediction.after, context.tokens)
                raise Refused(
                    f"{self._target:,} tokens is out of reach: the smallest size possible is {smallest:,}, "
                    f"of which ~{context.overhead:,} are the system prompt and tools"
                )
            budget = max(min(budget, len(draft.text)) - max(over * 3, budget // 8 + 50), 0)

    def _drafted(self, plan: Plan) -> Draft:
        workspace = self._workspace
        plan = with_files(workspace, plan) if plan.files_to_restore else plan
        return Draft(workspace, plan, self._own_summary) if self._own_summary else offline_draft(workspace, plan)
