"""The log of what the plugin decided at each compaction, and why.

Each decision is a file of its own, named after the time at which its compaction began, because the plugin's JavaScript
writes one too when Python does not answer.
"""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Literal

import msgspec

from inspector.config import Config
from inspector.transcript import live_files
from inspector.transcript.session import Session

_LONGEST_COMPACTION_SECONDS = 30 * 60  # A boundary that comes later than this belongs to another compaction.


class Action(StrEnum):
    """What became of a compaction."""

    PLAN = "plan"  # the user's confirmed plan was applied
    CLEARED = "cleared"  # old tool results were cleared, and nothing was summarised
    SUMMARY = "summary"  # the client's model wrote a summary, and we completed it
    OFFLINE = "offline"  # our offline summary was used
    MODEL_ONLY = "model_only"  # the model's summary stands, because we could not complete it
    NATIVE = "native"  # the client compacted by itself
    SKIPPED = "skipped"  # nothing was compacted


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    """What the plugin did about one compaction. A stored format: see docs/formats.md."""

    version: Literal[1] = 1
    time: float  # when the compaction began, in seconds since the epoch
    trigger: str  # "auto" or "manual"
    action: Action
    reason: str  # whole sentences, as the user was shown them
    before_tokens: int = 0  # 0 if unknown
    after_tokens: int = 0  # an estimate; 0 if unknown
    pins: tuple[int, ...] = ()  # the rounds that later compactions keep too
    is_subagent: bool = False


def record(transcript: Path, decision: Decision, config: Config) -> None:
    """Log a decision, in place of any earlier one about the same compaction. Raises `Refused` if that fails."""
    live_files.save(_folder(transcript, config) / f"{round(decision.time * 1000)}.json", decision)


def logged(transcript: Path, config: Config) -> list[Decision]:
    """Return all of a session's decisions that can be read, the oldest first."""
    decisions = (live_files.load(path, Decision) for path in _folder(transcript, config).glob("*.json"))
    return sorted(filter(None, decisions), key=lambda decision: decision.time)


def by_compaction(session: Session, config: Config) -> dict[int, Decision]:
    """Return the decision behind each compaction that has one, by its index in `session.compactions`."""
    candidates = [
        decision
        for decision in logged(session.path, config)
        if decision.action is not Action.SKIPPED and not decision.is_subagent
    ]
    found = {}
    for index, compaction in enumerate(session.compactions if candidates else ()):
        ended = compaction.entry.time
        earlier = [decision for decision in candidates if decision.time <= ended]
        candidates = candidates[len(earlier) :]
        if earlier and ended - earlier[-1].time <= _LONGEST_COMPACTION_SECONDS:
            found[index] = earlier[-1]
    return found


def reason_at(session: Session, decisions: Mapping[int, Decision], key: int) -> str:
    """Return the reason for the compaction that made the summary with this key or followed this round, or "".

    `decisions` is a result of `by_compaction`.
    """
    summary = next((entry for entry, its_key in session.summaries.items() if its_key == key), None)
    made_it = session.compaction_of(summary) if summary else None
    for index, decision in decisions.items():
        if session.compactions[index] is made_it or session.compactions[index].after_round == key:
            return decision.reason
    return ""


def rounds_before_clearings(session: Session, decisions: Mapping[int, Decision]) -> list[int]:
    """Return the last round before each of these compactions that left no summary."""
    with_summary = {session.compaction_of(entry) for entry in session.summaries if not entry.copy_of}
    compactions = (session.compactions[index] for index in decisions)
    return [compaction.after_round for compaction in compactions if compaction not in with_summary]


def _folder(transcript: Path, config: Config) -> Path:
    return live_files.folder_of(transcript, config) / "decisions"
