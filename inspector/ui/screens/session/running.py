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


def reason_at(key: int, snapshot: Snapshot) -> str:
    """Return the plugin's reason for the compaction that made this summary or followed this round, or ""."""
    transcript = snapshot.session.transcript
    summary = next((entry for entry, its_key in transcript.summaries.items() if its_key == key), None)
    made_it = transcript.compaction_of(summary) if summary else None
    for index, decision in snapshot.decisions.items():
        if transcript.compactions[index] is made_it or transcript.compactions[index].after_round == key:
            return decision.reason
    return ""


def rounds_before_clearings(snapshot: Snapshot) -> list[int]:
    """Return the last round before each compaction of the plugin's that left no summary to go to."""
    transcript = snapshot.session.transcript
    with_summary = {transcript.compaction_of(entry) for entry in transcript.summaries if not entry.copy_of}
    compactions = (transcript.compactions[index] for index in snapshot.decisions)
    return [compaction.after_round for compaction in compactions if compaction not in with_summary]
