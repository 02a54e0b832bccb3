"""Takes an earlier summary apart, so that it can be merged into the next one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from inspector.summary import sections
from inspector.summary.facts import todos
from inspector.summary.facts.names import is_file_name
from inspector.summary.layout import Label, entries, listed_path, points
from inspector.transcript.model import Todo

# What a client puts around a summary speaks of that compaction, not of the work.
_FRAME = re.compile(
    r"^(?:This session is being continued from|If you need specific details from before compaction"
    r"|(?:Please c|C)ontinue the conversation from where|</?summary>$).*",
    re.MULTILINE,
)
_PATH_WORD = re.compile(r"[^\s`*\"'(),;<>\[\]]+")
_QUOTATION = re.compile(r"[\"“](.{8,})")
_REBUILT = (Label.WHERE, Label.ASKED, Label.NAMES, Label.SEEN, Label.LAST_ASKED)
_MATCHED_CHARS = 40


@dataclass
class Earlier:
    messages: list[str] = field(default_factory=list)  # word for word
    retold: list[str] = field(default_factory=list)  # a model's account of user messages
    changed: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)  # paths that may have been changed or only read
    todos: list[Todo] = field(default_factory=list)
    notes: list[tuple[int, Label | None, str]] = field(default_factory=list)  # all else, by section and list


def take_apart(text: str) -> Earlier:
    found = Earlier()
    bodies = sections.split_sections(text)
    if len(bodies) < len(sections.TITLES) // 2:
        found.notes = [(sections.REQUEST, None, point) for point in points(_FRAME.sub("", text))]
        found.named = [path for path in _paths(text) if "/" in path or "\\" in path]
        return found
    for section, body in bodies.items():
        for label, entry in entries(_FRAME.sub("", body) if section == max(bodies) != sections.USER_MESSAGES else body):
            _file(found, section, label, entry)
    return found


def _file(found: Earlier, section: int, label: Label | None, entry: str) -> None:
    path = listed_path(entry)
    if label is Label.MESSAGES:
        found.messages.append(entry)
    elif section == sections.USER_MESSAGES:
        found.retold.append(entry)
    elif label is Label.CHANGED and path:
        found.changed.append(path)
    elif label is Label.INHERITED and path:
        found.named.append(path)
    elif label is Label.READ:
        folder, _, names = entry.partition("`: ")
        found.read += [path] if path else [folder[1:] + name for name in names.split(", ") if name]
    elif label is Label.TODOS:
        found.todos.append(todos.from_entry(entry))
    elif label not in _REBUILT:
        found.notes.append((section, label, entry))
        if section == sections.FILES and label is None:
            paths = _paths(entry)
            found.named += [path for path in paths if path == paths[0] or "/" in path or "\\" in path]


def _paths(text: str) -> list[str]:
    words = (word.rstrip(".:") for word in _PATH_WORD.findall(text))
    return [word for word in words if "://" not in word and (is_file_name(word) or _is_absolute(word))]


def _is_absolute(word: str) -> bool:
    return word.startswith("/") and word.count("/") > 2 and not word.endswith("/")


def not_among(retold: Iterable[str], messages: Sequence[str]) -> list[str]:
    """The retold messages that are not quotations of these."""
    exact = {_plain(message) for message in messages}
    everything = "\n".join(exact)

    def is_quotation(entry: str) -> bool:
        quoted = _QUOTATION.search(entry)
        starts = (_plain(each[: _MATCHED_CHARS * 2])[:_MATCHED_CHARS] for each in (entry, quoted[1] if quoted else ""))
        inner = _plain(entry.partition('"')[2].rpartition('"')[0] or entry)
        return inner in exact or any(len(start) == _MATCHED_CHARS and start in everything for start in starts)

    return [entry for entry in dict.fromkeys(retold) if not is_quotation(entry)]


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
