"""What a plan would do: a quick guess at first, and the size that its preview shows once it has been measured.

A *plan* says what the next context holds. Its size depends on its summary, which takes too long to build at every move
of a cursor. So the summary's size is guessed, and to *measure* a plan is to build the summary after all.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.plan.context import Context
from inspector.plan.plan import Plan
from inspector.plan.predict import Prediction, describe_plan, predict
from inspector.quantities import abbreviate

_MOST_ROUNDS_IN_PASSING = 1_500  # Measuring more would slow the cursor, so it waits until the split is fixed.


@dataclass(frozen=True)
class Outlook:
    """What a plan would do."""

    description: str  # such as "summarise 1–99, keep 100–231"
    prediction: Prediction
    is_measured: bool = False  # If so, the prediction is that of the preview. If not, it guesses at the summary.

    @property
    def size(self) -> str:
        """The size that the plan would leave, such as "~81,230 (−51%)", or "roughly 80K" for a guess."""
        if self.is_measured:
            return f"~{self.prediction.after:,} ({self.prediction.change})"
        return f"roughly {abbreviate(self.prediction.after)}"


class Measurement(NamedTuple):
    """The prediction for a plan with its real summary."""

    plan: Plan
    context: Context  # the session's live rounds when it was measured
    prediction: Prediction | None  # None if the summary could not be built


class Outlooks:
    """Gives the outlook of any plan, using the last measurement."""

    def __init__(self) -> None:
        self._measurement: Measurement | None = None
        self._summary_factor = 1.0  # how many times larger than its guess the last measured summary was
        self._last: tuple[Plan, Context, Outlook | None] | None = None  # A screen asks many times for each frame.

    def of(self, plan: Plan, context: Context) -> Outlook | None:
        """Return what the plan would do, or None if it would change nothing."""
        last = self._last
        if last is None or last[0] is not plan or last[1] is not context:
            last = self._last = plan, context, self._work_out(plan, context)
        return last[2]

    def _work_out(self, plan: Plan, context: Context) -> Outlook | None:
        guess = predict(plan, context)
        if not guess.changes:
            return None
        description, measurement = describe_plan(plan, context), self._measurement_of(plan, context)
        if measurement and measurement.prediction:
            return Outlook(description, measurement.prediction, is_measured=True)
        summary = round(guess.summary * self._summary_factor)
        return Outlook(description, replace(guess, summary=summary, after=guess.after + summary - guess.summary))

    def _measurement_of(self, plan: Plan, context: Context) -> Measurement | None:
        measurement = self._measurement
        return measurement if measurement and measurement.context is context and measurement.plan == plan else None

    def is_worth_measuring(self, plan: Plan, context: Context, is_settled: bool) -> bool:
        """Return whether to measure this plan now. `is_settled` says that it does not follow the cursor."""
        is_quick = len(context.items) <= _MOST_ROUNDS_IN_PASSING
        return (is_settled or is_quick) and self._measurement_of(plan, context) is None

    def take(self, measurement: Measurement) -> None:
        """Use this measurement from now on."""
        self._measurement, self._last = measurement, None
        if measurement.prediction and measurement.prediction.summary:
            guess = predict(measurement.plan, measurement.context)
            self._summary_factor = measurement.prediction.summary / max(guess.summary, 1)

    def forget_measurement(self) -> None:
        """Guess again, because the summary may no longer be the one that was measured."""
        self._measurement = self._last = None
