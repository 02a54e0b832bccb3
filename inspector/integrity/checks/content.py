"""Reports the blocks that a model's API would reject, and says what each one costs a resume.

`integrity.rejections` holds the rules. An entry is one record of the file. It is live if a resume would send it, and
otherwise it is history, where a fault does no harm.
"""

from collections.abc import Iterator
from itertools import groupby

from inspector.integrity import rejections
from inspector.integrity.checks.context import IN_HISTORY, CheckContext
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.integrity.rejections import Rejection
from inspector.text import one_line
from inspector.tokens.models import is_claude
from inspector.transcript.model import Block, BlockKind, Entry, Role

# For each kind, what is wrong with the line and what that costs. `{call}` stands for words such as "a call of Bash".
_WORDINGS = {
    FaultKind.NAMELESS_CALL: ("holds {call} with no id", "the API refuses it"),
    FaultKind.DUPLICATE_CALL: ("repeats the id of an earlier call in {call}", "the client drops the call"),
    FaultKind.DUPLICATE_RESULT: ("holds a second result for {call}", "the API takes only one"),
    FaultKind.ORPHAN_RESULT: ("holds a result whose call is not in the context", "the client drops it"),
    FaultKind.MISSING_RESULT: (
        "holds {call} that has no result",
        "the client drops the call, so the model will not know that it was made",
    ),
    FaultKind.LATE_RESULT: (
        "holds a result that comes after a later reply than its call",
        "the API takes a result only right after its call",
    ),
    FaultKind.UNSIGNED_THINKING: ("holds thinking with no signature", "the API refuses it"),
    FaultKind.BAD_IMAGE: ("holds {media} that {reason}", "the API refuses every request that holds it"),
    FaultKind.ORPHAN_SERVER_RESULT: (
        "holds a server tool's result that has no call",
        "the API refuses every request that holds it",
    ),
}


def check(context: CheckContext) -> Iterator[LocatedFault]:
    """Yield the faults in what the messages hold."""
    session = context.session
    yield from _unpaired_in_live_items(context)
    yield from _unpaired_in_history(context)
    for rejection in rejections.find_late_results(session.chain):
        yield _as_fault(context, rejection)
    if is_claude(session.model):  # Models of other makers, run through the same client, sign nothing.
        for rejection in rejections.find_unsigned_thinking(session, context.live):
            yield _as_fault(context, rejection)
    yield from _unpaired_server_tools(context)
    yield from _foreign_call_ids(context)
    yield from _empty_texts(context)
    for rejection in rejections.find_bad_images(session, session.entries):
        yield _as_fault(context, rejection)


def _as_fault(context: CheckContext, rejection: Rejection) -> LocatedFault:
    template, consequence = _WORDINGS[rejection.kind]
    detail = template.format(call=_describe_call(rejection.block), media=rejection.medium, reason=rejection.reason)
    return context.error_if_live(rejection.kind, rejection.entry, detail, consequence, rejection.position)


def _note(kind: FaultKind, entry: Entry, position: int, detail: str, consequence: str) -> LocatedFault:
    return LocatedFault(kind, entry.line, detail, consequence, entry, position, breaks_resume=False)


def _describe_call(block: Block) -> str:
    return f"a call of {block.tool[:60] or 'a tool'}"


def _unpaired_in_live_items(context: CheckContext) -> Iterator[LocatedFault]:
    live_items = context.session.live
    used_call_ids: set[str] = set()
    for item in live_items:
        for rejection in rejections.find_unpaired(item, used_call_ids):
            if rejection.kind is FaultKind.MISSING_RESULT and item is live_items[-1]:
                detail = f"ends the file with {_describe_call(rejection.block)}"
                consequence = "it may still be running, and a resume marks it as interrupted"
                yield _note(FaultKind.RUNNING_CALL, rejection.entry, rejection.position, detail, consequence)
            else:
                yield _as_fault(context, rejection)


def _unpaired_server_tools(context: CheckContext) -> Iterator[LocatedFault]:
    for item in context.session.live:
        for rejection in rejections.find_unpaired_server_tools(context.session, item.entries):
            if rejection.kind is FaultKind.ORPHAN_SERVER_RESULT:
                yield _as_fault(context, rejection)
            else:
                detail = "holds a server tool's call that has no result"
                yield _note(rejection.kind, rejection.entry, rejection.position, detail, "the client drops it")


def _foreign_call_ids(context: CheckContext) -> Iterator[LocatedFault]:
    """Note the ids that would stop a switch to Claude. Until the API has refused one, it may never see them."""
    session = context.session
    if not session.format.signs_thinking:  # Only a client that sends replies back as they are sends these ids.
        return
    for rejection in rejections.find_foreign_call_ids(entry for item in session.live for entry in item.entries):
        detail = f"holds a call with the id {one_line(rejection.block.call_id, 60)}"
        consequence = "its own provider takes that, but Anthropic's API would refuse it"
        yield _note(rejection.kind, rejection.entry, rejection.position, detail, consequence)


def _unpaired_in_history(context: CheckContext) -> Iterator[LocatedFault]:
    """Look only before the last compaction. After it, history is what a rewind left, with calls cut off as a rule."""
    for entry in context.session.entries:
        if entry.line >= context.boundary_line:
            return
        if entry in context.live:
            continue
        if entry.role is Role.RESULT and entry.reply is None:
            yield _note(FaultKind.ORPHAN_RESULT, entry, 0, "holds a result with no call", IN_HISTORY)
        elif entry.role is Role.REPLY and entry.reply and entry.reply.has_calls:
            answered = {block.call_id for result in entry.reply.results for block in result.blocks}
            for position, block in enumerate(entry.blocks):
                if block.kind is BlockKind.CALL and block.call_id not in answered:
                    yield _as_fault(context, Rejection(FaultKind.MISSING_RESULT, entry, position))


def _empty_texts(context: CheckContext) -> Iterator[LocatedFault]:
    """Report empty text. It is an error only where a prompt or a summary holds nothing else."""
    messages = [entry for entry in context.session.entries if entry.role is not Role.UNSENT]
    empty_texts = rejections.find_empty_texts(context.session, messages)
    for entry, of_entry in groupby(empty_texts, key=lambda rejection: rejection.entry):
        positions = [rejection.position for rejection in of_entry]
        for position in positions:
            if entry.role in (Role.INPUT, Role.SUMMARY) and len(positions) == len(entry.blocks):
                consequence = "the API refuses it, unless the client makes up a text"
                yield context.error_if_live(
                    FaultKind.EMPTY_TEXT, entry, "is a message with no text", consequence, position
                )
            else:
                yield _note(FaultKind.EMPTY_TEXT, entry, position, "holds an empty text block", "the client drops it")
