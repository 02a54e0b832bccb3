"""Finds the rounds (requests to the model) at which the context became much smaller for no recorded reason.

The chart marks these, so they are kept apart from the findings, which take too long to import for the first screen.
"""

import operator
from itertools import compress

from inspector.tokens.block_sizes import SILENT_DROP_TOKENS
from inspector.transcript.session import Session


def silent_drops(session: Session) -> dict[int, int]:
    """Return the tokens lost at each round whose context fell sharply, with no compaction or rewind to explain it."""
    contexts, rounds = session.contexts, session.rounds  # Round N is at index N - 1. An unmeasured context is 0.
    # The live chart calls this at every append, so the pass over all rounds is left to built-in functions.
    falls = list(map(operator.sub, contexts, contexts[1:]))
    large_falls = compress(range(len(falls)), map(SILENT_DROP_TOKENS.__lt__, falls))
    drops = {}
    for index in large_falls:
        before, after = rounds[index], rounds[index + 1]
        measured = contexts[index + 1] > 0
        compacted = before.reply.compactions_before != after.reply.compactions_before
        if measured and not compacted and session.round_before(after.number) == before.number:
            drops[after.number] = falls[index]
    return drops
