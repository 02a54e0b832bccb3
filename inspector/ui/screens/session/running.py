"""What the Session screen shows and offers for a session that Claude Code runs with the plugin."""

from collections.abc import Callable
from typing import Any

from rich.text import Text

from inspector.api import OpenSession
from inspector.text import one_line
from inspector.ui.look import Colours
from inspector.ui.screens.base import Base
from inspector.ui.screens.session.state import Snapshot

_REPLACE, _WITHDRAW = "Apply this plan instead", "Withdraw it"


def offer_to_apply(page: Base[Any], session: OpenSession, apply: Callable[[], object]) -> None:
    """Call `apply`, after asking about any plan that is waiting. Raises `Refused` if no plan can be applied."""
    from inspector.ui.screens.dialogs import menu

    running = session.running

    def chosen(choice: str) -> None:
        if choice == _REPLACE:
            running.check_can_apply()
            apply()
        else:
            page.tell(
                "The plan is withdrawn." if running.withdraw_plan() else "The session has taken the plan already."
            )

    if running.has_waiting_plan:
        page.show(menu("A plan is waiting for the end of the turn", [_REPLACE, _WITHDRAW]), chosen)
    else:
        chosen(_REPLACE)


def with_decision(divider: Text, index: int, snapshot: Snapshot, width: int, colours: Colours) -> Text:
    """Return the divider of the compaction with this index, with the plugin's reason if it has logged one."""
    decision = snapshot.decisions.get(index)
    if decision is None:
        return divider
    line = Text(f"{divider.plain.rstrip('─ ')} · {one_line(decision.reason, 400)} ".ljust(width, "─"), colours.summary)
    line.truncate(width, overflow="ellipsis")
    return line
