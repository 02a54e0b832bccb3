"""Makes docs/keys.md from the app's own lists of keys: python -m tests.ui.keys_page"""

from pathlib import Path

from textual.keys import format_key

from inspector.ui.app import Inspector
from inspector.ui.screens import compact, memories, report, search, sessions, simulate
from inspector.ui.screens.preview.screen import PreviewScreen
from inspector.ui.screens.session.screen import TAB_KEYS, TABS, FindKeys, PlanKeys, PlayerKeys, ToolKeys, tab_class

GROUPS = {
    "Everywhere": Inspector.BINDINGS,
    "Sessions": sessions.SessionsScreen.BINDINGS,
    "Report": report.ReportScreen.BINDINGS,
    "Search all sessions": search.SearchScreen.BINDINGS,
    "Session: tabs": TAB_KEYS,
    **{f"Session: {keys.TITLE.lower()}": keys.BINDINGS for keys in (PlanKeys, FindKeys, ToolKeys)},
    **{f"{title} tab": tab_class(title).BINDINGS for title in TABS},
    "Compact": compact.CompactScreen.BINDINGS,
    "Preview": PreviewScreen.BINDINGS,
    "Memories": memories.MemoriesScreen.BINDINGS,
    "What if": simulate.SimulateScreen.BINDINGS,
    "Replay and demos, beside the keys of a session": PlayerKeys.BINDINGS,
}
INTRODUCTION = """# Keys

A key has one meaning on every screen. The footer shows the most useful ones, `?` lists them all, and `ctrl+p` finds one
by name. The keys of a session work on each of its tabs.

In any list, use the arrows, `j`, `k`, Page Up, Page Down, Home, End, Enter and the mouse. Tab moves between panes.
Esc goes back one step and keeps what you edited; `u` undoes an edit of the plan. Messages appear above the footer,
and `?` lists the recent ones."""


def keys_page():
    lines = [INTRODUCTION]
    for title, bindings in GROUPS.items():
        lines += ["", f"## {title}", "", "| key | does |", "| --- | --- |"]
        for binding in bindings:
            lines.append(
                f"| {' '.join(f'`{format_key(key)}`' for key in binding.key.split(','))} | {binding.tooltip} |"
            )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (Path(__file__).parents[2] / "docs/keys.md").write_text(keys_page(), encoding="utf-8")
