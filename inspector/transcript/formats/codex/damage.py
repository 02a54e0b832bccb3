"""Notices the damage that only a rollout can have, and says what Codex does with it. docs/codex.md tells more."""

from inspector.transcript.formats.base import DamageEffect
from inspector.transcript.formats.codex.records import place_of
from inspector.transcript.formats.values import as_count
from inspector.transcript.index import Index
from inspector.transcript.model import Damage, Entry, Role

MISSING_ORDINAL, BAD_ORDINAL = "missing_ordinal", "bad_ordinal"
MALFORMED_ITEM, STALE_COUNT = "malformed_item", "stale_count"
# Codex compacts at 90% of the model's window, and records 95% of that window as the usable one.
AUTO_COMPACT_SHARE = 90 / 95
_RENUMBERED = "gave the line its ordinal"  # Every line gets a new one when a copy is written.
_EFFECTS = {
    MISSING_ORDINAL: DamageEffect("Codex refuses to resume the session", "always", _RENUMBERED),
    BAD_ORDINAL: DamageEffect(
        "Codex sends the right request, but its view of the history may stay frozen from there on", "never", _RENUMBERED
    ),
    STALE_COUNT: DamageEffect("Codex believes that, and compacts again at once", "always"),
    MALFORMED_ITEM: DamageEffect("Codex silently leaves it out", "if_live"),
}
_OF_MALFORMED_COMPACTION = DamageEffect(
    "Codex silently ignores the compaction, and sends the history from before it", "if_live"
)


def effect_of(damage: Damage) -> DamageEffect | None:
    """Return what Codex does about the damage, or None if it is of a kind that other formats have too."""
    if damage.kind == MALFORMED_ITEM and damage.entry and damage.entry.role is Role.BOUNDARY:
        return _OF_MALFORMED_COMPACTION
    return _EFFECTS.get(damage.kind)


class DamageWatch:
    """Follows the ordinals and the token counts of one rollout. Some damage is taken back by a later record."""

    def __init__(self) -> None:
        self.is_paginated = False  # Each line must have an ordinal, higher than that of the line before.
        self.highest_ordinal = -1
        self._unnumbered_end: Damage | None = None
        self._stale_count: Damage | None = None

    def add_line(self, index: Index, entry: Entry, ordinal: object) -> bool:
        """Check the ordinal of the next line, and return whether it is the highest so far."""
        if self._unnumbered_end:  # It is not the last line any more.
            _take_back(index, self._unnumbered_end)
            index.damage.append(self._unnumbered_end._replace(kind=BAD_ORDINAL, detail="has no ordinal"))
            self._unnumbered_end = None
        if type(ordinal) is int and ordinal > self.highest_ordinal:
            self.highest_ordinal = ordinal
            return True
        if self.is_paginated and type(ordinal) is int:
            detail = f"has the ordinal {ordinal}, after a line with {self.highest_ordinal}"
            index.damage.append(Damage(BAD_ORDINAL, entry.line, detail, place_of(entry)))
        elif self.is_paginated:
            detail = "is the last line, and has no ordinal"
            self._unnumbered_end = Damage(MISSING_ORDINAL, entry.line, detail, place_of(entry))
            index.damage.append(self._unnumbered_end)
        return False

    def add_compaction(self, index: Index, entry: Entry, counted_tokens: object) -> None:
        """Note a compaction, after which Codex goes by the last count until there is a new one."""
        self.forget_stale_count(index)
        tokens = as_count(counted_tokens)
        if 0 < index.header.window * AUTO_COMPACT_SHARE <= tokens:
            detail = f"is a compaction with no token count after it, and the one before it says {tokens:,}"
            self._stale_count = Damage(STALE_COUNT, entry.line, detail, entry)
            index.damage.append(self._stale_count)

    def forget_stale_count(self, index: Index) -> None:
        """Note that the count from before the last compaction no longer stands."""
        if self._stale_count:
            _take_back(index, self._stale_count)
            self._stale_count = None


def _take_back(index: Index, damage: Damage) -> None:
    for position in reversed(range(len(index.damage))):
        if index.damage[position][:2] == damage[:2]:
            del index.damage[position]
            return
