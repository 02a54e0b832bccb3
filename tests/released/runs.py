"""The command lines whose exit codes and JSON are held, the files that they read, and how their output is described.

A *group* is a list of command lines that print the same kind of JSON. Its lines run in order in one folder, so a
later line can use what an earlier one wrote. The same code runs them on a release (`record.py`) and in the tests.
"""

import contextlib
import io
import json
import os
import shlex
import shutil
from pathlib import Path
from unittest import mock

from inspector.cli.main import main
from tests.support.builder import Builder, working_session
from tests.support.fake_api import FakeApi, Refusal, Reply
from tests.support.files import settled
from tests.support.other_formats import CodexSample, working_pi

SAMPLES = Path(__file__).parents[2] / "sample_transcripts"
SESSIONS = ("work", "compacted", "unknown-model", "pi", "codex")

GROUPS = {
    "list": ["list . --json", "list . --window 1M --json", "list --json", "list", "list missing"],
    "status": [
        *(f"status {name}.jsonl --json" for name in (*SESSIONS, "twice")),
        "status work.jsonl --window 30000 --json",
        "status work.jsonl",
        "status work.jsonl --line",
        "status work.jsonl --window 5",
        "status missing.jsonl",
        "status notes.md",
    ],
    "rounds": [*(f"rounds {name}.jsonl --json" for name in SESSIONS), "rounds work.jsonl", "rounds work.jsonl --csv"],
    "compact": [
        "compact work.jsonl --all --json",
        "compact work.jsonl --up-to 4 --pin 1 2 --restore-files 1 --memories --window 80k --dry-run --json",
        "compact work.jsonl --from 4 --instructions retries --save-plan plan.json --output from.jsonl --json",
        "compact work.jsonl --plan plan.json --summary-file notes.md --dry-run --json",
        "compact work.jsonl --range 1:2 --drop 4:4 --redact FILE-5 --dry-run --json",
        "compact work.jsonl --clear-tool-results --keep-recent 1 --clear-tool Read --clear-images --dry-run --json",
        "compact work.jsonl --target 25k --dry-run --json",
        "compact twice.jsonl --strategy session-memory --notes notes.md --dry-run --json",
        "compact work.jsonl --all --summarizer api --model claude-opus-4-6 --dry-run --json",
        "compact pi.jsonl --up-to 4 --json",
        "compact work.jsonl --up-to 4 --dry-run",
        "compact work.jsonl --up-to 4 --output from.jsonl",
        "compact work.jsonl",
        "compact work.jsonl --all --up-to 4",
        "compact work.jsonl --all --output both.jsonl --in-place",
        "compact work.jsonl --up-to 0",
        "compact work.jsonl --up-to 1",
        "compact work.jsonl --up-to 99",
        "compact work.jsonl --range 4:2",
        "compact work.jsonl --redact nowhere-to-be-found",
        "compact work.jsonl --all --model claude-opus-4-6",
        "compact work.jsonl --all --notes notes.md",
        "compact work.jsonl --all --summary-file missing.md",
        "compact work.jsonl --all --summarizer api --model refused",
        "compact work.jsonl --all --summarizer claude",
        "compact work.jsonl --plan notes.md",
        "compact work.jsonl --target 1000",
        "compact work.jsonl --up-to 4 --in-place --json",
    ],
    "compact --exact": ["compact work.jsonl --up-to 4 --exact --dry-run --json"],
    "restore": [
        "compact work.jsonl --up-to 4 --output small.jsonl",
        "restore small.jsonl --round 1 2 --output back.jsonl --json",
        "restore small.jsonl --query FILE-2 --window 1M --dry-run --json",
        "restore compacted.jsonl --json",
        "restore small.jsonl --dry-run",
        "restore small.jsonl --round 99",
        "restore work.jsonl",
    ],
    "restore --list": ["restore compacted.jsonl --list --json", "restore compacted.jsonl --list"],
    "undo": [
        "undo work.jsonl",
        "compact work.jsonl --up-to 4 --output small.jsonl",
        "undo small.jsonl --json",
        "compact work.jsonl --up-to 4 --in-place",
        "undo work.jsonl --json",
    ],
    "check": ["check work.jsonl --json", "check damaged.jsonl --json", "check work.jsonl", "check damaged.jsonl"],
    "repair": [
        "repair damaged.jsonl --json",
        "repair damaged.jsonl --output mended.jsonl --json",
        "repair damaged.jsonl --output mended.jsonl",
        "repair work.jsonl",
    ],
    "explain": [
        *(f"explain {name}.jsonl --json" for name in (*SESSIONS, "twice")),
        "explain work.jsonl --round 3 --window 1M --json",
        "explain work.jsonl",
        "explain work.jsonl --round 99",
    ],
    "search": [
        "search compacted.jsonl round- --json",
        "search compacted.jsonl 'earlier work' --json",
        "search work.jsonl nowhere-to-be-found",
    ],
    "forgot": [
        "forgot compacted.jsonl --json",
        "forgot compacted.jsonl --summary 1 --json",
        "forgot compacted.jsonl",
        "forgot compacted.jsonl --summary 9",
        "forgot work.jsonl",
    ],
    "compare": ["compare work.jsonl --window 40k --json", "compare unknown-model.jsonl --json", "compare work.jsonl"],
    "export": [
        "export work.jsonl page.html --with-text --window 1M",
        "export work.jsonl chart.svg",
        "export work.jsonl chart.svg",
        "export work.jsonl chart.png",
    ],
    "memory": [
        "memory add 'Use TypeScript' --json",
        "memory add 'Deploy on Fridays' --type decision --importance 5 --project . --json",
        "memory extract work.jsonl --summarizer offline --json",
        "memory list --json",
        "memory list --project .",
        "memory search typescript --project . --json",
        "memory export --project .",
        "memory forget 1 --json",
        "memory forget 99",
        "memory extract work.jsonl --model claude-opus-4-6",
        "memory",
    ],
    "simulate": [
        "simulate work.jsonl --json",
        "simulate work.jsonl --policy none --window 25k --json",
        "simulate unknown-model.jsonl --policy claude-code --json",
        "simulate twice.jsonl --policy claude-code layered --window 100k --failures 1 --api-window 60k --json",
        "simulate work.jsonl --auto-compact 26k --warning 24k --blocking 40k --summary-tokens 500 --json",
        "simulate work.jsonl --cache-minutes 5 --hook-tokens 100 --notes --cache-edits --old-client --events",
        "simulate work.jsonl --no-notes --no-cache-edits --no-old-client",
        "simulate work.jsonl --auto-compact 0",
    ],
    # The app refuses to open here, because the output is no terminal.
    "app": [
        "--version",
        "",
        ". --window 1M",
        "work.jsonl",
        "demo",
        "replay work.jsonl --speed 2 --output played.jsonl --window 1M",
    ],
}

