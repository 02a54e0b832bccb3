"""Plays a transcript into a new file, one round at a time, so that it can be followed like a running session.

A *round* is one API request: the prompt that set it off, if any, its reply, and the results of its tool calls.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from inspector import files
from inspector.errors import Refused
from inspector.transcript.model import Role
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

LONGEST_GAP = 10.0  # A longer pause between two rounds is played as this many seconds.
UNKNOWN_GAP = 1.0  # The seconds between two rounds whose times are not recorded.


class Playback:
    """A copy of a transcript that always holds its first `position` rounds, byte for byte."""

    def __init__(self, source: Path, target: Path) -> None:
        """Create the target with what precedes the first reply. Raise `Refused` if the target exists."""
        files.refuse_existing(target)
        session = open_session(source)
        self.source = source
        self.target = target
        self.rounds = len(session.rounds)
        self._storage = session.storage
        self._offset_after = _offsets_after_each_round(session)  # in the source
        self._length_after = _bytes_before(session, self._offset_after)  # of the target
        self._times = [round_.reply.lines[0].time for round_ in session.rounds]
        # With no record before its first reply, the copy would be no transcript. It then starts with one round.
        starts_with_reply = bool(session.rounds) and session.entries[0].offset >= self._offset_after[0]
        self._first_position = 1 if starts_with_reply else 0
        self.position = self._first_position
        files.create(target, self._source_bytes(None, self.position))

    def seek(self, round: int) -> None:
        """Extend or truncate the target to that round, or to the nearest one that there is.

        Raise `Refused`, and leave the target as it was, if something else has changed it or has shortened the source.
        """
        position = max(self._first_position, min(round, self.rounds))
        old_length = self._length_after[self.position]
        with self.target.open("r+b") as file:
            if file.seek(0, os.SEEK_END) != old_length:
                raise Refused(f"{self.target} was changed by something else; replay into a new file")
            try:
                file.writelines(self._source_bytes(self.position, position))
                self.position = position
            finally:
                file.truncate(self._length_after[self.position])  # This goes back, or undoes a write that failed.

    def step(self) -> bool:
        """Play the next round, as `seek` does. Return False if there is none."""
        if self.position >= self.rounds:
            return False
        self.seek(self.position + 1)
        return True

    def delay(self, speed: float = 1) -> float:
        """Return the seconds to wait before the next round, when playing so many times faster than recorded."""
        gap = UNKNOWN_GAP
        if 0 < self.position < self.rounds:
            last_time, next_time = self._times[self.position - 1], self._times[self.position]
            if last_time and next_time:
                gap = next_time - last_time
        return max(0, min(gap, LONGEST_GAP)) / speed

    def _source_bytes(self, old_position: int | None, position: int) -> Iterator[bytes]:
        """Yield what takes the target from one position to a later one. None stands for the empty file."""
        start = None if old_position is None else self._offset_after[old_position]
        bytes_left = self._length_after[position] - (0 if old_position is None else self._length_after[old_position])
        with self._storage.open() as contents:
            source_lines = contents.lines(start)
            while bytes_left > 0:
                line = next(source_lines, b"")[:bytes_left]
                if not line:
                    raise Refused(f"{self.source} has become shorter; start the replay again")
                bytes_left -= len(line)
                yield line


def _bytes_before(session: Session, offsets: list[int]) -> list[int]:
    """Return how many bytes of lines precede each of some rising offsets. Only in a plain file is that the offset."""
    with session.storage.open() as contents:
        stretches = pairwise([contents.start, *offsets])
        return list(accumulate(sum(map(len, contents.lines(start, end))) for start, end in stretches))


def _offsets_after_each_round(session: Session) -> list[int]:
    """Return where the session ends after 0, 1, 2… rounds. A prompt or a compaction goes with the round after it."""
    openings = [entry.offset for entry in session.entries if entry.opens_round or entry.role is Role.BOUNDARY]
    offsets = [session.rounds[0].reply.lines[0].offset] if session.rounds else []
    for current, following in pairwise(session.rounds):
        end_of_current = max(entry.offset + entry.length for entry in (*current.reply.lines, *current.reply.results))
        offset = following.reply.lines[0].offset
        next_opening = bisect_left(openings, end_of_current)
        if next_opening < len(openings):
            offset = min(offset, openings[next_opening])
        offsets.append(offset)
    offsets.append(session.length)
    return list(accumulate(offsets, max))  # Records can be out of order, but playing on must never shorten the file.
