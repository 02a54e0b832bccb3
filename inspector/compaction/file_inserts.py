"""Puts files back into the context after a compaction, so that the model need not read them again.

A file's content comes from the transcript, as the session last saw it, and never from the disk. Each file becomes an
*insert*: a message that the plan adds to the conversation.
"""

from dataclasses import replace

from inspector.compaction.draft import kept_items
from inspector.compaction.workspace import Workspace
from inspector.plan.edits import with_inserts
from inspector.plan.plan import Insert, Plan
from inspector.summary.facts.file_contents import files_to_restore
from inspector.transcript.model import FileView
from inspector.transcript.write_spec import AdditionKind


def with_files(workspace: Workspace, plan: Plan, most: int | None = None) -> Plan:
    """Return the plan with up to `most` of the latest files put back, in place of any that it put back before.

    `most` defaults to the number that the plan asks for already. A file that the kept rounds still show is left out.
    """
    if most is None:
        most = plan.files_to_restore
    inserts = []
    if most:
        replaced_refs = {replacement.ref for replacement in plan.applied}
        kept, count_tokens = kept_items(workspace, plan), workspace.context.estimator.text
        session = workspace.redacted_session(plan.redactions)  # A long file is cut, perhaps in the middle of a secret.
        for view in files_to_restore(session, kept, most, workspace.config, count_tokens, replaced_refs):
            inserts.append(Insert(AdditionKind.FILE, _file_message(view), view.path))
    return with_inserts(replace(plan, files_to_restore=most), AdditionKind.FILE, inserts)


def _file_message(view: FileView) -> str:
    extent = "The start of" if view.partial else "The content of"
    return f"{extent} {view.path}, as this session last saw it. Read it again before you edit it.\n\n{view.content}"
