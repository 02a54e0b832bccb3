"""The dialogs behind the key `E`, which export the conversation, or the chart and findings.

A *round* is one request to the model. The *plan* says which rounds the user keeps, summarises or drops.
"""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.widgets import Static

from inspector.api import Notice
from inspector.api.exporting import TOOL_OUTPUTS, ExportOptions, only_redacts
from inspector.api.exporting_plans import export_preview
from inspector.transcript.model import is_round
from inspector.ui.look import plain
from inspector.ui.screens.base import Base, Dialog
from inspector.ui.screens.dialogs import Ask, box, menu, typed_path
from inspector.ui.screens.session.state import SessionState
from inspector.ui.widgets.rows import Rows

_PAGE, _MARKDOWN = "The conversation, as a web page", "The conversation, as Markdown"
_NUMBERS, _FINDINGS = (
    "The chart and findings, numbers only",
    "The chart and findings, with the title, paths and prompts",
)
_NAME_WIDTH = 14
_SLOW_BYTES = 15_000_000
_TOOL_OUTPUT_WORDS = {"short": "shortened where it is long", "full": "whole", "none": "left out"}


class Setting(Enum):
    """A row of the dialog."""

    DONE = "Export…"
    ROUNDS = "Rounds"
    HISTORY = "History"
    THINKING = "Thinking"
    TOOL_OUTPUT = "Tool output"
    SECRETS = "Secrets"


class ChooseContent(Dialog[ExportOptions]):
    """Lets the user change what goes into the conversation. The rounds of `options` are the selected range, if any."""

    def __init__(self, options: ExportOptions, about: str) -> None:
        super().__init__()
        self._options, self._about, self._selected = options, about, options.rounds
        self.rows = Rows(self._draw, "choices")

    def compose(self) -> ComposeResult:
        with box("Export the conversation", "enter change or go on · esc cancel", wide=True):
            yield Static(plain(self._about))
            yield self.rows

    def on_mount(self) -> None:
        self.rows.styles.height = len(Setting)
        self.rows.show(list(Setting))

    def _draw(self, setting: Setting, width: int) -> Text:
        options = self._options
        if setting is Setting.DONE:
            return Text(setting.value, "bold")
        every_round = "all" if self._selected else "all (to export a range, select it with r first)"
        value = {
            Setting.ROUNDS: f"{options.rounds[0]}–{options.rounds[1]}, as selected" if options.rounds else every_round,
            Setting.HISTORY: "included" if options.history else "left out: only what the model would still read",
            Setting.THINKING: "included" if options.thinking else "left out",
            Setting.TOOL_OUTPUT: _TOOL_OUTPUT_WORDS[options.tool_output],
            Setting.SECRETS: "NOT masked" if options.keep_secrets else "masked",
        }[setting]
        is_risky = setting is Setting.SECRETS and options.keep_secrets
        return Text.assemble(
            setting.value.ljust(_NAME_WIDTH), (value, self.colours.bad if is_risky else self.colours.accent)
        )

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        options = self._options
        match self.rows.current:
            case Setting.ROUNDS:
                self._options = replace(options, rounds=None if options.rounds else self._selected)
            case Setting.HISTORY:
                self._options = replace(options, history=not options.history)
            case Setting.THINKING:
                self._options = replace(options, thinking=not options.thinking)
            case Setting.TOOL_OUTPUT:
                following = (TOOL_OUTPUTS.index(options.tool_output) + 1) % len(TOOL_OUTPUTS)
                self._options = replace(options, tool_output=TOOL_OUTPUTS[following])
            case Setting.SECRETS:
                self._options = replace(options, keep_secrets=not options.keep_secrets)
            case _:
                self.dismiss(options)
        self.rows.refresh()


def offer_export(page: Base[Any], state: SessionState) -> None:
    """Ask what to export and where to, and then write it in the background."""
    editor = state.editor
    selected = sorted(filter(is_round, state.selected))

    def ask_for_file(endings: str, suggestion: str, write: Callable[[Path], list[Notice]]) -> None:
        def start(name: str) -> None:
            def report(notices: list[Notice]) -> None:
                page.tell("\n".join([f"Wrote {path}", *(notice.text for notice in notices)]))

            path = typed_path(name)
            if editor.session.transcript.length > _SLOW_BYTES:
                page.tell("Exporting a session of this size takes a while.")
            page.job(f"export {path}", lambda: write(path), report)

        page.show(Ask("Export", f"A new file, ending in {endings}.", suggestion), start)

    def export_conversation(options: ExportOptions, suggestion: str) -> None:
        session, preview = editor.session, editor.preview(load=False) if editor.outlook else None

        def write(path: Path) -> list[Notice]:
            if preview:
                return export_preview(preview, path, options).notices
            return session.export_conversation(path, options).notices

        ask_for_file(".html or .md", suggestion, write)

    def go_on(choice: str) -> None:
        if choice in (_NUMBERS, _FINDINGS):
            session = editor.session
            ask_for_file(".html or .svg", "session.html", lambda path: session.export(path, choice == _FINDINGS))
            return
        has_plan = editor.outlook is not None
        history = only_redacts(editor.session.workspace, editor.plan)
        options = ExportOptions(rounds=(selected[0], selected[-1]) if selected else None, history=history)
        about = (
            "It follows your plan: its drops, clears, edits, redactions and summary. The session is not changed."
            if has_plan
            else "To leave something out, drop, clear, edit or redact it first: the export follows the plan."
        )
        suggestion = "conversation.html" if choice == _PAGE else "conversation.md"
        page.show(ChooseContent(options, about), lambda chosen: export_conversation(chosen, suggestion))

    page.show(menu("Export", [_PAGE, _MARKDOWN, _NUMBERS, _FINDINGS]), go_on)
