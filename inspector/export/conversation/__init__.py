"""Writes a session's conversation as Markdown or as one HTML page, for somebody to read.

`selection` decides what is in it, `cards` reads and masks that, and `markdown` and `page` lay it out. The text passes
through one round at a time, so the memory that an export needs does not grow with the text of the session.
"""

from dataclasses import replace
from pathlib import Path

from inspector import files
from inspector.compaction.draft import Draft
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput
from inspector.export.conversation.cards import Conversation
from inspector.export.conversation.markdown import as_markdown
from inspector.export.conversation.options import ExportOptions
from inspector.export.conversation.page import as_page
from inspector.export.report import report_of

MARKDOWN_SUFFIXES = (".md", ".markdown")
_PAGE_SUFFIXES = (".html", ".htm")


def write_conversation(workspace: Workspace, path: Path, options: ExportOptions, draft: Draft | None) -> Conversation:
    """Create the file, of the kind that its suffix names, and return what it holds. A draft's plan is followed.

    Raises `BadInput` for another suffix or an empty range, and `Refused` if the file exists.
    """
    suffix = path.suffix.lower()
    if suffix not in (*MARKDOWN_SUFFIXES, *_PAGE_SUFFIXES):
        raise BadInput(f"{path}: for the conversation, the name must end in .md or .html")
    files.refuse_existing(path)  # The search for secrets takes a while.
    conversation = Conversation(workspace, options, draft, can_fold=suffix in _PAGE_SUFFIXES)
    if suffix in MARKDOWN_SUFFIXES:
        pieces = as_markdown(conversation)
    else:
        # The page lists no findings, so the chart gets no pins for them.
        pieces = as_page(conversation, replace(report_of(workspace, with_text=False), findings=[]))
    files.create(path, (piece.encode() for piece in pieces))
    return conversation
