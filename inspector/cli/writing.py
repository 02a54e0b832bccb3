"""What the commands `compact` and `restore` share: the flags that say where to write, and the report afterwards."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.cli import options
from inspector.cli.output import say, say_json, warn
from inspector.quantities import count_of, format_tokens
from inspector.text import one_line, place_of

if TYPE_CHECKING:
    from inspector.api import WriteResult

_MOST_LOSSES_SHOWN = 10


def add_destination(parser: ArgumentParser, allow_in_place: bool) -> None:
    group = parser.add_argument_group("where to write (default: a new session in the client's own folder)")
    place = group.add_mutually_exclusive_group()
    place.add_argument("--output", type=Path, metavar="F", help="write this new file")
    if allow_in_place:
        place.add_argument("--in-place", action="store_true", help="append to the session, which keeps its id")
        place.add_argument(
            "--running", action="store_true", help="compact the session while Claude Code runs it; needs the plugin"
        )
    group.add_argument("--dry-run", action="store_true", help="print what would be written, and write no session")
    options.add_window(parser)
    options.add_json(parser)


def say_write_result(result: "WriteResult", as_json: bool) -> None:
    """Print what was written. After a dry run, which has no output file, the summary is printed too."""
    if as_json:
        say_json(result)
        for reason in result.reasons:
            warn(reason)
        return
    if result.summary and not (result.output or result.waiting):
        say(result.summary + "\n")
    say("\n".join([f"Plan: {result.plan}.", *result.reasons]))
    before = format_tokens(result.before_tokens, result.before_measured)
    cache = f"~{result.cached_tokens:,} tokens stay cached" if result.cached_tokens else "the prompt cache is rebuilt"
    if result.cached_tokens and result.cache_expired:
        cache = f"~{result.cached_tokens:,} tokens would stay cached, but the cache has expired"
    say(f"{before} → ~{result.after_tokens:,} tokens ({result.change}); {cache}")
    if result.losses:
        say("Lost, most important first:")
        for loss in result.losses[:_MOST_LOSSES_SHOWN]:
            place = place_of(loss.round, loss.session).strip("()") if loss.count == 1 else ""
            say(f"  {', '.join(filter(None, [place, loss.kind]))}: {one_line(loss.text, 100)}")
        if more := sum(loss.count for loss in result.losses[_MOST_LOSSES_SHOWN:]):
            say(f"  and {count_of(more, 'more thing')}, which --json lists")
    if result.output:
        say(f"Wrote {result.output}\nResume it with:\n  {result.resume}")
        if result.resume_in_client:
            say(f"Or, in the client that has the old session open, type:\n  {result.resume_in_client}")
    elif result.waiting:
        say("The running session applies this plan when its turn ends.")
    else:
        say("Dry run: nothing was written.")
