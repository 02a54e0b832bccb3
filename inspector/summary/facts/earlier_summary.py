"""Takes a summary apart into its *contents*, which are what the next summary merges.

A summary of ours has labelled lists, from which messages, files and to-dos are read exactly. That is done once, when it
is written, and the result is stored with it. A model's summary usually has the same nine sections, but as free prose.
Its paragraphs and list items become *notes*, and what it says of messages and files is kept apart as less certain.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from inspector.summary import sections
from inspector.summary.facts.messages import Message
from inspector.summary.facts.names import is_file_name
from inspector.summary.facts.todos import parse_list_entry
from inspector.summary.layout import Label, entries, listed_path, markdown_points
from inspector.summary.searchable import SearchableText, in_pieces
from inspector.text import plain_words
from inspector.transcript.model import Todo
from inspector.transcript.redaction import without_pointers

CONTENTS_VERSION = 1
# These lists are not carried over, because the next summary computes its own.
_RECOMPUTED_LISTS = (
    Label.WHERE,
    Label.ASKED,
    Label.NAMES,
    Label.SEEN,
    Label.UNOPENED,
    Label.LAST_ASKED,
    Label.LEFT_OUT,
    Label.DONE,
    Label.STATE_AS_OF,
)
_SUMMARY_TAGS = ("<summary>", "</summary>")  # A model is asked to put its summary between these.

_PATH_CANDIDATE = re.compile(r"[^\s`*\"'(),;<>\[\]]+")  # A word without the Markdown and punctuation around it.
_FEWEST_SLASHES = 3  # With fewer, and no known extension, `/a/b` may as well be a slash command or a URL's route.
_AFTER_QUOTATION_MARK = re.compile(r"[\"“](.{8,})")  # The rest of the line, if that has at least 8 characters.
_SPACE = re.compile(r"\s")
_QUOTED_CHARS = 40  # An entry quotes a message if this much of its start, punctuation aside, occurs in the message.


class Note(NamedTuple):
    """Holds an entry or a paragraph of an earlier summary, and says where it stood."""

    section: int  # The position of its section, from 0.
    label: Label | None  # The list that it was in, or None for prose.
    text: str


class SummaryContents(msgspec.Struct, kw_only=True):
    """Holds what a summary says, by kind. A stored format: see docs/formats.md."""

    version: int = CONTENTS_VERSION
    digest: str = ""  # Of the text that these contents describe.
    until: float = 0  # The time of the last record that it covers, in seconds since the epoch; 0 if unknown.
    messages: list[Message] = []  # The user's messages, word for word.
    retold: list[str] = []  # A model's account of the user's messages.
    changed_paths: list[str] = []
    read_paths: list[str] = []
    named_paths: list[str] = []  # These may have been changed, or only read.
    todos: list[Todo] = []
    own_text: list[Note] = []  # What the user wrote into this summary or an earlier one.
    notes: list[Note] = []  # Everything else.

    def as_stored(self, is_redacted: bool) -> dict[str, Any]:
        """Return the contents as JSON values. After a redaction they do not name the session that has the secret."""
        messages = [message._replace(round=0, session="") if is_redacted else message for message in self.messages]
        values = msgspec.to_builtins(msgspec.structs.replace(self, messages=messages))
        stored: dict[str, Any] = json.loads(json.dumps(values))  # This turns tuples into lists, as a redaction needs.
        return stored


def take_apart(text: str, frame_openings: tuple[str, ...]) -> SummaryContents:
    """Return the contents of a summary, as far as its text tells them.

    `frame_openings` are the first words of the lines that the client puts around a summary. Those lines speak of that
    compaction and not of the work, so they are left out.
    """
    earlier = SummaryContents()
    bodies = sections.split_sections(text)
    if len(bodies) < sections.FEWEST_SECTIONS:
        points = markdown_points(_without_frame(text, frame_openings))
        earlier.notes = [Note(sections.REQUEST, None, point) for point in points]
        # The line that points to the full transcript names a file, but none of the project's.
        earlier.named_paths = [path for path in _paths_in(without_pointers(text)) if _has_folder(path)]
        return earlier

    last_section = max(bodies)
    for section, body in bodies.items():
        # The closing lines of the frame fall into the last section. But a user's message may quote such a line.
        if section == last_section and section != sections.USER_MESSAGES:
            body = _without_frame(body, frame_openings)
        for label, entry in entries(body):
            _add_entry(earlier, section, label, entry)
    return earlier


def _without_frame(text: str, frame_openings: tuple[str, ...]) -> str:
    lines = text.split("\n")
    return "\n".join("" if line.startswith(frame_openings) or line in _SUMMARY_TAGS else line for line in lines)


def _add_entry(earlier: SummaryContents, section: int, label: Label | None, entry: str) -> None:
    path = listed_path(entry)
    if label is Label.MESSAGES:
        earlier.messages.append(Message(entry))
    elif label is Label.OWN or label is Label.ADDED:
        earlier.own_text.append(Note(section, None, entry))
    elif section == sections.USER_MESSAGES and label is not Label.LEFT_OUT:
        earlier.retold.append(entry)
    elif label is Label.CHANGED and path:
        earlier.changed_paths.append(path)
    elif label is Label.INHERITED and path:
        earlier.named_paths.append(path)
    elif label is Label.READ:
        earlier.read_paths += [path] if path else _paths_of_folder_entry(entry)
    elif label is Label.TODOS:
        earlier.todos.append(parse_list_entry(entry))
    elif label not in _RECOMPUTED_LISTS:
        earlier.notes.append(Note(section, label, entry))
        if section == sections.FILES and label is None:
            # A model's entry is about the first file that it names. Later bare names are only mentioned in passing.
            paths = _paths_in(entry)
            earlier.named_paths += [named for named in paths if named == paths[0] or _has_folder(named)]


def _paths_of_folder_entry(entry: str) -> list[str]:
    """Return the paths of an entry such as "`src/`: a.py, b.py"."""
    backtick_and_folder, _, names = entry.partition("`: ")
    return [backtick_and_folder[1:] + name for name in names.split(", ") if name]


def _paths_in(text: str) -> list[str]:
    words = (word.rstrip(".:") for word in _PATH_CANDIDATE.findall(text))
    return [word for word in words if "://" not in word and (is_file_name(word) or _is_absolute_file_path(word))]


def _is_absolute_file_path(word: str) -> bool:
    return word.startswith("/") and word.count("/") >= _FEWEST_SLASHES and not word.endswith("/")


def _has_folder(path: str) -> bool:
    return "/" in path or "\\" in path


def without_quotations(retold: Iterable[str], messages: Sequence[str]) -> list[str]:
    """Return a model's accounts of user messages, each once, less those that only quote one of the exact `messages`."""
    plain_messages = {" ".join(filter(None, map(plain_words, in_pieces(text, _SPACE)))) for text in messages}
    all_messages = SearchableText("\n".join(plain_messages))

    def starts_like_a_message(text: str) -> bool:
        start = plain_words(text[: _QUOTED_CHARS * 2])[:_QUOTED_CHARS]  # The margin allows for the punctuation.
        return len(start) == _QUOTED_CHARS and start in all_messages

    def is_quotation(entry: str) -> bool:
        between_quotation_marks = entry.partition('"')[2].rpartition('"')[0]
        if plain_words(between_quotation_marks or entry) in plain_messages or starts_like_a_message(entry):
            return True
        quoted = _AFTER_QUOTATION_MARK.search(entry)
        return quoted is not None and starts_like_a_message(quoted[1])

    return [entry for entry in dict.fromkeys(retold) if not is_quotation(entry)]
