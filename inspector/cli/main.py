"""The entry point: picks the command, runs it, and turns a failure into one line and an exit code."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from inspector import low_memory
from inspector.api.settings import load_config
from inspector.cli.advice import describe_with_advice
from inspector.cli.output import flush, prepare_streams, warn
from inspector.errors import Refused


class Command(NamedTuple):
    """A command. Its module in this package has `configure_NAME(parser)` and `run_NAME(arguments, config)`."""

    module: str  # Only the chosen command's module is imported, because status bars call us often.
    about: str


COMMANDS = {
    "list": Command("sessions", "list the sessions on this machine, most recent first"),
    "report": Command("report", "total what all sessions cost, and how much was avoidable"),
    "status": Command("sessions", "show how full a session's context is"),
    "rounds": Command("sessions", "show the size of every round (one request to the model)"),
    "compact": Command("compact", "write a smaller session that the client can resume"),
    "restore": Command("recover", "bring back rounds that a compaction removed"),
    "undo": Command("recover", "take back inspector's last write to a session"),
    "check": Command("recover", "look for damage that could keep a session from resuming"),
    "repair": Command("recover", "write a mended copy of a damaged session"),
    "explain": Command("explain", "say why a session filled up, and which costs were avoidable"),
    "search": Command("search", "find text in one session or in all, compacted rounds included"),
    "secrets": Command("secrets", "list the likely keys and passwords in a session, masked"),
    "show": Command("contents", "print rounds in full, even after they were compacted"),
    "forgot": Command("contents", "list what an earlier compaction lost"),
    "compare": Command("contents", "show what each compaction strategy would keep and cost"),
    "export": Command("export", "write the conversation, or the chart and findings, as a file"),
    "memory": Command("memory", "store and find short facts that outlive a session"),
    "simulate": Command("simulate", "show what other compaction policies would have done"),
    "install": Command("plugin", "add the plugin that takes over compactions inside Claude Code"),
    "uninstall": Command("plugin", "remove the plugin from Claude Code"),
    "replay": Command("app", "play a session in the app as if it were running now"),
    "demo": Command("app", "play short scenes that show how compaction works"),
}
_OBJECTS_BETWEEN_COLLECTIONS = 400_000
_EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 130, 141


def main(words: Sequence[str]) -> int:
    """Run the command line `words`, which leaves out the program's name, and return the exit code."""
    try:
        try:
            arguments = _parse(words)
            config = load_config().with_window(getattr(arguments, "window", None))
            exit_code: int = arguments.run(arguments, config)
        except Exception as error:
            if low_memory.is_shortage(error):
                raise MemoryError from error
            raise
        finally:
            flush()
    except BrokenPipeError:
        return _EXIT_BROKEN_PIPE
    except (Refused, OSError, MemoryError) as error:
        warn(f"inspector: {describe_with_advice(error)}")
        return error.exit_code if isinstance(error, Refused) else 1
    return exit_code


def _parse(words: Sequence[str]) -> argparse.Namespace:
    """Parse the words for the command that the first one names. Without a command, they are for the app."""
    if words and words[0] in COMMANDS:
        name, words = words[0], words[1:]
        module_name, about = COMMANDS[name]
        parser = argparse.ArgumentParser(prog=f"inspector {name}", description=f"{about[0].upper()}{about[1:]}.")
    else:
        name = module_name = "app"
        parser = argparse.ArgumentParser(
            prog="inspector",
            usage="inspector [SESSION or FOLDER] [--window N]\n       inspector COMMAND [--help] ...",
            description="Chart, debug and compact long Claude Code sessions.\nWith no command, it opens the app.",
            epilog="commands:\n" + "\n".join(f"  {word:<10}{command.about}" for word, command in COMMANDS.items()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    module = importlib.import_module(f"inspector.cli.{module_name}")
    getattr(module, f"configure_{name}")(parser)
    parser.set_defaults(run=getattr(module, f"run_{name}"))
    return parser.parse_args(words)


def run() -> NoReturn:
    """Run `inspector` as a program, and exit."""
    # A transcript's index is very many objects and no garbage. At the usual thresholds, the garbage collector takes a
    # quarter of the time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    low_memory.share_one_heap()
    prepare_streams()
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(_EXIT_INTERRUPTED)
    finally:
        gc.freeze()  # This spares a last collection on the way out.
