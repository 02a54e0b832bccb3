"""Exports the conversation for somebody to read. A round is one request to the model."""

from pathlib import Path

import msgspec

from inspector.api.drafts import PreparedDraft
from inspector.api.searching import stopped_by_redaction
from inspector.compaction.redactions import require_found
from inspector.compaction.workspace import Workspace
from inspector.export.conversation import MARKDOWN_SUFFIXES, write_conversation
from inspector.export.conversation.options import TOOL_OUTPUTS, ExportOptions
from inspector.export.conversation.selection import only_redacts
from inspector.notices import Notice
from inspector.quantities import count_of

__all__ = [
    "MARKDOWN_SUFFIXES",
    "TOOL_OUTPUTS",
    "ExportOptions",
    "ExportResult",
    "export_conversation",
    "only_redacts",
]


class ExportResult(msgspec.Struct, frozen=True):
    """An exported conversation."""

    output: Path
    rounds: int  # how many of the session's rounds it holds
    secrets_masked: int  # how many different ones
    notices: list[Notice]  # The first always says what was done about secrets.


def export_conversation(
    workspace: Workspace, output: Path, options: ExportOptions | None = None, draft: PreparedDraft | None = None
) -> ExportResult:
    """Create a Markdown or HTML file with the conversation, or with what the draft leaves of it.

    Raises `BadInput` for a wrong suffix or range, `NothingToDo` if a text to redact is nowhere in the session, and
    `Refused` if the file exists.
    """
    options = options or ExportOptions()
    if draft:
        draft.check_prepared_for(workspace.session.path)
        workspace = draft.core.workspace  # The plan knows nothing of any rounds that came later.
    for text in options.redact:
        require_found(workspace, text)
    conversation = write_conversation(workspace, output, options, draft.core if draft else None)

    notices = [_about_secrets(options, conversation.masked_count)]
    created_by = workspace.session.header.created_by
    if created_by and created_by.redacts:
        notices.append(stopped_by_redaction())
    elif created_by and created_by.leaves_history_behind and not draft and options.history is not False:
        text = f"Not exported: the earlier history, which is in {created_by.source_path}."
        notices.append(Notice("history_not_exported", text))
    return ExportResult(output, len(conversation.rounds), conversation.masked_count, notices)


def _about_secrets(options: ExportOptions, masked: int) -> Notice:
    if options.keep_secrets:
        return Notice("secrets_kept", "Warning: secrets were not masked, as you asked.")
    found = f"Masked {count_of(masked, 'likely secret')}." if masked else "Found no secret to mask."
    return Notice("secrets_masked", f"{found} Some can be missed: read it before you share it.")
