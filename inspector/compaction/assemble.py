"""Turns a plan into the parts of a new context, ready for a format's writer.

A plan lists what the next context holds: items that are kept (a round, a summary or the unanswered prompt), inserted
texts, and a summary. Each kept record (an entry) becomes a `Copy`, and each new text an `Addition`. Whatever the API
would reject in the kept records is mended on the way.

The head is the run of items at the start that are copied without any change. Only there can the model's thinking stay,
because its signature is void once anything before it has changed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from inspector.compaction.refused_blocks import RefusedBlocks
from inspector.compaction.workspace import Workspace
from inspector.integrity import rejections
from inspector.integrity.faults import FaultKind
from inspector.integrity.mends import LOST_MEDIA
from inspector.integrity.rejections import Rejection
from inspector.plan.plan import Insert, Keep, Plan, Replacement, ReplacementKind
from inspector.plan.predict import tokens_left, untouched_head
from inspector.summary.facts.earlier_summary import take_apart
from inspector.summary.facts.stored_contents import recorded_contents, revised
from inspector.text import place_of, shorten_middle
from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.model import (
    PENDING_KEY,
    BlockKind,
    Entry,
    Item,
    Record,
    Role,
    is_carried_setup,
    round_number_of,
)
from inspector.transcript.redaction import redact_derived
from inspector.transcript.rewinds import rewound_prompts
from inspector.transcript.session import Session
from inspector.transcript.write_spec import REMOVE, Addition, AdditionKind, Copy, Rewrite

# What the model is told in place of something that is missing.
_INTERRUPTED = "[The call was interrupted before it returned, or its output was lost.]"
_GAP_NOTE = "[Part of this conversation was left out here.]"
_BAD_IMAGE = "[An image or a document that the API would refuse was removed.]"

_OWN_SESSION = ""  # A plan names the transcript that an item comes from by its path, and its own session by this.
_BlockRewrites = dict[tuple[Entry, int], Rewrite]  # by a block's entry and its position in that entry


@dataclass
class Assembly:
    """A new context in sending order, with what had to be changed beyond the plan."""

    parts: list[Copy | Addition] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)  # for the user: each rejected block, and what was done about it
    head: int = 0  # how many items at the start are copied as they are
    unedited_part_count: int = 0  # how many parts those items make
    extra_tokens: int = 0  # what mends and notes add to the size that the plan predicts; may be negative
    void_thinking: dict[str, int] = field(default_factory=dict)  # the tokens of each thinking block that goes, by name
    requeued: int = 0  # how many messages that only the client's queue recorded become ordinary ones


def assemble(workspace: Workspace, plan: Plan, summary: Sequence[Addition]) -> Assembly:
    """Return the context that a plan describes, with the `summary` messages where it first summarises.

    Writes nothing. Raises `Refused` if a transcript that the plan takes rounds from cannot be read.
    """
    assembler = _Assembler(workspace, plan)
    for segment in plan.segments:
        if isinstance(segment, Keep):
            for index, key in enumerate(segment.keys):
                assembler.keep(segment.source, key, follows_gap=index == 0)
        elif isinstance(segment, Insert):
            tokens = workspace.context.estimator.text(segment.text)
            assembler.add(Addition(segment.kind, segment.text, tokens, segment.target))
        else:
            for addition in summary:
                assembler.add(addition)
            summary = ()
    if PENDING_KEY in workspace.session.live_items:  # No plan lists the unanswered prompt, which always stays.
        assembler.end_head()
        assembler.keep(_OWN_SESSION, PENDING_KEY, follows_gap=False)
    return assembler.assembly


class _Assembler:
    """Builds an `Assembly` from its start, one item or addition at a time."""

    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self.assembly = Assembly()
        self._workspace, self._redactions = workspace, plan.redactions
        self._replacements = {replacement.ref: replacement for replacement in plan.applied}
        self._planned_head = untouched_head(plan, workspace.context)  # A mend can end the head sooner.
        self._in_head = True
        self._used_call_ids: set[str] = set()
        self._refused = RefusedBlocks(workspace.session)

    def end_head(self) -> None:
        self._in_head = False

    def add(self, addition: Addition) -> None:
        self.end_head()
        self.assembly.parts.append(addition)

    def keep(self, source: str, key: int, follows_gap: bool) -> None:
        """Copy one item. `follows_gap` says that the item before it in its transcript may have been left out."""
        sources, assembly = self._workspace.sources, self.assembly
        session, item, sized = sources[source].session, sources.item(source, key), sources.sized(source, key)
        rewrites, unanswered_call_ids = self._mend(session, item)
        if source != _OWN_SESSION or key not in session.live_items:
            for prompt in rewound_prompts(session, item):
                for position in range(len(prompt.blocks)):
                    rewrites[prompt, position] = REMOVE
        edits = self._refused.edits_of(item)
        assembly.mends += edits.descriptions
        if rewrites or edits.by_entry or assembly.head >= self._planned_head:
            self.end_head()
        queued_before, queued_after = self._queued_messages(session, item)
        opens_with_reply = _opens_with_reply(item, rewrites) and (self._in_head or not queued_before)
        if self._needs_user_message(follows_gap) and opens_with_reply:
            self.add(self._unplanned_addition(AdditionKind.NOTE, _GAP_NOTE))
        copies = list(self._copy_entries(session, item, sized, rewrites, apply_replacements=source == _OWN_SESSION))
        if edits.by_entry:
            copies = [edits.applied_to(copy) for copy in copies]
            unanswered_call_ids = [edits.new_call_ids.get(call_id, call_id) for call_id in unanswered_call_ids]
        results = [self._unplanned_addition(AdditionKind.RESULT, _INTERRUPTED, id_) for id_ in unanswered_call_ids]
        reply_end = max((index + 1 for index, copy in enumerate(copies) if copy.entry.role is Role.REPLY), default=0)
        assembly.parts += [*queued_before, *copies[:reply_end], *results, *copies[reply_end:], *queued_after]
        if self._in_head:
            assembly.head += 1
            assembly.unedited_part_count = len(assembly.parts)
        if results:  # These come after this round's thinking, so the head ends only after this round.
            self.end_head()

    def _queued_messages(self, session: Session, item: Item) -> tuple[list[Addition], list[Addition]]:
        """Return the user's messages that only the client's queue recorded: those before the round, and those after.

        A resume would not send them, so they become ordinary messages. In the head that would be an edit, so there they
        stay as they are.
        """
        with_queued = session.with_queued(item)
        if with_queued is item:
            return [], []
        # `lead` is the position at which the round's reply, or the summary itself, starts.
        count_before = with_queued.lead - item.lead
        entries = [*with_queued.entries[:count_before], *with_queued.entries[count_before + len(item.entries) :]]
        additions = []
        for entry, bodies in session.read(entries):
            text = "\n".join(body.text for body in bodies)
            if self._in_head:
                addition = Addition(AdditionKind.UNSENT_MESSAGE, text, 0)
            else:
                addition = self._unplanned_addition(AdditionKind.MESSAGE, text)
                self.assembly.requeued += 1
            additions.append(replace(addition, timestamp=entry.timestamp))
        return additions[:count_before], additions[count_before:]

    def _unplanned_addition(self, kind: AdditionKind, text: str, call_id: str = "") -> Addition:
        """Return an addition that the plan's prediction does not know of, and count its tokens as extra."""
        tokens = self._workspace.context.estimator.text(text)
        self.assembly.extra_tokens += tokens
        return Addition(kind, text, tokens, call_id)

    def _needs_user_message(self, follows_gap: bool) -> bool:
        """Return whether a reply at this point would open the context, or be merged with an unrelated one."""
        if not self.assembly.parts:
            return True
        if self._in_head or not follows_gap:
            return False
        last_part = self.assembly.parts[-1]
        return isinstance(last_part, Copy) and rejections.is_from_assistant(last_part.entry)

    def _mend(self, session: Session, item: Item) -> tuple[_BlockRewrites, list[str]]:
        """Return the rewrites that make an item acceptable and the ids of its unanswered calls, and list the mends."""
        rewrites: _BlockRewrites = {}
        unanswered_call_ids = []
        for rejection in self._find_rejections(session, item):
            place = rejection.entry, rejection.position
            if place in rewrites:  # A result that is removed needs no mend for its image.
                continue
            if rejection.kind is FaultKind.MISSING_RESULT:
                unanswered_call_ids.append(rejection.block.call_id)
                mend = "gave an unanswered call an 'interrupted' result"
            elif rejection.kind is FaultKind.BAD_IMAGE:
                rewrites[place] = Rewrite(_BAD_IMAGE, images_only=True)
                mend = f"replaced {rejection.medium} that {rejection.reason}"
            elif rejection.kind is FaultKind.REFUSED_MEDIA:
                rewrites[place] = Rewrite(LOST_MEDIA, images_only=True)
                mend = "replaced an image or a document that the API refused"
            elif rejection.block.kind is BlockKind.CALL and rejection.entry.role is not Role.REPLY:
                rewrites[place] = REMOVE
                mend = "removed a call that is not part of a reply"
            else:
                rewrites[place] = REMOVE
                mend = f"removed {rejections.REMOVABLE[rejection.kind]}"
            self.assembly.mends.append(f"line {rejection.entry.line}: {mend}")
        return rewrites, unanswered_call_ids

    def _find_rejections(self, session: Session, item: Item) -> list[Rejection]:
        """Return the blocks of an item that the API would reject, in the order of their lines."""
        # A provider that counts its ids from 0 repeats them, which does no harm once they are replaced.
        used_call_ids = set() if self._refused.has_refused_ids(item) else self._used_call_ids
        rejected = list(rejections.find_unpaired(item, used_call_ids, for_copy=True))
        rejected += rejections.find_bad_images(session, item.entries)
        rejected += rejections.find_unpaired_server_tools(session, item.entries)
        rejected += self._refused.to_rewrite(item, with_thinking=self._in_head)
        for empty_text in rejections.find_empty_texts(session, item.entries, for_copy=True):
            # Removing an empty summary would hide that it was lost. The check of the write refuses it instead.
            if empty_text.block.kind is not BlockKind.SUMMARY:
                rejected.append(empty_text)
        if self._in_head:  # After the head, all thinking is removed anyway.
            rejected += rejections.find_unsigned_thinking(session, item.entries)
        return sorted(rejected, key=lambda rejection: (rejection.entry.line, rejection.position))

    def _copy_entries(
        self, session: Session, item: Item, sized: SizedItem, mends: _BlockRewrites, apply_replacements: bool
    ) -> Iterator[Copy]:
        """Yield a copy of each entry that has a block left after the mends and the plan's replacements."""
        sizes, refs = iter(sized.sizes), iter(sized.refs)  # Both run over the blocks of all the item's entries.
        unseen = sized.unseen  # The first copy carries the measured tokens that no block explains.
        for entry in item.entries:
            rewrites: dict[int, Rewrite] = {}
            remaining_sizes = []
            for position, block in enumerate(entry.blocks):
                size, ref = next(sizes), next(refs)
                rewrite = mends.get((entry, position))
                if is_carried_setup(block):
                    rewrite = REMOVE
                    self.assembly.extra_tokens -= size
                elif not self._in_head and rejections.is_voided_by_earlier_edit(block):
                    rewrite = REMOVE  # The plan's prediction already allows for this.
                    self.assembly.void_thinking[ref] = size
                elif rewrite is REMOVE:
                    self.assembly.extra_tokens -= size
                elif apply_replacements and ref in self._replacements:
                    replacement = self._replacements[ref]
                    rewrite = self._rewrite_for(replacement, entry, position, size)
                    size = tokens_left(replacement, block, size, self._workspace.context)
                if rewrite:
                    rewrites[position] = rewrite
                if rewrite is not REMOVE:
                    remaining_sizes.append(size)
            if remaining_sizes and entry.role is not Role.UNSENT:
                contents = self._new_contents(session, entry, rewrites.get(0)) if entry.role is Role.SUMMARY else None
                yield Copy(session, entry, round_number_of(item.key) or 0, remaining_sizes, unseen, rewrites, contents)
                unseen = 0

    def _rewrite_for(self, replacement: Replacement, entry: Entry, position: int, block_tokens: int) -> Rewrite:
        """Return the change to one block that a replacement in the plan asks for. A cut names its round."""
        if replacement.how is ReplacementKind.EDITED:
            return Rewrite(replacement.text)
        session = self._workspace.redacted_session(self._redactions)
        place = place_of(replacement.key, session.short_id)
        stub = f"{replacement.text} {place}".rstrip()
        if replacement.how is not ReplacementKind.SHORTENED:
            return Rewrite(stub, images_only=replacement.how is ReplacementKind.IMAGES)
        _, bodies = next(session.read([entry]))
        text = bodies[position].text
        return Rewrite(shorten_middle(text, len(text) * replacement.tokens // max(block_tokens, 1), place) or stub)

    def _new_contents(self, session: Session, summary: Entry, rewrite: Rewrite | None) -> Record | None:
        """Return what a kept summary holds, as data, once it is edited and redacted, or None if that is unknown."""
        session, frame = session.redacted(self._redactions), session.format.summary_frame
        contents = recorded_contents(session, summary, self._workspace.config)
        if rewrite and rewrite.text:
            [(_, bodies)] = session.read([summary])
            old_text = redact_derived("\n".join(body.text for body in bodies), self._redactions)
            new_text = redact_derived(rewrite.text, self._redactions)
            contents = revised(contents or take_apart(old_text, frame), old_text, new_text, frame)
        return contents.as_stored(is_redacted=bool(self._redactions)) if contents else None


def _opens_with_reply(item: Item, rewrites: _BlockRewrites) -> bool:
    """Return whether the first block that remains of an item, apart from thinking, is the assistant's."""
    for entry in item.entries:
        if entry.role is Role.UNSENT:
            continue
        for position, block in enumerate(entry.blocks):
            if block.kind is not BlockKind.THINKING and rewrites.get((entry, position)) is not REMOVE:
                return rejections.is_from_assistant(entry)
    return False
