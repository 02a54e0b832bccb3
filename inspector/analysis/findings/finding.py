"""The value that describes one thing that went wrong in a session."""

import msgspec


class Finding(msgspec.Struct, frozen=True):
    """One thing that went wrong in a session, or cost more than it had to.

    Only `subject` may hold text from the transcript. An export that is meant to be shared leaves `subject` out, and
    shows the other fields as they are.
    """

    kind: str  # A name in snake_case, such as "cache_miss".
    round: int  # The number of the API request at which it happened, counted from 1.
    text: str  # What happened, as a sentence.
    advice: str  # What the user can do about it, as a sentence.
    tokens: int = 0  # How many tokens were involved. Findings of one kind are ranked by this.
    dollars: float | None = None  # The extra cost at list prices, where that is known.
    subject: str = ""  # The path, command or message that it is about.