# The keys of these objects are names from the transcript, so only the types of their values are held.
MAPS = ("by_tool", "by_file")
# The values of these keys are fixed words that scripts compare with, so the words are held too.
WORD_KEYS = ("format", "level", "trigger", "kind", "severity", "strategy", "policy", "type")
_ABSENT = object()
_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    object: "absent",
}


def write_inputs(folder):
    """Writes the files that the command lines name."""
    work = working_session(8, size=3_000)
    work.prompt("Always use tabs, never spaces.")
    work.reply("Noted.")
    work.prompt("One more thing, which has no answer yet.")
    settled(work.write(folder / "work.jsonl"))

    compacted = working_session(4, seed=1)
    compacted.compact("The first summary.")
    compacted.prompt("Go on with the retries.")
    compacted.read("/home/dev/app/retry.py", "def retry_later(): ...", say="ROUND-5.")
    compacted.compact("Earlier work. " * 800, trigger="manual")
    compacted.prompt("And now the tests.")
    compacted.reply("ROUND-6.", context=150_000)  # past the error line
    compacted.write(folder / "compacted.jsonl")

    unknown_model = working_session(3, seed=2, model="a-model-with-no-price")
    unknown_model.prompt("The next reply takes it past the blocking line.")
    unknown_model.reply("A long one.", context=176_000, output=2_000)
    unknown_model.prompt("A reply with no usage follows.")
    del unknown_model.reply("Here it is.")[0]["message"]["usage"]
    unknown_model.write(folder / "unknown-model.jsonl")

    damaged = Builder(seed=3)
    damaged.prompt("Read it.")
    damaged.reply("Reading.")
    damaged.result({"id": "toolu_never_called"})
    damaged.prompt("Go on.")["parentUuid"] = damaged.uuid()
    damaged.reply("Done.")
    (folder / "damaged.jsonl").write_bytes(b"".join(damaged.lines()) + b"not JSON\n")

    codex = CodexSample()
    codex.prompt("List the files.")
    codex.output(codex.call("shell", command=["ls"]))
    codex.count(9_000)
    codex.write(folder).rename(folder / "codex.jsonl")
    working_pi().write(folder).rename(folder / "pi.jsonl")
    shutil.copyfile(SAMPLES / "compacted-twice.jsonl", folder / "twice.jsonl")
    (folder / "notes.md").write_text("The retry path is idempotent now.\n")


