"""Prints the surface of release f1337a8 as JSON. It made `f1337a8.json`, which is never made from later code.

    python -m tests.released.record CHECKOUT_OF_F1337A8 > tests/released/f1337a8.json

Flags and config keys are read from that release's own parsers and dataclasses. Exit codes and JSON come from runs.
Use a Python in which that release is installed, because its `--version` reads its own metadata.
"""

import argparse
import dataclasses
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

CLASSES = (
    "inspector.transcript.reader.Reader",
    "inspector.transcript.session.Session",
    "inspector.plan.plan.Plan",
    "inspector.compaction.draft.Draft",
    "inspector.plan.context.Context",
    "inspector.transcript.formats.base.Format",
    "inspector.transcript.formats.base.Serialiser",
    "inspector.errors.Refused",
)
ARITIES = {0: "none", None: "one", "+": "many"}


def describe_parser(command, parser):
    """Yields the command and each of its subcommands, with their flags and the choices of their arguments."""
    flags, choices = {}, {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from describe_parser(f"{command} {name}", subparser)
            continue
        for flag in action.option_strings:
            flags[flag] = ARITIES[action.nargs]
        if action.choices:
            # The key is empty for a positional argument.
            choices["".join(action.option_strings)] = [str(choice) for choice in action.choices]
    yield command, {"flags": flags, "choices": choices}


def config_values(section, prefix=""):
    """Yields each dotted config key with its choices, or else with its default."""
    for field in dataclasses.fields(section):
        value = getattr(section, field.name)
        if dataclasses.is_dataclass(value):
            yield from config_values(value, f"{prefix}{field.name}.")
        elif prefix:
            yield prefix + field.name, list(field.metadata.get("choices", [value]))


def public_attributes(dotted_name):
    module, _, name = dotted_name.rpartition(".")
    owner = getattr(importlib.import_module(module), name)
    return sorted(name for name in {*dir(owner), *owner.__annotations__} if not name.startswith("_"))


def use_empty_home(home):
    os.environ.clear()
    os.environ.update(HOME=str(home), CLAUDE_CONFIG_DIR=str(home / ".claude"), TZ="UTC", PATH="")


def main(checkout):
    sys.path.insert(0, checkout)
    from inspector.cli.main import COMMANDS, _parser
    from inspector.config import Config
    from tests.released import runs

    surface = {"commands": {}, "groups": {}}
    for name, lines in runs.GROUPS.items():
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
            use_empty_home(Path(home))
            surface["groups"][name] = runs.observe(lines, Path(folder))
    for command in ("", *COMMANDS):
        surface["commands"].update(describe_parser(command, _parser(command)[0]))
    surface["csv_header"] = runs.run(["rounds", str(runs.SAMPLES / "single-prompt.jsonl"), "--csv"])[1].split("\n")[0]
    surface["config"] = dict(config_values(Config()))
    surface["classes"] = {name: public_attributes(name) for name in CLASSES}
    print(json.dumps(surface, indent=1))


if __name__ == "__main__":
    main(sys.argv[1])
