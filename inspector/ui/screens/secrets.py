"""The dialog that lists a session's likely secrets, and puts them into the plan as redactions."""

from collections.abc import Callable
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from inspector.api import PlanEditor, Secrets
from inspector.errors import Refused
from inspector.quantities import count_of
from inspector.ui.look import cell, headings, plain
from inspector.ui.screens.base import Base, Dialog, Open, Spot
from inspector.ui.screens.dialogs import box
from inspector.ui.widgets.rows import Rows

_LINES_AROUND_THE_LIST = 11
_COLUMNS = (("plan", 6), (">round", 5), ("kind", 17), ("where", 12))
_FIXED_CELLS = sum(width + 1 for _, width in _COLUMNS)


class SecretsDialog(Dialog[int]):
    """Answers with the position of the secret that the user wants to see in the conversation."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("R,r", "redact_all"), Binding("space", "toggle_one")]

    def __init__(self, secrets: Secrets, editor: PlanEditor) -> None:
        super().__init__()
        self._secrets, self._editor = secrets, editor
        self._about = Static()
        self.rows = Rows[int](self._draw, "choices", headings=lambda _: headings(*_COLUMNS, ("hint", 4)))

    def compose(self) -> ComposeResult:
        title = count_of(len(self._secrets.found), "likely secret")
        with box(title, "R redact all · space this one · enter go there · esc close", wide=True):
            yield self._about
            yield self.rows

    def on_mount(self) -> None:
        count = len(self._secrets.found)
        self.rows.styles.height = max(min(count + 1, self.app.size.height - _LINES_AROUND_THE_LIST), 2)
        self.rows.show(range(count))
        self._describe()

    def _describe(self) -> None:
        found, plan = self._secrets.found, self._editor.plan
        live = sum(secret.live for secret in found)
        redacted = sum(self._secrets.is_redacted(position, plan) for position in range(len(found)))
        self._about.update(
            plain(
                f"A resume would send {live or 'none'} (●), and the plan redacts {redacted or 'none'}. "
                "Redacting takes a secret out of the new session only, so replace any that is real."
            )
        )
        self.rows.refresh()

    def _draw(self, position: int, width: int) -> Text:
        secret, colours = self._secrets.found[position], self.colours
        is_redacted = self._secrets.is_redacted(position, self._editor.plan)
        return Text(" ").join(
            [
                cell("redact", 6, colours.good) if is_redacted else cell("keep", 6, colours.muted),
                cell(str(secret.round or ""), 5, right=True),
                cell("●" if secret.live else "", 1, colours.warning),
                cell(secret.kind.replace("_", " "), 15, colours.teal),
                cell(secret.where, 12, colours.muted),
                cell(secret.hint, width - _FIXED_CELLS),
            ]
        )

    def action_toggle_one(self) -> None:
        self._editor.apply(self._secrets.toggled_in(self._editor.plan, self.rows.cursor))
        self._describe()

    def action_redact_all(self) -> None:
        self._editor.apply(self._secrets.redacted_in(self._editor.plan))
        self.dismiss(None)
        self.tell(f"The plan redacts {count_of(len(self._secrets.found), 'secret')}; w writes the new session.")

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self.dismiss(self.rows.cursor)


def list_secrets(page: Base[Any], editor: PlanEditor, after: Callable[[list[str]], object]) -> None:
    """Look for secrets in a worker and show them. `after` is given the texts that the user has newly redacted."""
    session, before = editor.session, editor.plan.redactions

    def show(secrets: Secrets) -> None:
        def closed(position: int | None) -> None:
            if position is not None:
                page.app.post_message(Open(session.path, session.config, Spot(secrets.found[position].key)))
            if added := [text for text in editor.plan.redactions if text not in before]:
                after(added)

        if not secrets.found:
            raise Refused("Nothing looks like a secret. R redacts a text that you know of.")
        page.app.push_screen(SecretsDialog(secrets, editor), closed)

    editor.fix_split()
    page.job("secrets", session.secrets, show)
