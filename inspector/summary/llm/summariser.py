"""Summaries that a model writes, and the estimate of what one would send and cost.

`backend_name` says how the model is reached: "api" or "claude". The rounds to summarise are rendered as pieces of plain
text. If they do not fit one request, they are summarised in chunks, and those summaries are merged.
"""

from dataclasses import dataclass

from inspector.credentials import mask_credentials
from inspector.errors import NothingToDo
from inspector.summary.disclosure import Disclosure
from inspector.summary.llm import prompt
from inspector.summary.llm.chunks import (
    Piece,
    describe_keys,
    join_pieces,
    keys_of,
    render_items,
    split_into_chunks,
    total_tokens,
)
from inspector.summary.llm.job import ModelJob
from inspector.summary.llm.merge import ChunkedSummariser
from inspector.summary.request import SummaryRequest
from inspector.summary.required_parts import complete
from inspector.summary.sections import Summary
from inspector.transcript.model import is_round
from inspector.usage import Usage

_CHARS_PER_TOKEN = 3  # in a summary, which is dense with names
_ANALYSIS_SHARE = 0.5  # The model first writes an analysis, which we expect to be this share of the summary's length.


@dataclass(frozen=True)
class ModelSummary:
    """A summary that a model wrote, and what it took."""

    summary: Summary
    cost_usd: float | None  # None if the model's price is not known
    dropped_rounds: tuple[int, ...]  # the rounds that the model did not see whole, because they were too long
    requests: int
    warning: str = ""  # tells the user what was dropped, which may also be an earlier summary


def disclose_summary(request: SummaryRequest, backend_name: str) -> Disclosure:
    """Describe what `summarise_by_model` would send, and estimate its cost. This sends nothing.

    Raises `NoAccess` if there are no credentials or no model to use, and `NothingToDo` if the rounds hold no text.
    """
    job, pieces = _prepare(request, backend_name)
    summary_tokens = min(request.budget_chars // _CHARS_PER_TOKEN, request.config.summary.max_output_tokens)
    chunks = split_into_chunks(pieces, job.room, job.estimate_tokens)
    requests = _count_requests(len(chunks), summaries_per_merge=max(job.room // max(summary_tokens, 1), 2))

    wording = prompt.summary_prompt(
        "",
        request.shape,
        is_merge=False,
        budget_chars=request.budget_chars,
        instructions=job.redact(request.instructions),
    )
    wording_tokens = requests * job.estimate_tokens(prompt.SYSTEM + wording)
    merged_tokens = (requests - 1) * summary_tokens  # Every summary but the last is read again by a merge.
    billed = Usage(
        uncached=total_tokens(pieces) + wording_tokens + merged_tokens,
        output=int(requests * summary_tokens * (1 + _ANALYSIS_SHARE)),
    )
    keys = keys_of(pieces)
    return job.disclose(
        f"the messages, tool calls and tool results of {describe_keys(keys)}",
        keys=keys,
        characters=len(join_pieces(pieces)),
        tokens=total_tokens(pieces),
        requests=requests,
        billed=billed,
        text=f"{join_pieces(pieces)}\n{job.redact(request.instructions)}",
    )


def summarise_by_model(request: SummaryRequest, backend_name: str) -> ModelSummary:
    """Send the request's rounds to a model, and return its summary with the required parts added.

    This blocks, and reports through `request.control` on the calling thread. It raises a `ModelFailure` if no usable
    summary comes, and `NothingToDo` if the rounds hold no text.
    """
    job, pieces = _prepare(request, backend_name)
    summariser = ChunkedSummariser(job, request)
    with job.explaining_failure():
        summary = summariser.summarise(pieces)
    dropped = tuple(dict.fromkeys(summariser.dropped_keys))
    return ModelSummary(
        summary=complete(Summary(tuple(map(mask_credentials, summary.sections))), request),
        cost_usd=job.cost_usd,
        dropped_rounds=tuple(key for key in dropped if is_round(key)),
        requests=job.requests,
        warning=f"Too long even in parts: the summary leaves out {describe_keys(dropped)}." if dropped else "",
    )


def _prepare(request: SummaryRequest, backend_name: str) -> tuple[ModelJob, list[Piece]]:
    job = ModelJob.for_session(
        request.session, backend_name, request.config, request.redactions, request.model, request.control
    )
    pieces = render_items(request.session, request.items, job.estimate_tokens, job.redact)
    if not pieces:
        raise NothingToDo("these rounds hold no text to summarise; choose others")
    return job, pieces


def _count_requests(chunks: int, summaries_per_merge: int) -> int:
    """Return one request for each chunk, plus those that merge the summaries, pass by pass, until one is left."""
    requests = summaries = chunks
    while summaries > 1:
        full_merges, left_over = divmod(summaries, summaries_per_merge)
        requests += full_merges
        summaries = full_merges
        if left_over > 0:
            summaries += 1
        if left_over > 1:  # A single summary goes on to the next pass without a request.
            requests += 1
    return requests
