"""The end of `compact` and `restore`: write the draft, or only report it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from inspector.cli import options
from inspector.cli.output import say, say_json, warn
from inspector.compaction.cautions import cautions
from inspector.compaction.draft import Draft
from inspector.compaction.write import write_draft
from inspector.plan.predict import describe_plan
from inspector.text import count_of, format_tokens, one_line

_MOST_LOSSES_SHOWN = 10


def add_destination(parser: ArgumentParser, in_place: bool) -> None:
    group = parser.add_argument_group("where (default: a new session that the client finds)")
    place = group.add_mutually_exclusive_group()
    place.add_argument("--output", type=Path, metavar="F", help="write this new file")
    if in_place:
        place.add_argument("--in-place", action="store_true", help="append to the session, which keeps its id")
    group.add_argument("--dry-run", action="store_true", help="write no transcript")
    parser.set_defaults(in_place=False)
    options.add_window(parser)
    options.add_json(parser)


def finish(draft: Draft, arguments: Namespace, operation: str, more: Mapping[str, object]) -> int:
    lost = draft.losses  # Before the write, so that no failure can follow it.
    written = None if arguments.dry_run else write_draft(draft, arguments.output, arguments.in_place, operation)
    draft = written.draft if written else draft
    prediction, plan = draft.prediction, draft.plan
    for notice in written.notices if written else cautions(draft):
        warn(notice)
    if arguments.json:
        say_json(
            {
                "output": str(written.path) if written else None,
                "session_id": written.session_id if written else None,
                "before_tokens": prediction.before,
                "after_tokens": prediction.after,
                "summary": draft.text,
                "losses": [{"kind": loss.kind, "text": loss.text, "round": loss.round} for loss in lost],
                "plan": describe_plan(plan, draft.workspace.context),
                "reasons": plan.reasons,
                "cached_tokens": prediction.cached,
                "resume": written.command if written else None,
                **more,
            }
        )
        for reason in plan.reasons:
            warn(reason)
        return 0
    if draft.text and not written:
        say(draft.text + "\n")
    say("\n".join([f"Plan: {describe_plan(plan, draft.workspace.context)}.", *plan.reasons]))
    before = format_tokens(prediction.before, draft.workspace.status.measured)
    say(f"{before} → ~{prediction.after:,} tokens ({prediction.change}); cache: {prediction.cache}")
    if lost:
        say(f"Not carried over, {count_of(len(lost), 'thing')}, most likely to be needed first:")
        for loss in lost[:_MOST_LOSSES_SHOWN]:
            say(f"  round {loss.round}, {loss.kind}: {one_line(loss.text, 90)}")
    say(f"Wrote {written.path}\nResume it with:\n  {written.command}" if written else "Dry run: nothing was written.")
    return 0
