"""Fits the token estimator on real transcripts, and measures it on files that it was not fitted on.

python -m tests.measure.estimator FOLDER [--write]
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.optimize import nnls

from inspector.config import Config
from inspector.tokens import estimator
from inspector.tokens.context_status import measure_context
from inspector.tokens.models import model_named
from inspector.transcript.model import BlockKind, Role
from inspector.transcript.reader import Reader, open_session

FEATURES = list(estimator.text_features(""))
FRAMED = ["call", "result", "user"]
LARGEST_IMAGE = {"classic": 1600, "dense": 4800, "other": 1600}


def steps(session):
    """Pairs of consecutive rounds between which the context grew."""
    for first, second in pairwise(session.recorded):
        if first.key > 0 and second.key == first.key + 1:
            before, after = session.rounds[first.key - 1], session.rounds[second.key - 1]
            if before.usage and after.usage and after.usage.context > before.usage.context:
                yield first, second, before, after.usage.context - before.usage.context


def observe(session):
    """Equations (features, tokens, growth) and each kind's text, by family."""
    equations, texts = defaultdict(list), defaultdict(list)
    for first, second, before, growth in steps(session):
        family, sides, hidden = model_named(before.model).family, (Counter(), Counter()), [False, False]
        for entry, bodies in session.read(first.entries[first.lead :] + second.entries[: second.lead]):
            side = entry.role is not Role.REPLY
            for body in bodies:
                block = body.block
                unexplained = block.kind is not BlockKind.CALL and abs(block.size - len(body.text)) > 20
                hidden[side] |= (
                    bool(block.images) or unexplained or (block.kind is BlockKind.THINKING and not block.size)
                )
                sides[side].update(estimator.text_features(body.text) | {block.kind.value: 1})
                if block.size and not unexplained:
                    texts[family].append((block.kind.value, block.size, estimator.text_features(body.text)))
        output = before.usage.output
        if output >= 30:
            found = [(sides[0], output, 2 * growth, hidden[0]), (sides[1], growth - output, growth, hidden[1])]
        else:
            found = [(sides[0] + sides[1], growth, growth, any(hidden))]
        equations[family] += [([row[n] for n in FEATURES + FRAMED], *rest) for row, *rest, skip in found if not skip]
    return equations, texts


def fit(observations):
    """Non-negative weights with the least absolute error relative to growth, by reweighting."""
    families = {}
    for family, largest_image in LARGEST_IMAGE.items():
        rows, tokens, growth = map(np.array, zip(*(e for each, _ in observations for e in each[family]), strict=True))
        weight = 1 / growth
        for _ in range(12):
            solution = nnls(rows * weight[:, None], tokens * weight)[0]
            error = np.abs(rows @ solution - tokens) / growth
            weight = (error < 0.6) / growth / np.sqrt(np.maximum(error, 0.02))
        named = dict(zip(FEATURES + FRAMED, solution.round(2).tolist(), strict=True))
        characters, estimated = Counter(), Counter()
        for kind, size, features in (text for _, each in observations for text in each[family]):
            for name in (kind, "any"):
                characters[name] += size
                estimated[name] += sum(named[feature] * features[feature] for feature in FEATURES)
        known = {kind: kind if characters[kind] > 5_000 else "any" for kind in BlockKind}
        families[family] = {
            "features": {name: named[name] for name in FEATURES},
            "framing": {name: named[name] for name in FRAMED},
            "chars_per_token": {kind: round(characters[name] / estimated[name], 2) for kind, name in known.items()},
            "largest_image": largest_image,
        }
    return families


def errors(session):
    """Cuts the file before each reply. The error of `status`, and of characters / 4, as shares of the growth."""
    data = session.path.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        cut, config = Path(folder, "cut.jsonl"), Config(env={}, home=Path(folder))
        reader = Reader(cut)
        for first, second, before, growth in steps(session):
            with cut.open("ab") as file:
                file.write(data[file.tell() : second.reply.lines[0].offset])
            predicted = measure_context(reader.read(), config).tokens - before.usage.context
            entries = first.entries[first.lead :] + second.entries[: second.lead]
            characters = sum(block.size for entry in entries for block in entry.blocks)
            yield abs(predicted / growth - 1), abs(characters / 4 / growth - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="store the weights fitted on all files")
    options = parser.parse_args()
    sessions = [open_session(path) for path in sorted(options.folder.rglob("*.jsonl"))]
    observed = {session: observe(session) for session in sessions}
    if options.write:
        estimator.WEIGHTS_FILE.write_text(json.dumps(fit(observed.values()), indent=1) + "\n")
    found = defaultdict(list)
    for session in (each for each in sessions if each.format.name == "claude-code"):
        others = fit([each for other, each in observed.items() if other is not session])
        held_out = {name: estimator.Estimator(**weights) for name, weights in others.items()}
        with mock.patch.object(estimator, "_estimators_by_family", return_value=held_out):
            for pair in errors(session):
                found[model_named(session.model).family].append(pair)
                found["all"].append(pair)
    print("| family | rounds | median error | 90th percentile | characters / 4, median |\n" + "| --- " * 5 + "|")
    for family, pairs in sorted(found.items(), reverse=True):
        ours, rough = np.array(pairs).T
        median, high = np.percentile(ours, [50, 90])
        print(f"| {family} | {len(ours):,} | {median:.1%} | {high:.1%} | {np.median(rough):.0%} |")


if __name__ == "__main__":
    main()
