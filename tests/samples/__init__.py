"""The seeded generator of the synthetic sample transcripts. `python -m tests.samples` rewrites them."""

from pathlib import Path

from tests.samples import stories

FOLDER = Path(__file__).parents[2] / "sample_transcripts"
STORY_ENDING = FOLDER.parent / "inspector/demo/story-ending.jsonl"
SAMPLES = {
    "four-thresholds": stories.four_thresholds,
    "single-prompt": stories.single_prompt,
    "compacted-twice": stories.compacted_twice,
}


def sample(name):
    return FOLDER / f"{name}.jsonl"
