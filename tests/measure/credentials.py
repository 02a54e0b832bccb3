"""Measures credential detectors on real transcripts in which synthetic credentials were planted.

    python -m tests.measure.credentials FOLDER [DETECTOR ...] [--show]

The detectors are inspector (the default), detect-secrets, detect-secrets-no-entropy, credsweeper and gitleaks. Install
the others yourself. None is allowed to check a finding with a provider. A finding that overlaps no planted credential
counts as false, once for each distinct text; `--show` prints those, to check that the transcripts held no real one.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from inspector.credentials import find_credentials
from inspector.transcript.reader import open_session
from tests.support.synthetic_keys import in_settings, private_key, provider_keys

COPIES = 10  # of each sort of credential


def texts_of(folder):
    texts = {}
    for path in sorted(folder.rglob("*.jsonl")):
        session = open_session(path)
        for _, bodies in session.read(session.entries):
            texts.update(dict.fromkeys(body.text for body in bodies if body.text))
    return list(texts)


def plant(texts):
    """Insert credentials between the lines of random texts, and return the secrets that each text now holds."""
    rng = random.Random(2026)
    planted = {}
    for _ in range(COPIES):
        samples = [(f"try it with {key} please", key) for key in provider_keys(rng).values()]
        samples += [(text, secret) for _, text, secret in in_settings(rng)]
        key_lines = private_key(rng)
        samples.append(("\n".join(key_lines), "\n".join(key_lines)))
        for text, secret in samples:
            position = rng.choice([number for number in range(len(texts)) if number not in planted])
            lines = texts[position].split("\n")
            lines.insert(rng.randrange(len(lines) + 1), text)
            texts[position] = "\n".join(lines)
            planted[position] = secret
    return planted


def with_inspector(texts):
    for position, text in enumerate(texts):
        for credential in find_credentials(text):
            yield position, text[credential.start : credential.end]


def with_detect_secrets(texts, entropy=True):
    from detect_secrets import SecretsCollection
    from detect_secrets.settings import default_settings

    with tempfile.TemporaryDirectory() as folder, default_settings() as settings:
        settings.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
        settings.disable_plugins("IPPublicDetector")
        if not entropy:
            settings.disable_plugins("Base64HighEntropyString", "HexHighEntropyString")
        for position, path in enumerate(write_files(texts, folder)):
            collection = SecretsCollection()
            collection.scan_file(str(path))
            for _, secret in collection:
                yield position, secret.secret_value


def with_credsweeper(texts):
    from credsweeper import CredSweeper, StringContentProvider

    sweeper = CredSweeper()
    sweeper.scan([StringContentProvider(text.split("\n"), file_path=str(number)) for number, text in enumerate(texts)])
    sweeper.post_processing()
    for candidate in sweeper.credential_manager.get_credentials():
        yield int(candidate.line_data_list[0].path), candidate.line_data_list[0].value


def with_gitleaks(texts):
    with tempfile.TemporaryDirectory() as folder:
        write_files(texts, folder)
        command = ["gitleaks", "dir", folder, "--report-format", "json", "--report-path", "-", "--exit-code", "0"]
        for finding in json.loads(subprocess.run(command, capture_output=True, check=True).stdout):
            yield int(Path(finding["File"]).stem), finding["Secret"]


def write_files(texts, folder):
    paths = [Path(folder, f"{position}.txt") for position in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8", errors="replace")
    return paths


DETECTORS = {
    "inspector": with_inspector,
    "detect-secrets": with_detect_secrets,
    "detect-secrets-no-entropy": lambda texts: with_detect_secrets(texts, entropy=False),
    "credsweeper": with_credsweeper,
    "gitleaks": with_gitleaks,
}


def processor_seconds():
    """Return the processor time of this process and its children, which other work on the machine does not change."""
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("detectors", nargs="*", default=["inspector"])
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    texts = texts_of(arguments.folder)
    planted = plant(texts)
    megabytes = sum(map(len, texts)) / 1e6
    print(f"{len(texts):,} texts, {megabytes:.1f} MB, {len(planted)} credentials planted")
    for name in arguments.detectors:
        started = processor_seconds()
        findings = list(DETECTORS[name](texts))
        seconds = processor_seconds() - started
        caught, false = set(), set()
        for position, value in findings:
            secret = planted.get(position)
            if secret and value and (value in secret or secret in value):
                caught.add(position)
            else:
                false.add(value)
        recall, precision = len(caught) / len(planted), len(caught) / (len(caught) + len(false))
        print(
            f"{name}: recall {recall:.1%}, precision {precision:.1%} ({len(false)} false), {seconds:.1f} s", flush=True
        )
        if arguments.show:
            print(*sorted(repr(value)[:80] for value in false), sep="\n")


if __name__ == "__main__":
    main()
