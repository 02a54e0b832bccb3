"""What a context holds after a compaction: the summary, and the kept items less their cleared blocks."""

from collections.abc import Collection, Sequence
from functools import cached_property

from inspector.summary.facts import shell
from inspector.summary.facts.gather import matters, within
from inspector.summary.facts.names import occurring
from inspector.summary.layout import entries
from inspector.transcript.model import BlockKind, Item, ToolAction, block_ref
from inspector.transcript.session import Session

_KEPT_CHARS = 350_000  # at each end of the kept items, that are searched for names and to-dos
_SHORTENED = "characters left out …]"
_END_CHARS = 40  # a shortened message counts as held if both of its ends are
_PHRASE_CHARS = 20  # anything shorter has to stand as whole words


class Retained:
    def __init__(self, session: Session, kept: Sequence[Item], text: str, cleared: Collection[str], own: bool) -> None:
        """`own`: the facts asked about come from the kept items too, so none of their messages may be missed."""
        self.targets: set[str] = set()  # the paths and commands of kept calls
        self.results: set[str] = set()  # the ids of kept results that may be failures
        self._messages: set[str] = set()
        self._stated, self._bulk = [text], list[str]()
        searched = {item.key for item in kept[: within(kept, _KEPT_CHARS)]}
        searched |= {item.key for item in kept[len(kept) - within(reversed(kept), _KEPT_CHARS) :]}
        wanted, call, read = [], BlockKind.CALL, ToolAction.READ
        for item in kept:
            recent = item.key in searched
            for entry in item.entries:
                for block in entry.blocks:
                    if block.kind is call or block.action is read:
                        self.targets.update((block.target, *block.more_targets))
                if recent or entry.opens_round or item.key < 0 or (own and matters(entry)):
                    wanted.append((entry, recent))
        detours = [target for target in self.targets if target.startswith("cd ")]
        self.targets.update(shell.without_detour(target, session.header.cwd).strip() for target in detours)
        for (entry, bodies), (_, recent) in zip(session.read(entry for entry, _ in wanted), wanted, strict=True):
            for position, body in enumerate(bodies):
                kind = body.block.kind
                # Thinking does not outlive an edit of what precedes it.
                if kind is BlockKind.THINKING or (cleared and block_ref(entry, position) in cleared):
                    continue
                if kind is BlockKind.USER or body.user_words:
                    self._messages.add(body.user_words or body.text)
                if kind is BlockKind.RESULT:
                    self.results.add(body.block.call_id)
                self._stated += [todo.text for todo in body.todos]
                if kind is BlockKind.SUMMARY:
                    self._stated.append(body.text)
                elif recent:
                    self._bulk.append(body.text)
        self._stated = list(dict.fromkeys(self._stated))

    @cached_property
    def _prose(self) -> str:
        return " ".join(" ".join(self._stated).split())

    @cached_property
    def _listed(self) -> set[str]:
        """Looking thousands of messages and paths up here is much faster than searching for each."""
        return {entry for text in self._stated if "\n## " in text for _, entry in entries(text, prose=False)}

    def says(self, text: str) -> bool:
        """Whether a summary or a to-do list has the text."""
        phrase, prose = " ".join(text.split()), self._prose
        start = prose.find(phrase)
        while start >= 0 and len(phrase) < _PHRASE_CHARS:
            end = start + len(phrase)
            if not prose[max(start - 1, 0) : start].isalnum() and not prose[end : end + 1].isalnum():
                break
            start = prose.find(phrase, start + 1)
        return start >= 0

    def has_message(self, text: str) -> bool:
        if text in self._messages or text in self._listed or self.says(text):
            return True
        return _SHORTENED in self._prose and self.says(text[:_END_CHARS]) and self.says(text[-_END_CHARS:])

    def has_path(self, path: str) -> bool:
        """The file's name and its folder's are enough to find it."""
        separator = "\\" if "\\" in path else "/"
        folder, _, name = path.rpartition(separator)
        ending = separator.join(path.split(separator)[-2:])
        if self.says(ending) or self.says(ending.replace("\\", "/")):
            return True
        line = f"`{folder}{separator}`: "
        return any(name in each.removeprefix(line).split(", ") for each in self._folders if each.startswith(line))

    @cached_property
    def _folders(self) -> list[str]:
        return [entry for entry in self._listed if "`: " in entry[:500]]

    def has_names(self, names: Collection[str]) -> set[str]:
        return occurring(names, "\n".join([*self._stated, *self.targets, *self._bulk]))
