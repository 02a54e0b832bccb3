"""The Sessions screen."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType

from inspector.api.samples import copy_samples, scratch_config
from inspector.catalogue.catalogue import Catalogue, is_live
from inspector.catalogue.overview import Overview
from inspector.config import Config
from inspector.errors import Refused
from inspector.text import abbreviate, count_of, format_dollars, one_line
from inspector.tokens.limits import LEVELS
from inspector.transcript.discovery import SessionFile, is_session_file
from inspector.ui.look import cell, level_word, meter, spread
from inspector.ui.screens.base import Page, key
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows

_SPARKS = "▁▂▃▄▅▆▇"
_ROOMY = 120
_ORDERS: dict[str, Callable[[Overview], float | str]] = {
    "most recent": lambda row: -row.found.modified,
    "fullest": lambda row: -row.tokens / max(row.ceiling, 1),
    "dearest": lambda row: -(row.cost or 0),
    "project": lambda row: row.project.casefold(),
}


class SessionsScreen(Page[None]):
    """Every session on this machine; enter opens one. ● marks a session that changed in the last five minutes, the
    gauge fills towards auto-compact, "left" is the rounds until then, ▼ counts compactions, and ~ marks an estimate."""

    HELP_TITLE = "Sessions"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "filter", "Filter", "Filter by project, title, id or level", show=True),
        key("o", "order", "Sort", "Sort by time, fullness, cost or project", show=True),
        key("b", "bell", "Bell", "Ring when a live session crosses a threshold", show=True),
        key("S", "samples", "Samples", "Show the bundled synthetic samples", show=True),
        key("m", "memories", "Memories", "Browse the stored memories"),
        key("escape", "back", "Back", "Clear the filter, or go back"),
    ]

    def __init__(self, folders: list[Path], config: Config, scratch: Path) -> None:
        super().__init__()
        self._folders, self._config, self._scratch = folders, config, scratch
        self._all: list[SessionFile | Overview] | None = None
        self._filter, self._order, self._bell = "", next(iter(_ORDERS)), config.ui.bell
        self._stop, self._in_view = threading.Event(), threading.Event()
        self.rows = Rows[SessionFile | Overview](self._draw, "sessions", empty="Looking for sessions…")

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        yield Line(self._columns, "columns")
        yield self.rows
        yield KeyBar()

    def on_mount(self) -> None:
        self._in_view.set()
        self.run_worker(self._watch, thread=True, group="follow")

    def on_screen_resume(self) -> None:
        self._in_view.set()

    def on_screen_suspend(self) -> None:
        if not self._bell:
            self._in_view.clear()

    def on_unmount(self) -> None:
        self._stop.set()
        self._in_view.set()

    def _watch(self) -> None:
        from inspector.transcript.tail import wakeups

        def go_on(_: float = 0) -> None:
            self._in_view.wait()
            if self._stop.is_set():
                raise Refused("closed")

        def catch_up(first: bool = False) -> None:
            while self._in_view.wait() and not self._stop.is_set():
                if catalogue.rescan() or first:
                    self.deliver(self._update, catalogue.rows)
                if not catalogue.advance(go_on):
                    return
                self.deliver(self._update, catalogue.rows)
                first = False

        catalogue = Catalogue(self._folders, self._config)
        catch_up(first=True)
        for _ in wakeups(self._folders, is_session_file, self._stop, recursive=True):
            catch_up()

    def _update(self, rows: list[SessionFile | Overview]) -> None:
        before = {row.found.path: row for row in self._all or () if isinstance(row, Overview) and row.whole}
        for row in (each for each in rows if self._bell and isinstance(each, Overview)):
            if (old := before.get(row.found.path)) and LEVELS.index(row.level) > LEVELS.index(old.level):
                self.app.bell()
                self.tell(f"{one_line(row.title, 40)} has reached {level_word(row.level)}.", warning=True)
        first, self._all = self._all is None, rows
        self._arrange()
        if first and not rows and not self._config.scratch:
            self.action_samples()

    def _arrange(self) -> None:
        rows, words = self._all or [], self._filter.casefold().split()
        known = [row for row in rows if isinstance(row, Overview)]
        known = [row for row in known if all(word in _searchable(row) for word in words)]
        arranged: list[SessionFile | Overview] = [*sorted(known, key=_ORDERS[self._order])]
        arranged += (row for row in rows if isinstance(row, SessionFile) and not words)
        # At the top the cursor stays on whatever is first; elsewhere it stays on its session.
        held = _path(self.rows.current) if self.rows.current and self.rows.cursor else None
        self.rows.empty = "No session fits the filter." if rows else "No sessions here yet. S shows the samples."
        self.rows.cursor = next((at for at, row in enumerate(arranged) if _path(row) == held), 0)
        self.rows.show(arranged)
        self.call_after_refresh(self.query(Line).refresh)  # By then the list knows whether it has a scrollbar.

    def _heading(self, width: int) -> Text:
        colours, rows = self.colours, self._all or []
        what = "synthetic samples, on a temporary copy" if self._config.scratch else count_of(len(rows), "session")
        left = Text.assemble(("inspector", f"bold {colours.accent}"), f"  {what}")
        if self._filter:
            left.append(f" · {len(self.rows.rows):,} fit “{one_line(self._filter)}”", colours.warning)
        unread = sum(not (isinstance(row, Overview) and row.whole) for row in rows)
        notes = [f"reading {unread:,}…"] * bool(unread) + ["bell on"] * self._bell + [f"{self._order} first"]
        return spread(left, Text(" · ".join(notes), colours.muted), width)

    def _layout(self, width: int) -> dict[str, int]:
        sizes = {"": 1, "project": 18, "title": 0, "gauge": 14, ">context": 11, "level": 12, "growth": 24}
        sizes |= {">left": 5, ">▼": 2, ">cost": 8, ">age": 4}
        if width < _ROOMY:
            sizes |= {"project": 9, "gauge": 5, ">context": 7, "level": 5, "growth": 6, ">left": 4, ">cost": 6}
        return sizes | {"title": max(width - sum(sizes.values()) - len(sizes) - 1, 4)}

    def _columns(self, width: int) -> Text:
        sizes = self._layout(self.rows.scrollable_content_region.width - 1)
        return Text(" ").join(
            cell(name.lstrip(">"), size, self.colours.muted, name[:1] == ">") for name, size in sizes.items()
        )

    def _draw(self, row: SessionFile | Overview, width: int) -> Text:
        colours, sizes = self.colours, self._layout(width)
        if isinstance(row, SessionFile):
            return Text.assemble(" " * (sizes["project"] + 3), cell(row.path.stem, sizes["title"], colours.faint))
        colour, roomy = colours.level(row.level), width >= _ROOMY
        points = min(sizes["growth"], len(row.spark))
        peaks = (
            max(row.spark[at * len(row.spark) // points : (at + 1) * len(row.spark) // points]) for at in range(points)
        )
        spark = "".join(_SPARKS[each * (len(_SPARKS) - 1) // max(*row.spark, row.ceiling, 1)] for each in peaks)
        size = f"{'' if row.measured else '~'}{abbreviate(row.tokens)}" + (
            f"/{abbreviate(row.window)}" if roomy else ""
        )
        level = level_word(row.level) if roomy else level_word(row.level).split("-")[0].replace("ING", "")
        cost = format_dollars(row.cost) if roomy or (row.cost or 0) < 100 else f"${row.cost:.0f}"
        return Text(" ").join(
            [
                Text("●" if is_live(row.found.modified) else " ", colours.good),
                cell(row.project, sizes["project"], colours.teal),
                cell(row.title, sizes["title"]),
                meter(row.tokens / max(row.ceiling, 1), sizes["gauge"], colour, colours),
                cell(size, sizes[">context"], right=True),
                cell(
                    level if row.level != "ok" else "ok", sizes["level"], colour if row.level != "ok" else colours.muted
                ),
                cell(spark, sizes["growth"], colours.muted),
                cell(
                    "" if row.rounds_left is None else abbreviate(row.rounds_left), sizes[">left"], colours.muted, True
                ),
                cell(str(row.compactions or ""), sizes[">▼"], colours.summary, True),
                cell(cost, sizes[">cost"], colours.muted, True),
                cell(_age(row.found.modified), sizes[">age"], colours.muted, True),
            ]
        )

    @on(Rows.Chosen)
    def _open(self) -> None:
        from inspector.ui.screens.session.tools import SessionScreen

        if self.rows.current:
            self.show(SessionScreen(_path(self.rows.current), self._config))

    def action_filter(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        self.show(Ask("Filter", "Words from a project, title, id, format or level.", self._filter), self._set_filter)

    def _set_filter(self, words: str) -> None:
        self._filter = words
        self._arrange()

    def action_back(self) -> None:
        if self._filter:
            self._set_filter("")
        else:
            super().action_back()

    def action_order(self) -> None:
        names = list(_ORDERS)
        self._order = names[(names.index(self._order) + 1) % len(names)]
        self._arrange()

    def action_bell(self) -> None:
        self._bell = not self._bell
        self._arrange()

    def action_samples(self) -> None:
        if self._config.scratch:
            raise Refused("These are the samples.")
        samples = SessionsScreen([self._scratch], scratch_config(self._config, self._scratch), self._scratch)
        if not self._all:
            self.tell("No sessions were found, so here are the samples. Esc goes back to watch for yours.")
        self.job("samples", lambda: copy_samples(self._scratch), lambda _: self.show(samples))

    def action_memories(self) -> None:
        from inspector.ui.screens.memories import MemoriesScreen

        self.show(MemoriesScreen(self._config, None, ()))


def _path(row: SessionFile | Overview) -> Path:
    return row.path if isinstance(row, SessionFile) else row.found.path


def _searchable(row: Overview) -> str:
    return " ".join([row.cwd, row.title, row.session_id, row.found.path.stem, row.format, row.level]).casefold()


def _age(modified: float) -> str:
    seconds = max(time.time() - modified, 0)
    units = ((31_536_000, "y"), (86_400, "d"), (3_600, "h"), (60, "m"))
    return next((f"{seconds // size:.0f}{unit}" for size, unit in units if seconds >= size), "now")
