"""What a stretch of a session holds, gathered in one pass.

User messages, files, commands, failures and to-dos come from all of it. Prose and names come from its recent part only,
which bounds the time and memory that a huge range takes.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.summary.facts import earlier_summary, replaced_rounds, shell
from inspector.summary.facts.failures import Failure, Failures, failed_quietly
from inspector.summary.facts.names import BODY_CHARS, Name, Ranking
from inspector.summary.facts.recent_activity import RecentActivity
from inspector.summary.facts.todos import Update
from inspector.summary.layout import Label
from inspector.text import shorten_middle
from inspector.transcript.model import Block, BlockKind, Body, Entry, Item, ToolAction
from inspector.transcript.session import Session

RECENT_CHARS = 600_000  # about all that a window of 200,000 tokens holds
_HUGE_ROUNDS = 2_000  # the pass over so many takes the time that the recent text would have had
_PLAN_CHARS = 12_000
_COMMAND_CHARS = 240
_MOST_NAMES = 1_500
_HALF_LIFE = 12  # rounds after which a mention counts half
_BYTES_AS_DEAR_AS_A_CHAR = 16  # to parse, against a character to search for names
_CHANGING = (ToolAction.EDIT, ToolAction.WRITE)
_SPOKEN = (BlockKind.USER, BlockKind.COMMAND, BlockKind.SUMMARY)
_CALL, _RESULT, _USER = BlockKind.CALL, BlockKind.RESULT, BlockKind.USER
_TELLING = (ToolAction.TODO, ToolAction.ASK)
_READ, _RUN, _TODO, _OTHER = ToolAction.READ, ToolAction.RUN, ToolAction.TODO, ToolAction.OTHER


class Message(NamedTuple):
    text: str
    round: int  # 0 here and in the other facts: from an earlier summary
    carried: bool = False  # taken from a summary of ours, so shortened already

    def within(self, paste_chars: int) -> str:
        return self.text if self.carried else shorten_middle(self.text, paste_chars)


@dataclass(slots=True)
class FileUse:
    path: str
    round: int = 0  # of the last use
    reads: int = 0
    edits: int = 0
    written: bool = False  # as a whole
    by_shell: bool = False
    changed: bool = False


class Command(NamedTuple):
    text: str
    round: int
    times: int


@dataclass
class Facts:
    messages: list[Message] = field(default_factory=list)
    retold: list[str] = field(default_factory=list)  # messages known only from a model's summary
    files: dict[str, FileUse] = field(default_factory=dict)  # least recently used first
    inherited: list[str] = field(default_factory=list)  # paths known only from a model's summary
    commands: dict[str, Command] = field(default_factory=dict)  # that worked and could be run again
    failures: list[Failure] = field(default_factory=list)
    todo_updates: list[Update] = field(default_factory=list)
    plan: str = ""
    story: RecentActivity = field(default_factory=RecentActivity)
    names: list[Name] = field(default_factory=list)  # best first
    notes: list[tuple[int, Label | None, str]] = field(default_factory=list)  # from earlier summaries, by section
    last_round: int = 0
    unanswered: bool = False  # the user spoke last

    @property
    def changed(self) -> list[str]:
        return [use.path for use in self.files.values() if use.changed]

    def freshness(self, round: int) -> float:
        return 1 / (1 + max(self.last_round - round, 0) / _HALF_LIFE)

    def best_commands(self) -> list[Command]:
        """The best of each kind, so that twenty test runs do not crowd out the one deployment."""

        def worth(command: Command) -> float:
            return math.sqrt(command.times / len(command.text)) * self.freshness(command.round)

        kinds: dict[tuple[str, ...], Command] = {}
        for command in sorted(self.commands.values(), key=worth, reverse=True):
            kinds.setdefault(tuple(step.program for step in shell.work_of(command.text)), command)
        return list(kinds.values())


def gather(session: Session, items: Sequence[Item], recent_chars: int = RECENT_CHARS, recover: bool = True) -> Facts:
    """With `recover`, the user messages and changed files behind a client's summary are taken from the history."""
    gatherer = _Gatherer(session, {item.key for item in items} | session.live_items.keys() if recover else None)
    if len(items) > _HUGE_ROUNDS:
        recent_chars //= 3
    first_recent = len(items) - within(reversed(items), recent_chars)
    gatherer.take(items[:first_recent], matters, recent=False)
    gatherer.take(items[first_recent:], lambda entry: True, recent=True)
    return gatherer.finish()


