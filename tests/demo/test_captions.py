"""Every figure in every caption, against the sample's raw JSON, the client's known settings, or what is drawn."""

import json
import re

import pytest

from inspector.compaction.workspace import Workspace
from inspector.demo import SCENES
from inspector.demo.replay import Playback
from tests.demo.scripts import script, transcript

WARNING, AUTO_COMPACT, BLOCKING = 147_000, 167_000, 177_000


def thousands(tokens):
    return f"{round(tokens / 1000)}K"


class Moment:
    """What is on the screen at one beat."""

    def __init__(self, name, beat, folder, config):
        self.beat, self.round, self._config = beat, beat.round, config
        playback = Playback(transcript(name), folder / f"{len(list(folder.iterdir()))}.jsonl")
        playback.seek(beat.round)
        self.path, self.source = playback.target, playback.source
        self.records = [json.loads(line) for line in self.path.read_bytes().splitlines()]
        self.replies = {}
        for message in (each["message"] for each in self.records if each["type"] == "assistant"):
            self.replies.setdefault(message["id"], []).append(message)
        usages = [lines[-1]["usage"] for lines in self.replies.values()]
        self.bars = [
            each["input_tokens"] + each["cache_read_input_tokens"] + each["cache_creation_input_tokens"]
            for each in usages
        ]
        self.next_request = self.bars[-1] + usages[-1]["output_tokens"]  # without any results that followed

    @property
    def plan(self):
        return self.beat.plan(Workspace.open(self.path, self._config))

    def curve(self, index=0):
        return thousands(self.beat.runs[index].curve[self.round])

    def crossed(self, line):
        assert self.bars[-2] < line <= self.bars[-1]
        return thousands(line)

    def blocked(self):
        assert max(self.bars) < BLOCKING <= self.next_request
        return thousands(BLOCKING)

    def calls(self, first, last):
        replies = list(self.replies.values())[first - 1 : last]
        return sum(block["type"] == "tool_use" for lines in replies for line in lines for block in line["content"])

    def cell(self, row, column=-1):
        return self.beat.lines[row].split()[column].lstrip("~$")


def ends(keys):
    return [keys[0], keys[-1]]


def header_size(now):
    tokens = Workspace.open(now.path, now._config).status.tokens
    following = Workspace.open(now.source, now._config).block_sizes.curve[now.round]
    assert tokens == pytest.approx(following, rel=0.01)
    return thousands(tokens)


def none(_):
    return []


# For each caption, a function that returns its figures in order.
FIGURES = {
    "story": [
        none,
        lambda now: [now.crossed(WARNING)],
        lambda now: [now.crossed(AUTO_COMPACT)],
        lambda now: [now.blocked()],
        lambda now: ends(now.plan.kept),
        lambda now: ends(now.plan.summarised),
        lambda now: [thousands(now.bars[-2]), thousands(now.bars[-1])],
        lambda now: [thousands(AUTO_COMPACT - now.next_request)],
    ],
    "thresholds": [
        lambda now: [thousands(now.bars[0])],
        lambda now: [now.crossed(WARNING)],
        lambda now: [now.crossed(AUTO_COMPACT)],
        lambda now: [now.curve()],
        lambda now: [now.blocked()],
    ],
    "microcompact": [
        lambda now: [len(now.plan.applied), 5],
        lambda now: [now.curve()],
        lambda now: [now.curve()],
        lambda now: [f"{float(now.cell(3, -2)) - float(now.cell(2, -2)):.2f}"],
    ],
    "session-memory": [
        lambda now: [len(now.bars)],
        lambda now: [len(now.plan.kept)],
        lambda now: [now.curve(1), now.curve(0)],
    ],
    "split": [
        lambda now: [len(now.bars), header_size(now)],
        lambda now: [*ends(now.plan.summarised), *ends(now.plan.kept)],
        lambda now: [*ends(now.plan.kept), *ends(now.plan.summarised), thousands(now.bars[now.plan.kept[-1]])],
        lambda now: [now.cell(-1, -2), now.cell(-1)],
    ],
    "pairs": [
        lambda now: [now.round, now.calls(now.round, now.round)],
        lambda now: [script("pairs")[0].round],
        lambda now: [now.plan.kept[0], *[now.calls(*ends(now.plan.kept))] * 2, 0],
    ],
    "too-long": [
        lambda now: ["200K", "120K"] if now.bars[-1] <= 120_000 else None,
        none,
        lambda now: [now.curve()],
        lambda now: [next(n for n in range(1, now.round) if now.beat.runs[1].curve[n + 1] < now.bars[n] - 10_000)],
    ],
    "breaker": [
        none,
        lambda now: [sum("Error during compaction" in str(each.get("content")) for each in now.records)],
        lambda now: [3, now.curve(1)],
        lambda now: [now.blocked()],
    ],
    "rebuilt": [
        none,
        lambda now: [len(now.plan.summarised), len(now.bars) - len(now.plan.summarised)],
        lambda now: [len(now.plan.inserts)],
        lambda now: [now.cell(-2)],
    ],
    "tiers": [
        lambda now: [70, now.curve()] if now.bars[-2] < 200_000 * 0.7 <= now.bars[-1] else None,
        lambda now: [header_size(now), "160K"] if now.bars[-1] <= 160_000 else None,
        none,
        lambda now: [len(now.beat.runs[0].of_kind("drop"))],
    ],
    "memory": [
        lambda now: [now.round],
        lambda now: [len(now.plan.summarised), len(now.beat.lines)],
        lambda now: [
            now.plan.inserts[0].text.count("\n- "),
            Workspace.open(now.path, now._config).context.estimator.text(now.plan.inserts[0].text),
        ],
    ],
}


@pytest.mark.parametrize("name", SCENES)
def test_every_figure_is_true_when_it_is_shown(name, tmp_path, config):
    for beat, figures in zip(script(name), FIGURES[name], strict=True):
        now = Moment(name, beat, tmp_path, config)
        assert len(now.bars) == beat.round
        assert re.findall(r"\d+(?:\.\d+)?K?", beat.caption) == list(map(str, figures(now))), beat.caption
        assert all(f"{now.bars[-1]:,}" in line for line in beat.lines if line.startswith("the bar"))


def test_the_story_comes_first_and_keeps_what_its_split_shows(tmp_path, config):
    assert next(iter(SCENES)) == "story"
    beats = script("story")
    split, fall = (Moment("story", beats[index], tmp_path, config) for index in (4, 6))
    [boundary] = [each for each in fall.records if each.get("subtype") == "compact_boundary"]
    kept = boundary["compactMetadata"]["preservedMessages"]["uuids"]
    replies = {
        each["message"]["id"] for each in fall.records if each.get("uuid") in kept and each["type"] == "assistant"
    }
    assert [number for number, id in enumerate(fall.replies, 1) if id in replies] == list(split.plan.kept)
    assert sum(beat.reading_seconds for beat in beats) < 27
