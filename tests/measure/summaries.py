"""Measures the offline summariser, the audit and the files put back on real transcripts.

    python -m tests.measure.summaries [FOLDER]

Without FOLDER it takes the `corpus` in INSPECTOR_SHARED, and also runs the hindsight scorer that lies beside it.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from inspector.config import Config, FileSettings
from inspector.summary.audit import audit
from inspector.summary.facts.file_contents import files_to_restore
from inspector.summary.facts.replaced_rounds import replaced_by
from inspector.transcript.model import BlockKind, ToolAction
from inspector.transcript.reader import open_session
from tests.support.shared import SHARED
from tests.support.summaries import continued, summary_of

CONFIG = Config(env={})
UNLIMITED = replace(CONFIG, files=FileSettings(max_files=100, tokens_each=10**9, tokens_in_all=10**9))


def recorded_facts(session, items):
    """The user's messages (of a long paste, its start) and the changed paths, found without the summariser's code."""
    bodies = [body for _, found in session.read(entry for item in items for entry in item.entries) for body in found]
    typed = [body.text for body in bodies if body.block.kind is BlockKind.USER]
    messages = [text if len(text) <= CONFIG.summary.paste_chars else text[:400] for text in typed]
    results = (body.block for body in bodies if body.block.kind is BlockKind.RESULT and not body.block.error)
    return messages, sorted({block.target for block in results if block.action in (ToolAction.EDIT, ToolAction.WRITE)})


def count_found(counts, name, facts, text):
    for kind, wanted in zip(("messages", "paths"), facts, strict=True):
        counts[f"{name}: {kind}"] += len(wanted)
        counts[f"{name}: {kind} verbatim"] += sum(each in text for each in wanted)


def measure_summaries(session, counts, series):
    facts, text = recorded_facts(session, session.live), summary_of(session).text
    if len(session.live) >= 20:
        series["characters"].append(len(text))
    count_found(counts, "first compaction", facts, text)
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            again = continued(text)
            again.reply("Going on.")
            text = summary_of(again.open(Path(folder))).text
    count_found(counts, "third compaction", facts, text)


def measure_audits(session, counts):
    for entry, key in session.summaries.items():
        if session.format.name == "claude-code" and replaced_by(session, entry):
            counts["audits"] += 1
            counts.update(f"audits: lost {loss.kind}" for loss in audit(session, key, CONFIG).losses)


def measure_files(session, counts):
    """Before each read of a file, what would have been put back? The read says whether that was current."""
    for position, item in enumerate(session.live):
        reads = [entry for entry in item.entries if any(block.action is ToolAction.READ for block in entry.blocks)]
        views = [body.file for _, bodies in session.read(reads) for body in bodies if body.file]
        calls = [block for block in item.blocks if block.kind is BlockKind.CALL]
        if views and all(block.action in (ToolAction.READ, ToolAction.SEARCH) for block in calls):
            before = replace(session, live=session.live[:position])
            known = {view.path: view.content for view in files_to_restore(before, [], 100, UNLIMITED, len)}
            for view in (view for view in views if view.path in known):
                current = view.content in known[view.path] if view.partial else view.content == known[view.path]
                counts["files put back, then read"] += 1
                counts["files put back, then read: current"] += current


def hindsight():
    """How many of the names that each session went on to use its summary holds."""
    command = [sys.executable, SHARED / "hindsight.py", "--inspector", Path(sys.executable).with_name("inspector")]
    run = subprocess.run([*command, SHARED / "corpus/claude-code"], capture_output=True, text=True, check=True)
    return {"hindsight": json.loads(run.stdout)}


def main():
    if len(sys.argv) < 2 and not SHARED:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else SHARED / "corpus"
    counts, series = Counter(), {"characters": []}
    for path in sorted(folder.rglob("*.jsonl")):
        session = open_session(path)
        counts["transcripts"] += 1
        measure_summaries(session, counts, series)
        measure_audits(session, counts)
        measure_files(session, counts)
    medians = {f"median {name}": round(statistics.median(values), 3) for name, values in series.items() if values}
    print(json.dumps(dict(sorted(counts.items())) | medians | ({} if sys.argv[1:] else hindsight()), indent=2))


if __name__ == "__main__":
    main()
