"""The two lines at the top of the Session screen."""

from collections.abc import Iterable

from rich.text import Text

from inspector.text import amount, one_line
from inspector.tokens.gauge import Gauge
from inspector.tokens.models import short_name
from inspector.ui.look import Colours, level_word, meter, plain, spread


def draw_heading(gauge: Gauge, notes: Iterable[tuple[str, str]], width: int, colours: Colours) -> Text:
    """Each note is a text with its colour."""
    session, limits, colour = gauge.session, gauge.limits, colours.level(gauge.level)
    state = Text(one_line(short_name(session.model), 30), colours.muted)
    for note in notes:
        state.append(" · ", colours.muted).append(*note)
    size = Text.assemble(
        meter(gauge.tokens / max(limits.ceiling, 1), 24 if width >= 110 else 8, colour, colours),
        (f" {amount(gauge.tokens, gauge.measured)}", "bold"),
        (f" / {limits.window:,}{' inferred' * limits.inferred} ", colours.muted),
        (level_word(gauge.level), f"bold {colour}"),
    )
    top = spread(plain(one_line(session.title), "bold"), state, width)
    return Text("\n").join([top, spread(size, Text(gauge.outlook, colours.muted), width)])
