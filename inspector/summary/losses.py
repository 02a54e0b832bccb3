"""Finds what a compaction would forget.

The *facts* of the removed rounds are the user's messages, open to-dos, unresolved failures, commands that worked, paths
and identifiers. A *loss* is a fact that neither the summary nor the kept rounds hold. Each fact has a weight of up to
10, which is a judgement of how likely it is to be needed and how hard it would be to find again. Most weights rise with
*freshness*, which is 1 for the last of the gathered rounds and falls towards 0 with age.

An *item* is a round or an earlier summary. A *cleared* block is one that a plan removes from an item that it keeps.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from inspector.summary.facts.failures import LINE_SEPARATOR
from inspector.summary.facts.gather import Facts, Message, gather
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.facts.names import base_name
from inspector.summary.layout import Label, with_entries
from inspector.summary.retained import Retained
from inspector.summary.sections import CONCEPTS, ERRORS, FILES, PENDING_TASKS, USER_MESSAGES, Summary
from inspector.text import one_line, shorten_middle
from inspector.transcript.model import Item, block_ref
from inspector.transcript.session import Session

# The kinds of loss. `--json` prints these values.
INSTRUCTION = "instruction"  # Any message from the user.
PATH = "path"
IDENTIFIER = "identifier"
COMMAND = "command"
ERROR = "error"
TODO = "todo"


class _KindRules(NamedTuple):
    section: int  # The section of a summary that such a loss is put back into.
    label: Label  # The list within that section.
    most_listed: int  # Only so many of the heaviest losses of the kind are reported.


_RULES = {
    INSTRUCTION: _KindRules(USER_MESSAGES, Label.MESSAGES, most_listed=200),
    PATH: _KindRules(FILES, Label.ADDED, most_listed=100),
    IDENTIFIER: _KindRules(CONCEPTS, Label.ADDED, most_listed=25),
    COMMAND: _KindRules(CONCEPTS, Label.ADDED, most_listed=15),
    ERROR: _KindRules(ERRORS, Label.ADDED, most_listed=20),
    TODO: _KindRules(PENDING_TASKS, Label.TODOS, most_listed=50),
}

# A message with one of these words is taken to be a rule or a correction.
_RULE_WORD = re.compile(
    r"\b(?:don'?t|do not|never|always|must|instead|only|stop|no|not|make sure|avoid|prefer)\b", re.IGNORECASE
)
_RULE_SEARCH_CHARS = 2_000  # Only the start of a message is searched for them, because the rest tends to be a paste.
_BRIEF_MESSAGE_CHARS = 15  # A shorter message is a word or two, such as "go on".
_MOST_NAMES_WEIGHED = 150  # Names that rank lower do not count as facts.
_MOST_COMMANDS_WEIGHED = 30  # Nor do commands that rank lower.
_MOST_RUNS_COUNTED = 4  # Further runs of a command add nothing to its weight.
_QUOTED_ERROR_CHARS = 60  # A summary holds a failure if it quotes this much of the start of its message.


class Loss(msgspec.Struct, frozen=True):
    """Describes one fact that the context no longer holds."""

    kind: str  # INSTRUCTION, PATH, IDENTIFIER, COMMAND, ERROR or TODO.
    text: str
    round: int  # Where it last came up, or 0 if it is known only from an earlier summary.


class _WeighedFact(NamedTuple):
    loss: Loss  # What is reported unless the fact is held. A message is still whole here.
    weight: float
    is_held: bool
    may_be_shortened: bool = False  # It is a message that no earlier summary has shortened already.


def find_losses(
    session: Session,
    removed: Sequence[Item],
    kept: Sequence[Item],
    text: str,
    paste_chars: int,
    facts: Facts | None = None,
    cleared: Collection[str] = (),
) -> list[Loss]:
    """Return what `removed` and the `cleared` blocks hold, and neither the summary `text` nor `kept` does, worst first.

    A lost message of over `paste_chars` characters is given without its middle, as a summary would quote it. `facts`
    saves reading `removed` again if the caller has gathered them.
    """
    if cleared:
        # Gather from the kept items too, from the first cleared block on. What they still hold is then found in them.
        first = next((position for position, item in enumerate(kept) if _has_cleared_block(item, cleared)), len(kept))
        removed = _in_session_order(session, [*removed, *kept[first:]])
        facts = None
    if not removed:
        return []
    facts = facts or gather(session, removed)
    retained = Retained(session, kept, text, cleared, facts_include_kept=bool(cleared))
    return rank_losses(facts, KeptRounds(session, removed, kept), retained, paste_chars)


def rank_losses(facts: Facts, kept_rounds: KeptRounds, retained: Retained, paste_chars: int) -> list[Loss]:
    """Return the facts that `retained` lacks, heaviest first and then latest first, up to a limit for each kind.

    To-dos and failures that `kept_rounds` settle are no losses. Messages are shortened to `paste_chars`.
    """
    lost = [fact for fact in _weigh_facts(facts, kept_rounds, retained) if not fact.is_held]
    lost.sort(key=lambda fact: (-fact.weight, -fact.loss.round))
    counts: Counter[str] = Counter()
    losses = []
    for fact in lost:
        loss = fact.loss
        counts[loss.kind] += 1
        if counts[loss.kind] > _RULES[loss.kind].most_listed:
            continue
        if fact.may_be_shortened:
            loss = Loss(loss.kind, shorten_middle(loss.text, paste_chars), loss.round)
        losses.append(loss)
    return losses


def information_kept(
    session: Session, removed: Sequence[Item], kept: Sequence[Item], text: str, cleared: Collection[str] = ()
) -> float:
    """Return the share, by weight, of the facts of the whole context that the summary `text` and `kept` still hold.

    The facts are gathered from the removed and the kept items together, so different plans can be compared.
    """
    facts = gather(session, _in_session_order(session, [*removed, *kept]), recover=False)
    retained = Retained(session, kept, text, cleared, facts_include_kept=True)
    weighed = list(_weigh_facts(facts, KeptRounds(session, [], []), retained))
    total = sum(fact.weight for fact in weighed)
    return sum(fact.weight for fact in weighed if fact.is_held) / total if total else 1.0


def with_loss(summary: Summary, loss: Loss) -> Summary:
    """Return a copy of the summary with the loss put back, in a list that later compactions carry on."""
    rules = _RULES[loss.kind]
    entry = f"`{loss.text}`" if loss.kind in (PATH, IDENTIFIER, COMMAND) else loss.text
    return summary.with_section(rules.section, with_entries(summary.sections[rules.section], rules.label, [entry]))


def _weigh_facts(facts: Facts, kept_rounds: KeptRounds, retained: Retained) -> Iterator[_WeighedFact]:
    yield from _weigh_messages(facts, retained)
    yield from _weigh_todos(facts, kept_rounds, retained)
    yield from _weigh_failures(facts, kept_rounds, retained)
    yield from _weigh_commands(facts, retained)
    yield from _weigh_files_and_names(facts, retained)


def _weigh_messages(facts: Facts, retained: Retained) -> Iterator[_WeighedFact]:
    latest_by_text = {message.text: message for message in facts.messages}
    for message in latest_by_text.values():
        loss = Loss(INSTRUCTION, message.text, message.round)
        is_held = retained.has_message(message.text)
        yield _WeighedFact(loss, _message_weight(message, facts), is_held, may_be_shortened=not message.from_summary)


def _message_weight(message: Message, facts: Facts) -> float:
    """Return 10 for a rule or a correction, which does not age; 1 to 2 for a word or two; otherwise 5 to 10."""
    if _RULE_WORD.search(message.text[:_RULE_SEARCH_CHARS]):
        return 10
    least = 1 if len(message.text) < _BRIEF_MESSAGE_CHARS else 5
    return least * (1 + facts.freshness(message.round))


def _weigh_todos(facts: Facts, kept_rounds: KeptRounds, retained: Retained) -> Iterator[_WeighedFact]:
    for open_todo in kept_rounds.open_todos(facts):
        is_held = retained.has_phrase(one_line(open_todo.todo.text).rstrip("…"))
        yield _WeighedFact(Loss(TODO, open_todo.list_entry, open_todo.round), weight=8, is_held=is_held)


def _weigh_failures(facts: Facts, kept_rounds: KeptRounds, retained: Retained) -> Iterator[_WeighedFact]:
    """Weigh the latest unresolved failures at 3 to 8."""
    for failure in kept_rounds.unresolved(facts)[-_RULES[ERROR].most_listed :]:
        message_start = failure.message.partition(LINE_SEPARATOR)[0][:_QUOTED_ERROR_CHARS].rstrip("…")
        is_held = failure.call.call_id in retained.result_ids or retained.has_phrase(message_start)
        weight = 3 + 5 * facts.freshness(failure.round)
        yield _WeighedFact(Loss(ERROR, failure.describe(working_folder=""), failure.round), weight, is_held)


def _weigh_commands(facts: Facts, retained: Retained) -> Iterator[_WeighedFact]:
    """Weigh the best commands at 0.5 to 3, by how often and how lately they ran."""
    for command in facts.best_commands()[:_MOST_COMMANDS_WEIGHED]:
        without_pipe = command.text.partition(" 2>&1")[0].partition(" |")[0]
        is_held = command.text in retained.targets or retained.has_phrase(without_pipe)
        weight = min(command.times, _MOST_RUNS_COUNTED) ** 0.5 * (0.5 + facts.freshness(command.round))
        yield _WeighedFact(Loss(COMMAND, command.text, command.round), weight, is_held)


def _weigh_files_and_names(facts: Facts, retained: Retained) -> Iterator[_WeighedFact]:
    """Weigh a changed file at 4 to 7, a file that was read at 0.7 to 2.7, and a name that only came up at up to 2."""
    files_by_name = Counter(base_name(path) for path in facts.files)
    names = [name for name in facts.names[:_MOST_NAMES_WEIGHED] if name.text not in files_by_name]
    present = retained.names_among([*files_by_name, *(name.text for name in names)])  # One search serves both loops.

    for path, use in facts.files.items():
        file_name = base_name(path)
        name_suffices = file_name in present and files_by_name[file_name] == 1
        is_held = path in retained.targets or name_suffices or retained.has_path(path)
        freshness = facts.freshness(use.round)
        weight = 4 + 3 * freshness if use.changed else 0.7 + 2 * freshness
        yield _WeighedFact(Loss(PATH, path, use.round), weight, is_held)

    for name in names:
        if name.is_file:
            loss = Loss(PATH, name.path or name.text, name.round)
        else:
            loss = Loss(IDENTIFIER, name.text, name.round)
        share_of_best_score = name.score / facts.names[0].score
        yield _WeighedFact(loss, 2 * share_of_best_score**0.5, name.text in present)


def _in_session_order(session: Session, items: Sequence[Item]) -> list[Item]:
    """Return the items from the history by key, and then the live ones in the order in which the client sends them."""
    position_of = {item.key: position for position, item in enumerate(session.live)}
    history = sorted((item for item in items if item.key not in position_of), key=lambda item: item.key)
    live = sorted((item for item in items if item.key in position_of), key=lambda item: position_of[item.key])
    return history + live


def _has_cleared_block(item: Item, cleared: Collection[str]) -> bool:
    return any(block_ref(entry, position) in cleared for entry in item.entries for position in range(len(entry.blocks)))
