"""How a block that the API refuses is changed in its record, in a repair and in a compaction's copy alike."""

import re

from inspector.integrity.faults import FaultKind
from inspector.integrity.rejections import Rejection
from inspector.text import one_line
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.model import Record

LOST_MEDIA = "[An image or a document was removed here, because the API refused the request that held it.]"
# The faults that `edit_block` mends.
EDITABLE = (FaultKind.STALE_TOOL_REFERENCE, FaultKind.EMPTY_ERROR_RESULT, FaultKind.BAD_TOOL_NAME)
_NO_ERROR_TEXT = "[This call failed, with no output.]"
_LONGEST_TOOL_NAME = 64  # Every provider takes this many characters.


def edit_block(editor: RecordEditor, rejection: Rejection, record: Record) -> None:
    """Mend a block that keeps its place: a reference to a tool that is gone, an empty result, or a tool's name."""
    if rejection.kind is FaultKind.STALE_TOOL_REFERENCE:
        editor.remove_tool_reference(record, rejection.position, rejection.reason)
    elif rejection.kind is FaultKind.EMPTY_ERROR_RESULT:
        editor.set_result(record, rejection.position, _NO_ERROR_TEXT)
    else:
        name = re.sub(r"[^\w-]", "_", rejection.block.tool[:_LONGEST_TOOL_NAME], flags=re.ASCII)
        editor.rename_tool(record, rejection.position, name or "unknown")


def describe_edit(rejection: Rejection) -> str:
    """Return what `edit_block` does, for a list of changes."""
    if rejection.kind is FaultKind.STALE_TOOL_REFERENCE:
        return f"removed the reference to the tool {one_line(rejection.reason)}"
    if rejection.kind is FaultKind.EMPTY_ERROR_RESULT:
        return "gave the empty result a text, which says that the call failed"
    return "gave the call a tool name that the API takes"
