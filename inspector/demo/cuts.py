"""The demos of where to cut a conversation, so as to summarise one side of the cut.

Each function returns the *beats* of one demo: a caption, the round at which the player shows it, and what to draw
beside it. A *round* is one API request with its reply and the results of its tool calls.
"""

from inspector.analysis.labels import block_label
from inspector.analysis.request_cost import next_request_cost
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.demo.scene import Beat
from inspector.demo.stage import PlanMaker, Stage, plan_maker, previewed
from inspector.demo.tables import table
from inspector.integrity.check import find_faults
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.edits import Direction
from inspector.plan.plan import Plan
from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.text import one_line
from inspector.transcript.model import Block, BlockKind, Round
from inspector.transcript.reader import open_session

_LABEL_CHARS = 36
_CALL_ID_CHARS = 6


def split(stage: Stage) -> list[Beat]:
    """Compare summarising up to a round with summarising from it on, and what each does to the API's prompt cache."""
    now, cut = stage.last_round * 2 // 3, stage.last_round // 3
    workspace = stage.played_to(now)
    plan_up_to, plan_from = split_at(cut, Direction.UP_TO), split_at(cut, Direction.FROM)
    up_to = previewed(workspace, plan_up_to(workspace))
    onwards = previewed(workspace, plan_from(workspace))
    up_to_cost = format_dollars(next_request_cost(workspace, up_to.after, up_to.cached))
    onwards_cost = format_dollars(next_request_cost(workspace, onwards.after, onwards.cached))
    comparison = [
        ("", "up to", "from"),
        ("~tokens after", up_to.after, onwards.after),
        ("~still cached", max(up_to.cached, workspace.context.overhead), onwards.cached),
        ("~next request", up_to_cost, onwards_cost),
    ]
    return [
        Beat(now, f"One prompt, {now} rounds, {abbreviate(up_to.before)} tokens. Cut between any two rounds.", "start"),
        Beat(
            now,
            f"Up to: summarise 1–{cut - 1}, keep {cut}–{now}. The conversation's cache is lost.",
            Direction.UP_TO,
            plan=plan_up_to,
        ),
        Beat(
            now,
            f"From: keep 1–{cut - 1}, summarise {cut}–{now}. The first ~{abbreviate(onwards.cached)} stay cached.",
            Direction.FROM,
            plan=plan_from,
        ),
        Beat(
            now,
            f"Up to carries on, for ~{up_to_cost}. From folds away a detour, for ~{onwards_cost}.",
            "comparison",
            plan=plan_from,
            lines=table(comparison),
        ),
    ]


def pairs(stage: Stage) -> list[Beat]:
    """Show that a cut between messages can part a tool call from its result, and that a cut between rounds cannot."""
    rounds = stage.workspace.session.rounds
    parallel = next(round_ for round_ in rounds[len(rounds) // 6 :] if len(round_.reply.results) > 1)
    now, cut = len(rounds) // 3, parallel.number
    workspace = stage.played_to(now)
    plan_up_to = split_at(cut, Direction.UP_TO)
    kept = [block for key in plan_up_to(workspace).kept for block in workspace.session.item(key).blocks]
    calls = {block.call_id for block in kept if block.kind is BlockKind.CALL}
    results = {block.call_id for block in kept if block.kind is BlockKind.RESULT}
    return [
        Beat(
            cut,
            f"Round {cut} makes {count_of(len(parallel.reply.results), 'tool call')}. "
            "Each result names its call by id.",
            "pair",
            lines=_calls_and_results(workspace.session.item(cut).blocks),
        ),
        Beat(
            now,
            f"Cut inside round {cut}, and its results answer no call. The API refuses that.",
            "fault",
            lines=("check finds:", *_errors_of_a_cut_inside(parallel, workspace)),
        ),
        Beat(
            now,
            f"Cut before round {cut}: {count_of(len(calls), 'call')} and {count_of(len(results), 'result')} stay, "
            f"with {len(calls ^ results)} unpaired.",
            Direction.UP_TO,
            plan=plan_up_to,
        ),
    ]


def split_at(number: int, direction: Direction) -> PlanMaker:
    """Return the maker of the plan that summarises one side of a cut just before this round."""

    def strategy(context: Context, config: Config) -> Plan:
        return edits.split(edits.keep_all(context), context, number, direction)

    return plan_maker(strategy)


def _calls_and_results(blocks: list[Block]) -> tuple[str, ...]:
    return table(
        (one_line(f"{block.kind} {block_label(block)}", _LABEL_CHARS), block.call_id[-_CALL_ID_CHARS:])
        for block in blocks
        if block.kind in (BlockKind.CALL, BlockKind.RESULT)
    )


def _errors_of_a_cut_inside(round_: Round, workspace: Workspace) -> list[str]:
    """Write a copy of the transcript that starts at the round's first result, and list the errors in that copy."""
    copy = workspace.config.home / "cut-by-message.jsonl"
    with workspace.session.storage.open() as contents:
        copy.write_bytes(b"".join(contents.lines(round_.reply.results[0].offset)))
    faults = find_faults(open_session(copy))
    return [f"line {fault.line}: {fault.kind}" for fault in faults if fault.severity == "error"]
