"""Recommends a plan for compacting a session, and a few alternatives to it, each described in plain words.

A *plan* says what the next context holds. A *turn* is a prompt with the rounds (requests to the model) that answer it,
and the *current task* is the last turn that began with more than a brief follow-up, with all that came after it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from inspector.analysis.request_cost import is_cache_cold, next_request_cost
from inspector.api.drafts import PreparedDraft
from inspector.compaction.draft import Draft, offline_draft
from inspector.compaction.fit import fit_to_target
from inspector.compaction.strategies.layers import is_bulky
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.plan import Fate, Plan
from inspector.plan.predict import planned_sizes
from inspector.plan.turns import current_task, last_turns
from inspector.quantities import abbreviate, count_of, format_rounds
from inspector.summary.loss import LossKind
from inspector.summary.losses import Loss
from inspector.transcript.model import PENDING_KEY, is_round, is_summary

_MOST_PLANS = 4
_LEAST_SAVING = 0.05  # A plan must save this share of the context, and differ by as much from those before it.
_WORTH_SPARING = 0.75  # A plan that leaves this share and spares the task is better than one that cuts into it.
_ABOUT_HALF = 0.56
_LARGE_OVERHEAD = 0.3  # From this share on, the explanation says what no compaction can remove.
_LARGE_INPUT = 0.1  # From this share on, it says that an unanswered input stays.
_HALF_SPARING_TASK = "About half, and the current task untouched"
_TASK_ALONE = "Keep only the current task, untouched"
_AFRESH = "Start afresh from a summary of everything"


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    """A plan with its offline summary. Dollars are at API prices, for the input alone, or None if there is no price."""

    title: str  # such as "About half, and the current task untouched"
    explanation: str  # whole sentences on what it does
    is_recommended: bool  # True for the first plan, unless all that is left is to summarise everything
    keeps_task: bool  # whether the current task stays word for word, apart from its thinking and any redactions
    draft: PreparedDraft
    losses: list[Loss]  # the most likely to be needed first
    next_request_usd: float | None  # The first request after the write fills the prompt cache again.
    later_request_usd: float | None  # Each one after that reads from it.
    unchanged_request_usd: float | None  # the same without a compaction

    def planned_sizes(self) -> Callable[[int], int | None]:
        """Return a function from a round to the size of the new context at its end, or to None if it is not kept."""
        return planned_sizes(self.draft.plan, self.draft.core.workspace.context, self.draft.prediction)


def recommend(workspace: Workspace, adapt: Callable[[Plan], Plan] = lambda plan: plan) -> Iterator[Recommendation]:
    """Yield the recommended plan and then the alternatives, or nothing if no plan saves enough. Iterating is slow.

    `adapt` can add the user's own edits to each plan.
    """
    before, sizes = workspace.context.tokens, [workspace.context.tokens]
    for title, draft in _Candidates(workspace, adapt).in_order():
        after = draft.prediction.after
        if after < before and all(abs(after - size) >= _LEAST_SAVING * before for size in sizes):
            sizes.append(after)
            yield _described(title, draft, is_recommended=len(sizes) == 2 and title != _AFRESH)
            if len(sizes) > _MOST_PLANS:
                return


class _Candidates:
    """Drafts the plans that may be worth offering."""

    def __init__(self, workspace: Workspace, adapt: Callable[[Plan], Plan]) -> None:
        self._workspace, self._context, self._adapt = workspace, workspace.context, adapt
        self._unchanged = edits.keep_all(self._context)
        self._task = current_task(self._context)
        self._earlier = self._context.keys[: self._context.positions[self._task[0]]] if self._task else ()

    def in_order(self) -> Iterator[tuple[str, Draft]]:
        """Yield each plan with its title, the one to recommend first."""
        half = self._half()
        if half and _leaves_whole(half.plan, self._task):
            yield _HALF_SPARING_TASK, half
            yield from self._without_old_results()
            if task_alone := self._task_alone():
                yield _TASK_ALONE, task_alone
        else:
            task_alone = self._task_alone()
            share = task_alone.prediction.after / self._context.tokens if task_alone else 1
            if task_alone and share <= _WORTH_SPARING:
                yield _HALF_SPARING_TASK if share <= _ABOUT_HALF else _TASK_ALONE, task_alone
            if half:
                yield f"About half, {self._what_half_does(half.plan)}", half
            if task_alone and share > _WORTH_SPARING:
                yield _TASK_ALONE, task_alone
            yield from self._without_old_results()
        yield _AFRESH, self._summarising(self._context.keys)

    def _what_half_does(self, plan: Plan) -> str:
        if not plan.summarised:
            return "by clearing old tool output"
        if _leaves_whole(plan, last_turns(self._context, 1)):
            return "and the latest turn untouched"
        return "cutting into the current task"

    def _half(self) -> Draft | None:
        with suppress(Refused):  # The system prompt and the tools may be more than half by themselves.
            base = self._adapt(self._unchanged)
            return fit_to_target(self._workspace, self._context.tokens // 2, base)
        return None

    def _task_alone(self) -> Draft | None:
        return self._summarising(self._earlier) if any(map(is_round, self._earlier)) else None

    def _without_old_results(self) -> Iterator[tuple[str, Draft]]:
        """Clear the bulky results before the current task or, if that is most of the session, all but the latest."""
        bulky = edits.clearings(self._context, is_bulky, self._workspace.config.microcompact.keep_recent)
        earlier = set(self._earlier)
        for cleared in ([result for result in bulky if result.key in earlier], bulky):
            draft = self._drafted(edits.substitute(self._unchanged, cleared))
            if cleared and draft.prediction.after <= (1 - _LEAST_SAVING) * self._context.tokens:
                yield "Clear old tool output, and summarise nothing", draft
                return

    def _summarising(self, keys: Sequence[int]) -> Draft:
        return self._drafted(edits.mark(self._unchanged, self._context, keys, Fate.SUMMARISE))

    def _drafted(self, plan: Plan) -> Draft:
        return offline_draft(self._workspace, self._adapt(plan))


def _leaves_whole(plan: Plan, rounds: Sequence[int]) -> bool:
    changed = {replacement.key for replacement in plan.applied}
    return bool(rounds) and all(plan.fate_of(key) is Fate.KEEP and key not in changed for key in rounds)


def _described(title: str, draft: Draft, is_recommended: bool) -> Recommendation:
    workspace, prediction = draft.workspace, draft.prediction
    return Recommendation(
        title=title,
        is_recommended=is_recommended,
        explanation=_explain(draft),
        keeps_task=_leaves_whole(draft.plan, current_task(workspace.context)),
        draft=PreparedDraft(draft),
        losses=draft.losses,
        next_request_usd=next_request_cost(workspace, prediction.after, prediction.cached, is_cache_cold(workspace)),
        later_request_usd=next_request_cost(workspace, prediction.after, prediction.after),
        unchanged_request_usd=next_request_cost(workspace, prediction.before, prediction.before),
    )


def _explain(draft: Draft) -> str:
    plan, context, sentences = draft.plan, draft.workspace.context, []
    if plan.summarised:
        rounds = [key for key in plan.summarised if is_round(key)]
        sentences.append(f"A summary replaces {_name_rounds(rounds) if rounds else 'the earlier one'}.")
        first = next(filter(is_round, context.keys), 1)
        if first > 1 and any(map(is_summary, context.keys)):
            sentences.append(f"What came before round {first} was compacted earlier.")
    if plan.applied:
        kept = "the rounds that stay" if plan.summarised else "the conversation, and every message stays"
        lost = sum(loss.count for loss in draft.losses if loss.kind == LossKind.RESULT)
        in_all = f"; with those summarised, {lost:,} are lost" if plan.summarised and lost > len(plan.applied) else ""
        sentences.append(f"It clears {count_of(len(plan.applied), 'old tool result')} from {kept}{in_all}.")
    task = current_task(context)
    if _leaves_whole(plan, task):
        sentences.append(f"The current task, {_name_rounds(task)}, stays word for word, apart from its thinking.")
    elif task:
        sentences.append(f"The current task, {_name_rounds(task)}, does not stay whole.")
    pending = draft.workspace.block_sizes.by_key.get(PENDING_KEY)
    if pending and (tokens := sum(pending.sizes)) >= _LARGE_INPUT * context.tokens:
        sentences.append(f"Every plan keeps the input that is not answered yet (~{abbreviate(tokens)}).")
    if (share := context.overhead / context.tokens) >= _LARGE_OVERHEAD:
        sentences.append(f"No plan can remove the system prompt and the tools, which are about {share:.0%}.")
    return " ".join(sentences)


def _name_rounds(rounds: Sequence[int]) -> str:
    return f"{'round' if len(rounds) == 1 else 'rounds'} {format_rounds(rounds)}"
