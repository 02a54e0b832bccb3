"""Finds the names in a stretch of work, and ranks them by how likely they are to be needed again.

A *name* is a file name with a known extension (`retry.py`), or an identifier that cannot be an ordinary word
(`MAX_RETRIES`, `parseArgs`). Names are looked for in *words*: runs of ASCII letters, digits and `_.-/`, so that a whole
path is one word. Words are bytes, because splitting bytes is many times faster than a regular expression.
"""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from inspector.summary.facts.reading_limits import SEARCHED_BLOCK_CHARS
from inspector.summary.searchable import in_pieces
from inspector.text import shorten_middle
from inspector.transcript.model import BlockKind, Body, ToolAction

_WORD_BYTES = (string.ascii_letters + string.digits + "_.-/").encode()
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in _WORD_BYTES + b"\\")
# This table turns a backslash into a slash, and every other byte that is in no word into a space.
_SEPARATE_WORDS = bytes.maketrans(b"\\" + _OTHER_BYTES, b"/" + b" " * len(_OTHER_BYTES))
_BETWEEN_WORDS = re.compile(r"[^A-Za-z0-9_./\\-]")

# Only these extensions make a file name. With any other, `self.value` would be one too.
_FILE_EXTENSION = re.compile(
    "astro|bash|bat|c|cc|cfg|cjs|clj|cmake|conf|cpp|cs|csproj|css|csv|dart|env|erl|ex|exs|go|gradle|h|heex|hpp|hs|html"
    "|ini|ipynb|java|jpg|js|json|jsonc|jsonl|jsx|kt|lock|log|lua|md|mdx|mjs|ml|mod|nix|pdf|php|plist|png|proto|ps1|py"
    "|pyi|rb|rs|rst|scala|scss|sh|sql|svelte|svg|swift|tex|tf|toml|ts|tsv|tsx|txt|vue|xml|yaml|yml|zig|zsh"
)
# A quick first test of a word: it has a dot or an underscore before a letter or digit, or a capital in its middle.
_MAY_HOLD_NAME = re.compile(rb"[._]\w|\w[A-Z][a-z]")
_IDENTIFIER_CHARACTERS = re.compile(r"\w+")
# The joint between two parts of an identifier.
_COMPOUND_JOINT = re.compile(
    r"[A-Za-z0-9]_[A-Za-z0-9]"  # snake_case
    r"|[a-z0-9][A-Z][a-z]"  # camelCase
    r"|[A-Z]{2}[a-z]{2}"  # HTTPServer
)
# A line that defines something in one of the common languages. The group is the name.
_DEFINITION = re.compile(
    r"^[ \t]{0,8}(?:(?:export|default|pub|async|public|private|static) ){0,3}"  # A little indentation, and modifiers.
    r"(?:defp?|defmodule|class|func(?: \([^)\n]{1,80}\))?"  # Go's `func` may have a receiver: `func (s *Server)`.
    r"|function|fn|type|interface|struct|enum|trait)"
    r" (\w[\w.]{2,72})",
    re.MULTILINE,
)
# Text that would pass for a name: an escaped newline or tab before a capital, and Claude Code's tag around an error.
_FALSE_NAME = re.compile(r"\\[nt](?=[A-Z])|</?tool_use_error>")

# Anything longer is taken for data, such as base64.
_LONGEST_WORD = 300
_LONGEST_NAME = 72
_HASH = re.compile(r"[0-9a-f]{12}")  # Twelve hexadecimal digits in a row are no part of a name.
_READABLE_PART = re.compile(r"[A-Z]?[a-z]{3,}|_")  # What could be a word inside an identifier, or an underscore.
_LONGEST_UNCHECKED_NAME = 8  # A name this short is not tested for being a random token.
_MOST_UNREADABLE_SHARE = 0.6  # A mixed-case name with more than this share outside readable parts is a random token.

# What one mention adds to a score. A name that somebody chose to write means more than one that scrolled past.
_MENTION_WEIGHTS = {
    BlockKind.USER: 3,
    BlockKind.SUMMARY: 3,
    BlockKind.CALL: 3,
    BlockKind.TEXT: 2,
    BlockKind.RESULT: 1,
    BlockKind.INJECTED: 0.5,
}
_EDIT_WEIGHT = 2  # The weight of a mention in the text that an edit removes or inserts.
_CROWD_NAMES = 20  # A mention among this many names counts 0.71 times, and among three times as many, half.


@dataclass(slots=True)
class Name:
    """Holds a file name or an identifier, with its score so far."""

    text: str
    score: float
    round: int  # The round in which it last came up.
    home_file: str = ""  # For an identifier, the name of the file in which it had its weightiest mention.
    home_weight: float = 0  # The weight of that mention.
    path: str = ""  # For a file name, the last path that it was seen in.

    @property
    def is_file(self) -> bool:
        """Return whether this is a file name. An identifier never has a dot."""
        return "." in self.text


def names_in(text: str) -> set[str]:
    """Return the file names and identifiers of the text."""
    return {name for word in _distinct_words(text) for name in _names_in_word(word)}


