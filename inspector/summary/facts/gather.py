"""Gathers the facts of a range of a session in one pass. Summaries and losses are both made from these facts.

The range is a list of *items*: rounds (one API request each, with its prompt and its tool results), earlier summaries,
and perhaps an unanswered prompt. User messages, files, commands, failures and to-dos come from all of it. The
assistant's prose and the ranked names come only from its recent part, which bounds the time and memory that a huge
range takes.

A round that was pinned or restored can stand after a summary that covers later work. Such a round is *overtaken*. It
gives its messages, files and remarks, but says nothing of where the work stands.

Every fact has the number of its round. That is 0 for a fact from an earlier summary or from the unanswered prompt,
except for a message, which keeps the round and the session in which it was said.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from inspector.config import Config
from inspector.summary.facts import earlier_summary, replaced_rounds, shell
from inspector.summary.facts.earlier_summary import Note, SummaryContents
from inspector.summary.facts.failures import Failure, FailureTracker
from inspector.summary.facts.messages import Message, identified, in_order_said, message_in
from inspector.summary.facts.names import Name, NameRanking
from inspector.summary.facts.quoting import Quoter
from inspector.summary.facts.reading_limits import first_recent_item, must_be_read
from inspector.summary.facts.recent_activity import RecentActivity
from inspector.summary.facts.specification import Specification
from inspector.summary.facts.stored_contents import recorded_contents
from inspector.summary.facts.todos import TodoUpdate
from inspector.summary.facts.verdicts import Outcome, Verdict, verdict_of
from inspector.summary.facts.work_state import WorkState
from inspector.summary.layout import Label
from inspector.summary.searchable import SearchablePaths, SearchableText, with_forward_slashes
from inspector.transcript.model import Block, BlockKind, Body, Entry, Item, ToolAction, round_number_of
from inspector.transcript.redaction import without_pointers
from inspector.transcript.session import Session

_LONGEST_COMMAND_CHARS = 240  # A longer command is taken for a one-off script, and is not worth suggesting again.
_MOST_NAMES = 1_500  # Names that rank lower are forgotten.
_SPECIFICATION_LABELS = (Label.TICKET, Label.BRIEF, Label.PLAN, Label.AGREED)
_OLDER_ITEMS_WITH_CHECKS = 300  # The results of tests and builds count from so far before the recent part.
_HALF_FRESH_ROUNDS = 12  # A fact of this age counts half as much as one of the last round.
# These are tested for every call of a session, and in Python 3.11 a global is faster than a member of an enum.
_RESULT, _FAILED, _WORKED = BlockKind.RESULT, Outcome.FAILED, Outcome.WORKED
_RUN, _READ, _EDIT, _WRITE = ToolAction.RUN, ToolAction.READ, ToolAction.EDIT, ToolAction.WRITE


@dataclass(slots=True)
class FileUse:
    """Records what was done to one file."""

    path: str
    round: int = 0  # The round of its last use.
    changed: bool = False  # If this is false, it was only read. The fields below say how it changed, if that is known.
    edits: int = 0
    written: bool = False  # A tool wrote it as a whole.
    by_shell: bool = False  # A shell command changed it.


class Command(NamedTuple):
    """Holds a shell command that worked and could be run again."""

    text: str
    round: int  # The round of its last run.
    times: int


@dataclass
class Facts:
    """Holds all that `gather` learned about a range. Lists are oldest first unless their comment says otherwise."""

    quoter: Quoter  # It knows the credentials that came up.
    messages: list[Message] = field(default_factory=list)
    own_text: list[Note] = field(default_factory=list)  # What the user wrote into earlier summaries.
    retold: list[str] = field(default_factory=list)  # User messages known only in the words of a model's summary.
    files: dict[str, FileUse] = field(default_factory=dict)  # By path, least recently used first.
    inherited: list[str] = field(default_factory=list)  # Paths that a model's summary named; they may have changed.
    commands: dict[str, Command] = field(default_factory=dict)  # By text.
    failures: list[Failure] = field(default_factory=list)
    todo_updates: list[TodoUpdate] = field(default_factory=list)
    specification: Specification = field(default_factory=Specification)
    state: WorkState = field(default_factory=WorkState)
    recent: RecentActivity = field(default_factory=RecentActivity)
    overtaken: RecentActivity = field(default_factory=RecentActivity)  # The same of the overtaken rounds.
    names: list[Name] = field(default_factory=list)  # Identifiers and file names, best first.
    notes: list[Note] = field(default_factory=list)  # All else that earlier summaries said.
    last_round: int = 0  # This is 0 if the range has no round that is not overtaken.
    last_round_before_summary: int = 0  # The last round that precedes an earlier summary in the range, if any does.
    until: float = 0  # The time of the latest record that the range covers, in seconds since the epoch.
    unanswered: bool = False  # The user spoke last.

    @property
    def changed(self) -> list[str]:
        """Return the paths of the changed files."""
        return [use.path for use in self.files.values() if use.changed]

    @property
    def has_newer_rounds(self) -> bool:
        """Return whether the range has a round that follows all of its earlier summaries."""
        return self.last_round != self.last_round_before_summary

    def freshness(self, round_number: int) -> float:
        """Return 1 for the last round of the range, and less the older a round is, down towards 0."""
        return _freshness_at_age(max(self.last_round - round_number, 0))

    @cached_property
    def best_commands(self) -> list[Command]:
        """The commands that are most worth running again, best first: the frequent, short and recent ones.

        Of those that run the same programs only the best is given, so that twenty test runs do not crowd out the one
        deployment.
        """

        def worth(command: Command) -> float:
            return math.sqrt(command.times / len(command.text)) * self.freshness(command.round)

        best_by_programs: dict[tuple[str, ...], Command] = {}
        for command in sorted(self.commands.values(), key=worth, reverse=True):
            programs = tuple(step.program for step in shell.working_steps(command.text))
            best_by_programs.setdefault(programs, command)
        return list(best_by_programs.values())


def gather(
    session: Session, items: Sequence[Item], *, recent: bool = True, recover: bool = True, config: Config | None = None
) -> Facts:
    """Read the items from the transcript and return their facts. Without `recent`, no part counts as recent.

    A summary that the client wrote leaves out user messages and changed files. With `recover`, those are taken from the
    rounds that it replaced, if they can still be found. With `config`, our data folder is looked in too.
    """
    if session.queued_messages:
        items = [session.with_queued(item) for item in items]
    first_recent = first_recent_item(items) if recent else len(items)
    gatherer = _Gatherer(session, items, recover, config)
    first_checked = max(first_recent - _OLDER_ITEMS_WITH_CHECKS, 0)
    gatherer.add_items(items[:first_checked], are_recent=False)
    gatherer.start_following_checks()
    gatherer.add_items(items[first_checked:first_recent], are_recent=False)
    gatherer.add_items(items[first_recent:], are_recent=True)
    return gatherer.finish()


def _freshness_at_age(rounds: int) -> float:
    return 1 / (1 + rounds / _HALF_FRESH_ROUNDS)


class _Gatherer:
    """Builds `Facts` from items that are given to it in order."""

    def __init__(self, session: Session, items: Sequence[Item], recover: bool, config: Config | None) -> None:
        self._session, self._config = session, config
        self._recover = recover
        # These items need no recovering, because they are in the range, are live, or have been recovered already.
        self._known_keys = {item.key for item in items} | session.live_items.keys() if recover else set()
        self._facts = Facts(Quoter(session), state=WorkState(session.header.cwd, session.format.is_clients_own_file))
        self._said_in_rounds: list[Message] = []
        self._said_in_summaries: list[list[Message]] = []
        self._summarised_until = 0.0  # The time up to which the earlier summaries so far cover the work.
        self._failures = FailureTracker()
        self._ranking = NameRanking()
        self._paths = SearchablePaths()  # Those of `Facts.files`.
        self._last_entry: Entry | None = None  # That of the last round that is not overtaken.

    def add_items(self, items: Sequence[Item], are_recent: bool) -> None:
        """Add the items' facts. Recent items are read in full, and older ones only where the index is not enough."""
        # This is a list because an entry can come twice: a result that precedes its call stands in two items.
        to_read = [entry for item in items for entry in item.entries if are_recent or must_be_read(entry)]
        read_entries = set(to_read)
        contents = self._session.read(to_read)
        for position, item in enumerate(items, 1):
            round_number = round_number_of(item.key) or 0
            freshness = _freshness_at_age(len(items) - position) if are_recent else None
            if round_number and self._is_overtaken(item):
                bodies_by_entry = {entry: next(contents)[1] for entry in item.entries if entry in read_entries}
                self._add_overtaken(item, bodies_by_entry, round_number)
                continue
            for entry in item.entries:
                if entry in read_entries:
                    _, bodies = next(contents)
                    for block_position, body in enumerate(bodies):
                        self._add_users_words(body, entry, block_position, round_number)
                        self._add_body(self._facts.quoter.cleaned(body), entry, round_number, freshness)
                else:
                    for block in entry.blocks:
                        if block.kind is _RESULT:  # It reports no error, or it would have been read.
                            self._add_result(block, "", verdict_of(block, None), round_number)
            if round_number:
                self._facts.last_round, self._last_entry = round_number, item.entries[-1]

    def _is_overtaken(self, item: Item) -> bool:
        if not self._summarised_until:
            return False
        # `lead` is the position at which the round's reply, or the summary itself, starts.
        last = item.entries[item.lead] if item.lead < len(item.entries) else item.entries[-1]
        # Any round that is no copy is new, even if the clock has gone back.
        is_copy = last.origin is not None or bool(last.copy_of)
        return is_copy and 0 < last.time < self._summarised_until

    def _add_overtaken(self, item: Item, bodies_by_entry: dict[Entry, list[Body]], round_number: int) -> None:
        facts, unanswered = self._facts, self._facts.unanswered
        for entry, bodies in bodies_by_entry.items():
            for position, body in enumerate(bodies):
                self._add_users_words(body, entry, position, round_number)
                facts.overtaken.add(facts.quoter.cleaned(body), entry, round_number, failed=body.block.error)
        facts.unanswered = unanswered
        for block in item.blocks:
            if block.kind is BlockKind.RESULT and block.target and not block.error:
                if block.action in (ToolAction.EDIT, ToolAction.WRITE):
                    for path in (block.target, *block.more_targets):
                        self._use_file(path, round_number).changed = True
                elif block.action is ToolAction.READ:
                    self._use_file(block.target, round_number)

    def start_following_checks(self) -> None:
        """From here on, keep the last result of each test, build and lint."""
        self._facts.state.follows_checks = True

    def finish(self) -> Facts:
        """Return the facts, less what a model's summary said of messages and files that are known exactly."""
        facts = self._facts
        facts.messages = in_order_said([*self._said_in_summaries, self._said_in_rounds])
        facts.until = max(self._summarised_until, self._last_entry.time if self._last_entry else 0)
        facts.own_text = list(dict.fromkeys(facts.own_text))
        facts.failures = self._failures.finish()
        facts.names = self._ranking.best(_MOST_NAMES)
        if facts.retold:
            exact_messages = [message.text for message in facts.messages]
            facts.retold = earlier_summary.without_quotations(facts.retold, exact_messages)
        # A model often gives only the end of a path. One search of this text compares it with the end of every path.
        changed_lines = SearchableText(with_forward_slashes("".join(f"/{path}\n" for path in facts.changed)))
        facts.inherited = [
            path for path in dict.fromkeys(facts.inherited) if with_forward_slashes(f"/{path}\n") not in changed_lines
        ]
        return facts

    def _add_users_words(self, body: Body, entry: Entry, position: int, round_number: int) -> None:
        if words := body.said_by_user:
            self._said_in_rounds.append(message_in(self._session, entry, position, words, round_number))
            self._facts.unanswered = True
        elif body.block.kind in (BlockKind.CALL, BlockKind.TEXT):
            self._facts.unanswered = False

    def _add_body(self, body: Body, entry: Entry, round_number: int, freshness: float | None) -> None:
        """Add the facts of one block that has been read. `freshness` is None outside the recent part."""
        facts, block, kind = self._facts, body.block, body.block.kind
        # A call that reports an error has failed whatever it printed, and only the list of checks quotes its verdict.
        output = None if block.error and not facts.state.follows_checks else body.text
        verdict = verdict_of(block, output) if kind is _RESULT else None
        if freshness is not None:
            # A summary names the transcript that it came from, which is no file of the project's.
            named = replace(body, text=without_pointers(body.text)) if kind is BlockKind.SUMMARY else body
            self._ranking.add(named, round_number, freshness)
            facts.recent.add(body, entry, round_number, failed=bool(verdict and verdict.outcome is Outcome.FAILED))
        facts.specification.add(body, entry, round_number)
        facts.state.add_body(body, round_number)
        if body.todos:
            facts.todo_updates.append(TodoUpdate(round_number, body.todos))

        if verdict:
            # A call that was refused never ran, and one that went into the background has no outcome yet.
            if not (body.declined or body.started_task):
                self._add_result(block, body.text, verdict, round_number)
        elif kind is BlockKind.TEXT:
            self._failures.add_remark(body.text, round_number)
        elif kind is BlockKind.SUMMARY:
            self._add_earlier_summary(body.text, entry)
        elif kind is BlockKind.INJECTED and block.action is ToolAction.READ and block.target:
            self._use_file(block.target, round_number)  # The client attached the file.

    def _add_result(self, result: Block, output: str, verdict: Verdict, round_number: int) -> None:
        """Add a call that ran. Its result repeats the call's action and target."""
        action, target = result.action, result.target
        if verdict.outcome is _FAILED:
            self._failures.add_failure(result, output, round_number)
        elif verdict.outcome is _WORKED:
            self._failures.add_success(result, verdict.line)
        if action is _RUN:
            self._add_command(result, output, verdict, round_number)
        elif result.error or not target:
            return
        elif action is _READ:
            self._use_file(target, round_number)
        elif action is _EDIT or action is _WRITE:
            use = self._change_file(target, round_number)
            if action is _EDIT:
                use.edits += 1
            else:
                use.written = True
            for path in result.more_targets:
                self._change_file(path, round_number)

    def _add_command(self, result: Block, output: str, verdict: Verdict, round_number: int) -> None:
        command = result.target
        for path in () if result.error else shell.files_written_by(command):
            self._change_file(self._known_path_for(path), round_number).by_shell = True
        call = self._facts.recent.calls.get(result.call_id)  # The index has only the start of a long command.
        self._facts.state.add_command(result, output, verdict, round_number, call.target if call else "")
        if len(command) <= _LONGEST_COMMAND_CHARS and command.isprintable() and shell.is_reusable(command):
            text = shell.without_leading_cd(command, self._session.header.cwd).strip()
            last_run = self._facts.commands.pop(text, None)  # A command counts only if its last run worked.
            if verdict.outcome is _WORKED:
                self._facts.commands[text] = Command(text, round_number, last_run.times + 1 if last_run else 1)

    def _change_file(self, path: str, round_number: int) -> FileUse:
        self._facts.state.add_change(path)
        use = self._use_file(path, round_number)
        use.changed = True
        return use

    def _known_path_for(self, path: str) -> str:
        """Return the latest known path that ends with this one, since a command names a file from any folder."""
        if path in self._facts.files:
            return path
        ending = path.removeprefix("./")
        matches = {known for known in self._paths.having(ending) if with_forward_slashes(known).endswith(f"/{ending}")}
        if len(matches) > 1:
            return next(known for known in reversed(self._facts.files) if known in matches)
        return matches.pop() if matches else path

    def _use_file(self, path: str, round_number: int) -> FileUse:
        """Make the file the most recently used one, and return its record."""
        use = self._facts.files.pop(path, None)
        if use is None:
            use = FileUse(path)
            self._paths.add(path)
        use.round = round_number
        self._facts.files[path] = use
        return use

    def _add_earlier_summary(self, text: str, entry: Entry) -> None:
        facts, earlier = self._facts, self._contents_of(text, entry)
        if self._recover and not earlier.messages:  # Only our own summaries hold messages word for word.
            self._recover_behind(entry)
        self._said_in_summaries.append(earlier.messages)
        # Without a recorded time, the last message that it covers has to do.
        said_last = max((message.time for run in self._said_in_summaries for message in run), default=0)
        self._summarised_until = max(self._summarised_until, earlier.until or said_last)
        facts.last_round_before_summary = facts.last_round
        facts.own_text += earlier.own_text
        for label in _SPECIFICATION_LABELS:
            if passages := [note.text for note in earlier.notes if note.label is label]:
                facts.specification.keep(label, "\n\n".join(passages), 0)
        for note in earlier.notes:
            facts.state.add_note(note)
        facts.retold += earlier.retold
        facts.inherited += earlier.named_paths
        facts.notes += earlier.notes
        for path in reversed(earlier.read_paths):  # A summary lists the latest first.
            self._use_file(path, 0)
        for path in earlier.changed_paths:
            self._use_file(path, 0).changed = True
        # An update either replaces the whole unnumbered list or changes numbered tasks, so each kind needs its own.
        unnumbered = tuple(todo for todo in earlier.todos if not todo.id)
        numbered = tuple(todo for todo in earlier.todos if todo.id)
        facts.todo_updates += [TodoUpdate(0, todos) for todos in (unnumbered, numbered) if todos]

    def _contents_of(self, text: str, summary: Entry) -> SummaryContents:
        """Return what was recorded about a summary, or else what its text tells."""
        session = self._session
        recorded = recorded_contents(session, summary, self._config)
        if recorded:
            return recorded
        contents = earlier_summary.take_apart(text, session.format.summary_frame)
        if contents.messages and self._recover:
            # An earlier release wrote it, and gave its messages no identity. The session that it came from has them.
            before = replaced_rounds.session_before(
                replaced_rounds.home_of(session, summary, self._config), self._config
            )
            if before:
                known = gather(before.session, before.session.live, recent=False, config=self._config).messages
                contents.messages = identified((message.text for message in contents.messages), known)
        return contents

    def _recover_behind(self, summary: Entry) -> None:
        """Add the user's words and the changed files from the rounds that a client's summary replaced."""
        home = replaced_rounds.home_of(self._session, summary, self._config)
        if home.redacted:  # Those rounds still hold the strings that were redacted since.
            return
        in_this_file = home.session is self._session
        # What was live in a file that this one was written from has been copied here, or was left out on purpose.
        known_keys = self._known_keys if in_this_file else home.session.live_items
        items = replaced_rounds.items_behind(home.session, home.summary, known_keys)
        source = home.session.redacted(self._session.redactions)
        recovered = gather(source, items, recent=False, recover=False, config=self._config)
        self._said_in_summaries.append(recovered.messages)
        self._facts.own_text += recovered.own_text
        for path in recovered.changed:  # The round numbers of another file mean nothing in this one.
            self._use_file(path, recovered.files[path].round if in_this_file else 0).changed = True
        if in_this_file:
            self._known_keys.update(item.key for item in items)