def within(items: Iterable[Item], chars: int) -> int:
    """How many of the items it takes to hold about so much text."""
    taken = 0
    for item in items:
        if chars <= 0:
            break
        taken += 1
        for entry in item.entries:
            text = sum(min(block.size, BODY_CHARS) for block in entry.blocks)
            chars -= max(text, entry.length // _BYTES_AS_DEAR_AS_A_CHAR)
    return taken


class _Gatherer:
    def __init__(self, session: Session, known: set[int] | None) -> None:
        self.session = session
        self.known = known  # items that need no recovering; None: recover nothing
        self.facts = Facts()
        self.failures = Failures()
        self.ranking = Ranking()

    def take(self, items: Sequence[Item], needs_text: Callable[[Entry], bool], recent: bool) -> None:
        # A result that precedes its call stands in the items twice.
        in_order = [entry for item in items for entry in item.entries if needs_text(entry)]
        wanted, read = set(in_order), self.session.read(in_order)
        for position, item in enumerate(items, 1):
            round = item.key if item.key > 0 else 0
            freshness = 1 / (1 + (len(items) - position) / _HALF_LIFE) if recent else 0
            for entry in item.entries:
                if entry in wanted:
                    for body in next(read)[1]:
                        self._body(body, entry, round, freshness)
                    continue
                for block in entry.blocks:
                    if block.kind is _RESULT:
                        self._succeeded(block, round)
            self.facts.last_round = round or self.facts.last_round

    def finish(self) -> Facts:
        facts = self.facts
        facts.failures = self.failures.finish()
        facts.names = self.ranking.best(_MOST_NAMES)
        if facts.retold:
            facts.retold = earlier_summary.not_among(facts.retold, [message.text for message in facts.messages])
        changed = "".join(f"/{path}\n" for path in facts.changed).replace("\\", "/")
        named = dict.fromkeys(facts.inherited)
        facts.inherited = [path for path in named if f"/{path}\n".replace("\\", "/") not in changed]
        return facts

    def _body(self, body: Body, entry: Entry, round: int, freshness: float) -> None:
        block, facts = body.block, self.facts
        kind = block.kind
        failed = kind is _RESULT and (block.error or failed_quietly(block, body.text))
        if freshness:
            self.ranking.add(body, round, freshness)
            facts.story.add(body, entry, round, failed)
        if words := body.text if kind is _USER else body.user_words:
            facts.messages.append(Message(words, round))
        facts.unanswered = bool(words) or (facts.unanswered and kind not in (_CALL, BlockKind.TEXT))
        facts.plan = body.plan[:_PLAN_CHARS] or facts.plan
        if body.todos:
            facts.todo_updates.append(Update(round, body.todos))
        if failed:
            if not body.declined:
                self.failures.failed(block, body.text, round)
        elif kind is _RESULT:
            self._succeeded(block, round)
        elif kind is BlockKind.TEXT:
            self.failures.said(body.text, round)
        elif kind is BlockKind.SUMMARY:
            self._merge(body.text, entry)
        elif kind is BlockKind.INJECTED and block.action is ToolAction.READ and block.target:
            self._use(block.target, round).reads += 1

    def _succeeded(self, block: Block, round: int) -> None:
        self.failures.succeeded(block)
        action, target = block.action, block.target
        if not target:
            return
        if action is _READ:
            self._use(target, round).reads += 1
        elif action in _CHANGING:
            use = self._use(target, round)
            use.changed = True
            use.edits += action is ToolAction.EDIT
            use.written |= action is ToolAction.WRITE
            for path in block.more_targets:
                self._use(path, round).changed = True
        elif action is _RUN:
            self._ran(target, round)

    def _ran(self, command: str, round: int) -> None:
        for path in shell.written_by(command):
            # A command names a file from wherever the shell happens to be.
            ending = "/" + path.removeprefix("./")
            same = (known for known in reversed(self.facts.files) if known.replace("\\", "/").endswith(ending))
            use = self._use(path if path in self.facts.files else next(same, path), round)
            use.changed = use.by_shell = True
        if len(command) <= _COMMAND_CHARS and command.isprintable() and shell.is_reusable(command):
            command = shell.without_detour(command, self.session.header.cwd).strip()
            before = self.facts.commands.get(command)
            self.facts.commands[command] = Command(command, round, before.times + 1 if before else 1)

    def _use(self, path: str, round: int) -> FileUse:
        use = self.facts.files[path] = self.facts.files.pop(path, FileUse(path))
        use.round = round
        return use

    def _merge(self, text: str, entry: Entry) -> None:
        facts, found = self.facts, earlier_summary.take_apart(text)
        if not found.messages and self.known is not None:
            self._recover(entry, self.known)
        facts.messages += [Message(message, 0, carried=True) for message in found.messages]
        facts.retold += found.retold
        facts.inherited += found.named
        facts.notes += found.notes
        for path in reversed(found.read):
            self._use(path, 0).reads += 1
        for path in found.changed:
            self._use(path, 0).changed = True
        for numbered in (False, True):
            if todos := tuple(todo for todo in found.todos if bool(todo.id) is numbered):
                facts.todo_updates.append(Update(0, todos))

    def _recover(self, summary: Entry, known: set[int]) -> None:
        """A client's summary leaves out messages and paths that the rounds before it still have."""
        session, summary, redacted = replaced_rounds.home_of(self.session, summary)
        own = session is self.session
        if redacted:
            return
        # What was live in a source has been copied here, or was left out on purpose.
        items = replaced_rounds.behind(session, summary, known if own else session.live_items)
        past = gather(session, items, recent_chars=0, recover=False)
        self.facts.messages += (each._replace(round=each.round if own else 0) for each in past.messages)
        for path in past.changed:
            self._use(path, past.files[path].round if own else 0).changed = True
        if own:
            known.update(item.key for item in items)


def matters(entry: Entry) -> bool:
    """Whether the entry has to be read however old it is. For the others the index knows enough."""
    for block in entry.blocks:
        kind, action = block.kind, block.action
        if kind is _RESULT:
            if block.error or action in _TELLING or (action is _OTHER and block.size < BODY_CHARS and not block.images):
                return True
        elif action is _TODO or kind in _SPOKEN:
            return True
    return False