def names_present(names: Iterable[str], text: str) -> set[str]:
    """Return those of the names that the text has. On a long text this is faster than `names_in`."""
    encoded = {name: name.encode(errors="replace") for name in names}
    missing = set(encoded.values())
    for piece in in_pieces(text, _BETWEEN_WORDS):
        path_parts = b" ".join(_distinct_words(piece)).replace(b"/", b" ")
        missing.difference_update(part.strip(b".-") for part in path_parts.split())  # file names
        missing.difference_update(path_parts.replace(b".", b" ").replace(b"-", b" ").split())  # identifiers
    return {name for name in encoded if encoded[name] not in missing}


def names_defined_in(code: str) -> list[str]:
    """Return the names of the functions, classes and types that the code defines, in order."""
    return _DEFINITION.findall(code)


def is_file_name(name: str) -> bool:
    """Return whether the name ends in a known extension and has something before it."""
    stem, _, extension = name.rpartition(".")
    return bool(stem and _FILE_EXTENSION.fullmatch(extension))


def base_name(path: str) -> str:
    """Return the last part of a POSIX or Windows path."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def _distinct_words(text: str) -> set[bytes]:
    return set(text.encode(errors="replace").translate(_SEPARATE_WORDS).split())


@lru_cache(maxsize=2**15)  # Most words come again and again.
def _names_in_word(word: bytes) -> tuple[str, ...]:
    if len(word) > _LONGEST_WORD or not _MAY_HOLD_NAME.search(word):
        return ()
    if word.startswith(b"//"):  # This is what follows the colon of a URL.
        return ()
    *folders, last_part = word.decode().strip(".-").split("/")
    names = [last_part] if is_file_name(last_part) else _identifiers(last_part)
    names += _identifiers(" ".join(folders))
    return tuple(name for name in names if len(name) <= _LONGEST_NAME and not _looks_random(name))


def _identifiers(text: str) -> list[str]:
    candidates = _IDENTIFIER_CHARACTERS.findall(text)
    return [candidate for candidate in candidates if not candidate[0].isdigit() and _COMPOUND_JOINT.search(candidate)]


def _looks_random(name: str) -> bool:
    """Return whether the name is a hash, or a token in base64: mixed case with little that could be a word."""
    if _HASH.search(name):
        return True
    if len(name) <= _LONGEST_UNCHECKED_NAME or name.islower() or name.isupper() or "." in name:
        return False
    return len(_READABLE_PART.sub("", name)) > len(name) * _MOST_UNREADABLE_SHARE


class NameRanking:
    """Scores names. A name's score is the sum of its mentions, each weighted by who made it and how long ago."""

    def __init__(self) -> None:
        self._names: dict[str, Name] = {}

    def add(self, body: Body, round_number: int, freshness: float) -> None:
        """Count the names of one block. `freshness` is 1 for the latest round, and less for older ones."""
        block = body.block
        weight = _MENTION_WEIGHTS.get(BlockKind.USER if body.user_words else block.kind)
        if not weight or block.action is ToolAction.TODO:
            return
        is_on_file = block.action in (ToolAction.READ, ToolAction.EDIT, ToolAction.WRITE)
        file_name = base_name(block.target) if is_on_file else ""
        if block.kind is BlockKind.CALL:
            # A call's own text will not do, because the keys of its arguments look like identifiers.
            self._count(body.command or block.target, weight * freshness, round_number, file_name="")
            changes = "\n".join(f"{change.old or ''}\n{change.new}" for change in body.changes)
            self._count(changes, _EDIT_WEIGHT * freshness, round_number, file_name)
        else:
            self._count(body.user_words or body.report or body.text, weight * freshness, round_number, file_name)

    def best(self, count: int) -> list[Name]:
        """Return at most `count` names, highest score first."""
        return sorted(self._names.values(), key=lambda name: (-name.score, name.text))[:count]

    def _count(self, text: str, weight: float, round_number: int, file_name: str) -> None:
        """Add one mention for each name in the text. `file_name` names the file that the text is from, if any."""
        text = shorten_middle(text, SEARCHED_BLOCK_CHARS)
        if "\\" in text or text.startswith("<"):
            text = _FALSE_NAME.sub(" ", text)
        # The longest word comes last and wins, so a file name is paired with its fullest path.
        words = sorted(filter(_names_in_word, _distinct_words(text)), key=lambda word: (len(word), word))
        word_by_name = {name_text: word for word in words for name_text in _names_in_word(word)}
        # One name among hundreds in a listing means less than one that stands alone.
        weight /= (1 + len(word_by_name) / _CROWD_NAMES) ** 0.5
        for name_text, word in word_by_name.items():
            name = self._names.get(name_text)
            if name is None:
                name = self._names[name_text] = Name(name_text, 0, round_number)
            name.score += weight
            name.round = round_number
            if name.is_file:
                if b"/" in word:
                    name.path = word.decode().rstrip(".-")
            elif file_name and weight >= name.home_weight:
                name.home_file = file_name
                name.home_weight = weight
