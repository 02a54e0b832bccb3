"""Plays a transcript into a new file, round by round, so that it can be tailed like a running session."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from inspector import files
from inspector.errors import Refused
from inspector.transcript.lines import open_transcript
from inspector.transcript.model import Role, Round
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

LONGEST_GAP, UNKNOWN_GAP = 10.0, 1.0  # seconds
_CHUNK_BYTES = 2**20


class Playback:
    """The target always holds the first `position` rounds, as the source's own bytes."""

    def __init__(self, source: Path, target: Path) -> None:
        files.refuse_existing(target)
        session = open_session(source)
        self.source, self.target = source, target
        self.rounds = len(session.rounds)
        self._ends = _ends(session)
        self._times = [each.reply.lines[0].time for each in session.rounds]
        # With nothing before its first reply, the file would start as no transcript.
        self._first = int(bool(session.rounds) and session.entries[0].offset >= self._ends[0])
        self.position = self._first
        files.create(target, self._chunks(0, self._ends[self.position]))

    def seek(self, round: int) -> None:
        """To the nearest round that there is."""
        position = max(self._first, min(round, self.rounds))
        size, wanted = self._ends[self.position], self._ends[position]
        with self.target.open("r+b") as file:
            if file.seek(0, os.SEEK_END) != size:
                raise Refused(f"{self.target} was changed by something else; replay into a new file")
            try:
                file.writelines(self._chunks(size, wanted))
                size, self.position = wanted, position
            finally:
                file.truncate(size)

    def step(self) -> bool:
        """Plays the next round. False if there is none."""
        more = self.position < self.rounds
        if more:
            self.seek(self.position + 1)
        return more

    def delay(self, speed: float = 1) -> float:
        """Seconds until the next round is due."""
        times = self._times[self.position - 1 : self.position + 1] if self.position else []
        gap = times[1] - times[0] if len(times) == 2 and all(times) else UNKNOWN_GAP
        return max(0, min(gap, LONGEST_GAP)) / speed

    def _chunks(self, start: int, end: int) -> Iterator[bytes]:
        with open_transcript(self.source) as file:
            file.seek(start)
            while start < end:
                if not (chunk := file.read(min(end - start, _CHUNK_BYTES))):
                    raise Refused(f"{self.source} has become shorter; start the replay again")
                start += len(chunk)
                yield chunk


def _ends(session: Session) -> list[int]:
    """The length of the file after 0, 1, 2… rounds. A prompt or a compaction comes with the round that follows it."""
    openers = [entry.offset for entry in session.entries if entry.opens_round or entry.role is Role.BOUNDARY]

    def end(this: Round, following: Round) -> int:
        last = max(entry.offset + entry.length for entry in (*this.reply.lines, *this.reply.results))
        at = bisect_left(openers, last)
        return min([*openers[at : at + 1], following.reply.lines[0].offset])

    before_any = [each.reply.lines[0].offset for each in session.rounds[:1]]
    return list(accumulate([*before_any, *(end(*pair) for pair in pairwise(session.rounds)), session.length], max))
