"""Every way of damage on every real Claude Code transcript: python -m tests.measure.repairs [--client] [NAME...]"""

import sys
import tempfile
from pathlib import Path

from inspector.config import Config
from inspector.transcript.reader import open_session
from tests.support.damage import ANYWHERE, AT_A_COMPACTION
from tests.support.repair_trial import trial
from tests.support.shared import SHARED

SMALLEST_CHAIN = 12


def main(arguments):
    names, outcomes = [each for each in arguments if each != "--client"], []
    for path in sorted((SHARED / "corpus/claude-code").glob("*.jsonl")):
        source = open_session(path)
        if len(source.chain) < SMALLEST_CHAIN or source.damage or (names and path.stem not in names):
            continue
        for count, way in enumerate(ANYWHERE + (AT_A_COMPACTION if source.compactions else [])):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                config = Config(env={}, home=folder, data_folder=folder)
                try:
                    problems = trial(source, way, folder, config, (count % 7 + 1) / 8, "--client" in arguments)
                except LookupError as error:
                    print(f"{path.stem} {way}: skipped, it has no {error}")
                    continue
            outcomes.append(not problems)
            for problem in problems:
                print(f"{path.stem} {way}: {problem}", flush=True)
    print(f"{sum(outcomes)} of {len(outcomes)} passed")
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
