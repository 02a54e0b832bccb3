"""What the Preview says around the draft: its sizes above, and its warnings below."""

from collections.abc import Sequence

from rich.text import Text
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.plan.plan import Plan, ReplacementKind
from inspector.plan.predict import Prediction
from inspector.text import format_rounds, format_tokens
from inspector.tokens.context_status import ContextStatus
from inspector.ui.look import Colours, meter, plain


class Notices(VerticalScroll):
    def __init__(self) -> None:
        self._text = Static()
        super().__init__(self._text, id="notices")

    def allow_focus(self) -> bool:
        return self.max_scroll_y > 0

    def show(self, status: str, warnings: Sequence[str]) -> None:
        lines = [status, f"A write would report: {' '.join(warnings)}" if warnings else ""]
        self._text.update(plain("\n".join(filter(None, lines))))


def idle_edits(plan: Plan) -> str:
    """A warning if text that the user edited away would be written after all."""
    edited = {each.key for each in plan.replacements if each.how is ReplacementKind.EDITED}
    if not (idle := sorted(edited & {*plan.summarised, *plan.pins})):
        return ""
    where = f"round {format_rounds(idle)}" if idle[-1] > 0 else "the earlier summary"
    return f"Your edit of {where} has no effect: a summary or a pin takes the original text."


def draw_sizes(prediction: Prediction, status: ContextStatus, width: int, colours: Colours) -> list[Text]:
    scale, bar = max(status.limits.ceiling, prediction.before, prediction.after), max(width - 50, 8)

    def row(name: str, tokens: int, measured: bool, note: str) -> Text:
        return Text.assemble(
            (f"{name:<7}", colours.muted),
            meter(tokens / scale, bar, colours.level(status.limits.level(tokens)), colours),
            (f" {format_tokens(tokens, measured):>9}", "bold"),
            (f"  {note}", colours.muted),
        )

    return [
        row("before", prediction.before, status.measured, status.outlook.partition(" ≈")[0]),
        row("after", prediction.after, False, f"{prediction.change}, cache {prediction.cache}"),
    ]
