"""One summary from any amount of text: in one request if it fits, or else in chunks whose summaries are merged.

A *piece* is the text of one round of the conversation, or a model's summary of several. A *chunk* is the run of pieces
that goes into one request. A piece's keys identify the rounds, and any earlier summary, that it covers.
"""

from inspector.llm.failures import TooLong
from inspector.quantities import count_of
from inspector.summary.llm import prompt
from inspector.summary.llm.chunks import (
    Piece,
    describe_keys,
    divide_piece,
    join_pieces,
    keys_of,
    split_into_chunks,
    take_chunk,
    total_tokens,
)
from inspector.summary.llm.job import SMALLEST_ROOM, ModelJob
from inspector.summary.request import SummaryRequest, ignore_text
from inspector.summary.sections import Summary

_MARGIN = 0.8  # After a "too long" answer, we send this share of what it says would have fitted.
_BLIND_SHARE = 0.5  # If the answer gives no sizes, we send this share of the chunk.


class ChunkedSummariser:
    """Has a model write one summary, adapting the size of the chunks when a request turns out to be too long."""

    def __init__(self, job: ModelJob, request: SummaryRequest) -> None:
        self.dropped_keys: list[int] = []  # of what had to be left out, wholly or in part
        self._job = job
        self._request = request
        self._room = job.room  # the tokens that a chunk may hold
        self._shrinks_left = self._drops_left = request.config.summary.too_long_retries

    def summarise(self, pieces: list[Piece]) -> Summary:
        """Return one summary of all the pieces, or raise a `ModelFailure`.

        Each pass turns its chunks into summaries. Those are the pieces of the next pass, until only one is left.
        """
        summaries = self._run_pass(pieces)
        while len(summaries) > 1:
            summaries = self._run_pass(summaries)
        assert summaries[0].summary
        return summaries[0].summary

    def _run_pass(self, waiting: list[Piece]) -> list[Piece]:
        summaries: list[Piece] = []
        while waiting:
            chunk, waiting = take_chunk(waiting, self._room, self._job.estimate_tokens)
            chunks_to_come = len(split_into_chunks(waiting, self._room, self._job.estimate_tokens))
            part = len(summaries) + 1
            try:
                summaries.append(self._summarise_chunk(chunk, part, parts=part + chunks_to_come))
            except TooLong as too_long:
                waiting = self._recover(chunk, too_long) + waiting
        return summaries

    def _summarise_chunk(self, chunk: list[Piece], part: int, parts: int) -> Piece:
        is_merge = chunk[0].summary is not None
        if is_merge and len(chunk) == 1:
            return chunk[0]
        job, request, keys = self._job, self._request, keys_of(chunk)
        action = f"Merging {len(chunk)} summaries of" if is_merge else "Summarising"
        status = f"{action} {describe_keys(keys)}"
        is_final = parts == 1
        job.control.on_status(status if is_final else f"{status} (part {part} of {parts})")

        # A token is about three characters, so three summaries of `room` characters fit into one merge.
        budget_chars = request.budget_chars if is_final else min(request.budget_chars, self._room)
        place = request.shape if is_final else None
        question = prompt.summary_prompt(
            join_pieces(chunk), place, is_merge=is_merge, budget_chars=budget_chars, instructions=request.instructions
        )
        summary = job.ask(prompt.SYSTEM, question, prompt.read_summary, self._stream if is_final else ignore_text)
        text = f"=== summary of {describe_keys(keys)} ===\n{summary.text}"
        return Piece(keys, text, job.estimate_tokens(text), summary)

    def _stream(self, reply: str) -> None:
        if text := prompt.summary_so_far(reply):
            self._job.control.on_text(text)

    def _recover(self, chunk: list[Piece], too_long: TooLong) -> list[Piece]:
        """Return what to send in place of a chunk that was too long, or raise `too_long` if nothing is left to try.

        The first remedy is to send all of it in smaller chunks. The last is to leave out its oldest part.
        """
        tokens = total_tokens(chunk)
        share = too_long.fitting_share * _MARGIN if too_long.fitting_share else _BLIND_SHARE
        fitting_tokens = int(tokens * share)
        # A merge needs two summaries, whereas the text of rounds can be cut anywhere.
        is_divisible = len(chunk) > 2 if chunk[0].summary else tokens > SMALLEST_ROOM
        if is_divisible and self._shrinks_left > 0:
            self._shrinks_left -= 1
            self._room = max(fitting_tokens, SMALLEST_ROOM)
            size = count_of(self._room, "token")
            self._job.control.on_status(f"Too long for one request; going on in parts of {size}")
            return chunk
        if self._drops_left <= 0 or (len(chunk) == 1 and not is_divisible):
            raise too_long
        self._drops_left -= 1
        return self._drop_oldest(chunk, fitting_tokens)

    def _drop_oldest(self, chunk: list[Piece], fitting_tokens: int) -> list[Piece]:
        """Return the newest pieces that fit. At least one piece is dropped, and at least one is kept."""
        if len(chunk) == 1:
            excess_tokens = chunk[0].tokens - max(fitting_tokens, 1)
            chunk = list(divide_piece(chunk[0], excess_tokens, self._job.estimate_tokens))
        first_kept = 1
        while first_kept < len(chunk) - 1 and total_tokens(chunk[first_kept:]) > fitting_tokens:
            first_kept += 1
        dropped = keys_of(chunk[:first_kept])
        self.dropped_keys += dropped
        self._job.control.on_status(f"Still too long; leaving out {describe_keys(dropped)}")
        return chunk[first_kept:]
