"""The indexes must give the very answers of the plain searches that they stand in for."""

import random

from inspector.summary.facts import names
from inspector.summary.facts.gather import gather
from inspector.summary.searchable import SearchablePaths, SearchableText
from tests.support.builder import Builder


def test_phrases_are_found_where_a_plain_search_finds_them(monkeypatch):
    monkeypatch.setattr("inspector.summary.searchable._SEARCHES_BEFORE_INDEXING", 50)
    pick = random.Random(1)
    words = ["a", "ab", "é", "the", *(f"w{number}" for number in range(400))]
    text = "".join(pick.choice(words) + pick.choice([" ", " ", "/", "_", ". ", "\n", ""]) for _ in range(2_000))
    searchable, found = SearchableText(text), 0
    for _ in range(500):
        start = pick.choice([0, len(text) - 12, *[pick.randrange(len(text))] * 6])
        phrase = text[start : start + pick.choice([3, 9, 15, 40, 500])]
        phrase = pick.choice([phrase, phrase, phrase[:-1] + "b", f" {phrase}", phrase.replace("1", "2")])
        expected = [at for at in range(len(text)) if text[at] == phrase[0] and text.startswith(phrase, at)]
        assert list(searchable.starts_of(phrase)) == expected
        assert (phrase in searchable) == bool(expected)
        found += bool(expected)
    assert 150 < found < 450


def test_paths_are_found_by_whole_parts_in_a_row():
    paths = SearchablePaths()
    for path in ("/app/src/main.py", "/app/src2/main.py", "C:\\app\\src\\util.py"):
        paths.add(path)
    assert sorted(paths.having("app/src")) == ["/app/src/main.py", "C:\\app\\src\\util.py"]
    assert paths.having("ain.py") == paths.having("app/main.py") == []
    paths.add("lib/ain.py")
    assert paths.having("ain.py") == ["lib/ain.py"]


def test_a_name_is_found_wherever_a_long_text_is_cut(monkeypatch):
    text = "see C:\\src\\retry.py, then max_tries (not re_try.pyc)"
    for chars in range(1, len(text)):
        monkeypatch.setattr("inspector.summary.searchable._PIECE_CHARS", chars)
        asked = ["retry.py", "max_tries", "re_try", "try.py", "re_try.py", "x_tries"]
        assert names.names_present(asked, text) == {"retry.py", "max_tries", "re_try"}


def test_a_bare_credential_is_masked_among_hundreds_that_are_remembered(tmp_path):
    builder = Builder()
    builder.prompt("Log in.")
    passwords = [f"Qz{builder.random.randbytes(6).hex()}" for _ in range(200)]
    builder.tool("Bash", "".join(f"DB_PASSWORD={password}\n" for password in passwords), command="env")
    session = builder.open(tmp_path)
    quoter = gather(session, session.live).quoter
    assert quoter.mask(passwords[7]) == "[masked]"  # Fewer characters than credentials.
    assert quoter.mask(f"{'word ' * 100}{passwords[8]}.") == f"{'word ' * 100}[masked]."
