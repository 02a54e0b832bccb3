"""What the Preview screen shows around the summary: the sizes before and after a write above it, and warnings below."""

from collections.abc import Sequence

from rich.text import Text
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.api import PreparedDraft, SummaryEditor
from inspector.api.plan_editor import Prediction
from inspector.api.viewing import ContextStatus
from inspector.quantities import format_tokens
from inspector.ui.look import Colours, meter, plain, spread, whole_clauses


class Notices(VerticalScroll):
    """The status line and the warnings. It takes the focus only if there is something to scroll."""

    def __init__(self) -> None:
        self._text = Static()
        super().__init__(self._text, id="notices")

    def allow_focus(self) -> bool:
        return self.max_scroll_y > 0

    def show(self, status: str, warnings: Sequence[str]) -> None:
        lines = [status, f"If you write it: {' '.join(warnings)}" if warnings else ""]
        self._text.update(plain("\n".join(filter(None, lines))))


def draw_heading(
    editor: SummaryEditor, draft: PreparedDraft | None, outcome: str, width: int, colours: Colours
) -> Text:
    """Return the plan in words and, once there is a draft, whether it is saved or written, and what size it leaves."""
    state = Text(outcome, f"bold {colours.good}") if outcome else _saving_state(editor, colours)
    title = Text.assemble(("Preview  ", "bold"))
    title.append_text(plain(whole_clauses(editor.description, width - title.cell_len - state.cell_len - 1)))
    if draft is None:
        return title
    sizes = _draw_sizes(editor.predict_from(draft), editor.session.block_sizes.status, width, colours)
    return Text("\n").join([spread(title, state, width), *sizes])


def _saving_state(editor: SummaryEditor, colours: Colours) -> Text:
    if not editor.is_own:
        return Text("not written yet", colours.muted)
    if editor.is_saved:
        return Text("edits saved", colours.good)
    return Text("edits NOT saved", f"bold {colours.bad}") if editor.save_failure else Text("saving…")


def _draw_sizes(prediction: Prediction, status: ContextStatus, width: int, colours: Colours) -> list[Text]:
    """Return two bars on one scale: the size of the context now, and its predicted size after the write."""
    scale, bar = max(status.limits.ceiling, prediction.before, prediction.after), max(width - 50, 8)

    def row(name: str, tokens: int, measured: bool, note: str) -> Text:
        return Text.assemble(
            (f"{name:<7}", colours.muted),
            meter(tokens / scale, bar, colours.level(status.limits.level(tokens)), colours),
            (f" {format_tokens(tokens, measured):>9}", "bold"),
            (f"  {note}", colours.muted),
        )

    return [
        row("before", prediction.before, status.measured, status.short_outlook),
        row("after", prediction.after, False, f"{prediction.change}, cache {prediction.cache}"),
    ]
