"""Finds the stretches of rounds (API requests with their results) in which one tool failed again and again."""

from typing import NamedTuple

from inspector.transcript.model import BlockKind, Round
from inspector.transcript.session import Session

ROUNDS_IN_A_FAILING_LOOP = 3
_RESULT = BlockKind.RESULT


class FailingLoop(NamedTuple):
    """Rounds that follow one another, and in which every call was to one tool and failed."""

    tool: str
    rounds: list[int]


def failing_loops(session: Session) -> list[FailingLoop]:
    """Return the loops in the order of the file. A call that the user refused with a reason is no failure."""
    runs: list[FailingLoop] = []
    for round_ in session.rounds:
        if tool := _failing_tool(round_):
            if not runs or runs[-1].tool != tool or runs[-1].rounds[-1] != session.round_before(round_.number):
                runs.append(FailingLoop(tool, []))
            runs[-1].rounds.append(round_.number)
    return [run for run in runs if len(run.rounds) >= ROUNDS_IN_A_FAILING_LOOP]


def _failing_tool(round_: Round) -> str:
    """Return the tool's name if the round called only one tool and each call failed, or else ""."""
    tool = ""
    for entry in round_.reply.results:
        for block in entry.blocks:
            if block.kind is _RESULT:
                if not block.error or block.refusal or tool not in ("", block.tool):
                    return ""
                tool = block.tool
    return tool
