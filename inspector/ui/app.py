"""The Textual app: its themes, the keys that work on every screen, and the palette that finds an action by name."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.dom import DOMNode
from textual.screen import Screen
from textual.worker import WorkerFailed

from inspector import low_memory
from inspector.config import Config
from inspector.errors import Refused
from inspector.ui.advice import describe_with_advice
from inspector.ui.look import THEMES
from inspector.ui.messages import tell
from inspector.ui.screens.base import WRITE, Base, Dialog, Farewell, Open, key
from inspector.ui.type_ahead import TypeAhead

_WIDE = 110  # From this many columns on, screens have the style class `-wide` in place of `-narrow`.
_TALL = 32  # From this many lines on, they have `-tall` in place of `-short`.
_MEGABYTES_FOR_START = 48  # for the styles, and the stacks of the threads that draw, take keys and read
_MEGABYTES_FOR_EXIT = 8


class Palette(CommandPalette):
    """Textual's command palette, which hides the app's keys, with Ctrl-C put back."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "app.quit")]


class Inspector(App[None]):
    """The app. It starts on the screen that `first` returns, which is called once the app is running."""

    TITLE = "inspector"
    CSS_PATH: ClassVar = sorted(Path(__file__).with_name("styles").glob("*.tcss"))
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]  # noqa: RUF012 (as Textual declares it)
    VERTICAL_BREAKPOINTS = [(0, "-short"), (_TALL, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark", "help", "Help", "Show the keys", show=True),
        key("ctrl+t", "switch_theme", "Theme", "Switch between dark and light"),
        Binding("ctrl+p", "command_palette", "Commands", show=False, priority=True, tooltip="Find any action by name"),
        key("q,ctrl+c", "quit", "Quit", "Quit"),
    ]

    def __init__(self, config: Config, first: Callable[[], Screen[Any]]) -> None:
        super().__init__()
        self.parting_words = ""  # For the caller to print once the app has given the terminal back.
        self._make_first_screen = first
        self._ran_out_of_memory = False
        low_memory.require_room((_MEGABYTES_FOR_START + _MEGABYTES_FOR_EXIT) * low_memory.MEGABYTE)
        self._room_for_exit = low_memory.reserve(_MEGABYTES_FOR_EXIT * low_memory.MEGABYTE)
        self._type_ahead = TypeAhead(self, super().on_event)
        for theme in THEMES.values():
            self.register_theme(theme)
        self.theme = self._styled_theme = THEMES[config.ui.theme].name
        self.stylesheet.set_variables(self.get_css_variables())

    def run(self, *arguments: Any, **options: Any) -> None:
        """Run until the user leaves. Raises `MemoryError`, with the terminal given back, if the app could not go on."""
        with self._room_for_exit:
            super().run(*arguments, **options)
        if self._ran_out_of_memory:
            raise MemoryError

    def _handle_exception(self, error: Exception) -> None:
        """Exit after an error that nothing caught. For a lack of memory, Textual's traceback is left out."""
        if self._ran_out_of_memory or low_memory.is_shortage(error.error if isinstance(error, WorkerFailed) else error):
            self._room_for_exit.close()
            self._ran_out_of_memory = True
            self.panic()
        else:
            super()._handle_exception(error)

    def refresh_css(self, animate: bool = True) -> None:
        """Parse the styles again only for another theme. Textual would at every start, which delays painting."""
        if self.theme != self._styled_theme:
            self._styled_theme = self.theme
            super().refresh_css(animate)

    def get_default_screen(self) -> Screen[Any]:
        return self._make_first_screen()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            await self._type_ahead.take(event)
        else:
            await super().on_event(event)

    def on_open(self, message: Open) -> None:
        from inspector.ui.screens.session.screen import SessionScreen

        if not (isinstance(self.screen, SessionScreen) and self.screen.path == message.path):
            self.push_screen(SessionScreen(message.path, message.config, message.at))
        elif message.at:
            self.screen.go_to(message.at)

    def on_farewell(self, message: Farewell) -> None:
        self.parting_words = message.text

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Any = None,
    ) -> bool:
        """Run the action of a key. If it raises `Refused` or `OSError`, tell the user why and carry on."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except (Refused, OSError, MemoryError) as error:
            tell(self, describe_with_advice(error), warning=True)
            return True

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Give the palette a command for each key of the screen and of the app."""
        if isinstance(screen, Base):
            for group in screen.key_groups():
                for binding in group.bindings:
                    yield self._as_command(binding, group.owner)
        for binding in self._global_bindings():
            if binding.action != "command_palette":
                yield self._as_command(binding, self)

    def _as_command(self, binding: Binding, owner: DOMNode) -> SystemCommand:
        first_key = self.get_key_display(binding.with_key(binding.key.split(",")[0]))
        return SystemCommand(binding.tooltip, f"key: {first_key}", partial(self.run_action, binding.action, owner))

    def _global_bindings(self) -> list[Binding]:
        return [binding for binding in Inspector.BINDINGS if isinstance(binding, Binding)]

    async def action_quit(self) -> None:
        """Quit, asking first if that would lose something typed. Raises `Refused` while a file is being written."""
        if any(worker.group == WRITE and not worker.is_finished for worker in self.workers):
            raise Refused("A write is under way; quit once it has ended.")
        questions = [screen.unsaved for screen in self.screen_stack if isinstance(screen, Base) and screen.unsaved]
        question = "\n".join(questions)
        already_asked = getattr(self.screen, "question", "") == question  # Then this second q is the answer.
        if question and not already_asked:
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
            self.push_screen(Help(self.screen, self._global_bindings()))

    def action_switch_theme(self) -> None:
        self.theme = THEMES["light" if self.current_theme.dark else "dark"].name
