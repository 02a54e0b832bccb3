"""Draws a *loss*: something that a summary leaves out, such as a user's instruction or a file's path."""

import re

from rich.cells import cell_len
from rich.text import Text

from inspector.api import Loss
from inspector.ui.look import Colours, cell, headings

_ROUND_WIDTH = 5
_NARROW = 40
_LIST_OF_ROUNDS = re.compile(r"(?P<what>.+) in rounds? (?P<first>\d+)(?:[\d–, …]*\D(?P<last>\d+))?")


def draw_loss(loss: Loss, width: int, folder: str, colours: Colours) -> Text:
    """Return a row with the loss's round, kind and text. Paths in the session's working `folder` are made relative."""
    if _is_text_alone(loss, width):
        return cell(_with_fewer_rounds(loss.text, width), width)
    kind = cell(loss.kind, max(_kind_width(width), len(loss.kind)), colours.warning)
    room = width - _ROUND_WIDTH - kind.cell_len - 2
    text = _with_fewer_rounds(loss.text, room) if loss.count > 1 else loss.text
    if len(folder) > 1:
        text = text.replace(f"{folder}/", "").replace(f"{folder}\\", "")
    if loss.kind == "path" and cell_len(text) > room:  # Paths differ at their ends, so the start gives way.
        text = "…" + _longest_ending(text, room - 1)
    round_number = cell(str(loss.round or "") if loss.count == 1 else "", _ROUND_WIDTH, colours.muted, right=True)
    return Text(" ").join([round_number, kind, cell(text, room)])


def _is_text_alone(loss: Loss, width: int) -> bool:
    """Return whether a row saves its other columns: a count names its own kind, and has no single round."""
    return loss.count > 1 and width <= _NARROW


def draw_loss_headings(width: int, first: Loss | None = None) -> Text:
    """Return the line that stands above such rows. It names only the columns that the `first` of them has."""
    if first and _is_text_alone(first, width):
        return headings(("what is lost", 12))
    return headings((">round", _ROUND_WIDTH), ("kind", _kind_width(width)), ("what is lost", 12))


def _with_fewer_rounds(text: str, room: int) -> str:
    """Shorten a text such as "9 tool results in rounds 2–5, 8, 11" to the span of its rounds, or to no rounds."""
    found = _LIST_OF_ROUNDS.fullmatch(text)
    if found is None or len(text) <= room:
        return text
    with_span = f"{found['what']} between rounds {found['first']} and {found['last']}"
    return with_span if found["last"] and len(with_span) <= room else found["what"]


def _kind_width(width: int) -> int:
    return 11 if width > _NARROW else 7


def _longest_ending(text: str, cells: int) -> str:
    ending = text[-cells:] if cells > 0 else ""
    while ending and cell_len(ending) > cells:  # A CJK character fills two cells.
        ending = ending[1:]
    return ending
