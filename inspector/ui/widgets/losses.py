"""A row in a list of losses."""

from rich.cells import cell_len
from rich.text import Text

from inspector.summary.losses import PATH, Loss
from inspector.ui.look import Colours, cell


def draw_loss(loss: Loss, width: int, folder: str, colours: Colours) -> Text:
    """Paths differ at their ends, so they lose the working folder and are cut from the left."""
    kind = cell(loss.kind, 11 if width > 40 else 7, colours.warning)
    text, room = loss.text, width - kind.cell_len - 6
    if len(folder) > 1:
        text = text.replace(f"{folder}/", "").replace(f"{folder}\\", "")
    if loss.kind == PATH and cell_len(text) > room:
        ends = (text[at:] for at in range(max(len(text) - room, 0), len(text)))
        text = "…" + next((end for end in ends if cell_len(end) < room), "")
    return Text(" ").join([cell(str(loss.round or ""), 4, colours.muted, True), kind, cell(text, room)])
