"""Search by keywords, with FTS5. The index is built for each search, so it is no stored format and never stale."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing

# These scripts put no spaces between words, so their runs are indexed as characters and as pairs of characters.
_UNSPACED = "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_WORD = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_HIRAGANA = re.compile("[\u3041-\u3096]+")
_COMMON_WORDS = """
    a about after again all also always am an and any are as at be been before but by can could d did do does don for
    from get had has have he here how i if in into is it its just let like ll m make me more my need never no not now of
    ok on one only or our out please re s see she should so some sure t than that the their them then there these they
    this to too up us use used uses using ve want was we were what when where which who why will with would yes you your
    我们 什么 这个 那个 可以 使用
"""
_COMMON = frozenset(_COMMON_WORDS.split())
_MOST_TERMS = 500
_SHORTEST_PREFIX = 5  # `postgres` finds PostgreSQL, but `test` does not find `testimony`


def matches(query: str, texts: Sequence[str]) -> dict[int, float]:
    """The positions of the texts that hold a word of the query, each with a score of up to 1."""
    words = list(dict.fromkeys(_words(query, singles=False)))
    telling = [word for word in words if word not in _COMMON and not _HIRAGANA.fullmatch(word)] or words
    # A word is only letters and digits, and in quotes it is no operator.
    terms = [f'"{word}"{"*" if len(word) >= _SHORTEST_PREFIX else ""}' for word in telling[:_MOST_TERMS]]
    if not terms:
        return {}
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE texts USING fts5(words, tokenize='porter unicode61 remove_diacritics 2')")
        rows = ((position, " ".join(_words(text, singles=True))) for position, text in enumerate(texts))
        index.executemany("INSERT INTO texts (rowid, words) VALUES (?, ?)", rows)
        found = index.execute("SELECT rowid, rank FROM texts(?) ORDER BY rank", (" OR ".join(terms),)).fetchall()
    return {position: rank / found[0][1] for position, rank in found}


def _words(text: str, singles: bool) -> Iterator[str]:
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text).casefold()):
        word = match[0]
        if not match[1] or len(word) == 1:
            yield word
            continue
        yield from (word[start : start + 2] for start in range(len(word) - 1))
        if singles:
            yield from word
