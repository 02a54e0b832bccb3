"""Feeds damaged transcripts, plans, drafts and configs to every headless command.

python -m tests.measure.fuzz [COUNT] [FIRST]

An input is a function of its number, so `1 N` runs input N again.
"""

import contextlib
import io
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import traceback
import uuid
from collections import Counter
from pathlib import Path
from unittest import mock

from inspector.api import saved_drafts
from inspector.cli.main import main
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.workspace import Workspace
from inspector.config import load_config
from inspector.errors import Refused
from inspector.integrity.check import find_faults
from inspector.plan import plan_file
from inspector.summary.sections import TITLES, Summary
from inspector.text import sanitise_for_terminal
from tests.support.builder import random_session, working_session
from tests.support.files import save_draft
from tests.support.mutations import mutate
from tests.support.other_formats import working_pi
from tests.support.rollouts import working_rollout
from tests.transcript.formats.test_hostile import codex, pi

HANG_SECONDS = 10  # of processor time
COMMAND_SHARE = 0.1
KINDS = ("transcript", "plan", "draft", "config")
COMMANDS = (
    *("list .", "list . --json", "status F", "status F --json", "status F --line", "rounds F", "rounds F --csv"),
    *("check F", "repair F", "repair F --json", "explain F", "explain F --json", "explain F --round 2", "search F e"),
    *("forgot F", "compare F", "restore F", "restore F --list", "restore F --query compute", "undo F", "undo F --json"),
    *("simulate F", "simulate F --window 40k --json", "export F out.html --with-text", "export F out.svg"),
    *("memory extract F", "compact F --all --json", "compact F --up-to 2", "compact F --up-to 3 --in-place"),
    *("compact F --from 2 --restore-files 2", "compact F --drop 2:2", "compact F --range 1:2 --pin 1 --memories"),
    *("compact F --target 21k", "compact F --redact compute", "compact F --clear-images --clear-tool read"),
    *("compact F --clear-tool-results --keep-recent 0", "compact F --redact-secrets", "compact F --keep-turns 1"),
    *("secrets F", "show F 1:3", "export F out.md", "export F out.html --conversation --thinking"),
    *("report .", "report . --json", "search . compute --json"),
)
COMMANDS += tuple(f"compact F --strategy {name} --window 40k" for name in STRATEGIES)
SETTINGS = (0, 1, 2, 999, 10**9, 2**63 - 1, 10**400, -1, 0.0, 0.5, 1.0, "nan", "true", '"x"', "[]", "[" * 2_000)
RICH_PLAN = "--range 1:2 --drop 3:3 --pin 1 --clear-tool-results --keep-recent 0 --restore-files 1 --redact idempotent"


