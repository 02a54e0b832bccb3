"""Answers whether a context still holds a given message, phrase, path or name after a compaction.

That context is the summary and the kept items (rounds, and earlier summaries), less any blocks that were cleared from
them. The comparison is of text, so a paraphrase does not count.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

from inspector.summary.facts import shell
from inspector.summary.facts.names import names_present
from inspector.summary.facts.reading_limits import count_items_holding, must_be_read
from inspector.summary.layout import entries
from inspector.summary.searchable import SearchableText
from inspector.text import plain_words
from inspector.transcript.model import BlockKind, Body, Entry, Item, Role, ToolAction, block_ref, is_summary
from inspector.transcript.session import Session

_SEARCHED_CHARS = 350_000  # Only this much at each end of the kept items is read in full, which bounds the time.
_MESSAGE_START_CHARS = 40  # A summary quotes a message if it has this much of its start.
_SHORT_PHRASE_CHARS = 20  # A shorter phrase has to stand as whole words, so that "no" is not found in "nothing".
_FOLDER_CHARS = 500  # An entry that lists the files of one folder names that folder within so many characters.


class Retained:
    """Holds the searchable content of a context after a compaction. Creating one reads from the transcript."""

    def __init__(
        self, session: Session, kept: Sequence[Item], text: str, cleared: Collection[str], facts_include_kept: bool
    ) -> None:
        """Read the kept items.

        `text` is the summary, and `cleared` holds the references of the blocks that are removed from kept items. Set
        `facts_include_kept` if the questions will be about facts gathered from the kept items themselves: every entry
        that such a fact can come from is then read, so that none of them seems lost.
        """
        self.targets: set[str] = set()  # The paths and commands of kept calls.
        self.result_ids: set[str] = set()  # The call ids of the kept results that were read.
        self._messages: set[str] = set()  # What the user said in kept rounds.
        self._statements = [text]  # Summaries and to-dos, which are searched for phrases and for names.
        self._other_texts: list[str] = []  # The text of other blocks, which is searched only for names.

        self._collect_targets(kept, session.header.cwd)
        searched_keys = _keys_near_either_end(kept)
        to_read: list[tuple[Entry, bool]] = []
        for item in kept:
            is_searched = item.key in searched_keys
            read_all = is_searched or is_summary(item.key)
            for entry in session.with_queued(item).entries:
                if read_all or entry.opens_round or (facts_include_kept and must_be_read(entry)):
                    to_read.append((entry, is_searched))

        summary_lines = {entry.line for entry, _ in to_read if entry.role is Role.SUMMARY}
        contents = session.read(entry for entry, _ in to_read)
        for (entry, bodies), (_, is_searched) in zip(contents, to_read, strict=True):
            for position, body in enumerate(bodies):
                if not cleared or block_ref(entry, position) not in cleared:
                    self._add_body(body, is_searched, entry.line in summary_lines)
        self._statements = list(dict.fromkeys(self._statements))

    def _collect_targets(self, kept: Sequence[Item], working_folder: str) -> None:
        call, read = BlockKind.CALL, ToolAction.READ  # Looking these up for every block would slow a long session down.
        for item in kept:
            for entry in item.entries:
                for block in entry.blocks:
                    if block.kind is call or block.action is read:
                        self.targets.update((block.target, *block.more_targets))
        # Commands are asked about without their `cd` to the working folder.
        with_cd = [target for target in self.targets if target.startswith("cd ")]
        self.targets.update(shell.without_leading_cd(command, working_folder).strip() for command in with_cd)

    def _add_body(self, body: Body, is_searched: bool, is_beside_summary: bool) -> None:
        kind = body.block.kind
        if kind is BlockKind.THINKING:  # A compaction removes the thinking that follows its first edit.
            return
        if kind is BlockKind.USER or body.user_words:
            self._messages.add(body.user_words or body.text)
        if kind is BlockKind.RESULT:
            self.result_ids.add(body.block.call_id)
        self._statements += [todo.text for todo in body.todos]
        if body.plan:
            self._statements.append(body.plan)
        if kind is BlockKind.SUMMARY or is_beside_summary:  # Codex keeps the user's messages beside its summary.
            self._statements.append(body.text)
        elif is_searched:
            self._other_texts.append(body.text)

    def has_phrase(self, text: str) -> bool:
        """Return whether a summary or a to-do has the text, white space aside."""
        prose = self._statements_on_one_line.text
        # A text with more words than this cannot be there, and a list of all those of a huge one would fill the memory.
        phrase = " ".join(text.split(maxsplit=len(prose) + 1))
        if len(phrase) >= _SHORT_PHRASE_CHARS:
            return phrase in self._statements_on_one_line
        for start in self._statements_on_one_line.starts_of(phrase):
            end = start + len(phrase)
            character_before, character_after = prose[max(start - 1, 0) : start], prose[end : end + 1]
            if not character_before.isalnum() and not character_after.isalnum():
                return True
        return False

    def has_words(self, text: str) -> bool:
        """Return whether a summary or a to-do has all the words of the text in a row, punctuation and markup aside."""
        words = plain_words(text)
        return not words or f" {words} " in self._words_of_statements

    def has_whole_message(self, text: str) -> bool:
        """Return whether a user's message is there word for word."""
        return text in self._messages or text in self._list_entries or self.has_phrase(text)

    def has_start_of_message(self, text: str) -> bool:
        """Return whether a summary quotes a message in shortened form, which is taken from how the message starts."""
        start = plain_words(text[: 4 * _MESSAGE_START_CHARS])[:_MESSAGE_START_CHARS]
        if len(start) < _MESSAGE_START_CHARS:  # All of so short a message has to be there.
            return bool(start) and f" {start} " in self._words_of_statements
        return f" {start}" in self._words_of_statements

    def has_path(self, path: str) -> bool:
        """Return whether a summary or a to-do names the file and the folder that it is in, which suffice to find it."""
        separator = "\\" if "\\" in path else "/"
        last_two_parts = separator.join(path.split(separator)[-2:])
        if self.has_phrase(last_two_parts) or self.has_phrase(last_two_parts.replace("\\", "/")):
            return True
        folder, _, name = path.rpartition(separator)
        opening = f"`{folder}{separator}`: "
        for entry in self._folder_entries:
            if entry.startswith(opening) and name in entry.removeprefix(opening).split(", "):
                return True
        return False

    def names_among(self, names: Collection[str]) -> set[str]:
        """Return those of the identifiers and file names that occur anywhere in what was read."""
        return names_present(names, "\n".join([*self._statements, *self.targets, *self._other_texts]))

    @cached_property
    def _statements_on_one_line(self) -> SearchableText:
        return SearchableText(" ".join(" ".join(self._statements).split()))

    @cached_property
    def _words_of_statements(self) -> SearchableText:
        return SearchableText(f" {plain_words(self._statements_on_one_line.text)} ")

    @cached_property
    def _list_entries(self) -> set[str]:
        """Return the entries of the summaries' lists. Looking thousands of messages up here beats a search for each."""
        summaries = [text for text in self._statements if "\n## " in text]
        return {entry for summary in summaries for _, entry in entries(summary, prose=False)}

    @cached_property
    def _folder_entries(self) -> list[str]:
        """Return the entries that list several files of one folder, as in "`src/`: a.py, b.py"."""
        return [entry for entry in self._list_entries if "`: " in entry[:_FOLDER_CHARS]]


def _keys_near_either_end(items: Sequence[Item]) -> set[int]:
    at_start = count_items_holding(items, _SEARCHED_CHARS)
    at_end = count_items_holding(reversed(items), _SEARCHED_CHARS)
    return {item.key for item in (*items[:at_start], *items[len(items) - at_end :])}
