"""Faults in what would be sent: calls and results that do not pair, and blocks that the API refuses."""

from collections.abc import Iterator

from inspector.integrity.checks.context import IN_HISTORY, CheckContext, Finding
from inspector.transcript.model import Block, BlockKind, Entry, Item, Role

_WORDS = (BlockKind.TEXT, BlockKind.INJECTED, BlockKind.SUMMARY)


def check(scene: CheckContext) -> Iterator[Finding]:
    called: set[str] = set()
    for item in scene.session.live:
        yield from _pairs(scene, item, called)
    yield from _pairs_in_history(scene)
    yield from _late_results(scene)
    yield from _unsigned_thinking(scene)
    yield from _empty_blocks(scene)
    yield from _images(scene)


def _pairs(scene: CheckContext, item: Item, called: set[str]) -> Iterator[Finding]:
    waiting: dict[str, tuple[Entry, int]] = {}
    answered = set()
    for entry in item.entries:
        for position, block in enumerate(entry.blocks):
            if block.kind is BlockKind.CALL and not block.call_id:
                yield scene.finding(
                    "nameless_call", entry, f"holds {_call(block)} with no id", "the API refuses it", position
                )
            elif block.kind is BlockKind.CALL:
                if block.call_id in called:
                    detail = f"repeats the id of an earlier call in {_call(block)}"
                    yield scene.finding("duplicate_call", entry, detail, "the client drops the call", position)
                called.add(block.call_id)
                waiting.setdefault(block.call_id, (entry, position))
            elif block.kind is BlockKind.RESULT:
                if waiting.pop(block.call_id, None):
                    answered.add(block.call_id)
                elif block.call_id in answered:
                    detail = f"holds a second result for {_call(block)}"
                    yield scene.finding("duplicate_result", entry, detail, "the API takes only one", position)
                else:
                    detail = "holds a result whose call is not in the context"
                    yield scene.finding("orphan_result", entry, detail, "the client drops it", position)
    for entry, position in waiting.values():
        call = _call(entry.blocks[position])
        if item is scene.session.live[-1]:
            cost = "it may still be running, and a resume marks it as interrupted"
            yield Finding("running_call", entry.line, False, f"ends the file with {call}", cost, entry, position)
        else:
            cost = "the client drops the call, so the model will not know that it was made"
            yield scene.finding("missing_result", entry, f"holds {call} that has no result", cost, position)


def _pairs_in_history(scene: CheckContext) -> Iterator[Finding]:
    """Only before the last compaction: a rewind abandons calls as a matter of course."""
    for entry in scene.session.entries:
        if entry.line >= scene.epoch_line:
            return
        if entry in scene.live:
            continue
        if entry.role is Role.RESULT and entry.reply is None:
            yield Finding("orphan_result", entry.line, False, "holds a result with no call", IN_HISTORY, entry)
        elif entry.role is Role.REPLY and entry.reply and entry.reply.has_calls:
            answered = {block.call_id for result in entry.reply.results for block in result.blocks}
            for position, block in enumerate(entry.blocks):
                if block.kind is BlockKind.CALL and block.call_id not in answered:
                    detail = f"holds {_call(block)} that has no result"
                    yield Finding("missing_result", entry.line, False, detail, IN_HISTORY, entry, position)


def _late_results(scene: CheckContext) -> Iterator[Finding]:
    current, passed = None, set()
    for entry in scene.session.chain:
        if entry.role is Role.REPLY:
            current = entry.reply
            passed.add(current)
        elif entry.role is Role.RESULT and entry.reply is not current and entry.reply in passed:
            detail = "holds a result that comes after a later reply than its call"
            yield scene.finding("late_result", entry, detail, "the API takes a result only right after its call")


def _unsigned_thinking(scene: CheckContext) -> Iterator[Finding]:
    """Models of other makers, run through the same client, sign nothing."""
    if scene.session.format.signs_thinking and "claude" in scene.session.model:
        for entry in scene.live:
            for position, block in enumerate(entry.blocks):
                if block.kind is BlockKind.THINKING and not block.signature:
                    detail = "holds thinking with no signature"
                    yield scene.finding("unsigned_thinking", entry, detail, "the API refuses it", position)


def _call(block: Block) -> str:
    return f"a call of {block.tool[:60] or 'a tool'}"


def _empty_blocks(scene: CheckContext) -> Iterator[Finding]:
    session = scene.session
    suspects = [entry for entry in session.entries if any(_may_be_empty(entry, block) for block in entry.blocks)]
    for entry, bodies in session.read(suspects) if suspects else ():
        empty = [at for at, body in enumerate(bodies) if _may_be_empty(entry, body.block) and not body.text.strip()]
        for position in empty:
            if entry.role in (Role.INPUT, Role.SUMMARY) and len(empty) == len(bodies):
                cost = "the API refuses it, unless the client makes up a text"
                yield scene.finding("empty_text", entry, "is a message with no text", cost, position)
            else:
                detail = "holds an empty text block"
                yield Finding("empty_text", entry.line, False, detail, "the client drops it", entry, position)


def _may_be_empty(entry: Entry, block: Block) -> bool:
    if block.kind not in _WORDS or entry.role is Role.UNSENT:
        return False
    if block.kind is BlockKind.INJECTED:
        return block.tool in ("notice", "reminder") and not block.target
    return not block.size  # Models often open a reply with blank lines, which do no harm.


def _images(scene: CheckContext) -> Iterator[Finding]:
    session = scene.session
    holders = [entry for entry in session.entries if any(block.images for block in entry.blocks)]
    for entry, bodies in session.read(holders) if holders else ():
        for position, body in enumerate(bodies):
            if body.image_fault:
                detail = f"holds an image that {body.image_fault}"
                yield scene.finding("bad_image", entry, detail, "the API refuses every request that holds it", position)
