"""Runs the slow work behind the header of the Session screen: the costs, the warnings and the check for damage."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from inspector.api.viewing import needs_new_check
from inspector.ui.screens.base import Base
from inspector.ui.screens.session.header import Header
from inspector.ui.screens.session.state import SessionState, Snapshot

if TYPE_CHECKING:
    from inspector.api import CheckResult, Notice, Status

_COSTS_SECONDS = 1.5  # The costs of a growing session are counted again this often at most.


class HeaderUpkeep:
    """Runs that work in the workers of a screen, and redraws the header with each result."""

    def __init__(self, page: Base[Any], state: SessionState, header: Header) -> None:
        self._page, self._state, self._header = page, state, header
        self._costs_are_due = True  # `start` counts them first.

    def start(self) -> None:
        """Work everything out, once the session has been painted."""
        self.count_costs()
        self._check_for_damage()

    def follow(self, before: Snapshot | None) -> None:
        """Catch up with the state's new snapshot."""
        if not self._costs_are_due:
            self._costs_are_due = True
            self._page.set_timer(_COSTS_SECONDS, self.count_costs)
        if before and needs_new_check(before.session.transcript, self._state.session.transcript):
            self._check_for_damage()

    def count_costs(self) -> None:
        """Count the costs and look for warnings now."""
        header = self._header

        def show(costs: Status, notices: list[Notice]) -> None:
            if header.costs and notices != header.notices:  # A request may have failed, or come through.
                self._check_for_damage()
            header.costs, header.notices = costs, notices
            header.redraw()

        self._costs_are_due = False
        if self._state.snapshot:
            session = self._state.session
            self._page.job(
                "costs", lambda: (session.status(), session.notices), lambda found: show(*found), lambda _: None
            )

    def _check_for_damage(self) -> None:
        def show(check: CheckResult) -> None:
            self._header.check = check
            self._header.redraw()

        self._page.job("damage", lambda: self._state.session.check(), show, failed=lambda _: None)
