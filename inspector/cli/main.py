"""Picks the command, and turns failures into one line and an exit code."""

import argparse
import gc
import importlib
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from inspector.cli.output import flush, warn
from inspector.config import load_config
from inspector.errors import Refused, describe_error

# Only the chosen command's module is imported: status bars call us often.
COMMANDS = {
    "list": ("sessions", "the sessions on this machine, most recent first"),
    "status": ("sessions", "how full a session's context is"),
    "rounds": ("sessions", "the tokens of every round"),
    "compact": ("compact", "write a smaller session that resumes"),
    "restore": ("recover", "bring back rounds that a compaction removed"),
    "undo": ("recover", "take back our last write"),
    "check": ("recover", "find damage"),
    "repair": ("recover", "write a mended copy"),
    "explain": ("explain", "where the tokens went, and what went wrong"),
    "search": ("explain", "find text, in the history too"),
    "forgot": ("explain", "what an earlier compaction lost"),
    "compare": ("explain", "every strategy, side by side"),
    "export": ("explain", "the chart and findings as HTML or SVG"),
    "memory": ("memory", "facts that outlive a session"),
    "simulate": ("simulate", "replay a session under other policies"),
    "replay": ("app", "play a transcript as if it were live"),
    "demo": ("app", "short scenes that show how compaction works"),
}
_OBJECTS_BETWEEN_COLLECTIONS = 400_000
_INTERRUPTED, _BROKEN_PIPE = 130, 141
_FRAMES = 5_000  # enough to copy and redact a record that is nested as deeply as the reader allows


def main(words: Sequence[str]) -> int:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    try:
        try:
            parser, name = _parser(words[0] if words else "")
            arguments = parser.parse_args(words[1:] if name in COMMANDS else words)
            code: int = arguments.handler(arguments, load_config().with_window(getattr(arguments, "window", None)))
        finally:
            flush()
    except BrokenPipeError:
        return _BROKEN_PIPE
    except (Refused, OSError, MemoryError) as error:
        warn(f"inspector: {' '.join(describe_error(error).splitlines())}")
        return error.exit_code if isinstance(error, Refused) else 1
    return code


def _parser(word: str) -> tuple[argparse.ArgumentParser, str]:
    if word in COMMANDS:
        name, (group, about) = word, COMMANDS[word]
        parser = argparse.ArgumentParser(prog=f"inspector {name}", description=f"{about[0].upper()}{about[1:]}.")
    else:
        name, group = "app", "app"
        parser = argparse.ArgumentParser(
            prog="inspector",
            usage="inspector [SESSION or FOLDER] [--window N]\n       inspector COMMAND [--help] ...",
            description="Chart, debug and compact long Claude Code sessions. With no command, it opens the app.",
            epilog="commands:\n" + "\n".join(f"  {each:<10}{about}" for each, (_, about) in COMMANDS.items()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    module = importlib.import_module(f"inspector.cli.{group}")
    getattr(module, f"configure_{name}")(parser)
    parser.set_defaults(handler=getattr(module, "list_sessions" if name == "list" else name))
    return parser, name


def run() -> NoReturn:
    # An index is very many objects and no garbage: at the usual thresholds, collecting takes a quarter of the time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # Nor need it be collected on the way out.
