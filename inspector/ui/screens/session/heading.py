"""The two lines at the top of the Session screen."""

from collections.abc import Iterable

from rich.text import Text

from inspector.api.viewing import ContextStatus, short_name
from inspector.text import format_tokens, one_line
from inspector.ui.look import Colours, level_word, meter, plain, spread


def draw_heading(status: ContextStatus, notes: Iterable[tuple[str, str]], width: int, colours: Colours) -> Text:
    """Return the title with the model and the notes (each a text and its colour), and below them the context's size."""
    session, limits, colour = status.session, status.limits, colours.level(status.level)
    state = Text(one_line(short_name(session.model), 30), colours.muted)
    for note in notes:
        state.append(" · ", colours.muted).append(*note)
    size = Text.assemble(
        meter(status.tokens / max(limits.ceiling, 1), 24 if width >= 110 else 8, colour, colours),
        (f" {format_tokens(status.tokens, status.measured)}", "bold"),
        (f" / {limits.window:,}{' inferred' if limits.inferred else ''} ", colours.muted),
        (level_word(status.level), f"bold {colour}"),
    )
    top = spread(plain(one_line(session.title), "bold"), state, width)
    return Text("\n").join([top, spread(size, Text(status.outlook, colours.muted), width)])
