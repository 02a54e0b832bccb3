"""Writes every real Claude Code transcript back at six splits, and resumes each result in the real client.

INSPECTOR_SHARED=... INSPECTOR_TEST_NODE_MODULES=... python -m tests.measure.resumes
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from inspector.compaction.draft import Draft, offline_draft
from inspector.compaction.workspace import Workspace
from inspector.compaction.write import write_draft
from inspector.config import Config
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.plan.plan import ReplacementKind
from inspector.transcript.model import BlockKind
from tests.support.real_clients import resume
from tests.support.shared import SHARED


def splits(workspace):
    """An early, a middle and a late round."""
    rounds = [key for key in workspace.context.keys if key > 0][1:]
    return sorted({rounds[int(len(rounds) * share)] for share in (0.1, 0.5, 0.9)}) if rounds else []


def call_ids(workspace, keys):
    return {
        block.call_id for key in keys for block in workspace.session.item(key).blocks if block.kind is BlockKind.CALL
    }


def problems_of(workspace, plan, folder, draft=None, in_place=False):
    """What is wrong with the write-back, as the real client resumes it."""
    draft = draft or offline_draft(workspace, plan)
    output = None if in_place else Path(tempfile.mkdtemp(dir=folder), "written.jsonl")
    written = write_draft(draft, output, in_place)
    resumed = resume(written.path, workspace.status.limits.auto_compact_window)
    if resumed.auto_compacted:
        return (
            [] if any("still over" in notice.text for notice in written.notices) else ["auto-compacted with no warning"]
        )
    removed = set(workspace.context.keys) - set(plan.kept)
    found, sent = resumed.problems, resumed.sent
    found += [f"lacks {each}" for each in call_ids(workspace, plan.kept) if f'"id": "{each}"' not in sent]
    found += [f"holds {each}" for each in call_ids(workspace, removed) if f'"id": "{each}"' in sent]
    texts = (json.dumps(each.text)[1:-1] for each in plan.applied if each.how is not ReplacementKind.SHORTENED)
    found += [f"lacks {each}" for each in set(texts) if each not in sent]
    return found + ["lacks the summary"] * bool(plan.summarised and "9. Optional Next Step" not in sent)


def main():
    failures, runs, errors = 0, 0, []
    with tempfile.TemporaryDirectory() as folder:
        config = Config(env={}, home=Path(folder), data_folder=Path(folder))
        for path in sorted((SHARED / "corpus/claude-code").glob("*.jsonl")):
            workspace = Workspace.open(path, config)
            context = workspace.context
            for key in splits(workspace):
                for direction in Direction:
                    plan = edits.split(edits.keep_all(context), context, key, direction)
                    problems = problems_of(workspace, plan, folder)
                    runs, failures = runs + 1, failures + bool(problems)
                    if problems:
                        print(path.name, direction, key, problems[:3])
                measured = workspace.session.rounds[key - 1].usage.context
                errors.append(abs(Draft(workspace, plan, "One line.").prediction.after / measured - 1))
    print(f"{runs - failures} of {runs} pass; --from N is {statistics.median(errors):.1%} off round N (median)")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
