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
        "Ask for a line range or filtered output, or leave bulky reading to a subagent.",
    ),
    "repeated_read": Cause(
        "files read twice",
        "Counts each further read of an unchanged file that the context still held, in every request that carried it.",
        "Tell the agent, in its instruction file, not to read a file again unless it has changed.",
    ),
    "failing_loop": Cause(
        "retries that failed",
        "Counts the retries of a tool that failed in three rounds running, in every request that carried them.",
        "Interrupt the agent when a tool keeps failing, and fix the cause or give it another way.",
    ),
    "cache_expired": Cause(
        "cache lost in pauses",
        "Counts the extra price of sending the context anew after a pause, over reading it from the cache.",
        "Compact before a break, or start a new session after one, so that less is sent anew at the full price.",
    ),
    "cache_broken": Cause(
        "model or tool changes",
        "Counts the extra price of sending the context anew after the model, the tools or the settings changed.",
        "Choose the model and load tools at the start of a session, or right after a compaction.",
    ),
}
