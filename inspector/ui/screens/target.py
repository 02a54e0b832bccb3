"""Asks for a target size, and finds the plan for a compaction that gets under it."""

from collections.abc import Callable
from typing import Any

from inspector.api import PlanEditor
from inspector.errors import BadInput
from inspector.plan.plan import Plan
from inspector.quantities import parse_target
from inspector.ui.screens.base import Base
from inspector.ui.screens.dialogs import Ask


def ask_for_target(page: Base[Any], editor: PlanEditor, then: Callable[[Plan], object]) -> None:
    """Call `then` with the plan, unless the user backs out or the size is out of reach."""

    def fit(answer: str) -> None:
        target = parse_target(answer)
        if target is None:
            raise BadInput(f"“{answer}” is no size, such as 80k or 50%.")
        page.job("target", lambda: editor.plan_for_target(target), then)

    tokens = editor.session.block_sizes.status.tokens
    page.show(Ask("Target", f"The context is {tokens:,} tokens. Get under what size? (80k, or 50%)"), fit)
