"""What to compact and how: the options of one compaction, checked for contradictions."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from inspector.errors import BadInput
from inspector.plan.plan import Plan

OFFLINE_SUMMARISER = "offline"  # It sends nothing, and writes the first summary of every draft.


def refuse_unused_model(model: str) -> None:
    """Raise `BadInput` if a model is named, for work that no model will do."""
    if model:
        raise BadInput("a model is named, but no model summariser is chosen", code="model_unused")


class CompactOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of one compaction. Rounds are numbered from 1, and ranges include both ends.

    Raises `BadInput` if the options contradict each other or ask for nothing.
    """

    # The starting point. At most one of these may be given.
    all: bool = False  # summarise everything
    up_to: int | None = None  # summarise the live rounds before this one
    from_round: int | None = None  # summarise this round and those after it
    strategy: str | None = None  # the name of a strategy
    target: int | None = None  # get under this many tokens, losing least
    target_share: float | None = None  # the same, with the target as a share of the present size, from 0 to 1
    plan: Plan | Path | str | None = None  # a plan, or the path of a saved one

    # Changes that work alone, or on top of the starting point.
    keep_turns: int | None = None  # keep the last turns word for word; alone, summarise all that precedes them
    ranges: Sequence[tuple[int, int]] = ()  # summarise these rounds
    drops: Sequence[tuple[int, int]] = ()  # leave these rounds out
    clear_tool_results: bool = False  # clear the old results of bulky tools
    clear_tools: Sequence[str] = ()  # clear every result of these tools
    clear_images: bool = False
    redact: Sequence[str] = ()  # take these texts out everywhere
    redact_secrets: bool = False  # take out every likely secret that `OpenSession.secrets` finds

    keep_recent: int | None = None  # how many of the latest results are never cleared; by default, as configured
    pins: Sequence[int] = ()  # keep these rounds word for word
    restore_files: int = 0  # put this many of the latest files back
    memories: bool = False  # put relevant memories ahead of the conversation

    summarizer: str | None = None  # the name of a summariser; by default, the configured one
    model: str = ""  # for a model summariser; by default, the configured model or else the session's
    instructions: str = ""  # what the summary should dwell on
    summary: str | None = None  # your own summary, used as it is
    notes: str | None = None  # notes that stand in for the summary, with a strategy that uses notes or with a plan

    def __post_init__(self) -> None:
        self._check_values()
        self._check_combination()

    @property
    def removes_something(self) -> bool:
        """Whether any option but `keep_turns` and the redactions says what to take out."""
        changes = (self.ranges, self.drops, self.clear_tool_results, self.clear_tools, self.clear_images)
        return self._count_starting_points() > 0 or any(changes)

    def _count_starting_points(self) -> int:
        choices = (
            self.all or None,
            self.up_to,
            self.from_round,
            self.strategy,
            self.target,
            self.target_share,
            self.plan,
        )
        return sum(choice is not None for choice in choices)

    def _check_values(self) -> None:
        for name in ("redact", "clear_tools"):
            if isinstance(getattr(self, name), str):  # It would be taken letter by letter.
                raise BadInput(f"{name} takes a list of texts, not one text")
        round_numbers = [self.up_to, self.from_round, *self.pins]
        for first, last in (*self.ranges, *self.drops):
            if first > last:
                raise BadInput(f"the range from round {first} to round {last} runs backwards")
            round_numbers.append(first)
        if any(number is not None and number < 1 for number in round_numbers):
            raise BadInput("rounds are numbered from 1")
        for name in ("target", "keep_recent", "restore_files"):
            if (getattr(self, name) or 0) < 0:
                raise BadInput(f"{name} cannot be negative")
        if self.keep_turns is not None and self.keep_turns < 1:
            raise BadInput("keep_turns must be 1 or more")
        if self.target_share is not None and not 0 < self.target_share <= 1:
            raise BadInput("target_share must be above 0 and at most 1")
        if self.summary is not None and not self.summary.strip():
            raise BadInput("your own summary is empty", code="summary_empty")

    def _check_combination(self) -> None:
        if self._count_starting_points() > 1:
            raise BadInput("give only one of all, up_to, from_round, strategy, target, target_share and plan")
        if not (self.removes_something or self.redact or self.redact_secrets or self.keep_turns):
            raise BadInput("say what to compact", code="nothing_asked")
        if self.summary is not None and self.summarizer is not None:
            raise BadInput("your own summary leaves nothing for a summariser to do; give only one of them")
        wants_other_summary = self.summary is not None or self.summarizer not in (None, OFFLINE_SUMMARISER)
        if self.notes is not None and wants_other_summary:
            raise BadInput("notes stand in for a summary, so they go with neither your own summary nor a model")
