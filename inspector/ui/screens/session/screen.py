"""The Session screen, which shows one transcript, keeps up with it as it grows, and holds the plan for compacting it.

It only connects its parts. A `SessionFeed` reads the file, and a `SessionState` holds the snapshot, the cursor and the
`PlanEditor`. The header, the open tab and the plan's bar draw that state, and three groups of keys change it. In
a replay or a demo, a `Player` writes the file, and has keys of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer

from inspector.api.viewing import glance, has_risen
from inspector.config import Config
from inspector.text import one_line
from inspector.ui.messages import clear_messages
from inspector.ui.screens.base import KeyGroup, Page, Spot, key
from inspector.ui.screens.session.feed import SessionFeed
from inspector.ui.screens.session.find_keys import FindKeys
from inspector.ui.screens.session.header import Header
from inspector.ui.screens.session.header_upkeep import HeaderUpkeep
from inspector.ui.screens.session.opening import go_to
from inspector.ui.screens.session.plan_bar import PlanBar
from inspector.ui.screens.session.plan_keys import PlanKeys
from inspector.ui.screens.session.plan_upkeep import PlanUpkeep
from inspector.ui.screens.session.player_keys import PlayerKeys
from inspector.ui.screens.session.state import Change, SessionState, Snapshot
from inspector.ui.screens.session.tab_bar import TabBar
from inspector.ui.screens.session.tabs.base import OpenTab, Tab
from inspector.ui.screens.session.tabs.context import ContextTab
from inspector.ui.screens.session.tool_keys import ToolKeys
from inspector.ui.widgets.keybar import KeyBar

if TYPE_CHECKING:
    from inspector.ui.screens.session.player import Player, Programme

# Each tab's title and what it is for. The tab "Why" is the class `WhyTab` in `tabs/why.py`, and so on.
TABS = {
    "Context": "See how the context grew",
    "Conversation": "Read the conversation",
    "Why": "See where the tokens went, and what went wrong",
    "History": "Browse what compactions removed, and bring it back",
}
TAB_KEYS = [
    key(str(number), f"open_tab({title!r})", title, about) for number, (title, about) in enumerate(TABS.items(), 1)
]
_REST_SECONDS = 0.04  # The cursor must rest for this long before a tab reads the file.
_MEASURE_SECONDS = 0.3  # It must rest for this long before a summary is built to measure the plan.


def tab_class(title: str) -> type[Tab]:
    """Import and return the class of a tab. Only the first is needed for a quick start."""
    found: type[Tab] = getattr(import_module(f"inspector.ui.screens.session.tabs.{title.lower()}"), f"{title}Tab")
    return found


class SessionScreen(Page[None]):
    """Shows one session in tabs that share a cursor and a plan."""

    AUTO_FOCUS = "#rounds"
    BINDINGS: ClassVar[list[BindingType]] = [
        *TAB_KEYS,
        *PlanKeys.BINDINGS,
        *FindKeys.BINDINGS,
        *ToolKeys.BINDINGS,
        *PlayerKeys.BINDINGS,
    ]

    def __init__(self, path: Path, config: Config, at: Spot | None = None, programme: Programme | None = None) -> None:
        super().__init__()
        self._spot = at  # where to go once the file has been read
        self.path = path.absolute()
        self.state = state = SessionState(self.state_changed)
        self.feed = SessionFeed(self.path, config, self)
        self.header = Header(state, path.name, None if programme else glance(self.path, config))
        self.tab_bar, self.plan_bar = TabBar(list(TABS), state), PlanBar(state)
        self.context_tab = ContextTab(state, self.feed)
        self.tab: Tab = self.context_tab  # the open one
        self._tabs: dict[str, Tab] = {"Context": self.tab}
        self._missed: dict[Tab, Change] = {}  # what has changed since each closed tab was drawn
        self._header_upkeep = HeaderUpkeep(self, state, self.header)
        self._upkeep = PlanUpkeep(self, state, self.feed, self._measured)
        self._plan_keys = PlanKeys(self, state, self._upkeep)
        self._find_keys = FindKeys(self, state)
        self._tool_keys = ToolKeys(self, state, self.feed, self._upkeep)
        self._put_off_work: dict[str, Timer] = {}
        self._was_following = True
        self._footer_had_plan = self._footer_had_write = False
        self.player = self._player_of(programme) if programme else None

    @classmethod
    def playing(cls, programme: Programme, config: Config) -> Self:
        """Return a screen that plays a replay or a demo scene."""
        return cls(programme.playback.target, config, programme=programme)

    def _player_of(self, programme: Programme) -> Player:
        from inspector.ui.screens.session.player import Player

        # The costs are counted at each beat, so that the header does not lag behind a caption.
        return Player(programme, self, self.state, self.feed, self.context_tab, self._header_upkeep.count_costs)

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.tab_bar
        yield self.context_tab
        yield self.plan_bar
        if self.player:
            yield from self.player.widgets
        yield KeyBar()

    def on_mount(self) -> None:
        self.context_tab.chart.notice = "Reading…"
        self.app.theme_changed_signal.subscribe(self, lambda _: self.state_changed(Change.THEME))
        # A busy worker holds the interpreter, so it starts once the screen has been painted.
        self.call_after_refresh(self.run_worker, self.feed.follow, thread=True, group="follow")
        if self.player:
            self.player.start()

    def on_screen_resume(self) -> None:
        if self.state.snapshot:
            self._measured()  # A preview may have changed the summary.

    def holds_back(self, key_name: str) -> bool:
        if self.player and self.state.snapshot is None:
            return False  # Playing can be paused at once.
        is_loading = self.state.snapshot is None and not self.state.trouble
        return (is_loading and key_name != "question_mark") or super().holds_back(key_name)

    def on_unmount(self) -> None:
        self.feed.stop()
        self._upkeep.save_now()

    # What the feed reports

    def show_progress(self, share: float) -> None:
        self.context_tab.show_notice(f"Reading {'━' * round(share * 30):─<30} {share:4.0%}")

    def show_trouble(self, trouble: str) -> None:
        if trouble != self.state.trouble:
            self.warn(f"{trouble}.")
        self.state.trouble = trouble
        self.context_tab.show_notice(one_line(trouble))
        self.header.redraw()

    def went_idle(self) -> None:
        self.header.redraw()

    def opened(self) -> None:
        self._upkeep.load_saved_plan()
        self._header_upkeep.start()

    def take(self, snapshot: Snapshot) -> None:
        before = self.state.snapshot
        if self.state.take(snapshot) and not self.player:  # Every step back in a replay resets the plan.
            self.tell(
                "The session was compacted, rewound or replaced, so the plan starts again. "
                "Redactions stay, as do pins and edits of what the file still holds."
            )
        self._header_upkeep.follow(before)
        if before is None:
            if self._spot:
                self.go_to(self._spot)
        elif self.feed.config.ui.bell and has_risen(before.status.level, snapshot.status.level):
            self.app.bell()

    # Drawing

    def state_changed(self, change: Change) -> None:
        """Redraw the parts that show what has changed, and put off the slow work until the cursor rests."""
        state = self.state
        if state.snapshot is None:
            return
        if self.player:
            self.player.state_changed(change)
        for closed_tab in self._missed:
            self._missed[closed_tab] |= change
        self.tab.redraw(change)
        if change & (Change.SESSION | Change.THEME) or state.following != self._was_following:
            self._was_following = state.following
            self.header.redraw()
            self.tab_bar.refresh()
        footer_state = (state.editor.outlook is not None, bool(state.written_as))
        if footer_state != (self._footer_had_plan, self._footer_had_write):
            self._footer_had_plan, self._footer_had_write = footer_state
            self.refresh_bindings()
        self.plan_bar.refresh()
        self._put_off("rest", _REST_SECONDS, self._cursor_rested)

    def _put_off(self, name: str, seconds: float, work: Callable[[], object]) -> None:
        if name in self._put_off_work:
            self._put_off_work[name].stop()
        self._put_off_work[name] = self.set_timer(seconds, work, name=name)

    def _cursor_rested(self) -> None:
        self.tab.cursor_rested()
        self._upkeep.catch_up()
        self._put_off("measure", _MEASURE_SECONDS, self._upkeep.measure)

    def _measured(self) -> None:
        if self.tab is self.context_tab:
            self.tab.redraw(Change.PLAN)  # Its curve starts at the size of the summary.
        self.plan_bar.refresh()
        self._put_off("measure", _MEASURE_SECONDS, self._upkeep.measure)  # The plan may have changed meanwhile.

    # Tabs

    async def action_open_tab(self, title: str) -> None:
        if self.player and title != "Context":
            self.player.give_way()
        if title not in self._tabs:
            self._tabs[title] = tab_class(title)(self.state)
            self._missed[self._tabs[title]] = Change.EVERYTHING
            self._tabs[title].display = False
            await self.mount(self._tabs[title], after=self.context_tab)
        tab = self._tabs[title]
        if tab is self.tab:
            return
        self._missed[self.tab] = Change.CURSOR
        self.tab.display, tab.display = False, True
        self.tab, self.tab_bar.open_title = tab, title
        self.state.may_fold_turns = tab is self.context_tab
        self.tab_bar.refresh()
        self.set_focus(tab.query(tab.FIRST_FOCUS).first())
        missed = self._missed.pop(tab)
        if self.state.snapshot:
            tab.redraw(missed)
            tab.cursor_rested()

    def go_to(self, spot: Spot) -> None:
        """Show this place in the Conversation tab, as soon as the file has been read."""
        self._spot = spot
        if self.state.snapshot:
            go_to(spot, self, self.state)

    async def on_open_tab(self, message: OpenTab) -> None:
        await self.action_open_tab(message.title)

    # Keys

    @property
    def help_text(self) -> str:
        about_tab = type(self.tab).__doc__ or ""
        return f"{PlayerKeys.ABOUT} {about_tab}" if self.player else about_tab

    def key_groups(self) -> list[KeyGroup]:
        return [
            *([KeyGroup.of(PlayerKeys.TITLE, PlayerKeys.BINDINGS, self)] if self.player else []),
            KeyGroup.of(f"{self.tab_bar.open_title} tab", self.tab.BINDINGS, self.tab),
            KeyGroup.of("Tabs", TAB_KEYS, self),
            *(KeyGroup.of(keys.TITLE, keys.BINDINGS, self) for keys in (PlanKeys, FindKeys, ToolKeys)),
        ]

    def footer_keys(self) -> list[Binding]:
        """Return the next step for the plan, then the keys of the open tab, and then other common ones."""
        if self.player and self.player.is_presenting:
            return [binding for binding in PlayerKeys.BINDINGS if binding.show]
        own_keys = {binding.key: binding for binding in Binding.make_bindings(SessionScreen.BINDINGS)}
        tab_keys = [binding for binding in self.tab.BINDINGS if isinstance(binding, Binding) and binding.show]
        if self._footer_had_plan:
            first, last = ["p", "w", "u"], ["d", "c", "s", "slash"]
            if self._footer_had_write:
                first.remove("w")
            if self.state.snapshot and self.state.snapshot.has_plugin:
                first.insert(0, "A")
        else:
            first, last = ["c"], ["slash"]
            if self.tab is self.context_tab:
                first.append("s")
        taken = {name for binding in tab_keys for name in binding.key.split(",")}
        before, after = ([own_keys[name] for name in names if name not in taken] for names in (first, last))
        return [*before, *tab_keys, *after]

    @property
    def unsaved(self) -> str:
        kinds = self.state.editor.unsaved if self.state.snapshot else []
        return f"The plan holds {' and '.join(kinds)}; ctrl+s would save it. Leave it behind?" if kinds else ""

    def action_back(self) -> None:
        """End one thing: what the tab has open, a range or a moving split, the tab, and at last the screen."""
        if self.tab.go_back() or (self.state.snapshot and self.state.editor.cancel_selection()):
            return
        if self.tab is not self.context_tab:
            self.post_message(OpenTab("Context"))
        elif self.can_go_back and self.unsaved:
            from inspector.ui.screens.dialogs import Confirm

            self.show(Confirm("Leave", self.unsaved), lambda _: self.dismiss(None))
        else:
            if self.can_go_back:
                clear_messages(self.app)  # They are about this session.
            super().action_back()

    # These call a method of one group of keys. Textual passes them one argument at most after its name.

    def action_plan(self, method: str, *argument: object) -> None:
        if self.player:
            self.player.give_way()
        getattr(self._plan_keys, method)(*argument)

    def action_find(self, method: str, *argument: object) -> None:
        getattr(self._find_keys, method)(*argument)

    def action_tool(self, method: str, *argument: object) -> None:
        getattr(self._tool_keys, method)(*argument)

    def action_player(self, method: str, *argument: object) -> None:
        if self.player is None:
            raise SkipAction
        getattr(PlayerKeys(self, self.player), method)(*argument)
