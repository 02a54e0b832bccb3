"""The stored memories."""

from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from inspector.api.memories import EXTRACTORS
from inspector.config import Config
from inspector.errors import Refused
from inspector.memory.extract import extract
from inspector.memory.model import Memory, MemoryType
from inspector.memory.store import MemoryMatches, MemoryStore
from inspector.text import format_dollars, one_line
from inspector.transcript.session import Session
from inspector.ui.look import cell, plain
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.dialogs import Ask, Confirm, menu
from inspector.ui.screens.models import breaker_for, consent
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows


class MemoriesScreen(Page[None]):
    """Preferences, project context and decisions that outlive a session. In a preview, m puts the relevant ones into
    the new context."""

    HELP_TITLE = "Memories"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("e", "extract", "Extract", "Find memories in this session, by rules or with a model", show=True),
        key("a", "add", "Add", "Add one", show=True),
        key("x", "forget", "Forget", "Erase this one", show=True),
        key("slash", "search", "Search", "Search by keyword or meaning; nothing lists all", show=True),
        key("y", "copy", "Markdown", "Copy them as Markdown, for a CLAUDE.md", show=True),
    ]

    def __init__(self, config: Config, session: Session | None, redactions: Sequence[str]) -> None:
        super().__init__()
        self._redactions = redactions
        self._config, self._session, self._store = config, session, MemoryStore(config)
        self._project = session.header.cwd if session else None
        self._note = ""
        self.memories = Rows(self._draw, "memories", empty="None. e extracts them from a session, a adds one.")
        self.about = Static(id="advice")

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        yield self.memories
        yield self.about
        yield KeyBar()

    def on_mount(self) -> None:
        self._after(lambda: "")

    def _after(self, change: Callable[[], str]) -> None:
        """Makes the change, which says how it went, and lists the store again."""

        def work() -> MemoryMatches:
            note = change()
            return MemoryMatches(self._store.list(self._project), "", note)

        self.job("store", work, self._list)

    def _list(self, found: MemoryMatches) -> None:
        self._note = found.note or (f"Searched by {found.method}." if found.method else "")
        self.memories.show(found.memories)
        self.query(Line).refresh()
        self._describe()

    def _heading(self, width: int) -> Text:
        scope = "all projects" if self._project is None else PureWindowsPath(self._project).name
        return Text.assemble(
            ("Memories", "bold"),
            plain(one_line(f"· {scope} · {self._note}".rstrip("· ")).join("  "), self.colours.muted),
        )

    def _draw(self, memory: Memory, width: int) -> Text:
        colours = self.colours
        return Text(" ").join(
            [
                cell(memory.type, 10, colours.teal),
                cell("●" * memory.importance, 5, colours.warning),
                cell(memory.content, width - 18),
            ]
        )

    @on(Rows.Moved)
    def _describe(self) -> None:
        lines: Sequence[Text] = []
        if memory := self.memories.current:
            source = f"round {memory.round} of session {memory.session[:8]}" if memory.round else "you"
            life = f"until {memory.expires:%Y-%m-%d}" if memory.expires else "with no end date"
            lines = [plain(memory.content), plain(f"From {source}, for {memory.project}, {life}.", self.colours.muted)]
        self.about.update(Text("\n").join(lines))

    def action_extract(self) -> None:
        if (session := self._session) is None:
            raise Refused("Open a session to extract its memories.")

        def by_model(name: str) -> None:
            from inspector.memory.by_model import disclose_extraction, extract_by_model

            def run() -> str:
                if breaker.is_open:
                    breaker.reset()
                with breaker.counting():
                    found = extract_by_model(session, name, self._config, self._redactions)
                stored = self._store.remember(found.memories)
                return f"stored {len(stored)}, for {format_dollars(found.cost_usd) or 'an unknown cost'}"

            def ask(disclosure: str) -> None:
                self.show(consent(breaker, disclosure), lambda _: self._after(run))

            breaker = breaker_for(self.app, name, self._config)
            self.job("disclose", lambda: disclose_extraction(session, name, self._config, self._redactions).text, ask)

        def by_rules() -> str:
            return f"stored {len(self._store.remember(extract(session, self._redactions)))}"

        question = menu("Extract with", EXTRACTORS, "Offline goes by rules and sends nothing.")
        self.show(question, lambda name: self._after(by_rules) if name == "offline" else by_model(name))

    def action_add(self) -> None:
        project = str(Path.cwd()) if self._project is None else self._project

        def choose_type(content: str) -> None:
            self.show(
                menu("Its type", list(MemoryType)),
                lambda kind: self._after(lambda: f"added {self._store.add(content, project, kind).id}"),
            )

        self.show(Ask("Add a memory", f"For {project}"), choose_type)

    def action_forget(self) -> None:
        if (memory := self.memories.current) is None:
            raise Refused("There is no memory to forget.")
        self.show(
            Confirm("Forget", memory.content),
            lambda _: self._after(lambda: f"forgot {self._store.forget(memory.id).id}"),
        )

    def action_search(self) -> None:
        def search(words: str) -> None:
            if words.strip():
                self.job("store", lambda: self._store.search(words, self._project), self._list)
            else:
                self._after(lambda: "")

        self.show(Ask("Search", "A question, or some words."), search)

    def action_copy(self) -> None:
        self.job("export", lambda: self._store.export(self._project), self.copy)