def run(words):
    """Runs `inspector WORD...` in this process, and returns its exit code, stdout and stderr."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            code = main(words)
        except SystemExit as stop:
            code = stop.code
    return code, out.getvalue(), err.getvalue()


def observe(lines, folder):
    """Runs a group in an empty folder, against a fake API, and describes its exit codes and its JSON."""
    write_inputs(folder)
    exits, printed = [], []
    with FakeApi(_answer) as api, mock.patch.dict(os.environ, api.env), contextlib.chdir(folder):
        for line in lines:
            words = shlex.split(line)
            code, out, _ = run(words)
            exits.append(f"{code}: {line}")
            if "--json" in words and out:
                printed.append(json.loads(out))
    return {"exits": exits, **describe_json(printed)}


def _answer(request):
    return Refusal(400) if request["model"] == "refused" else Reply()


def describe_json(documents):
    """Returns the types, and the fixed words, that the documents have at each path, such as `$.losses[].kind`."""
    types, words = {}, {}
    for path, values in _values_by_path(documents, "$"):
        types[path] = sorted({_TYPE_NAMES[type(value)] for value in values})
        if path.rpartition(".")[2] in WORD_KEYS:
            words[path] = sorted({value for value in values if isinstance(value, str)})
    return {"types": types, "words": words}


def _values_by_path(values, path):
    if not values:
        return
    yield path, values
    arrays = [value for value in values if isinstance(value, list)]
    yield from _values_by_path([element for array in arrays for element in array], f"{path}[]")
    objects = [value for value in values if isinstance(value, dict)]
    if path.endswith(MAPS):
        yield from _values_by_path([value for entry in objects for value in entry.values()], f"{path}.*")
        return
    for key in sorted({key for entry in objects for key in entry}):
        yield from _values_by_path([entry.get(key, _ABSENT) for entry in objects], f"{path}.{key}")


def json_breaks(released, current):
    """Lists what a script written for the `released` description would miss in the `current` one."""
    breaks = []
    for path, types in released["types"].items():
        allowed = {*types, "integer"} if "number" in types else set(types)
        if path not in current["types"]:
            breaks.append(f"{path} is gone")
        elif not allowed.issuperset(current["types"][path]):
            breaks.append(f"{path} was {' or '.join(types)}, and is {' or '.join(current['types'][path])}")
    for path, words in released["words"].items():
        breaks += [f"{path} is never {word}" for word in words if word not in current["words"].get(path, ())]
    return breaks
