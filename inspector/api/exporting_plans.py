"""Exports the conversation as a plan that is still being edited would leave it."""

from pathlib import Path

import msgspec

from inspector.api.drafts import PreparedDraft
from inspector.api.exporting import ExportOptions, ExportResult, export_conversation
from inspector.api.summary_editor import SummaryEditor
from inspector.compaction.draft import Draft
from inspector.notices import Notice


def export_preview(editor: SummaryEditor, output: Path, options: ExportOptions) -> ExportResult:
    """Export what the editor's plan leaves, with the summary that the user saved or else the offline one. Slow."""
    workspace, plan = editor.session.workspace, editor.plan
    summary, warnings = editor.summary, [editor.idle_edits_warning]
    if plan.summarised and summary is None:
        first = editor.first_summary()
        if first is None:  # The saved summary may retell rounds that the plan now drops.
            warnings.append("Your edited summary is of other rounds, so the export has the offline summary instead.")
            first = editor.offline_summary(plan.instructions)
        summary = first.summary
        warnings.append(first.remark)
    result = export_conversation(workspace, output, options, PreparedDraft(Draft(workspace, plan, summary or "")))
    notices = [Notice("plan_not_followed", warning) for warning in warnings if warning]
    return msgspec.structs.replace(result, notices=[*result.notices, *notices])
