"""The parts of a summary that come from code, whoever wrote the rest: the user's messages and the changed files."""

from collections.abc import Iterable

from inspector.summary.facts import earlier_summary
from inspector.summary.facts.gather import Facts, FileUse, gather
from inspector.summary.layout import Label, entries, joined, listed_path, listing, with_entries
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import FILES, USER_MESSAGES, Summary
from inspector.text import count_of

_REPEATED_CHARS = 200  # a longer message is given once, however often it was sent


def complete(summary: Summary, request: SummaryRequest, facts: Facts | None = None) -> Summary:
    """The summary with every user message and changed file of the range.

    Even those that the model did give go into our lists, where a later compaction can tell them from its prose.
    """
    facts = facts or gather(request.session, request.items, recent_chars=0)
    paste_chars = request.config.summary.paste_chars
    given = [entry for _, entry in entries(summary.sections[USER_MESSAGES])]
    known = [message.within(paste_chars) for message in facts.messages]
    retold = earlier_summary.not_among([*facts.retold, *given], known)
    files = summary.sections[FILES]
    listed = {listed_path(entry) for label, entry in entries(files) if label in (Label.CHANGED, Label.INHERITED)}
    changed = [_changed(facts.files[path]) for path in facts.changed if path not in listed]
    files = with_entries(files, Label.CHANGED, changed)
    files = with_entries(files, Label.INHERITED, [f"`{path}`" for path in facts.inherited if path not in listed])
    return summary.with_section(FILES, files).with_section(USER_MESSAGES, message_lists(facts, retold, paste_chars))


def message_lists(facts: Facts, retold: Iterable[str], paste_chars: int) -> str:
    texts: list[str] = []
    long: set[str] = set()
    for message in facts.messages:
        text = message.within(paste_chars)
        if text not in long and texts[-1:] != [text]:
            texts.append(text)
            if len(text) > _REPEATED_CHARS:
                long.add(text)
    return joined(listing(Label.RETOLD, retold), listing(Label.MESSAGES, texts))


def file_lists(facts: Facts) -> str:
    return joined(
        listing(Label.CHANGED, [_changed(facts.files[path]) for path in sorted(facts.changed)]),
        listing(Label.INHERITED, [f"`{path}`" for path in facts.inherited]),
    )


def _changed(use: FileUse) -> str:
    how = ["written"] * use.written + [count_of(use.edits, "edit")] * bool(use.edits) + ["by a command"] * use.by_shell
    return f"`{use.path}` ({', '.join(how) or 'before an earlier compaction'})"
