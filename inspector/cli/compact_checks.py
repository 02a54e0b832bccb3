"""Options of `compact` that contradict each other, or turn out to do nothing."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from inspector.cli.output import warn
from inspector.compaction.draft import Draft
from inspector.compaction.redactions import require_found
from inspector.errors import BadInput, NothingToDo
from inspector.plan.predict import block_at, predict
from inspector.transcript.write_spec import AdditionKind

_WHAT = (
    *("all", "up_to", "from_round", "strategy", "target", "plan", "range", "drop"),
    *("clear_tool_results", "clear_tool", "clear_images", "redact"),
)


def usage(arguments: Namespace, summarizer: str) -> None:
    if all(getattr(arguments, name) is None or getattr(arguments, name) is False for name in _WHAT):
        raise BadInput("say what to compact: --all, --up-to N, --from N, --target TOKENS or another in --help")
    if arguments.notes and not (arguments.strategy == "session-memory" or arguments.plan):
        raise BadInput("--notes goes with --strategy session-memory, or with a plan that it made")
    if arguments.notes and (arguments.summary_file or arguments.summarizer not in (None, "offline")):
        raise BadInput("--notes stand in for a summary, so they go with neither --summary-file nor a model")
    if arguments.model and (summarizer == "offline" or arguments.summary_file):
        raise BadInput("--model goes with --summarizer api or claude")


def redactions(draft: Draft) -> None:
    """A text that is nowhere is a warning beside other work, and a refusal alone."""
    plan, absent = draft.plan, list[NothingToDo]()
    for text in plan.redactions:
        try:
            require_found(draft.workspace, text)
        except NothingToDo as nowhere:
            absent.append(nowhere)
    if (
        len(absent) == len(plan.redactions) > 0
        and not predict(replace(plan, redactions=()), draft.workspace.context).changes
    ):
        raise NothingToDo(f"nothing to do: {absent[0]}")
    for each in absent:
        warn(f"Warning: {each}.")


def without_effect(draft: Draft, arguments: Namespace) -> Iterator[str]:
    plan, context = draft.plan, draft.workspace.context
    if not plan.summarised:
        given = filter(None, (arguments.summary_file, arguments.notes, arguments.model or arguments.summarizer))
        yield from (f"the plan summarises nothing, so {each} is not used" for each in given if each != "offline")
    if arguments.instructions and (arguments.summary_file or not plan.summarised):
        yield "no summary is written for you, so --instructions is not used"
    if arguments.keep_recent is not None and not plan.applied:
        yield "the plan clears no result, so --keep-recent is not used"
    if arguments.clear_tool:
        cleared = {block_at(context.sized(each.key), each.ref)[0].tool.casefold() for each in plan.applied}
        unused = (name for name in arguments.clear_tool if name.casefold() not in cleared)
        yield from (f"the kept rounds have no result of {name} to clear" for name in unused)
    added = {each.kind for each in plan.inserts}
    if arguments.memories and AdditionKind.MEMORIES not in added:
        yield "no stored memory bears on the latest messages, so none is added"
    if arguments.restore_files and AdditionKind.FILE not in added:
        yield "no file is known as it now stands and missing from the kept rounds, so none is put back"
