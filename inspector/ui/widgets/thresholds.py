"""The thresholds as the chart names them. A *threshold* is a size of the context at which the client acts."""

from typing import NamedTuple

from inspector.quantities import exact_tokens
from inspector.tokens.limits import Limits

_MEANINGS = {  # Each in a longer and a shorter form.
    "warning": ("the client warns that room is running out", "the client warns"),
    "error": ("the client's warning turns red", "it turns red"),
    "auto_compact": ("the client replaces the conversation with a summary", "the client summarises"),
    "blocking": ("the client refuses to send", "nothing is sent"),
}


class Threshold(NamedTuple):
    """One line of the chart. Thresholds of equal size share it."""

    tokens: int
    names: tuple[str, ...]  # as in `LEVELS`, the mildest first
    is_guessed: bool = False

    @property
    def level(self) -> str:
        """The level of a context that has reached this line."""
        return self.names[-1]

    @property
    def labels(self) -> list[str]:
        """The names with the size, first with what they mean in ever fewer words, and then without."""
        size, names = exact_tokens(self.tokens), "/".join(name.replace("_", "-") for name in self.names)
        named = f"{names} {size}"
        if self.level in ("warning", "error"):  # Alone, the client's names for these read as if something had failed.
            named = f"{'low' if 'warning' in self.names else 'very low'} on room {size} ({names} level)"
        if self.is_guessed:
            named = f"guessed: {named}"
        meanings = _MEANINGS["warning" if self.names == ("warning", "error") else self.level]
        labels = [f"{named}: {meaning}" for meaning in meanings]
        if self.names == ("auto_compact",) and self.tokens < 1_000_000:  # The axis has room for such a size.
            labels += [f"{names}: {meanings[-1]}", f"{names}: summarises"]
        return [*labels, named]


def thresholds_of(limits: Limits | None) -> list[Threshold]:
    """Return the thresholds that are in force, the lowest first."""
    names_by_size: dict[int, list[str]] = {}
    for name, tokens in limits.thresholds._asdict().items() if limits else ():
        if name != "auto_compact" or (limits and limits.auto_compact_enabled):
            names_by_size.setdefault(tokens, []).append(name)
    return [
        Threshold(tokens, tuple(names), bool(limits and limits.note)) for tokens, names in sorted(names_by_size.items())
    ]
