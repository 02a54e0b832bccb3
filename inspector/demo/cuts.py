"""Scenes on where to cut."""

from inspector.analysis.compare import next_cost
from inspector.analysis.labels import block_label
from inspector.demo.scene import Beat, Planner, Stage, planner, table
from inspector.integrity.check import find_faults
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.plan.predict import predict
from inspector.text import abbreviate, count_of, format_dollars, one_line
from inspector.transcript.model import BlockKind
from inspector.transcript.reader import open_session

_LABEL_WIDTH = 36


def _splitting(key: int, direction: Direction) -> Planner:
    return planner(lambda context, _: edits.split(edits.keep_all(context), context, key, direction))


def split(stage: Stage) -> list[Beat]:
    at, key = stage.rounds * 2 // 3, stage.rounds // 3
    workspace = stage.at(at)
    up_to, onwards = _splitting(key, Direction.UP_TO), _splitting(key, Direction.FROM)
    first, second = (predict(plan(workspace), workspace.context) for plan in (up_to, onwards))
    costs = [format_dollars(next_cost(workspace, each.after, each.cached)) for each in (first, second)]
    lines = table(
        [
            ("", "up to", "from"),
            ("~tokens after", first.after, second.after),
            ("~still cached", max(first.cached, workspace.context.overhead), second.cached),
            ("~next request", *costs),
        ]
    )
    captions = (
        f"One prompt, {at} rounds, {abbreviate(first.before)} tokens. There is no second prompt to cut at, "
        "so we cut between rounds, in either direction.",
        f"Up to round {key}: the old part is summarised and recent work stays. The cache matches from the start only, "
        "so the conversation's cache is lost.",
        f"From round {key}: the start stays and the rest is summarised. The first ~{abbreviate(second.cached)} tokens "
        "are unchanged, and still cached.",
        f"The next request costs ~{costs[0]} after up-to, ~{costs[1]} after from. "
        "Use up-to to carry on, and from to fold away a detour.",
    )
    return [
        Beat(at, captions[0], "start"),
        Beat(at, captions[1], Direction.UP_TO, plan=up_to),
        Beat(at, captions[2], Direction.FROM, plan=onwards),
        Beat(at, captions[3], "comparison", plan=onwards, lines=lines),
    ]


def pairs(stage: Stage) -> list[Beat]:
    rounds = stage.workspace.session.rounds
    parallel = next(each for each in rounds[len(rounds) // 6 :] if len(each.reply.results) > 1)
    key, at = parallel.number, len(rounds) // 3
    workspace = stage.at(at)
    session, blocks = workspace.session, workspace.session.item(key).blocks
    paired = [block for block in blocks if block.kind in (BlockKind.CALL, BlockKind.RESULT)]
    listing = table(
        (one_line(f"{each.kind:6} {block_label(each)}", _LABEL_WIDTH), each.call_id[-6:]) for each in paired
    )

    careless = stage.config.home / "cut-by-message.jsonl"
    careless.write_bytes(session.path.read_bytes()[parallel.reply.results[0].offset :])
    faults = [fault for fault in find_faults(open_session(careless)) if fault.severity == "error"]

    up_to = _splitting(key, Direction.UP_TO)
    kept = [block for number in up_to(workspace).kept for block in session.item(number).blocks]
    calls, results = (
        {each.call_id for each in kept if each.kind is kind} for kind in (BlockKind.CALL, BlockKind.RESULT)
    )
    captions = (
        f"Round {key} makes {count_of(len(parallel.reply.results), 'tool call')} at once. "
        "The results come in the next message, each naming its call by id.",
        f"Keep just the latest messages, and the cut can fall inside round {key}. Its results then answer no call, "
        "which the API refuses.",
        f"A cut between rounds cannot do that. From round {key} on, {count_of(len(calls), 'call')} and "
        f"{count_of(len(results), 'result')} are kept, with {len(calls ^ results)} unpaired.",
    )
    return [
        Beat(key, captions[0], "pair", lines=listing),
        Beat(at, captions[1], "fault", lines=("check finds:", *(f"line {f.line}: {f.kind}" for f in faults))),
        Beat(at, captions[2], Direction.UP_TO, plan=up_to),
    ]
