"""Parses the Markdown of a prompt or a reply into a tree in which nothing is active, for both kinds of file.

HTML, images, entities and references are not parsed, so they stay text. A link is parsed so that its address can be
shown as text beside its words.
"""

from functools import cache
from pathlib import PureWindowsPath

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_LONGEST_CHARS = 200_000  # A longer message is a pasted file, and parsing it would take many times its size in memory.
_DEEPEST = 16  # The parser drops whatever is nested 20 deep.

# Only these names reach a code fence. Viewers draw or run the fences of some others, such as `mermaid`.
_ALIASES_BY_LANGUAGE = {
    "bash": "sh shell zsh",
    "c": "h",
    "cpp": "cc hpp c++",
    "csharp": "cs",
    "css": "scss",
    "dart": "",
    "diff": "patch",
    "go": "",
    "html": "htm vue svelte",
    "java": "",
    "javascript": "js jsx mjs cjs",
    "json": "jsonl",
    "kotlin": "kt",
    "lua": "",
    "php": "",
    "powershell": "ps1",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "sql": "",
    "swift": "",
    "toml": "",
    "typescript": "ts tsx",
    "xml": "",
    "yaml": "yml",
}
_LANGUAGES = {name: language for language, names in _ALIASES_BY_LANGUAGE.items() for name in (language, *names.split())}


class _Parser(MarkdownIt):
    """Leaves the address of a link as it was written, because it is only ever shown."""

    def normalizeLink(self, url: str) -> str:
        return url

    def validateLink(self, url: str) -> bool:
        return True


@cache
def _parser() -> MarkdownIt:
    parser = _Parser().enable(["table", "strikethrough"])
    return parser.disable(["html_block", "html_inline", "image", "reference", "entity", "lheading", "autolink"])


def parse(text: str) -> SyntaxTreeNode | None:
    """Return the root of the text's tree, or None if the text is too long or too deeply nested to be read as prose."""
    if len(text) > _LONGEST_CHARS:
        return None
    tokens = _parser().parse(text)
    if any(each.level > _DEEPEST for token in tokens for each in (token, *(token.children or ()))):
        return None
    return SyntaxTreeNode(tokens)


def address_of(link: SyntaxTreeNode) -> str:
    """Return what a link holds beside its words, on one line, or "" if the words are the address."""
    address = " ".join(" ".join(map(str, link.attrs.values())).split())
    return "" if [child.content for child in link.children if not child.children] == [address] else address


def language_of(name: str) -> str:
    """Return the language that a fence's label or a file's name stands for, or "" if it is none that we know."""
    return _LANGUAGES.get((PureWindowsPath(name).suffix[1:] or name).strip().lower(), "")
