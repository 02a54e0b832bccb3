"""The causes of avoidable cost, in the words that the user sees."""

from typing import NamedTuple

LARGE_RESULT_TOKENS = 5_000  # Only what a tool result has beyond this many tokens counts as avoidable.


class Cause(NamedTuple):
    """One way in which a session costs more than it has to."""

    name: str
    meaning: str  # what is counted, as a sentence
    advice: str  # what to do differently, as a sentence


CAUSES = {
    "large_result": Cause(
        "large tool results",
        f"Counts what a result has beyond {LARGE_RESULT_TOKENS:,} tokens, in every request that carried it.",
        "Have the agent read line ranges and filter long output.",
    ),
    "repeated_read": Cause(
        "files read twice",
        "Counts each further read of an unchanged file that the context still held, in every request that carried it.",
        "Tell the agent not to read a file again unless it has changed.",
    ),
    "failing_loop": Cause(
        "retries that failed",
        "Counts the retries of a tool that failed in three rounds running, in every request that carried them.",
        "Interrupt the agent when a tool keeps failing.",
    ),
    "cache_expired": Cause(
        "cache lost in pauses",
        "Counts the extra price of sending the context anew after a pause, over reading it from the cache.",
        "Compact before a break, since a long pause loses the cache.",
    ),
    "cache_broken": Cause(
        "model or tool changes",
        "Counts the extra price of sending the context anew after the model, the tools or the settings changed.",
        "Change the model or the tools only while the context is small.",
    ),
}
