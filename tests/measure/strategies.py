"""Tokens won and text kept by each strategy, on real transcripts.

python -m tests.measure.strategies FOLDER
"""

import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from inspector.api.comparing import try_strategies
from inspector.compaction.fit import fit_to_target
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.errors import Refused

CLAIMS = {"micro": "10–20% / 95%", "smart": "40–60% / 80–90%", "aggressive": "60–80% / 60–70%"}
FEWEST_ROUNDS = 30
EXCESS = 0.15


def drafts(path, config):
    """With the window set so that the conversation is over its budget, or three strategies would do nothing."""
    status = Workspace.open(path, config).status
    window = (status.overhead + (status.tokens - status.overhead) * (1 - EXCESS)) / (1 - config.budget.reply_share)
    workspace = Workspace.open(path, config.with_window(round(window)))
    if len(workspace.context.items) >= FEWEST_ROUNDS:
        yield from ((f"`{outcome.strategy}`", draft.core) for outcome, draft in try_strategies(workspace))
        for share in (0.75, 0.5):
            try:
                yield f"`--target` at {share:.0%}", fit_to_target(workspace, round(status.tokens * share))
            except Refused:
                continue


def main(folder):
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        for path in sorted(folder.glob("*.jsonl")) or sys.exit(f"{folder} holds no transcript itself"):
            for name, draft in drafts(path, Config(env={}, home=Path(home))):
                if draft.prediction.changes:
                    won = 1 - draft.prediction.after / draft.prediction.before
                    found[name].append((won, draft.information_kept))
    print("| strategy | sessions | tokens won | text kept | OpenClaw-style claim, won / kept |\n" + "| --- " * 5 + "|")
    for name, pairs in found.items():
        won, kept = (
            f"{statistics.median(each):.0%} ({min(each):.0%} to {max(each):.0%})" for each in zip(*pairs, strict=True)
        )
        print(f"| {name} | {len(pairs)} | {won} | {kept} | {CLAIMS.get(name.strip('`'), '')} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
