"""The app: themes, the keys that work everywhere, and the palette."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.dom import DOMNode
from textual.screen import Screen

from inspector.config import Config
from inspector.errors import Refused
from inspector.ui.advice import describe_with_advice
from inspector.ui.look import THEMES
from inspector.ui.screens.base import WRITE, Base, Dialog, Farewell, Open, key, tell

_WIDE = 110


class Palette(CommandPalette):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "app.quit")]  # It hides the app's keys.


class Inspector(App[None]):
    TITLE = "inspector"
    CSS_PATH: ClassVar = sorted(Path(__file__).with_name("styles").glob("*.tcss"))
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]  # noqa: RUF012 (as Textual declares it)
    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark", "help", "Help", "Show the keys", show=True),
        key("ctrl+t", "switch_theme", "Theme", "Switch between dark and light"),
        Binding("ctrl+p", "command_palette", "Commands", show=False, priority=True, tooltip="Find any action by name"),
        key("q,ctrl+c", "quit", "Quit", "Quit"),
    ]

    def __init__(self, config: Config, first: Callable[[], Screen[Any]]) -> None:
        super().__init__()
        self.parting_words = ""
        self._first = first
        for theme in THEMES.values():
            self.register_theme(theme)
        self.theme = THEMES[config.ui.theme].name

    def on_mount(self) -> None:
        self.push_screen(self._first())

    def on_open(self, message: Open) -> None:
        from inspector.ui.screens.session.tools import SessionScreen

        if not (isinstance(self.screen, SessionScreen) and self.screen.path == message.path):
            self.push_screen(SessionScreen(message.path, message.config))

    def on_farewell(self, message: Farewell) -> None:
        self.parting_words = message.text

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Any = None,
    ) -> bool:
        """An action that cannot be done raises, and the user is told why."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except (Refused, OSError) as error:
            tell(self, describe_with_advice(error), warning=True)
            return True

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        own = [each for keys in screen.keys().values() for each in keys] if isinstance(screen, Base) else []
        for owner, keys in ((screen, own), (self, self._keys())):
            for each in (one for one in keys if one.action != "command_palette"):
                shown = self.get_key_display(each.with_key(each.key.split(",")[0]))
                yield SystemCommand(each.tooltip, f"key: {shown}", partial(self.run_action, each.action, owner))

    def _keys(self) -> list[Binding]:
        return [each for each in Inspector.BINDINGS if isinstance(each, Binding)]

    async def action_quit(self) -> None:
        if any(each.group == WRITE and not each.is_finished for each in self.workers):
            raise Refused("A write is under way; quit once it has ended.")
        question = "\n".join(filter(None, (each.unsaved for each in self.screen_stack if isinstance(each, Base))))
        if question and getattr(self.screen, "question", "") != question:  # A second q is the answer.
            from inspector.ui.screens.dialogs import Confirm

            self.push_screen(Confirm("Quit", question), lambda yes: self.exit() if yes else None)
        else:
            await super().action_quit()

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Palette):
            self.push_screen(Palette())

    def action_help(self) -> None:
        from inspector.ui.screens.dialogs import Help

        if isinstance(self.screen, Base) and not isinstance(self.screen, Dialog):
            self.push_screen(Help(self.screen, self._keys()))

    def action_switch_theme(self) -> None:
        self.theme = THEMES["light" if self.current_theme.dark else "dark"].name
