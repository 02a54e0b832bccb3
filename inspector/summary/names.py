"""The file names and identifiers of a stretch of work, ranked by how likely they are to be needed again."""

import re
import string
from dataclasses import dataclass
from functools import lru_cache

_WORD_BYTES = (string.ascii_letters + string.digits + "_.-/").encode()
_SPACE_OUT = bytes(byte if byte in _WORD_BYTES else ord("/" if byte == ord("\\") else " ") for byte in range(256))
_EXTENSIONS = frozenset(
    "astro bash bat c cc cfg cjs clj cmake conf cpp cs csproj css csv dart env erl ex exs go gradle h heex hpp hs html "
    "ini ipynb java jpg js json jsonc jsonl jsx kt lock lua md mdx mjs ml mod nix pdf php plist png proto ps1 py pyi rb "
    "rs rst scala scss sh sql svelte svg swift tex tf toml ts tsv tsx txt vue xml yaml yml zig zsh".split()
)
_COMPOUND = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z0-9][A-Z][a-z]|[A-Z]{2}[a-z]{2}")
_RANDOM = re.compile(r"[0-9a-f]{12}|(?:\d[A-Za-z]{1,4}){4}")
_PIECE = re.compile(r"\w+")
_LONGEST_WORD, _LONGEST_NAME = 300, 72


@dataclass(slots=True)
class Name:
    text: str
    score: float
    round: int  # where it last came up
    home: str = ""  # the file that it was seen in
    home_weight: float = 0
    path: str = ""  # for a file's name, the path that it was seen with


def words(text: str) -> set[bytes]:
    """Splitting bytes is many times faster than a regular expression, and most words repeat."""
    return set(text.encode(errors="replace").translate(_SPACE_OUT).split())


def names_in(text: str) -> set[str]:
    return {name for word in words(text) for name in _names_of(word)}


def is_file_name(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return len(stem) > 1 and extension in _EXTENSIONS


def base_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


@lru_cache(maxsize=2**15)
def _names_of(word: bytes) -> tuple[str, ...]:
    if len(word) > _LONGEST_WORD or len(word) < 4 or (word.isalpha() and word[1:].islower()):
        return ()
    *folders, last = word.decode().strip(".-").split("/")
    found = [last] if is_file_name(last) else _identifiers(last)
    found += _identifiers(" ".join(folders))
    return tuple(name for name in found if len(name) <= _LONGEST_NAME and not _RANDOM.search(name))


def _identifiers(text: str) -> list[str]:
    return [piece for piece in _PIECE.findall(text) if not piece[0].isdigit() and _COMPOUND.search(piece)]


class Ranking:
    """A name's score is the sum of its mentions, each weighted by who made it and how long ago."""

    def __init__(self) -> None:
        self._names: dict[str, Name] = {}

    def add(self, text: str, weight: float, round: int, home: str = "") -> None:
        found = {name: word for word in sorted(words(text), key=_by_length) for name in _names_of(word)}
        # One name among hundreds in a listing means less than one that stands alone.
        weight /= (1 + len(found) / 20) ** 0.5
        for text, word in found.items():
            name = self._names.get(text)
            if name is None:
                name = self._names[text] = Name(text, 0, round)
            name.score += weight
            name.round = round
            if "." in text:
                name.path = word.decode().rstrip(".-") if b"/" in word else name.path
            elif home and weight >= name.home_weight:
                name.home, name.home_weight = home, weight

    def best(self, most: int) -> list[Name]:
        return sorted(self._names.values(), key=lambda name: (-name.score, name.text))[:most]


def _by_length(word: bytes) -> tuple[int, bytes]:
    return len(word), word
