"""Decides how much of each of the user's messages a summary quotes, when there is no room for all of them.

A message is *typed* if it is short, and otherwise a *paste*, unless it is a ticket or a plan and so part of the
*specification*. Every message first gets its start. The caller then lets the three kinds grow, one after another.
"""

from collections.abc import Iterable, Sequence

from inspector.summary.facts.messages import Message
from inspector.summary.facts.specification import collapsed, reads_like_specification
from inspector.summary.room import Room
from inspector.text import SHORTEST_HEAD_CHARS, shorten_middle

_LONGEST_TYPED_CHARS = 2_000
# A longer message that was sent again is listed only where it was sent last. A shorter one, such as "yes", may mean
# something new each time, so it is left out only when it directly follows itself.
_LONG_MESSAGE_CHARS = 200
_MOST_TRIED_AS_SPECIFICATION = 8  # Only so many of the latest long messages are tested.
_FIT_MARGIN = 0.9  # A cut aims a little short, because tokens are not spread evenly over a text.


class Quotations:
    """Holds the text that the summary gives for each message. Creating it takes room for their starts."""

    def __init__(self, messages: Sequence[Message], paste_chars: int, room: Room) -> None:
        self._messages, self._paste_chars, self._room = _without_repeats(messages), paste_chars, room
        self._quoted: dict[int, str] = {}  # By the message's position. One that has no room is missing.
        newest_first = list(reversed(range(len(self._messages))))
        long = [at for at in newest_first if len(self._messages[at].text) > _LONGEST_TYPED_CHARS]
        self._specification = self._find_specification(long)
        self._pastes = [at for at in long if at not in self._specification]
        # The first message tends to state the goal, so it goes ahead of the newest.
        self._typed = sorted(set(newest_first) - set(long), key=lambda at: (at > 0, -at))
        for position in (*self._typed, *self._specification, *self._pastes):
            start = self._shortened(position, min(SHORTEST_HEAD_CHARS, paste_chars))
            if room.take(start):
                self._quoted[position] = start

    @property
    def texts(self) -> list[str]:
        """The quotations, oldest first."""
        return [self._quoted[position] for position in sorted(self._quoted)]

    @property
    def left_out(self) -> int:
        """How many messages have no room at all."""
        return len(self._messages) - len(self._quoted)

    def grow_typed(self) -> None:
        """Quote the typed messages whole, as far as there is room."""
        self._grow(self._typed, self._paste_chars)

    def grow_specification(self, most_chars: int | None) -> None:
        """Quote the pasted ticket or plan whole, as far as there is room. A long one loses its stack traces first."""
        for position in self._specification:
            message = self._messages[position]
            if len(message.text) > self._paste_chars:
                self._messages[position] = message._replace(text=collapsed(message.text))
        self._grow(self._specification, 10**9 if most_chars is None else max(most_chars, self._paste_chars))

    def grow_pastes(self) -> None:
        """Quote the pastes up to the configured length, the newest first, as far as there is room."""
        self._grow(self._pastes, self._paste_chars)

    def _grow(self, positions: Iterable[int], most_chars: int) -> None:
        for position in positions:
            quoted, chars = self._quoted.get(position), min(most_chars, len(self._messages[position].text))
            while quoted is not None and chars > SHORTEST_HEAD_CHARS:
                longer = self._shortened(position, chars)
                if self._room.take(longer, in_place_of=quoted):
                    self._quoted[position] = longer
                    break
                share = (self._room.tokens_left + self._room.cost(quoted)) / self._room.cost(longer)
                chars = int(chars * min(share, 1) * _FIT_MARGIN)

    def _shortened(self, position: int, chars: int) -> str:
        message = self._messages[position]
        return min(message.text, shorten_middle(message.text, chars, message.place), key=len)

    def _find_specification(self, long: list[int]) -> list[int]:
        """Return the latest long message that reads like a ticket or a plan, and the very first message if it does."""
        candidates = long[:_MOST_TRIED_AS_SPECIFICATION]
        latest = next(([at] for at in candidates if reads_like_specification(self._messages[at].text)), [])
        opens_with_one = 0 in long and latest != [0] and reads_like_specification(self._messages[0].text)
        return [*latest, 0] if opens_with_one else latest


def _without_repeats(messages: Sequence[Message]) -> list[Message]:
    last_positions = {message.text: position for position, message in enumerate(messages)}
    listed: list[Message] = []
    for position, message in enumerate(messages):
        comes_again = len(message.text) > _LONG_MESSAGE_CHARS and last_positions[message.text] > position
        if not comes_again and not (listed and listed[-1].text == message.text):
            listed.append(message)
    return listed
