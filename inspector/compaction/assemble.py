"""Turns a plan into the records of a new context, and mends what the API would refuse in the kept ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from inspector.compaction.workspace import Workspace
from inspector.plan.plan import Insert, Keep, Plan, Replacement, ReplacementKind
from inspector.plan.predict import tokens_left, untouched_head
from inspector.text import shorten_middle
from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.model import PENDING_KEY, Block, BlockKind, Entry, Item, Role
from inspector.transcript.session import Session
from inspector.transcript.write_spec import REMOVE, Addition, AdditionKind, Copy, Rewrite

INTERRUPTED = "[The call was interrupted before it returned, or its output was lost.]"
GAP_NOTE = "[Part of this conversation was left out here.]"
_BAD_IMAGE = "[An image that the API would refuse was removed.]"
_ASSISTANT_SIDE = (Role.REPLY, Role.STAND_IN)


@dataclass
class Assembly:
    parts: list[Copy | Addition] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)
    head: int = 0  # items at the start that are copied as they are
    head_parts: int = 0
    extra_tokens: int = 0  # what mends and notes add to the prediction


def assemble(workspace: Workspace, plan: Plan, summary: Addition | None) -> Assembly:
    return _Assembler(workspace, plan).run(summary)


class _Assembler:
    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self._workspace, self._plan = workspace, plan
        self._replacements = {each.ref: each for each in plan.applied}
        self._planned_head = untouched_head(plan, workspace.context)
        self._touched = False  # From the first edit on, thinking no longer matches its signature.
        self._calls: set[str] = set()
        self._done = Assembly()

    def run(self, summary: Addition | None) -> Assembly:
        for segment in self._plan.segments:
            if isinstance(segment, Keep):
                for at, key in enumerate(segment.keys):
                    self._keep(segment.source, key, follows_gap=not at)
            elif isinstance(segment, Insert):
                tokens = self._workspace.context.estimator.text(segment.text)
                self._add(Addition(segment.kind, segment.text, tokens, segment.target))
            elif summary:
                self._add(summary)
                summary = None
        if PENDING_KEY in self._workspace.session.live_items:
            self._touched = True
            self._keep("", PENDING_KEY, follows_gap=False)
        return self._done

    def _add(self, addition: Addition) -> None:
        self._touched = True
        self._done.parts.append(addition)

    def _supply(self, kind: AdditionKind, text: str, target: str = "") -> Addition:
        tokens = self._workspace.context.estimator.text(text)
        self._done.extra_tokens += tokens
        return Addition(kind, text, tokens, target)

    def _keep(self, source: str, key: int, follows_gap: bool) -> None:
        sources, done = self._workspace.sources, self._done
        session, item, sized = sources[source].session, sources.item(source, key), sources.sized(source, key)
        mends = len(done.mends)
        faults, unanswered = self._inspect(session, item)
        if source or key not in session.live_items:
            faults |= {(entry, at): REMOVE for entry in _taken_back(session, item) for at in range(len(entry.blocks))}
        # Thinking precedes its own round's results, so supplying a result leaves it valid.
        self._touched |= bool(faults) or done.head >= self._planned_head
        if self._lacks_prompt(follows_gap) and _opens_with_reply(item, faults):
            self._add(self._supply(AdditionKind.NOTE, GAP_NOTE))
        copies = list(self._copies(session, item, sized, faults, own=not source))
        after_reply = max((at + 1 for at, copy in enumerate(copies) if copy.entry.role is Role.REPLY), default=0)
        results = [self._supply(AdditionKind.RESULT, INTERRUPTED, call) for call in unanswered]
        done.parts += (*copies[:after_reply], *results, *copies[after_reply:])
        if not self._touched:
            done.head, done.head_parts = done.head + 1, len(done.parts)
        self._touched |= len(done.mends) > mends

    def _lacks_prompt(self, follows_gap: bool) -> bool:
        if not self._done.parts:
            return True
        last = self._done.parts[-1]
        return follows_gap and self._touched and isinstance(last, Copy) and last.entry.role in _ASSISTANT_SIDE

    def _inspect(self, session: Session, item: Item) -> tuple[dict[tuple[Entry, int], Rewrite], list[str]]:
        """The blocks that must change, and the calls that have no result."""
        faults: dict[tuple[Entry, int], Rewrite] = {}
        waiting: dict[str, Entry] = {}
        for entry in item.entries:
            for at, block in enumerate(entry.blocks):
                if found := self._fault(session, entry, at, block, waiting):
                    faults[entry, at] = found[1]
                    self._done.mends.append(f"line {entry.line}: {found[0]}")
        self._done.mends += (
            f"line {e.line}: gave an unanswered call an 'interrupted' result" for e in waiting.values()
        )
        return faults, list(waiting)

    def _fault(
        self, session: Session, entry: Entry, at: int, block: Block, waiting: dict[str, Entry]
    ) -> tuple[str, Rewrite] | None:
        kind = block.kind
        if kind is BlockKind.CALL:
            if block.call_id in self._calls or not block.call_id or entry.role is not Role.REPLY:
                return "removed a call whose id is missing or used before", REMOVE
            self._calls.add(block.call_id)
            waiting[block.call_id] = entry
        elif kind is BlockKind.RESULT and waiting.pop(block.call_id, None) is None:
            return "removed a result that has no call", REMOVE
        elif kind is BlockKind.THINKING and not block.signature and not self._touched and session.format.signs_thinking:
            return "removed thinking that has no signature", REMOVE
        blank = kind is BlockKind.TEXT or (kind is BlockKind.INJECTED and block.tool in ("notice", "reminder"))
        if block.images or (blank and not block.target.strip()):
            body = next(session.read([entry]))[1][at]
            if body.image_fault:
                return f"replaced an image that {body.image_fault}", Rewrite(_BAD_IMAGE, images_only=True)
            if blank and not (block.size and body.text.strip()):
                return "removed an empty text block", REMOVE
        return None

    def _copies(
        self, session: Session, item: Item, sized: SizedItem, faults: dict[tuple[Entry, int], Rewrite], own: bool
    ) -> Iterator[Copy]:
        position, unseen = 0, sized.unseen
        for entry in item.entries:
            rewrites, tokens = {}, []
            for at, block in enumerate(entry.blocks):
                size, rewrite = sized.sizes[position], faults.get((entry, at))
                replacement = self._replacements.get(sized.refs[position]) if own else None
                position += 1
                if block.kind is BlockKind.THINKING and self._touched:
                    rewrite = REMOVE
                elif rewrite is REMOVE:
                    self._done.extra_tokens -= size
                elif replacement:
                    rewrite = _rewrite(replacement, session, entry, at, size)
                    size = tokens_left(replacement, block, size, self._workspace.context)
                if rewrite:
                    rewrites[at] = rewrite
                if rewrite is not REMOVE:
                    tokens.append(size)
            if tokens and entry.role is not Role.UNSENT:
                yield Copy(session, entry, max(item.key, 0), tokens, unseen, rewrites)
                unseen = 0


def _opens_with_reply(item: Item, faults: dict[tuple[Entry, int], Rewrite]) -> bool:
    for entry in item.entries:
        stays = (
            b.kind is not BlockKind.THINKING and faults.get((entry, at)) is not REMOVE
            for at, b in enumerate(entry.blocks)
        )
        if entry.role is not Role.UNSENT and any(stays):
            return entry.role in _ASSISTANT_SIDE
    return False


def _taken_back(session: Session, item: Item) -> set[Entry]:
    """Prompts that precede a round in the file, but that the user rewound before it was answered."""
    strays, entry = set(item.entries[: item.lead]), item.entries[item.lead] if item.key > 0 else None
    while entry and strays and entry.parent and entry.line > item.entries[0].line:
        parent = session.by_id.get(entry.parent)
        if parent is None or parent.line >= entry.line:  # Across damage there is no telling.
            return set()
        strays.discard(entry := parent)
    return strays if entry else set()


def _rewrite(replacement: Replacement, session: Session, entry: Entry, at: int, tokens: int) -> Rewrite:
    if replacement.how is not ReplacementKind.SHORTENED:
        return Rewrite(replacement.text, images_only=replacement.how is ReplacementKind.IMAGES)
    text = next(session.read([entry]))[1][at].text
    return Rewrite(shorten_middle(text, len(text) * replacement.tokens // max(tokens, 1)) or replacement.text)
