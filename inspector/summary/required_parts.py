"""Writes the parts that every summary must hold, whoever wrote the rest: the user's messages and the changed files.

They come from the transcript and not from a model, and no budget limits them. Two kinds of entry are known only from
a model's summary, and are listed apart: *retold* messages, in the model's words, and *inherited* paths, which the model
named without our knowing whether they were changed.
"""

from collections.abc import Iterable

from inspector.summary.facts import earlier_summary
from inspector.summary.facts.gather import Facts, FileUse, gather
from inspector.summary.layout import Label, entries, join_blocks, listed_path, listing, with_entries
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import FILES, USER_MESSAGES, Summary
from inspector.text import count_of

# A longer message is listed once, however often it was sent. A shorter one, such as "yes", may mean something new each
# time, so it is left out only when it directly follows itself.
_LONG_MESSAGE_CHARS = 200


def complete(summary: Summary, request: SummaryRequest, facts: Facts | None = None) -> Summary:
    """Return the summary with every user message and every changed file of the summarised rounds added.

    Even those that the summary already mentions go into our labelled lists, where a later compaction can tell them from
    a model's prose. `facts` saves reading `request.items` again if the caller has gathered them.
    """
    facts = facts or gather(request.session, request.items, recent_chars=0)
    paste_chars = request.config.summary.paste_chars

    files = summary.sections[FILES]
    listed = {listed_path(entry) for label, entry in entries(files) if label in (Label.CHANGED, Label.INHERITED)}
    changed = [_changed_file_entry(facts.files[path]) for path in facts.changed if path not in listed]
    files = with_entries(files, Label.CHANGED, changed)
    files = with_entries(files, Label.INHERITED, [f"`{path}`" for path in facts.inherited if path not in listed])

    in_summary = [entry for _, entry in entries(summary.sections[USER_MESSAGES])]
    word_for_word = [message.shortened(paste_chars) for message in facts.messages]
    retold = earlier_summary.without_quotations([*facts.retold, *in_summary], word_for_word)
    return summary.with_section(FILES, files).with_section(USER_MESSAGES, message_lists(facts, retold, paste_chars))


def message_lists(facts: Facts, retold: Iterable[str], paste_chars: int) -> str:
    """Return the body of the section of user messages. A message of over `paste_chars` characters loses its middle."""
    texts: list[str] = []
    long_texts: set[str] = set()
    for message in facts.messages:
        text = message.shortened(paste_chars)
        if text in long_texts or (texts and texts[-1] == text):
            continue
        texts.append(text)
        if len(text) > _LONG_MESSAGE_CHARS:
            long_texts.add(text)
    return join_blocks(listing(Label.RETOLD, retold), listing(Label.MESSAGES, texts))


def file_lists(facts: Facts) -> str:
    """Return the lists of changed files and of inherited paths, which open the section on files."""
    return join_blocks(
        listing(Label.CHANGED, [_changed_file_entry(facts.files[path]) for path in sorted(facts.changed)]),
        listing(Label.INHERITED, [f"`{path}`" for path in facts.inherited]),
    )


def _changed_file_entry(use: FileUse) -> str:
    ways = []
    if use.written:
        ways.append("written")
    if use.edits:
        ways.append(count_of(use.edits, "edit"))
    if use.by_shell:
        ways.append("by a command")
    return f"`{use.path}` ({', '.join(ways) or 'before an earlier compaction'})"
