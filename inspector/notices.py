"""What an operation wants the user to know, beside its result."""

from collections.abc import Callable

import msgspec


class Notice(msgspec.Struct, frozen=True):
    """A warning or a remark. `code` is stable and meant for programs; `text` is a sentence for people."""

    code: str
    text: str


OnNotice = Callable[[Notice], object]


def ignore_notice(notice: Notice) -> None:
    """Do nothing. This is the callback of a caller that does not listen."""
