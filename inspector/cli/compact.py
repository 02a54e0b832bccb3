"""`compact`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from inspector import files
from inspector.analysis.compare import strategy_plan
from inspector.cli import compact_checks as checks
from inspector.cli import options
from inspector.cli.output import warn
from inspector.cli.writing import add_destination, finish
from inspector.compaction import extras
from inspector.compaction.draft import Draft, offline_draft, request_for
from inspector.compaction.fit import fit_to_target
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.strategies.layers import is_bulky
from inspector.compaction.workspace import Workspace
from inspector.compaction.write import check_writable
from inspector.config import SUMMARIZERS, Config
from inspector.errors import BadInput, NothingToDo, Refused
from inspector.plan import edits, plan_file
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate, Plan
from inspector.summary.request import JobControl
from inspector.summary.summarisers import SUMMARISERS
from inspector.text import format_dollars, format_rounds
from inspector.transcript.destination import serialiser_for
from inspector.transcript.discovery import locate


def configure_compact(parser: ArgumentParser) -> None:
    options.add_session(parser)
    number, span = options.round_number, options.round_range
    what = parser.add_argument_group("what, one of").add_mutually_exclusive_group()
    what.add_argument("--all", action="store_true", help="summarise everything")
    what.add_argument("--up-to", type=number, metavar="N", help="summarise the live rounds before N")
    what.add_argument("--from", type=number, metavar="N", dest="from_round", help="summarise N and after")
    what.add_argument("--strategy", choices=STRATEGIES, metavar="NAME", help=", ".join(STRATEGIES))
    what.add_argument("--target", type=options.tokens, metavar="TOKENS", help="get under this size, losing least")
    what.add_argument("--plan", type=Path, metavar="F", help="apply a saved plan")
    more = parser.add_argument_group("what, alone or combined")
    more.add_argument("--range", type=span, action="append", metavar="A:B", help="summarise these rounds")
    more.add_argument("--drop", type=span, action="append", metavar="A:B", help="leave these rounds out")
    more.add_argument("--clear-tool-results", action="store_true", help="clear old results of bulky tools")
    more.add_argument("--keep-recent", type=options.whole, metavar="K", help="but for the latest K (5)")
    more.add_argument("--clear-tool", action="append", metavar="TOOL", help="clear every result of this tool")
    more.add_argument("--clear-images", action="store_true", help="clear every image")
    more.add_argument("--redact", action="append", metavar="TEXT", help="take this text out everywhere")
    how = parser.add_argument_group("how")
    summary = how.add_mutually_exclusive_group()
    summary.add_argument("--summarizer", choices=SUMMARIZERS, help="default: offline, which sends nothing")
    summary.add_argument("--summary-file", type=Path, metavar="F", help="your own summary, used as it is")
    how.add_argument("--instructions", default="", metavar="TEXT", help="what the summary should dwell on")
    how.add_argument("--model", default="", help="for a model summariser (default: the session's)")
    how.add_argument("--notes", type=Path, metavar="F", help="notes for --strategy session-memory, or its plan")
    how.add_argument("--pin", type=number, action="extend", nargs="+", metavar="N", help="keep this round verbatim")
    how.add_argument("--restore-files", type=options.whole, default=0, metavar="K", help="put the latest K files back")
    how.add_argument("--memories", action="store_true", help="put relevant memories ahead of the conversation")
    how.add_argument("--exact", action="store_true", help="also count the result with the API, which sends it")
    how.add_argument("--save-plan", type=Path, metavar="F", help="also save the plan")
    add_destination(parser, in_place=True)


def compact(arguments: Namespace, config: Config) -> int:
    summarizer = arguments.summarizer or config.summary.summarizer
    checks.usage(arguments, summarizer)
    if arguments.keep_recent is not None:
        config = replace(config, microcompact=replace(config.microcompact, keep_recent=arguments.keep_recent))
    own_summary = files.read_text(arguments.summary_file) if arguments.summary_file else ""
    if arguments.summary_file and not own_summary.strip():
        raise BadInput(f"{arguments.summary_file} is empty")
    workspace = Workspace.open(locate(arguments.session, config), config)
    serialiser_for(workspace.session)
    if not workspace.context.items and not arguments.plan:
        raise NothingToDo("nothing to do: the session has no live round")
    draft = _draft(workspace, arguments, own_summary)
    checks.redactions(draft)
    check_writable(draft, arguments.in_place)
    for idle in checks.without_effect(draft, arguments):
        warn(f"Warning: {idle}.")
    if arguments.output and not arguments.dry_run:
        files.refuse_existing(arguments.output)
    if not draft.plan.summarised or summarizer == "offline" or own_summary or arguments.notes:
        return _conclude(draft, arguments, bool(own_summary or arguments.notes or arguments.instructions))
    if arguments.exact:
        extras.check_countable(workspace)
    draft = _by_model(draft, summarizer, arguments)
    try:
        return _conclude(draft, arguments, True)
    except (Refused, OSError):
        from inspector.api.saved_drafts import keep_text

        warn(f"The summary that you paid for is kept: --summary-file {keep_text(draft.text, config)}")
        raise


def _conclude(draft: Draft, arguments: Namespace, special_summary: bool) -> int:
    if arguments.save_plan:
        plan_file.save(draft.plan, arguments.save_plan)
        if draft.plan.redactions:
            warn(f"Warning: {arguments.save_plan} holds the text that it redacts.")
        if draft.plan.summarised and special_summary:
            warn("A saved plan holds no summary: give --plan the same options for it again.")
    more = {"exact_tokens": extras.exact_size(draft)} if arguments.exact else {}
    if more:
        warn(f"The API counts {more['exact_tokens']:,} tokens of messages; the system prompt and tools come on top.")
    return finish(draft, arguments, "compact", more)


def _draft(workspace: Workspace, arguments: Namespace, own_summary: str) -> Draft:
    plan, notes = _first_plan(workspace, arguments)
    plan = _by_hand(plan, workspace, arguments)
    if arguments.memories:
        plan = extras.with_memories(workspace, plan)
    if arguments.target is not None:
        return fit_to_target(
            workspace, arguments.target, plan, own_summary, arguments.restore_files, arguments.instructions
        )
    if arguments.restore_files:
        plan = extras.with_files(workspace, plan, arguments.restore_files)
    if own_summary:
        return Draft(workspace, plan, own_summary)
    return offline_draft(workspace, plan, arguments.instructions, notes)


def _first_plan(workspace: Workspace, arguments: Namespace) -> tuple[Plan, str]:
    context = workspace.context
    plan = edits.keep_all(context)
    if arguments.strategy:
        return strategy_plan(workspace, arguments.strategy, arguments.notes)
    if arguments.all:
        plan = edits.mark(plan, context, context.keys, Fate.SUMMARISE)
    elif arguments.up_to:
        plan = edits.split(plan, context, arguments.up_to, Direction.UP_TO)
    elif arguments.from_round:
        plan = edits.split(plan, context, arguments.from_round, Direction.FROM)
    elif arguments.plan:
        plan = plan_file.load(arguments.plan)
        if arguments.in_place and plan.basis != context.basis:
            raise edits.stale(workspace.session.path)
        plan, arrived = edits.catch_up(plan, context)
        plan_file.validate(plan, context)
        if arrived:
            warn(f"Keeping what arrived after the plan was saved: round {format_rounds(arrived)}.")
    return plan, files.read_text(arguments.notes) if arguments.notes else ""


def _by_hand(plan: Plan, workspace: Workspace, arguments: Namespace) -> Plan:
    context = workspace.context
    for ranges, fate in ((arguments.range, Fate.SUMMARISE), (arguments.drop, Fate.DROP)):
        for first, last in ranges or ():
            plan = edits.mark(plan, context, edits.between(context, first, last), fate)
    for number in arguments.pin or ():
        edits.position_of(context, number)
        plan = edits.pin(plan, context, [number])
    if arguments.clear_tool_results:
        plan = edits.substitute(plan, edits.clearings(context, is_bulky, workspace.config.microcompact.keep_recent))
    if arguments.clear_images:
        plan = edits.substitute(plan, edits.image_clearings(context))
    if tools := {name.casefold() for name in arguments.clear_tool or ()}:
        plan = edits.substitute(plan, edits.clearings(context, lambda block: block.tool.casefold() in tools))
    for secret in arguments.redact or ():
        plan = edits.redact(plan, secret)
    return plan


def _by_model(draft: Draft, name: str, arguments: Namespace) -> Draft:
    summariser = SUMMARISERS[name]
    request = request_for(draft.workspace, draft.plan, arguments.instructions)
    request = replace(request, model=arguments.model, control=JobControl(on_status=warn))
    if disclosure := summariser.disclose(request):
        warn(disclosure.text)
    made = summariser.summarise(request)
    warn(f"The summary cost {format_dollars(made.cost_usd) or 'an unknown amount'}. {made.warning}".strip())
    draft = replace(draft, summary=made.summary)
    if arguments.target is not None and draft.prediction.after > arguments.target:
        warn(f"Warning: with the model's summary the result is over the target, at ~{draft.prediction.after:,} tokens.")
    return draft
