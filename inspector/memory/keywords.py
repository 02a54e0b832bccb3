"""Searches a list of short texts by keywords, with SQLite's full-text index (FTS5).

The index is built in memory for each search, so it is never stale and is not a stored format.
"""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing

# Chinese, Japanese and Korean do not reliably put spaces between words, so they are indexed by character and by pair.
_UNSPACED = "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_WORD = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_HIRAGANA = re.compile("[\u3041-\u3096]+")  # A run of these is mostly grammar, like the common words below.
_COMMON_WORDS = """
    a about after again all also always am an and any are as at be been before but by can could d did do does don for
    from get had has have he here how i if in into is it its just let like ll m make me more my need never no not now of
    ok on one only or our out please re s see she should so some sure t than that the their them then there these they
    this to too up us use used uses using ve want was we were what when where which who why will with would yes you your
    我们 什么 这个 那个 可以 使用
"""
_COMMON = frozenset(_COMMON_WORDS.split())
_MOST_TERMS = 500  # A query may be several whole messages.
# A word of this length also matches as a prefix: `postgres` finds PostgreSQL, but `test` does not find `testimony`.
_SHORTEST_PREFIX = 5


def matches(query: str, texts: Sequence[str]) -> dict[int, float]:
    """Return a score for each text that holds a word of the query, by its position in `texts`. The best scores 1."""
    terms = _search_terms(query)
    if not terms:
        return {}
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE texts USING fts5(words, tokenize='porter unicode61 remove_diacritics 2')")
        for position, text in enumerate(texts):
            words = " ".join(_words(text, with_single_characters=True))
            index.execute("INSERT INTO texts (rowid, words) VALUES (?, ?)", (position, words))
        ranks: dict[int, float] = dict(index.execute("SELECT rowid, rank FROM texts(?)", (" OR ".join(terms),)))
    if not ranks:
        return {}
    best_rank = min(ranks.values())  # FTS5's ranks are negative, and lower is better.
    return {position: rank / best_rank for position, rank in ranks.items()}


def _search_terms(query: str) -> list[str]:
    """Return the query's words in FTS5's syntax. Common words are left out, unless the query has no others."""
    words = list(dict.fromkeys(_words(query, with_single_characters=False)))
    uncommon = [word for word in words if word not in _COMMON and not _HIRAGANA.fullmatch(word)]
    chosen = (uncommon or words)[:_MOST_TERMS]
    # A word holds only letters and digits, so in quotes it can never be taken for an operator.
    return [f'"{word}"*' if len(word) >= _SHORTEST_PREFIX else f'"{word}"' for word in chosen]


def _words(text: str, *, with_single_characters: bool) -> Iterator[str]:
    """Yield the text's words in lower case. A run in an unspaced script yields each pair of adjacent characters."""
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text).casefold()):
        word = match[0]
        if not match["unspaced"] or len(word) == 1:
            yield word
            continue
        for start in range(len(word) - 1):
            yield word[start : start + 2]
        if with_single_characters:
            yield from word
