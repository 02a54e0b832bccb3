"""The kinds of damage that a transcript can have, and the two forms in which a fault is handed on.

docs/repair.md tells what each kind costs and how it is repaired.
"""

from enum import StrEnum
from typing import Literal, NamedTuple

import msgspec

from inspector.transcript.model import Entry


class FaultKind(StrEnum):
    """Every kind of fault. The values are printed, also as JSON, and the readers name damage by them."""

    # Lines and single records.
    UNREADABLE_LINE = "unreadable_line"  # a record that is cut off, or text that is no record
    JOINED_LINES = "joined_lines"  # several records on one line
    NUL_BYTES = "nul_bytes"
    HALF_WRITTEN_LINE = "half_written_line"  # the file ends in the middle of a record
    LONE_SURROGATE = "lone_surrogate"
    INVALID_UTF8 = "invalid_utf8"
    BYTE_ORDER_MARK = "byte_order_mark"  # only for a client that refuses one
    UNKNOWN_RECORD = "unknown_record"  # a record of a type that the client does not know, among the messages
    DUPLICATE_UUID = "duplicate_uuid"
    MISSING_UUID = "missing_uuid"
    MISSING_MESSAGE_ID = "missing_message_id"  # a reply lacks the id that joins its lines
    MISSING_EARLIER_FILE = "missing_earlier_file"  # the session continues a file that is gone or was cut
    REUSED_MESSAGE_ID = "reused_message_id"  # a reply has the id of an earlier one
    MISSING_HEADER = "missing_header"  # the first record does not name the session

    # Links. Each record names its parent, and a client follows those links back from the newest record.
    DANGLING_PARENT = "dangling_parent"  # the file lacks a record's parent
    PARENT_CYCLE = "parent_cycle"
    IGNORED_END = "ignored_end"  # the client would resume an older branch than the newest
    ABANDONED_COMPACTION = "abandoned_compaction"  # the session went on from before a boundary that hides its start
    SECOND_ROOT = "second_root"  # the conversation starts afresh in the middle of the file
    NOTHING_TO_RESUME = "nothing_to_resume"  # the file holds no message

    # Content that a model's API rejects.
    STARTS_WITH_REPLY = "starts_with_reply"
    MISSING_RESULT = "missing_result"  # a tool call has no result
    RUNNING_CALL = "running_call"  # the same at the end of the file, where the result may yet come
    ORPHAN_RESULT = "orphan_result"  # a result has no call
    DUPLICATE_RESULT = "duplicate_result"
    LATE_RESULT = "late_result"  # another reply stands between a call and its result
    DUPLICATE_CALL = "duplicate_call"  # a call has the id of an earlier one
    NAMELESS_CALL = "nameless_call"  # a call has no id
    EMPTY_TEXT = "empty_text"
    EMPTY_MESSAGE = "empty_message"
    UNSIGNED_THINKING = "unsigned_thinking"
    BAD_IMAGE = "bad_image"  # also a document
    BAD_CALL_ID = "bad_call_id"  # another provider gave a call an id of a form that this one refuses
    ORPHAN_SERVER_RESULT = "orphan_server_result"  # the result of a tool that the API runs itself has no call
    UNANSWERED_SERVER_CALL = "unanswered_server_call"
    REQUEST_TOO_LARGE = "request_too_large"  # in bytes

    # What only the API errors at the end of the file show.
    BAD_TOOL_NAME = "bad_tool_name"
    EMPTY_ERROR_RESULT = "empty_error_result"  # a result reports a failure, and has no text
    STALE_TOOL_REFERENCE = "stale_tool_reference"  # a search for tools found one that is no longer offered
    REFUSED_SERVER_TOOL = "refused_server_tool"
    REFUSED_THINKING = "refused_thinking"
    REFUSED_MEDIA = "refused_media"
    STUCK = "stuck"  # the API refuses the conversation again and again, and no block fits its error
    FAILED_REQUEST = "failed_request"  # the file ends on an error that may pass

    # Compactions. One is a boundary record, a summary, and any messages that it keeps by copy or by reference.
    ERROR_AS_SUMMARY = "error_as_summary"  # the client saved an error message as the summary
    BOUNDARY_WITHOUT_METADATA = "boundary_without_metadata"
    UNKNOWN_KEPT = "unknown_kept"  # a boundary keeps a record that the file lacks
    COPIES_WITHOUT_BOUNDARY = "copies_without_boundary"
    STALE_USAGE = "stale_usage"  # a copy still reports the size of the context before the compaction

    # Codex's rollouts.
    MISSING_ORDINAL = "missing_ordinal"  # the last line has no ordinal
    BAD_ORDINAL = "bad_ordinal"  # any other line has none, or a line repeats an earlier one's
    MALFORMED_ITEM = "malformed_item"  # Codex cannot parse an item
    STALE_COUNT = "stale_count"  # the last token count is from before a compaction

    # Our own writes, each of which ends with a closing record.
    TORN_WRITE = "torn_write"  # the closing record is missing
    UNSEALED_WRITE = "unsealed_write"  # the same, but the session has gone on since


class Fault(msgspec.Struct, frozen=True):
    """A fault as it is reported to the user."""

    kind: FaultKind
    line: int
    severity: Literal["error", "note"]  # an error breaks a resume, or silently changes what it sees
    message: str  # continues the words "line N"
    repairable: bool = True  # If not, the message says what may help.
    branch: int | None = None  # for work that a resume passes over, the line by which a repair can choose its branch


class LocatedFault(NamedTuple):
    """A fault as a check finds it, with the record and block that a repair has to change."""

    kind: FaultKind
    line: int
    detail: str  # what is wrong, in words that continue "line N"
    consequence: str  # what that does to a resume
    entry: Entry | None = None  # the record, unless the line holds none that can be read
    position: int = 0  # of the block within the record, where the fault lies in one
    breaks_resume: bool = True
    is_proven: bool = False  # The API has refused a request because of it, so the client did not cope.
    is_repairable: bool = True
    branch: int | None = None  # as in `Fault`
