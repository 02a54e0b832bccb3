"""Replays a session with the compactions that it really had, as the yardstick for the simulated policies.

The transcript's own bill would be an unfair one: it leaves out the requests for summaries, and has no figure for the
information kept. So what happened goes through the same model as every policy.
"""

from collections.abc import Collection
from dataclasses import replace

from inspector.compaction.strategies import layers
from inspector.config import Config
from inspector.plan import edits
from inspector.plan.plan import Fate
from inspector.simulation.client import Client
from inspector.simulation.growth import Growth
from inspector.simulation.knobs import Knobs
from inspector.simulation.run import Run

RECORDED = "what happened"
_ANY_SIZE = 10**12  # Every recorded request was answered, so none can have been too long.


def replay_recorded(growth: Growth, config: Config) -> Run:
    """Return the outcome of compacting where the session did, and down to the size that it did."""

    def follow_the_record(client: Client) -> None:
        size = growth.next_sizes.get(client.last_round)
        if size is None:
            return
        if client.last_round in growth.compacted_after:
            _compact(client, growth.still_sent, size)
        client.conversation.resize_to(size)

    return Client(growth, growth.limits, config, Knobs(api_window=_ANY_SIZE)).run(RECORDED, follow_the_record)


def _compact(client: Client, still_sent: Collection[int], size: int) -> None:
    """Summarise the rounds that the session no longer sends, in a summary that fits a request of this size."""
    conversation = client.conversation
    context = conversation.context()
    gone = [key for key in context.keys if key not in still_sent]
    if not gone:
        return
    plan = layers.because(edits.mark(edits.keep_all(context), context, gone, Fate.SUMMARISE), "As recorded.")
    kept_tokens = sum(conversation.items[key].tokens for key in plan.kept)
    room = max(size - conversation.overhead - conversation.pending - kept_tokens, 0)
    client.summarise(plan, replace(context, summary_tokens=min(conversation.summary_size(plan, context), room)))
