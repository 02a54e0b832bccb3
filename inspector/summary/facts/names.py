"""The file names and identifiers of a stretch of work, ranked by how likely they are to be needed again."""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from inspector.text import shorten_middle
from inspector.transcript.model import BlockKind, Body, ToolAction

_WORD_BYTES = (string.ascii_letters + string.digits + "_.-/").encode()
_SPACE_OUT = bytes(byte if byte in _WORD_BYTES else ord("/" if byte == ord("\\") else " ") for byte in range(256))
_EXTENSION = re.compile(
    "astro|bash|bat|c|cc|cfg|cjs|clj|cmake|conf|cpp|cs|csproj|css|csv|dart|env|erl|ex|exs|go|gradle|h|heex|hpp|hs|html"
    "|ini|ipynb|java|jpg|js|json|jsonc|jsonl|jsx|kt|lock|log|lua|md|mdx|mjs|ml|mod|nix|pdf|php|plist|png|proto|ps1|py"
    "|pyi|rb|rs|rst|scala|scss|sh|sql|svelte|svg|swift|tex|tf|toml|ts|tsv|tsx|txt|vue|xml|yaml|yml|zig|zsh"
)
_COMPOUND = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z0-9][A-Z][a-z]|[A-Z]{2}[a-z]{2}")
_MAY_BE_NAME = re.compile(rb"[._]\w|\w[A-Z][a-z]")
_HASH = re.compile(r"[0-9a-f]{12}")
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{3,}|_")
_DEFINITION = re.compile(
    r"^[ \t]{0,8}(?:(?:export|default|pub|async|public|private|static) ){0,3}"
    r"(?:defp?|defmodule|class|func(?: \([^)\n]{1,80}\))?|function|fn|type|interface|struct|enum|trait)"
    r" (\w[\w.]{2,72})",
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\[nt](?=[A-Z])|</?tool_use_error>")
_PIECE = re.compile(r"\w+")
_LONGEST_WORD, _LONGEST_NAME = 300, 72
BODY_CHARS = 30_000  # of one block, that are searched for names
# A name that the assistant or the user chose to write means more than one that scrolled past.
_WEIGHTS = {
    BlockKind.USER: 3,
    BlockKind.SUMMARY: 3,
    BlockKind.CALL: 3,
    BlockKind.TEXT: 2,
    BlockKind.RESULT: 1,
    BlockKind.INJECTED: 0.5,
}
_EDIT_WEIGHT = 2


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


def occurring(names: Iterable[str], text: str) -> set[str]:
    """Those of the names that the text has. Faster on a long text than finding all of its names."""
    distinct = b" ".join(words(text)).replace(b"/", b" ")
    present = {word.strip(b".-") for word in distinct.split()}
    present.update(distinct.replace(b".", b" ").replace(b"-", b" ").split())
    return {name for name in names if name.encode(errors="replace") in present}


def defined_in(code: str) -> list[str]:
    return _DEFINITION.findall(code)


def is_file_name(name: str) -> bool:
    stem, _, extension = name.rpartition(".")
    return bool(stem and _EXTENSION.fullmatch(extension))


def base_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


@lru_cache(maxsize=2**15)
def _names_of(word: bytes) -> tuple[str, ...]:
    if len(word) > _LONGEST_WORD or not _MAY_BE_NAME.search(word):
        return ()
    if word.startswith(b"//"):  # the rest of a URL
        return ()
    *folders, last = word.decode().strip(".-").split("/")
    found = [last] if is_file_name(last) else _identifiers(last)
    found += _identifiers(" ".join(folders))
    return tuple(name for name in found if len(name) <= _LONGEST_NAME and not _is_random(name))


def _is_random(name: str) -> bool:
    """A hash, or a token in base64: mixed case with little in it that could be a word."""
    mixed = len(name) > 8 and not name.islower() and not name.isupper() and "." not in name
    return bool(_HASH.search(name)) or (mixed and len(_SYLLABLES.sub("", name)) > len(name) * 0.6)


def _identifiers(text: str) -> list[str]:
    return [piece for piece in _PIECE.findall(text) if not piece[0].isdigit() and _COMPOUND.search(piece)]


class Ranking:
    """A name's score is the sum of its mentions, each weighted by who made it and how long ago."""

    def __init__(self) -> None:
        self._names: dict[str, Name] = {}

    def add(self, body: Body, round: int, freshness: float) -> None:
        block = body.block
        weight = _WEIGHTS[BlockKind.USER] if body.user_words else _WEIGHTS.get(block.kind)
        if not weight or block.action is ToolAction.TODO:
            return
        home = base_name(block.target) if block.action in (ToolAction.READ, ToolAction.EDIT, ToolAction.WRITE) else ""
        if block.kind is BlockKind.CALL:
            # The keys of a call's arguments look like identifiers, so its text will not do.
            self._count(body.command or block.target, weight * freshness, round, "")
            changes = "\n".join(f"{change.old or ''}\n{change.new}" for change in body.changes)
            self._count(changes, _EDIT_WEIGHT * freshness, round, home)
        else:
            self._count(body.user_words or body.report or body.text, weight * freshness, round, home)

    def _count(self, text: str, weight: float, round: int, home: str) -> None:
        text = shorten_middle(text, BODY_CHARS)
        text = _ESCAPE.sub(" ", text) if "\\" in text or text.startswith("<") else text
        named = sorted(filter(_names_of, words(text)), key=_by_length)
        found = {name: word for word in named for name in _names_of(word)}
        # One name among hundreds in a listing means less than one that stands alone.
        weight /= (1 + len(found) / 20) ** 0.5
        for key, word in found.items():
            name = self._names.get(key)
            if name is None:
                name = self._names[key] = Name(key, 0, round)
            name.score += weight
            name.round = round
            if "." in key:
                name.path = word.decode().rstrip(".-") if b"/" in word else name.path
            elif home and weight >= name.home_weight:
                name.home, name.home_weight = home, weight

    def best(self, most: int) -> list[Name]:
        return sorted(self._names.values(), key=lambda name: (-name.score, name.text))[:most]


def _by_length(word: bytes) -> tuple[int, bytes]:
    return len(word), word
