"""Counts down the tokens that a summary may still use."""

from collections.abc import Callable

_LINE_TOKENS = 3  # This allows for the bullet, the fence or the label around a text.


class Room:
    """Holds the tokens that are left under a limit. `count_tokens` estimates a text."""

    def __init__(self, limit: int, count_tokens: Callable[[str], int]) -> None:
        self.tokens_left = limit
        self._count_tokens = count_tokens

    def cost(self, text: str) -> int:
        """Return the tokens that a text takes as an entry of a list. No text takes none."""
        if not text:
            return 0
        return self._count_tokens(text) + (3 * _LINE_TOKENS if "\n" in text else _LINE_TOKENS)

    def take(self, text: str, in_place_of: str = "") -> bool:
        """Make room for a text, which may replace a shorter form of itself. Return False if it does not fit."""
        tokens = self.cost(text) - self.cost(in_place_of)
        if tokens > max(self.tokens_left, 0):
            return False
        self.tokens_left -= tokens
        return True

    def force(self, text: str) -> None:
        """Count a text that stays even if it does not fit."""
        self.tokens_left -= self.cost(text)