class Fuzzer:
    """Works in the current folder, and under whatever home the environment names."""

    def __init__(self, command_share=COMMAND_SHARE):
        self.command_share, self.counts, self.config = command_share, Counter(), load_config()
        self.path, self.whole = Path("input.jsonl"), Path("sources/whole.jsonl")
        pick = random.Random("ids")
        with mock.patch("uuid.uuid4", lambda: uuid.UUID(int=pick.getrandbits(128), version=4)):
            self.seeds = list(self._seeds())
        self._command(f"compact {self.whole} {RICH_PLAN} --dry-run --save-plan sources/plan.json")
        self.plan = Path("sources/plan.json").read_bytes()
        summary = Summary(("text",) * len(TITLES))
        save_draft(self.whole, saved_drafts.SavedDraft(plan_file.load(Path("sources/plan.json")), summary), self.config)
        self.draft = saved_drafts.draft_path(self.whole, self.config).read_bytes()

    def _seeds(self):
        """Each format as its client writes it, and with our own writes and their stamps."""
        whole = working_session(rounds=5, size=400)
        whole.write(self.whole)
        for sample in (whole, pi(0), pi(1), codex(0), codex(1), *(random_session(seed, steps=6) for seed in range(6))):
            yield b"".join(sample.lines()).replace(b"value = compute(x)\\n" * 20, b"y\\n").replace(b"x = 1\\n" * 9, b"")
        for name, sample in (("claude", whole), ("pi", working_pi(rounds=5)), ("codex", working_rollout())):
            source, written = Path(f"sources/{name}.jsonl"), Path("sources/written.jsonl")
            source.write_bytes(b"".join(sample.lines()).replace(b"value = compute(x)\\n" * 20, b"y\\n"))
            os.utime(source, (0, 0))
            for words in (f"compact {source} --up-to 3", f"repair {source}"):
                assert self._command(f"{words} --output {written}") == 0, self.said
                yield written.read_bytes()
                written.unlink()
            assert self._command(f"compact {source} --up-to 3 --in-place") == 0, self.said
            yield source.read_bytes()
        assert self._command(f"undo {source}") == 0, self.said  # For Codex, that appends.
        yield source.read_bytes()

    def run(self, number):
        """Raises if input `number` gives a traceback, a hang, a changed source or output that is not inert."""
        pick = random.Random(number)
        kind = pick.choices(KINDS, (97, 1, 1, 1))[0]
        self.counts[kind] += 1
        with _watchdog(), contextlib.suppress(Refused):
            getattr(self, f"_{kind}")(pick)

    def _transcript(self, pick):
        data = mutate(pick.choice(self.seeds), pick)
        self.path.write_bytes(data)
        workspace = Workspace.open(self.path, self.config)
        assert workspace.status.outlook
        assert len(workspace.block_sizes.curve) == len(workspace.session.rounds)
        find_faults(workspace.session)
        for words in pick.sample(COMMANDS, 3) if pick.random() < self.command_share else ():
            self.path.write_bytes(data)
            os.utime(self.path, (0, 0))
            self._command(words.replace("F", str(self.path)))
            assert words.startswith("undo") or self.path.read_bytes().startswith(data), "the source was changed"

    def _plan(self, pick):
        Path("plan.json").write_bytes(mutate(self.plan, pick, whole=True))
        self._command(f"compact {self.whole} --plan plan.json")

    def _draft(self, pick):
        saved_drafts.draft_path(self.whole, self.config).write_bytes(mutate(self.draft, pick, whole=True))
        saved = saved_drafts.load_draft(self.whole, self.config)
        save_draft(self.whole, saved, self.config)

    def _config(self, pick):
        keys = pick.sample(list(_keys(self.config)), pick.randint(1, 2))
        data = "".join(f"{key} = {pick.choice(SETTINGS)}\n" for key in keys).encode()
        Path("config.toml").write_bytes(mutate(data, pick) if pick.random() < 0.2 else data)
        with mock.patch.dict(os.environ, INSPECTOR_CONFIG="config.toml"):
            for words in ("status F", "compare F --json", "simulate F --json", pick.choice(COMMANDS)):
                self._command(words.replace("F", str(self.whole)).replace("--in-place", ""))

    def _command(self, words):
        self.counts["commands"] += 1
        out, err = io.StringIO(), io.StringIO()
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                code = main(words.split())
        except BaseException as error:
            error.add_note(f"inspector {words}")
            raise
        finally:
            for made in Path().glob("out.*"):
                made.unlink()
            for folder in (".claude/projects", ".pi", ".codex"):
                shutil.rmtree(self.config.home / folder, ignore_errors=True)
        said = self.said = out.getvalue() + err.getvalue()
        assert sanitise_for_terminal(said) == said, "a control character got through"
        if "--json" in words and out.getvalue():
            json.loads(out.getvalue(), parse_constant=int)  # NaN and Infinity are not JSON.
        return code


def _keys(section, prefix=""):
    for name, value in vars(section).items():
        if hasattr(value, "__dataclass_fields__"):
            yield from _keys(value, f"{prefix}{name}.")
        elif prefix:
            yield prefix + name


@contextlib.contextmanager
def _watchdog():
    def hung(*_):
        raise AssertionError("a hang")

    previous = signal.signal(signal.SIGVTALRM, hung)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def long_run(count=100_000, first=0):
    faults = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, {"HOME": f"{folder}/home"}, clear=True),
    ):
        fuzzer = Fuzzer()
        for number in range(first, first + count):
            try:
                fuzzer.run(number)
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                frames = [each for each in frames if f"{os.sep}inspector{os.sep}" in each.filename] or frames
                places = dict.fromkeys(f"{'/'.join(Path(f.filename).parts[-2:])}:{f.lineno}" for f in reversed(frames))
                kind = f"{type(error).__name__} at {' < '.join(list(places)[:3])}"
                faults[kind] += 1
                if faults[kind] == 1:
                    print(f"input {number}: {kind}: {str(error)[:120]!a}", *getattr(error, "__notes__", ()), flush=True)
            if not (number + 1) % 5_000:
                print(f"{number + 1 - first:,} inputs, {faults.total()} faults", file=sys.stderr)
    print(f"{count:,} inputs ({dict(fuzzer.counts)}): {faults.total()} faults of {len(faults)} kinds")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(long_run(*map(int, sys.argv[1:])))
