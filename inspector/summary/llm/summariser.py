"""Summaries written by a model, through the API or the user's own client."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from inspector.config import Config
from inspector.errors import BadInput, NothingToDo
from inspector.llm.api import ApiBackend
from inspector.llm.backend import Backend
from inspector.llm.client import ClientBackend
from inspector.llm.failures import BreakerOpen, Cancelled, ModelFailure, NoAccess
from inspector.summary.llm import prompt
from inspector.summary.llm.chunks import Piece, chunked, joined, keys_of, redactor, render
from inspector.summary.llm.merge import Merger, covered
from inspector.summary.llm.model_calls import Calls, ignore, is_claude_model, room_for
from inspector.summary.request import SummaryRequest
from inspector.summary.required_parts import complete
from inspector.summary.sections import Summary
from inspector.text import count_of, one_line
from inspector.tokens.estimator import Estimator
from inspector.tokens.models import model_named
from inspector.transcript.session import Session
from inspector.usage import Usage

__all__ = ["Cancelled", "Disclosure", "ModelSummariser", "ModelSummary"]

BACKENDS: dict[str, type[Backend]] = {"api": ApiBackend, "claude": ClientBackend}
_CHARS_PER_TOKEN = 3  # of a summary, which is dense with names
_ANALYSIS_SHARE = 0.5  # of the summary's length


@dataclass(frozen=True)
class Disclosure:
    """What would leave the machine."""

    endpoint: str
    model: str
    rounds: tuple[int, ...]
    characters: int
    tokens: int
    requests: int
    cost_usd: float | None
    content: str  # what is sent, in words

    @property
    def text(self) -> str:
        cost = "Its price is not known" if self.cost_usd is None else f"That is {about(self.cost_usd)} at API prices"
        return (
            f"Sends {self.content} ({count_of(self.characters, 'character')}, ~{count_of(self.tokens, 'token')}) "
            f"to {self.model} at {self.endpoint}, in {count_of(self.requests, 'request')}. {cost}."
        )


@dataclass(frozen=True)
class ModelSummary:
    summary: Summary
    cost_usd: float | None
    dropped_rounds: tuple[int, ...]  # that the model did not see whole
    requests: int
    warning: str = ""  # for the user, if anything was dropped; that may also be an earlier summary


def about(dollars: float) -> str:
    return f"about ${dollars:,.2f}" if dollars >= 0.01 else "under $0.01"


class ModelSummariser:
    """Keep one for as long as the breaker should remember."""

    def __init__(self, name: str, config: Config, model: str = "") -> None:
        if name not in BACKENDS:
            raise BadInput(f"{name} is no model summariser; choose {' or '.join(BACKENDS)}")
        self.name, self.config = name, config
        self.backend = BACKENDS[name](config.env)
        self._model = model or config.summary.model
        self._failures = 0

    @property
    def breaker_open(self) -> bool:
        return 0 < self.config.summary.breaker_failures <= self._failures

    def reset(self) -> None:
        self._failures = 0

    def model_for(self, session: Session) -> str:
        if self._model or is_claude_model(session.model):
            return self._model or session.model
        found = (
            f"model, {one_line(session.model, 60)}, is no Claude model" if session.model else "model is not recorded"
        )
        raise NoAccess(f"this session's {found}; set summary.model to one, or use the offline summariser")

    def disclose(self, request: SummaryRequest, redactions: Sequence[str] = ()) -> Disclosure:
        """Sends nothing."""
        model = self.model_for(request.session)
        size, room, redact = Estimator.for_model(model).text, room_for(model, self.config), redactor(redactions)
        pieces = _pieces(request, model, redactions)
        wording = prompt.summary_prompt("", request.shape, False, request.budget_chars, redact(request.instructions))
        each = min(request.budget_chars // _CHARS_PER_TOKEN, self.config.summary.max_output_tokens)
        requests = parts = len(chunked(pieces, room, size))
        while parts > 1:
            merges, left_over = divmod(parts, max(room // max(each, 1), 2))
            requests, parts = requests + merges + (left_over > 1), merges + (left_over > 0)
        sent = sum(piece.tokens for piece in pieces)
        read = sent + requests * size(prompt.SYSTEM + wording) + (requests - 1) * each
        cost = model_named(model).cost(Usage(read, 0, 0, int(requests * each * (1 + _ANALYSIS_SHARE))))
        keys = keys_of(pieces)
        content = f"the messages, tool calls and tool results of {covered(keys)}"
        rounds = tuple(key for key in keys if key > 0)
        return Disclosure(self.backend.endpoint, model, rounds, len(joined(pieces)), sent, requests, cost, content)

    def summarise(
        self,
        request: SummaryRequest,
        on_text: Callable[[str], None] | None = None,
        on_status: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
        redactions: Sequence[str] = (),
    ) -> ModelSummary:
        """Blocks, and calls back on the calling thread. `on_text` gets the whole summary so far."""
        with self.job(request.session, on_status, cancel) as calls:
            size, instructions = Estimator.for_model(calls.model).text, redactor(redactions)(request.instructions)
            merger = Merger(calls, request, instructions, size, room_for(calls.model, self.config), on_text or ignore)
            summary = merger.summarise(_pieces(request, calls.model, redactions))
        dropped = tuple(dict.fromkeys(merger.dropped))
        warning = f"Too long even in parts: the summary leaves out {covered(dropped)}." if dropped else ""
        rounds = tuple(key for key in dropped if key > 0)
        return ModelSummary(complete(summary, request), calls.cost_usd, rounds, calls.requests, warning)

    @contextmanager
    def job(
        self, session: Session, on_status: Callable[[str], None] | None, cancel: threading.Event | None
    ) -> Iterator[Calls]:
        """Requests that the breaker counts as one success or one failure. A cancel is neither."""
        if self.breaker_open:
            failed = f"the {self.name} summariser failed {count_of(self._failures, 'time')} in a row and is paused"
            raise BreakerOpen(f"{failed}; reset it, or use the offline summariser")
        model = self.model_for(session)
        calls = Calls(self.backend, model, self.config, on_status or ignore, cancel or threading.Event())
        try:
            self.backend.check()
            yield calls
        except Cancelled:
            raise
        except ModelFailure as failure:
            self._failures += 1
            spent = f" (the attempt cost {about(calls.cost_usd)})" if calls.cost_usd else ""
            failure.args = (f"{failure}, or use the offline summariser{spent}",)
            raise
        self.reset()


def _pieces(request: SummaryRequest, model: str, redactions: Sequence[str]) -> list[Piece]:
    pieces = render(request.session, request.items, Estimator.for_model(model).text, redactor(redactions))
    if not pieces:
        raise NothingToDo("these rounds hold no text to summarise; choose others")
    return pieces
