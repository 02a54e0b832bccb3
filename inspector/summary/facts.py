"""What a stretch of a session holds, gathered in one pass.

User messages, files, commands, failures and to-dos come from all of it. Prose and names come from its recent part only,
which bounds the time and memory that a huge range takes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.summary import earlier, shell
from inspector.summary.failures import Failure, Failures, failed_quietly
from inspector.summary.layout import Label
from inspector.summary.names import Name, Ranking, base_name
from inspector.summary.todos import Update
from inspector.text import shorten
from inspector.transcript.model import Action, Block, Body, Entry, Item, Kind, Role
from inspector.transcript.session import Session

RECENT_CHARS = 700_000  # about all that a window of 200,000 tokens holds
_BODY_CHARS = 30_000
_PROSE_CHARS = 6_000
_MOST_NAMES = 1_500
_HALF_LIFE = 12  # rounds after which a mention counts half
_FRESH_ROUNDS = 3
_COMMAND_CHARS = 240
_CHANGING = (Action.EDIT, Action.WRITE)
_CALL, _RESULT, _USER = Kind.CALL, Kind.RESULT, Kind.USER
_ALWAYS_READ = (Kind.USER, Kind.COMMAND, Kind.SUMMARY)
_WEIGHTS = {Kind.USER: 3.0, Kind.TEXT: 2.0, Kind.CALL: 3.0, Kind.RESULT: 1.0, Kind.SUMMARY: 3.0, Kind.INJECTED: 0.5}


class Message(NamedTuple):
    text: str
    round: int
    carried: bool = False  # taken from a summary of ours, so shortened already

    def within(self, paste_chars: int) -> str:
        return self.text if self.carried else shorten(self.text, paste_chars)


@dataclass(slots=True)
class FileUse:
    path: str
    round: int = 0  # of the last use
    reads: int = 0
    edits: int = 0
    written: bool = False  # as a whole
    changed: bool = False


class Command(NamedTuple):
    text: str
    round: int
    times: int


class Prose(NamedTuple):
    text: str
    round: int
    about: str = ""  # the user's message that it answers, or a subagent's task
    closing: bool = False  # it ended a turn


@dataclass(slots=True)
class Step:
    call: Block
    round: int
    failed: bool | None = None  # None: no result


@dataclass
class Facts:
    messages: list[Message] = field(default_factory=list)
    retold: list[str] = field(default_factory=list)  # messages known only from a model's summary
    files: dict[str, FileUse] = field(default_factory=dict)  # least recently used first
    inherited: list[str] = field(default_factory=list)  # paths known only from a model's summary
    commands: dict[str, Command] = field(default_factory=dict)  # that worked and did more than look
    failures: list[Failure] = field(default_factory=list)
    passing: set[str] = field(default_factory=set)
    todo_updates: list[Update] = field(default_factory=list)
    said: list[Prose] = field(default_factory=list)
    reports: list[Prose] = field(default_factory=list)
    plan: str = ""
    brief: str = ""  # what the last slash command expanded to
    steps: list[Step] = field(default_factory=list)
    last_output: str = ""
    names: list[Name] = field(default_factory=list)  # best first
    notes: list[tuple[int, Label | None, str]] = field(default_factory=list)  # from earlier summaries
    last_round: int = 0
    unanswered: bool = False  # the user spoke last

    @property
    def changed(self) -> list[str]:
        return [use.path for use in self.files.values() if use.changed]

    def unresolved(self, later: "Facts") -> list[Failure]:
        """The failures that still matter, given what the rounds in `later` went on to do."""
        now = max(self.last_round, later.last_round)
        waiting = (failure for failure in self.failures if not failure.awaits <= later.passing)
        return [failure for failure in waiting if failure.lasting or now - failure.round < _FRESH_ROUNDS]

    def reusable_commands(self) -> list[Command]:
        """Those short enough to run again, the most used and most recent first."""
        short = [
            each for each in self.commands.values() if len(each.text) <= _COMMAND_CHARS and each.text.isprintable()
        ]
        return sorted(short, key=lambda each: -(each.times**0.5) / (_HALF_LIFE + self.last_round - each.round))


def gather(session: Session, items: Sequence[Item], recent_chars: int = RECENT_CHARS) -> Facts:
    gatherer = _Gatherer(session, items)
    gatherer.take(items, recent_chars)
    return gatherer.finish()


def following(session: Session, items: Sequence[Item], kept: Sequence[Item]) -> list[Item]:
    """The kept items that come after all of `items`."""
    last = max((item.key for item in items), default=0)
    return [item for item in kept if item.key > last or item.key == 0]


class _Gatherer:
    def __init__(self, session: Session, items: Sequence[Item]) -> None:
        self.session = session
        self.facts = Facts()
        self.failures = Failures()
        self.ranking = Ranking()
        self.taken = {item.key for item in items}
        self.steps: dict[str, Step] = {}
        self.whole_commands: dict[str, str] = {}
        self.after_command = False

    def take(self, items: Sequence[Item], recent_chars: int) -> None:
        first_recent = _first_recent(items, recent_chars)
        wanted = [entry for item in items[:first_recent] for entry in item.entries if _must_read(entry)]
        wanted += [entry for item in items[first_recent:] for entry in item.entries if _may_read(entry)]
        read, is_wanted = self.session.read(wanted), set(wanted)
        for position, item in enumerate(items):
            if item.key > 0:
                self.facts.last_round = item.key
            age = len(items) - 1 - position
            freshness = 1 / (1 + age / _HALF_LIFE) if position >= first_recent else 0
            for entry in item.entries:
                if entry in is_wanted:
                    for body in next(read)[1]:
                        self._body(body, entry, item, freshness)
                    continue
                for block in entry.blocks:
                    if block.kind is _RESULT:
                        self._succeeded(block, item.key)

    def finish(self) -> Facts:
        facts = self.facts
        facts.failures = [failure for failure in self.failures.all if failure.times]
        facts.passing = self.failures.passing
        facts.steps = list(self.steps.values())
        facts.names = self.ranking.best(_MOST_NAMES)
        if facts.retold:
            facts.retold = earlier.not_among(facts.retold, [message.text for message in facts.messages])
        known = "\n".join(facts.changed).replace("\\", "/") + "\n"
        inherited = (
            path for path in dict.fromkeys(facts.inherited) if path not in facts.files or not facts.files[path].changed
        )
        facts.inherited = [path for path in inherited if "/" + path.replace("\\", "/") + "\n" not in known]
        return facts

    def _body(self, body: Body, entry: Entry, item: Item, freshness: float) -> None:
        block, facts, round = body.block, self.facts, max(item.key, 0)
        kind = block.kind
        if words := body.text if kind is _USER else body.user_words:
            facts.messages.append(Message(words, round))
            facts.unanswered = True
            if freshness:
                self.ranking.add(words[:_BODY_CHARS], _WEIGHTS[_USER] * freshness, round)
        elif freshness and kind in _WEIGHTS and block.action is not Action.TODO:
            self._rank(body, round, _WEIGHTS[kind] * freshness)
        if kind is _RESULT:
            self._result(body, round, bool(freshness))
        elif kind is _CALL:
            self._call(body, round, bool(freshness))
        elif kind is Kind.TEXT and entry.role is Role.REPLY and body.text.strip():
            asked = facts.messages[-1].text[:_PROSE_CHARS] if facts.messages else ""
            closing = entry.reply is not None and not entry.reply.has_calls
            facts.said.append(Prose(shorten(body.text, _PROSE_CHARS), round, asked, closing))
            facts.unanswered = False
            self.failures.said(body.text, round)
        elif kind is Kind.SUMMARY:
            self._merge(body.text, entry)
        elif kind is Kind.INJECTED and block.action is Action.READ and block.target:
            self._use(block.target, round).reads += 1
        elif kind is Kind.INJECTED and self.after_command and not entry.opens:
            facts.brief = body.text[:_PROSE_CHARS]
        self.after_command = kind is Kind.COMMAND and bool(body.user_words)

    def _rank(self, body: Body, round: int, weight: float) -> None:
        block = body.block
        in_file = block.action in (Action.READ, *_CHANGING)
        home = base_name(block.target) if in_file else ""
        if block.kind is _CALL:
            # The keys of a call's arguments look like identifiers, so only their values count.
            self.ranking.add(body.command[:_BODY_CHARS] or block.target, weight, round)
            changes = "\n".join(f"{change.old or ''}\n{change.new}" for change in body.changes)
            self.ranking.add(changes[:_BODY_CHARS], weight * 0.7, round, home)
        elif block.kind is not Kind.INJECTED or in_file or not block.tool.startswith(("hook", "nested")):
            self.ranking.add(shorten(body.text, _BODY_CHARS), weight, round, home)

    def _call(self, body: Body, round: int, recent: bool) -> None:
        block = body.block
        self.facts.unanswered = False
        if body.todos:
            self.facts.todo_updates.append(Update(round, body.todos))
        elif recent and block.action is not Action.TODO:
            self.steps[block.call_id] = Step(block, round)
            if body.command:
                self.whole_commands[block.call_id] = body.command[:_PROSE_CHARS]

    def _result(self, body: Body, round: int, recent: bool) -> None:
        block, facts = body.block, self.facts
        failed = block.error or failed_quietly(block, body.text)
        if step := self.steps.get(block.call_id):
            step.failed = failed
            facts.last_output = body.text[-_PROSE_CHARS:] if block.action is Action.RUN else ""
        if body.declined:
            self.steps.pop(block.call_id, None)
        elif failed:
            self.failures.failed(block, body.text, round)
        else:
            self._succeeded(block, round)
            facts.plan = body.plan[: 2 * _PROSE_CHARS] or facts.plan
            if body.todos:
                facts.todo_updates.append(Update(round, body.todos))
            if recent and block.action is Action.AGENT:
                facts.reports.append(Prose(body.text[:_PROSE_CHARS], round, block.target))

    def _succeeded(self, block: Block, round: int) -> None:
        self.failures.succeeded(block)
        action, target = block.action, block.target
        if not target:
            return
        if action is Action.READ:
            self._use(target, round).reads += 1
        elif action in _CHANGING:
            use = self._use(target, round)
            use.changed = True
            use.edits += action is Action.EDIT
            use.written |= action is Action.WRITE
        elif action is Action.RUN and shell.work_of(target):
            command = self.whole_commands.pop(block.call_id, target)
            command = shell.without_detour(command, self.session.header.cwd).strip()
            before = self.facts.commands.pop(command, None)
            self.facts.commands[command] = Command(command, round, before.times + 1 if before else 1)

    def _use(self, path: str, round: int) -> FileUse:
        use = self.facts.files[path] = self.facts.files.pop(path, None) or FileUse(path)
        use.round = round
        return use

    def _merge(self, text: str, entry: Entry) -> None:
        facts, found = self.facts, earlier.take_apart(text)
        if not found.messages and not (entry.origin and not entry.origin.uuid):
            self._recover(entry)
        facts.messages += [Message(message, 0, carried=True) for message in found.messages]
        facts.retold += found.retold
        facts.inherited += found.named
        facts.notes += found.notes
        for path in found.read:
            self._use(path, 0).reads += 1
        for path in found.changed:
            self._use(path, 0).changed = True
        for numbered in (False, True):
            if todos := tuple(todo for todo in found.todos if bool(todo.id) is numbered):
                facts.todo_updates.append(Update(0, todos))

    def _recover(self, summary: Entry) -> None:
        """A client's summary leaves out messages and paths that the rounds before it still have."""
        for item, entry, body in self._history(summary):
            block = body.block
            if words := body.text if block.kind is _USER else body.user_words:
                self.facts.messages.append(Message(words, max(item.key, 0)))
            elif block.kind is Kind.SUMMARY:
                found = earlier.take_apart(body.text)
                self.facts.messages += [Message(message, 0, carried=True) for message in found.messages]
                for path in found.changed:
                    self._use(path, 0).changed = True
            elif block.kind is _RESULT and block.action in _CHANGING and block.target and not block.error:
                self._use(block.target, item.key).changed = True

    def _history(self, summary: Entry) -> Iterator[tuple[Item, Entry, Body]]:
        items: list[Item] = []
        waiting = [summary]
        while waiting:
            replaced = earlier.replaced_by(self.session, waiting.pop())
            live = self.session.live_items
            replaced = [
                item for item in replaced if not item.key or (item.key not in self.taken and item.key not in live)
            ]
            self.taken.update(item.key for item in replaced)
            items[:0] = replaced
            waiting = [item.entries[item.lead] for item in replaced[:1] if item.key < 0]
        read = self.session.read(entry for item in items for entry in item.entries if _must_read(entry))
        for item in items:
            for entry in item.entries:
                bodies = next(read)[1] if _must_read(entry) else [Body(block, "") for block in entry.blocks]
                yield from ((item, entry, body) for body in bodies)


def _first_recent(items: Sequence[Item], recent_chars: int) -> int:
    position = len(items)
    while position and recent_chars > 0:
        position -= 1
        # A record costs its whole length to parse, whatever part of it is text.
        recent_chars -= sum(
            max(entry.length // 16, *(min(block.size, _BODY_CHARS) for block in entry.blocks), 0)
            for entry in items[position].entries
        )
    return position


def _must_read(entry: Entry) -> bool:
    for block in entry.blocks:
        kind = block.kind
        if kind is _RESULT:
            # The user's answers and approvals come back as results of tools that do nothing else.
            if block.error or block.action is Action.TODO or (block.action is Action.OTHER and not block.images):
                return True
        elif kind in _ALWAYS_READ or (kind is _CALL and block.action is Action.TODO):
            return True
    return False


def _may_read(entry: Entry) -> bool:
    return any(block.kind in _WEIGHTS or block.kind is Kind.COMMAND for block in entry.blocks)
