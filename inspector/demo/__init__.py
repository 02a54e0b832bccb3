"""The guided demos. Each *scene* plays a bundled sample session, and stops at captions that explain what happens.

Every number in a caption is read from the sample, or computed by the simulator or by a real compaction strategy.
"""

from inspector.demo import budgets, cuts, failures, layers, story
from inspector.demo.scene import Beat, Scene
from inspector.demo.stage import demo_config

__all__ = ["SCENES", "Beat", "Scene", "demo_config"]

_CLIMB = "four-thresholds"  # A sample whose context grows past every threshold of the client.
_LONG_RUN = "single-prompt"  # A sample of many requests that all answer one prompt.

SCENES = {
    scene.name: scene
    for scene in (
        Scene("story", "The whole story in half a minute", _CLIMB, story.story, ending="story-ending"),
        Scene("thresholds", "The climb through the four thresholds", _CLIMB, layers.thresholds),
        Scene("microcompact", "Microcompact, cold and warm", _CLIMB, layers.microcompact),
        Scene("session-memory", "Session memory against a full summary", _CLIMB, layers.session_memory),
        Scene("split", "Up-to against from, and the cache", _LONG_RUN, cuts.split),
        Scene("pairs", "Why cuts respect call/result pairs", _LONG_RUN, cuts.pairs),
        Scene("too-long", "Too long to summarise", _CLIMB, failures.too_long),
        Scene("breaker", "The circuit breaker", _CLIMB, failures.breaker),
        Scene("rebuilt", "The rebuilt context: summary, files and hooks", _CLIMB, layers.rebuilt),
        Scene("tiers", "Tiers and progressive compaction", _CLIMB, budgets.tiers),
        Scene("memory", "A memory that survives and is restored", _CLIMB, budgets.memory),
    )
}
