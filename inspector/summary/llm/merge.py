"""One summary from any amount of text: in one request if it fits, else in chunks that are then merged."""

from collections.abc import Callable
from dataclasses import dataclass, field

from inspector.llm.failures import TooLong
from inspector.summary.llm import prompt
from inspector.summary.llm.chunks import Piece, Size, chunked, divide, joined, keys_of, take
from inspector.summary.llm.model_calls import SMALLEST_ROOM, Calls, ignore
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import Summary
from inspector.text import count_of, format_rounds

_MARGIN = 0.8  # of what a refusal says would fit


def covered(keys: tuple[int, ...]) -> str:
    """`rounds 1–4 and an earlier summary`."""
    rounds = [key for key in keys if key > 0]
    named = [f"round{'s' if len(rounds) > 1 else ''} {format_rounds(rounds)}"] if rounds else []
    named += ["an earlier summary"] if min(keys, default=0) < 0 else []
    return " and ".join(named) or "the unanswered prompt"


@dataclass
class Merger:
    calls: Calls
    request: SummaryRequest
    instructions: str
    size: Size
    room: int
    on_text: Callable[[str], None]
    dropped: list[int] = field(default_factory=list)
    _shrinks: int = 0
    _drops: int = 0

    def summarise(self, waiting: list[Piece]) -> Summary:
        """Each pass turns chunks into summaries, which are the next pass's pieces, until one is left."""
        done: list[Piece] = []
        while waiting:
            chunk, rest = take(waiting, self.room, self.size)
            try:
                done.append(self._condense(chunk, rest, len(done)))
            except TooLong as refusal:
                rest = self._lighten(chunk, refusal) + rest
            waiting = rest
            if not waiting and len(done) > 1:
                waiting, done = done, []
        assert done[0].summary
        return done[0].summary

    def _condense(self, chunk: list[Piece], rest: list[Piece], finished: int) -> Piece:
        merging, final, keys = chunk[0].summary is not None, not rest and not finished, keys_of(chunk)
        if merging and len(chunk) == 1:
            return chunk[0]
        parts = finished + 1 + len(chunked(rest, self.room, self.size))
        doing = f"Merging {len(chunk)} summaries of" if merging else "Summarising"
        self.calls.on_status(f"{doing} {covered(keys)}{'' if final else f' (part {finished + 1} of {parts})'}")
        # At about three characters a token, this lets three parts fit one merge.
        budget = self.request.budget_chars if final else min(self.request.budget_chars, self.room)
        shape = self.request.shape if final else None
        text = prompt.summary_prompt(joined(chunk), shape, merging, budget, self.instructions)
        summary = self.calls.ask(prompt.SYSTEM, text, prompt.read_summary, self._shown if final else ignore)
        text = f"=== summary of {covered(keys)} ===\n{summary.text}"
        return Piece(keys, text, self.size(text), summary)

    def _shown(self, reply: str) -> None:
        if text := prompt.visible(reply):
            self.on_text(text)

    def _lighten(self, chunk: list[Piece], refusal: TooLong) -> list[Piece]:
        """What to try in place of a refused chunk: all of it in smaller portions, or at last only its newer part."""
        tries, tokens = self.request.config.summary.too_long_retries, sum(piece.tokens for piece in chunk)
        fitting = int(tokens * (refusal.share * _MARGIN if refusal.share else 0.5))
        divisible = len(chunk) > 2 if chunk[0].summary else tokens > SMALLEST_ROOM
        if divisible and self._shrinks < tries:
            self._shrinks += 1
            self.room = max(fitting, SMALLEST_ROOM)
            self.calls.on_status(f"Too long for one request; going on in parts of {count_of(self.room, 'token')}")
            return chunk
        if self._drops >= tries or (len(chunk) == 1 and not divisible):
            raise refusal
        self._drops += 1
        if len(chunk) == 1:
            chunk = list(divide(chunk[0], tokens - max(fitting, 1), self.size))
        gone = 1
        while gone < len(chunk) - 1 and sum(piece.tokens for piece in chunk[gone:]) > fitting:
            gone += 1
        self.dropped += keys_of(chunk[:gone])
        self.calls.on_status(f"Still too long; leaving out {covered(keys_of(chunk[:gone]))}")
        return chunk[gone:]
