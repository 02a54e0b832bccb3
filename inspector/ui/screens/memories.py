"""The Memories screen, which lists, searches, adds and erases memories: short facts that outlive a session."""

from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from inspector.api import FoundMemories, Memories, Notice, OpenSession, PreparedRequest, StoredMemory
from inspector.api.memories import EXTRACTORS, MemoryType
from inspector.config import Config
from inspector.errors import Refused
from inspector.text import one_line
from inspector.ui.look import cell, headings, plain, short_id
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.consent import with_consent
from inspector.ui.screens.dialogs import Ask, Confirm, menu
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows


class MemoriesScreen(Page[None]):
    """Preferences, project context and decisions that outlive a session. In a preview, M puts the relevant ones into
    the new context."""

    HELP_TITLE = "Memories"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("G", "extract", "Generate", "Find memories in this session, by rules or with a model", show=True),
        key("a", "add", "Add", "Add one", show=True),
        key("delete,backspace", "forget", "Forget", "Erase this one", show=True),
        key("slash", "search", "Search", "Search by keyword or meaning; nothing lists all", show=True),
        key("y", "copy", "Copy", "Copy them as Markdown, for a CLAUDE.md", show=True),
    ]

    def __init__(self, config: Config, session: OpenSession | None = None, redactions: Sequence[str] = ()) -> None:
        """With a session, only its project's memories are shown. No text in `redactions` is ever sent or stored."""
        super().__init__()
        self._session, self._redactions, self._store = session, redactions, Memories(config)
        self._project = session.transcript.header.cwd if session else None
        self._note = ""
        self.memories = Rows(
            self._draw, "memories", empty="None. G finds them in a session, a adds one.", headings=_headings
        )
        self.about = Static(id="advice")

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        yield self.memories
        yield self.about
        yield KeyBar()

    def on_mount(self) -> None:
        self._after(lambda: "")

    def _after(self, change: Callable[[], str]) -> None:
        """Make the change in a worker, and list the store again. `change` returns a few words on how it went."""

        def work() -> FoundMemories:
            outcome = Notice("changed", change())
            return FoundMemories(self._store.list(self._project), [outcome])

        self.job("store", work, self._list)

    def _list(self, found: FoundMemories) -> None:
        self._note = " ".join(notice.text for notice in found.notices)
        self.memories.show(found.memories)
        self.query(Line).refresh()
        self._describe()

    def _heading(self, width: int) -> Text:
        scope = "all projects" if self._project is None else PureWindowsPath(self._project).name
        facts = one_line(" · ".join(filter(None, [scope, self._note])))
        return Text.assemble(("Memories", "bold"), plain(f" · {facts}", self.colours.muted))

    def _draw(self, memory: StoredMemory, width: int) -> Text:
        colours = self.colours
        return Text(" ").join(
            [
                cell(memory.type, 10, colours.teal),
                cell("●" * memory.importance, 6, colours.warning),
                cell(memory.content, width - 19),
            ]
        )

    @on(Rows.Moved)
    def _describe(self) -> None:
        lines: Sequence[Text] = []
        if memory := self.memories.current:
            source = f"round {memory.round} of session {short_id(memory.session_id)}" if memory.round else "you"
            life = f"until {memory.expires.partition('T')[0]}" if memory.expires else "with no end date"
            lines = [plain(memory.content), plain(f"From {source}, for {memory.project}, {life}.", self.colours.muted)]
        self.about.update(Text("\n").join(lines))

    def action_extract(self) -> None:
        session = self._session
        if session is None:
            raise Refused("Open a session to extract its memories.")

        def run(request: PreparedRequest[FoundMemories]) -> str:
            found = request.run()
            return " ".join([f"stored {len(found.memories)}.", *(notice.text for notice in found.notices)])

        def prepare(extractor: str, without_secrets: bool = False) -> None:
            def disclose() -> PreparedRequest[FoundMemories]:
                secrets = session.secrets().texts() if without_secrets else []
                return session.request_memories(extractor, redact=[*self._redactions, *secrets])

            def ask(request: PreparedRequest[FoundMemories]) -> None:
                with_consent(self, request, lambda: self._after(lambda: run(request)), lambda: prepare(extractor, True))

            self.job("disclose", disclose, ask)

        self.show(menu("Extract with", EXTRACTORS, "Offline goes by rules and sends nothing."), prepare)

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


def _headings(_width: int) -> Text:
    return headings(("type", 10), ("weight", 6), ("memory", 6))
