"""The requests that a draft can lead to: a summary by a chosen summariser, and an exact count of its tokens."""

from dataclasses import replace

from inspector.api.drafts import PreparedDraft
from inspector.api.registries import summariser_named
from inspector.api.requests import Breakers, PreparedRequest
from inspector.compaction.draft import request_for
from inspector.errors import NothingToDo
from inspector.notices import Notice
from inspector.quantities import format_dollars
from inspector.summary.request import JobControl
from inspector.summary.summarisers import SummaryResult


def request_summary(
    draft: PreparedDraft, breakers: Breakers, summarizer: str = "", model: str = ""
) -> PreparedRequest[PreparedDraft]:
    """Return a request for the draft's summary, which gives the draft with that summary when it is run.

    By default the summariser is the one that the draft waits for, or else the configured one. Raises `Refused` if
    credentials are missing.
    """
    if not draft.plan.summarised:
        raise NothingToDo("nothing to do: the plan summarises nothing")
    settings = draft.core.workspace.config.summary
    name = summarizer or draft.pending_summariser or settings.summarizer
    summariser = summariser_named(name)
    request = replace(request_for(draft.core.workspace, draft.plan), model=model or draft.model)
    disclosure = summariser.disclose(request)

    def summarise(control: JobControl) -> PreparedDraft:
        result = summariser.summarise(replace(request, control=control))
        summarised = draft.with_summary(result.summary)
        notices = _about_summary(summarised, result, was_sent=disclosure is not None)
        return replace(summarised, planning_notices=(*draft.planning_notices, *notices))

    return PreparedRequest(disclosure, summarise, breakers.named(name, settings.breaker_failures))


def _about_summary(draft: PreparedDraft, result: SummaryResult, was_sent: bool) -> list[Notice]:
    notices = []
    if was_sent:
        notices.append(Notice("cost", f"The summary cost {format_dollars(result.cost_usd) or 'an unknown amount'}."))
    if result.warning:
        notices.append(Notice("summary_incomplete", result.warning))
    if draft.target is not None and draft.prediction.after > draft.target:
        text = f"Warning: with this summary the result is over the target, at ~{draft.prediction.after:,} tokens."
        notices.append(Notice("over_target", text))
    return notices


def request_count(draft: PreparedDraft) -> PreparedRequest[int]:
    """Return a request for the model API's own count of the draft's messages, which sends all of them.

    The count leaves out thinking, the system prompt and the tools. Raises `Refused` if credentials are missing, or if
    the API cannot count this session.
    """
    from inspector.summary.llm.exact_count import count_exactly, disclose_count

    workspace = draft.core.workspace
    what = (workspace.session, draft.core.assembly.parts, workspace.config, draft.plan.redactions)
    return PreparedRequest(disclose_count(*what), lambda _: count_exactly(*what))


def describe_count(tokens: int) -> str:
    """Return a sentence with the result of `request_count`, and what it leaves out."""
    return f"The API counts {tokens:,} tokens of messages; thinking, system prompt and tools come on top."
