"""Words for a failure, with the key that is the way out of it.

The core names no key, because the command line shows its messages too. It gives a `Refused` a code instead, and this
table holds the app's advice for each code.
"""

from inspector.errors import Refused, describe_error

_ADVICE = {
    "not_running": "w writes a new session",
    "no_plugin": "`inspector install` adds it, and w writes a new session",
    "needs_output": "ctrl+s saves the plan, which inspector compact --plan FILE --output FILE can write",
    "no_api_key": "with a Claude subscription, choose claude in place of api",
    "session_went_on": "the History tab (4) brings back what was removed, and keeps the new work",
    "only_other_rounds": "the History tab (4) lists the others, and space chooses them",
    "no_plan": "c recommends one, and s splits at the cursor",
    "split_needs_round": "F summarises everything",
    "no_split": "s makes one",
    "plan_has_ranges": "s replaces them with a split",
    "pinned": "P unpins it",
}


def describe_with_advice(error: Refused | OSError | MemoryError) -> str:
    """Return what to tell the user about a failure: its message, and then any advice for its code."""
    message = describe_error(error)
    if isinstance(error, Refused) and error.code in _ADVICE:
        return f"{message.removesuffix('.')}; {_ADVICE[error.code]}."
    return message
