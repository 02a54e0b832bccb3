"""Decides one compaction of a running session, and logs the decision.

The first of these that applies is done: the user's confirmed plan; clearing old tool results, if that halves the
context; a summary of the older rounds. On any doubt the client compacts by itself.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from inspector.compaction.draft import Draft, request_for
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.live import decisions, presence, waiting_plan
from inspector.live.completion import completed
from inspector.live.conversation import Conversation
from inspector.live.decisions import Action, Decision
from inspector.live.pins import standing_pins
from inspector.live.policy import Policy
from inspector.live.protocol import Compact, CompactReply, ModelAnswer
from inspector.live.rows import RECALL_NOTE, rows_of
from inspector.plan import plan_file
from inspector.plan.plan import Plan
from inspector.plan.predict import describe_plan
from inspector.quantities import abbreviate, count_of, format_rounds
from inspector.summary.facts.gather import gather
from inspector.summary.facts.stored_contents import store_in_data_folder
from inspector.transcript.formats.claude import mod
from inspector.transcript.model import is_round
from inspector.transcript.reader import Reader

_WAIT_SECONDS = 1.5  # The client's latest record can reach the file late.
_POLL_SECONDS = 0.05


class Compactor:
    """Answers one request about a compaction."""

    def __init__(self, request: Compact, config: Config, draft_pins: Collection[int] = ()) -> None:
        """`draft_pins` are the rounds that the user has pinned in a plan that they have not confirmed."""
        self._request, self._config, self._draft_pins = request, config, draft_pins
        self._transcript = Path(request.transcript)
        self._remarks: list[str] = []  # sentences that go ahead of the decision's reason

    def decide(self) -> CompactReply:
        """Return what the client must do. Once its model has answered, a failure raises, and that answer stands."""
        request = self._request
        if not request.transcript:
            return CompactReply("native", "Claude Code's own compaction ran, because this session has no transcript.")
        if request.answer:
            return self._complete(request.answer)
        try:
            return self._choose()
        except (Refused, OSError) as error:
            if request.only_plan:
                return self._decline(Action.SKIPPED, f"Your plan was not applied: {describe_error(error)}.")
            return self._decline(Action.NATIVE, f"Claude Code's own compaction ran: {describe_error(error)}.")

    def _choose(self) -> CompactReply:
        request = self._request
        presence.announce(self._transcript, request.client, self._config)
        workspace = self._read()
        conversation = Conversation(request.rows, workspace.session)
        if reply := self._apply_waiting_plan(workspace, conversation):
            return reply
        if request.only_plan:
            return self._decline(Action.SKIPPED, "" if self._remarks else "No plan is waiting any longer.")
        policy = self._policy(workspace)
        if not request.instructions.strip() and (plan := policy.clearing(conversation)):
            draft = Draft(workspace, plan)
            reason = f"Cleared {count_of(len(plan.applied), 'old tool result')}, which was enough. No model was needed."
            return self._replace(draft, conversation, Action.CLEARED, reason, draft.prediction.after)
        plan = policy.summarising()
        if not plan.summarised or not policy.tail:
            raise Refused("there is nothing older than the latest round")
        if self._config.plugin.summarizer == "offline":
            return self._summarise(workspace, conversation, policy, plan, answer=None)
        # The client leaves the last round that it is given out of its summary, so it gets the first one that stays.
        head = conversation.rows_through(policy.tail[0]) or len(request.rows)
        return CompactReply("summarise", head=head, state={"plan": plan_file.to_json(plan), "remarks": self._remarks})

    def _complete(self, answer: ModelAnswer) -> CompactReply:
        workspace = self._read()
        plan, remarks = plan_file.from_json(answer.state.get("plan")), answer.state.get("remarks")
        plan_file.validate(plan, workspace.context)
        if {*plan.kept, *plan.summarised} != set(workspace.context.keys) or not plan.summarised:
            raise Refused("the transcript changed while the model wrote")
        self._remarks += map(str, remarks) if isinstance(remarks, list) else ()
        conversation = Conversation(self._request.rows, workspace.session)
        return self._summarise(workspace, conversation, self._policy(workspace), plan, mod.summary_in(answer.summary))

    def _read(self) -> Workspace:
        reader, rows = Reader(self._transcript), self._request.rows
        session, deadline = reader.read(), time.monotonic() + _WAIT_SECONDS
        while rows and rows[-1].handle not in session.by_id and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            session = reader.read()
        return Workspace(reader, session, self._config)

    def _policy(self, workspace: Workspace) -> Policy:
        pins = {*standing_pins(workspace.session, self._config), *self._draft_pins}
        return Policy(workspace, self._request.client, pins, is_forced=self._request.trigger == "auto")

    def _apply_waiting_plan(self, workspace: Workspace, conversation: Conversation) -> CompactReply | None:
        try:
            draft = waiting_plan.take(workspace)
            if draft is None:
                return None
            draft = replace(draft, frame_note=RECALL_NOTE)
            reason = f"Applied your plan: {describe_plan(draft.plan, workspace.context)}."
            reply = self._replace(draft, conversation, Action.PLAN, reason, draft.prediction.after)
        except Refused as error:
            self._remarks.append(f"Your plan was dropped: {error}.")
            return None
        if draft.plan.extract_memories:
            from inspector.analysis.memories import store_memories  # It loads SQLite.

            store_memories(draft)
        return reply

    def _summarise(
        self, workspace: Workspace, conversation: Conversation, policy: Policy, plan: Plan, answer: str | None
    ) -> CompactReply:
        """Reply with a summary and the tail. `answer` is the model's summary, or None if no model was asked."""
        session = workspace.session
        failure = session.format.error_notice_in(answer or "")
        plan = replace(plan, instructions=self._request.instructions.strip())
        request = replace(request_for(workspace, plan), max_tokens=policy.summary_room(plan))
        facts = gather(session, request.items, config=self._config)
        summary = completed("" if failure else answer or "", request, facts)
        draft = Draft(workspace, plan, summary, facts, frame_note=RECALL_NOTE)
        # The model retells messages that we have word for word. Carried on, its accounts would pile up.
        draft.stored_contents["retold"] = [text for text in draft.stored_contents["retold"] if text in facts.retold]

        older = format_rounds(filter(is_round, plan.summarised))
        what = f"round{'s' if sum(map(is_round, plan.summarised)) > 1 else ''} {older}" if older else "the last summary"
        if answer and not failure:
            action, reason = Action.SUMMARY, f"The model summarised {what}, and your messages and files were added."
        elif answer is None:
            action, reason = Action.OFFLINE, f"Summarised {what} offline, as your config asks."
        else:
            action, reason = Action.OFFLINE, f"Summarised {what} offline, because the model gave no summary."
        kept = f" Kept word for word: {format_rounds(filter(is_round, plan.kept))}"
        reason += kept + (", with results shortened to fit." if plan.applied else ".")
        if policy.pins_left_out:
            reason += f" Pinned, but too large to stay: {format_rounds(policy.pins_left_out)}."
        after = policy.size_after(plan, sum(addition.tokens for addition in draft.additions))
        loaded = self._request.answer.loaded_ms / 1000 if answer and self._request.answer else None
        return self._replace(draft, conversation, action, reason, after, client_restores_since=loaded)

    def _replace(
        self,
        draft: Draft,
        conversation: Conversation,
        action: Action,
        reason: str,
        after: int,
        client_restores_since: float | None = None,
    ) -> CompactReply:
        rows = rows_of(draft, conversation, client_restores_since)
        if draft.plan.summarised:  # The client's record of the summary will have no stamp to hold this.
            store_in_data_folder(draft.stored_contents, draft.workspace.session.id, self._config)
        before = draft.workspace.context.tokens
        decision = self._log(action, reason, before, after, draft.plan.pins)
        return CompactReply("replace", f"{abbreviate(before)} → ~{abbreviate(after)} tokens. {decision.reason}", rows)

    def _decline(self, action: Action, reason: str) -> CompactReply:
        return CompactReply("native" if action is Action.NATIVE else "skip", self._log(action, reason).reason)

    def _log(
        self, action: Action, reason: str, before: int = 0, after: int = 0, pins: Collection[int] = ()
    ) -> Decision:
        decision = Decision(
            time=self._request.started_ms / 1000,
            trigger=self._request.trigger,
            action=action,
            reason=" ".join([*self._remarks, reason]).strip(),
            before_tokens=before,
            after_tokens=after,
            pins=tuple(sorted(pins)),
        )
        with suppress(Refused, OSError):  # The user is still shown the reason, and the session matters more.
            decisions.record(self._transcript, decision, self._config)
        return decision
