"""Proposes the content of sections 1 to 5 of an offline summary, which say what has happened so far.

Each list is a `Part(section, label, weight, offers)`. It offers entries, best first, and its weight sets its share of
the summary's budget of characters. Taken entries are shown sorted by their `order`, which is mostly their round. A
*remark* is something that the assistant said, a *name* is an identifier or a file name, and *notes* are the entries of
earlier summaries.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from inspector.summary.facts.failures import Failure
from inspector.summary.facts.names import base_name
from inspector.summary.facts.recent_activity import ToolCall
from inspector.summary.facts.worth import LEAD_IN
from inspector.summary.layout import Label, gist, sentences
from inspector.summary.offline.budget import Offer, Part
from inspector.summary.offline.material import Material, prose_offers
from inspector.summary.offline.story import Story
from inspector.summary.sections import CONCEPTS, ERRORS, FILES, REQUEST, SOLVING
from inspector.text import one_line
from inspector.transcript.model import ToolAction

_BASE_BUDGET_CHARS = 12_000  # The widths here suit this budget. Those that are scaled grow with a larger one.
_SUBSTANTIAL_CHARS = 40  # A shorter message or remark is mostly "yes" or "go on".
_MOST_LATER_REQUESTS = 3  # Section 1 quotes so many of the latest requests, beside the first.

_UNGROUPED = "Elsewhere"  # It opens the line of the names whose file or folder is unknown.
_NAMES_PER_LINE = 14  # So many names of one file or folder are offered before those of others. This is scaled.
_UNGROUPED_LINES = 3  # The names of no known file or folder get the room of so many lines.
_FOLDER_CHARS = 60  # A folder is named only if its path is shorter.

_UNGROUPED_FILES_SHARE = 12  # The paths of files that were read may take one part in so many of the budget.
_EDITS_SEARCHED = 8  # The purpose of a file's changes is looked for in so many of its latest edits.
_MOST_PURPOSES = 3  # This is for each file.
_MOST_DEFINITIONS = 8  # This is for each file.
_INTENT_CHARS = 600  # The purpose of an edit is looked for in this much of the end of the remark before it.
_SHORTEST_PURPOSE_CHARS = 12  # A shorter sentence, such as "Fix it", tells nothing.

_MOST_FAILURES = 100  # Only so many are offered in a list.


class HistorySections:
    """Builds the parts of the sections on the request, concepts, files, errors and problem solving."""

    def __init__(self, material: Material) -> None:
        self._material = material
        self._facts = material.facts
        self._recent = material.facts.recent
        self._scale = max(material.request.budget_chars / _BASE_BUDGET_CHARS, 1)

    def parts(self) -> list[Part]:
        """Return the parts in the order in which they stand in the summary."""
        material = self._material
        return [
            Part(REQUEST, Label.ASKED, 6, self._requests()),
            Part(REQUEST, Label.WHERE, 8, self._working_folder()),
            Part(REQUEST, Label.PLAN_FILE, 12, self._plan_file()),
            material.earlier_prose(REQUEST, 10, also=[Label.PLAN_FILE]),
            material.earlier_prose(CONCEPTS, 4),
            material.continued_list(CONCEPTS, Label.COMMANDS, 3, self._commands()),
            Part(CONCEPTS, Label.NAMES, 6, self._spread_over_groups(self._identifiers())),
            material.continued_list(FILES, Label.EDITS, 8, self._purposes_of_edits()),
            Part(FILES, Label.READ, 7, self._files_read()),
            Part(FILES, Label.SEEN, 2, self._spread_over_groups(self._files_not_opened())),
            material.earlier_prose(FILES, 3),
            *self._error_parts(),
            material.earlier_prose(SOLVING, 5),
            Part(SOLVING, Label.STORY, 62, Story(material).offers()),
        ]

    # Section 1: the request.

    def _requests(self) -> Iterator[Offer]:
        """Offer the user's first message, and then the latest substantial ones."""
        texts = [message.text for message in self._facts.messages]
        if not texts:
            return
        yield Offer(f"At the start: {gist(texts[0], width=400)}", order=0)
        later = [text for text in dict.fromkeys(texts) if len(text) >= _SUBSTANTIAL_CHARS and text != texts[0]]
        for age, text in enumerate(reversed(later[-_MOST_LATER_REQUESTS:])):
            yield Offer(f"Later: {gist(text, width=200)}", order=_MOST_LATER_REQUESTS - age)

    def _working_folder(self) -> Iterator[Offer]:
        if self._material.working_folder:
            yield Offer(f"`{one_line(self._material.working_folder, width=400)}`")

    def _plan_file(self) -> Iterator[Offer]:
        """Offer a plan that is in a file, unless the user has approved one since."""
        written, approved = self._recent.plan_file, self._facts.specification.texts.get(Label.PLAN)
        if written and not (approved and approved.round >= written.round):
            yield Offer(f"It is `{one_line(written.about, width=400)}`. This quotes its two ends.", order=-1)
            pieces = [offer._replace(order=position) for position, offer in enumerate(prose_offers(written.text))]
            while pieces:  # A plan opens with its scope, and ends with how to verify the work.
                yield from pieces[:2]
                yield from pieces[2:][-1:]
                pieces = pieces[2:-1]

    # Section 2: commands and identifiers.

    def _commands(self) -> Iterator[Offer]:
        for command in self._facts.best_commands:
            yield Offer(f"`{command.text}`")

    def _identifiers(self) -> Iterator[Offer]:
        for name in self._facts.names:
            if not name.is_file:
                yield _name_offer(name.text, group=name.home_file)

    def _spread_over_groups(self, offers: Iterable[Offer]) -> Iterator[Offer]:
        """Offer one line's worth of names from each group, then a second line's worth, and no more.

        A few names from each of many files help more than every local variable of one.
        """
        counts: Counter[str] = Counter()
        second_lines = []
        for offer in offers:
            counts[offer.group] += 1
            line_length = _NAMES_PER_LINE * self._scale
            if offer.group == _UNGROUPED:
                line_length *= _UNGROUPED_LINES
            if counts[offer.group] <= line_length:
                yield offer
            elif counts[offer.group] <= 2 * line_length:
                second_lines.append(offer)
        yield from second_lines

    # Section 3: files. The changed ones are listed whatever the budget, so they are no part here.

    def _purposes_of_edits(self) -> Iterator[Offer]:
        """Offer for each edited file, latest first, why it was edited, and what was defined or removed in it."""
        edits_by_path: dict[str, list[ToolCall]] = {}
        for call in reversed(self._recent.calls.values()):
            if call.action in (ToolAction.EDIT, ToolAction.WRITE) and call.failed is False:
                edits_by_path.setdefault(call.target, []).append(call)
        for path, edits in edits_by_path.items():
            purposes = _distinct(_purpose(edit.intent) for edit in edits[:_EDITS_SEARCHED])[:_MOST_PURPOSES]
            statements = list(reversed(purposes))  # They are told oldest first.
            last_fates: dict[str, str] = {}
            for edit in reversed(edits):
                last_fates |= dict.fromkeys(edit.undefines, "Removed") | dict.fromkeys(edit.defines, "Defined")
            for fate in ("Defined", "Removed"):
                if names := [name for name in last_fates if last_fates[name] == fate][-_MOST_DEFINITIONS:]:
                    statements.append(f"{fate} {', '.join(names)}.")
            if statements:
                yield Offer(f"{one_line(base_name(path))}: {' '.join(statements)}", order=edits[0].round)

    def _files_read(self) -> Iterator[Offer]:
        """Offer the files that were only read, latest first. If they would take much of the budget, group them."""
        listed_elsewhere = {*self._facts.changed, *self._facts.inherited}
        paths = [path for path in reversed(self._facts.files) if path not in listed_elsewhere and path.isprintable()]
        group_by_folder = (
            sum(len(path) for path in paths) > self._material.request.budget_chars // _UNGROUPED_FILES_SHARE
        )
        for path in paths:
            name = base_name(path)
            # A later compaction has to be able to read the path back from "`folder/`: a.py, b.py".
            can_be_grouped = name != path and path.endswith(name) and ", " not in name
            if group_by_folder and can_be_grouped:
                yield Offer(name, group=f"`{path.removesuffix(name)}`")
            else:
                yield Offer(f"`{path}`")

    def _files_not_opened(self) -> Iterator[Offer]:
        opened = {base_name(path) for path in self._facts.files}
        for name in self._facts.names:
            if name.is_file and name.text not in opened:
                folder = self._material.without_working_folder(name.path).rpartition("/")[0]
                is_worth_naming = bool(folder.strip("./")) and len(folder) < _FOLDER_CHARS
                yield _name_offer(name.text, group=f"{folder}/" if is_worth_naming else "")

    # Section 4: errors.

    def _error_parts(self) -> list[Part]:
        material = self._material
        unresolved = set(material.unresolved)
        closed = [failure for failure in self._facts.failures if failure not in unresolved]
        if material.earlier_summary_is_stale:  # What it had open is now history.
            still_open = self._failures(material.unresolved)
            earlier = material.earlier_prose(ERRORS, 4, also=[Label.OPEN])
        else:
            still_open = material.notes(ERRORS, Label.OPEN)
            earlier = material.earlier_prose(ERRORS, 4)
        return [
            Part(ERRORS, Label.OPEN, 14, still_open),
            material.continued_list(ERRORS, Label.CLOSED, 8, self._failures(closed)),
            earlier,
        ]

    def _failures(self, failures: list[Failure]) -> Iterator[Offer]:
        """Offer failed commands, latest first, and then slips with other tools, which teach less."""
        ranked = sorted(failures, key=lambda failure: (failure.call.action is not ToolAction.RUN, -failure.round))
        for failure in ranked[:_MOST_FAILURES]:
            text = failure.describe(self._material.working_folder)
            aftermath = failure.describe_aftermath(fixed=self._material.kept_rounds.leaves_fixed(failure))
            yield Offer(f"{text} → {aftermath}" if aftermath else text, order=failure.round)


def _name_offer(name: str, group: str) -> Offer:
    """Offer a name on the line of its file or folder. Without one, it goes on a line that is shown last."""
    if group:
        return Offer(name, order=0, group=group, name=name)
    return Offer(name, order=1, group=_UNGROUPED, name=name)


def _distinct(texts: Iterable[str]) -> list[str]:
    """Return the texts in order, without repeats and without empty ones."""
    return [text for text in dict.fromkeys(texts) if text]


def _purpose(intent: str) -> str:
    """Return the last sentence before an edit as its purpose: "Good. Now let me add the flag:" as "Add the flag."."""
    sentence = sentences(gist(intent[-_INTENT_CHARS:], _INTENT_CHARS))[-1]
    lead_in = LEAD_IN.match(sentence)
    sentence = sentence[lead_in.end() :] if lead_in else sentence.removeprefix("Now ")
    if len(sentence) < _SHORTEST_PURPOSE_CHARS:
        return ""
    capitalised = sentence[0].upper() + sentence[1:]
    return f"{one_line(capitalised, width=160).rstrip('.')}."
