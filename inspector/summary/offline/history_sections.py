"""Sections 1 to 5 of an offline summary: what each list could hold, best first."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from inspector.summary.facts.failures import Failure
from inspector.summary.facts.names import base_name, names_in
from inspector.summary.facts.recent_activity import Prose, Step
from inspector.summary.layout import Label, gist, sentences
from inspector.summary.offline.budget import Offer, Part
from inspector.summary.offline.material import URGENT, Material, prose
from inspector.summary.sections import CONCEPTS, CURRENT_WORK, ERRORS, FILES, REQUEST, SOLVING
from inspector.text import one_line
from inspector.transcript.model import ToolAction

_INSIGHT = re.compile(
    r"\b(?:because|cause|(?:issue|problem|bug|fix|reason)s?|turns out|found|instead|decid\w+|confirm\w*|means|must"
    r"|never|only|already|\w+n't|not|cannot|wrong|actually|however|but)\b",
    re.IGNORECASE,
)
_FILLER = re.compile(r"(?:good|great|perfect|excellent|right|ok|okay|done|i see|you're (?:\w+ )?right)\b.{0,16}$", re.I)
_LEAD_IN = re.compile(r"(?:(?:now|first|next|then),? )?(?:let me|let's|i'll|i will|i need to) (?:also |now )?", re.I)
_NO_NEWS = (_FILLER, _LEAD_IN, re.compile(r"Now (?!the |it |we |that |there )[a-z]"))
_SUBSTANTIAL_CHARS = 40  # shorter messages are mostly "yes" and "go on"
_DEFAULT_BUDGET = 12_000
_NAMES_ON_A_LINE = 14  # at the default budget
_MOST_REMARKS = 300


class HistorySections:
    def __init__(self, source: Material) -> None:
        self.source, self.facts, self.story = source, source.facts, source.facts.story
        self.room = max(source.request.budget_chars / _DEFAULT_BUDGET, 1)  # a larger budget makes entries longer too
        self.focus = set(re.findall(r"\w{4,}", source.request.instructions.lower()))
        self.said = self.story.said if source.goes_on else self.story.said[:-1]  # Section 8 has the last words.

    def parts(self) -> list[Part]:
        source, facts, story = self.source, self.facts, self.story
        folder = [Offer(f"`{one_line(source.folder, 400)}`")] if source.folder else []
        unresolved = set(map(id, source.unresolved))
        closed = [failure for failure in facts.failures if id(failure) not in unresolved]
        # What an earlier summary had open is history if any round has passed since.
        stale = bool(facts.last_round or source.goes_on)
        still_open = self._failures(source.unresolved) if stale else source.notes(ERRORS, Label.OPEN)
        return [
            Part(REQUEST, Label.ASKED, 8, self._asked()),
            Part(REQUEST, Label.WHERE, 8, folder),
            Part(REQUEST, Label.BRIEF, 6, prose(story.brief) if story.brief else source.notes(REQUEST, Label.BRIEF)),
            Part(REQUEST, Label.PLAN, 9, prose(facts.plan) if facts.plan else source.notes(REQUEST, Label.PLAN)),
            source.earlier(REQUEST, 14),
            source.earlier(CONCEPTS, 4),
            source.part(CONCEPTS, Label.COMMANDS, 5, (Offer(f"`{each.text}`") for each in facts.best_commands())),
            Part(CONCEPTS, Label.NAMES, 14, self._names()),
            source.part(FILES, Label.EDITS, 10, self._edits()),
            Part(FILES, Label.READ, URGENT, self._read()),
            Part(FILES, Label.SEEN, 5, self._seen()),
            source.earlier(FILES, 4),
            Part(ERRORS, Label.OPEN, 14, still_open),
            source.part(ERRORS, Label.CLOSED, 6, self._failures(closed)),
            source.earlier(ERRORS, 4, *[Label.OPEN] * stale),
            source.earlier(SOLVING, 5),
            source.part(SOLVING, Label.OUTCOMES, 13, self._outcomes()),
            source.part(SOLVING, Label.FINDINGS, 9, self._findings()),
            source.part(SOLVING, Label.REPORTS, 5, map(self._report, reversed(story.reports))),
            source.part(
                SOLVING, Label.COMMITS, 4, (Offer(one_line(each.text), each.round) for each in story.commits[::-1])
            ),
        ]

    def _asked(self) -> Iterator[Offer]:
        texts = [message.text for message in self.facts.messages]
        if texts:
            yield Offer(f"At the start: {gist(texts[0], 400)}")
        later = [text for text in dict.fromkeys(texts) if len(text) >= _SUBSTANTIAL_CHARS and text != texts[0]]
        for position, text in enumerate(reversed(later[-3:])):
            yield Offer(f"Later: {gist(text, 200)}", 9 - position)

    def _names(self) -> Iterator[Offer]:
        names = (name for name in self.facts.names if "." not in name.text)
        return self._capped(Offer(name.text, not name.home, name.home or "Elsewhere", name.text) for name in names)

    def _seen(self) -> Iterator[Offer]:
        opened = {base_name(path) for path in self.facts.files}
        offers = []
        for name in self.facts.names:
            if "." in name.text and name.text not in opened:
                folder = self.source.relative(name.path).rpartition("/")[0]
                shown = folder.strip("./") and len(folder) < 60
                offers.append(Offer(name.text, not shown, f"{folder}/" if shown else "Elsewhere", name.text))
        return self._capped(offers)

    def _capped(self, offers: Iterable[Offer]) -> Iterator[Offer]:
        """A few names from each of many files help more than every local variable of one."""
        counts: Counter[str] = Counter()
        spare = []
        for offer in offers:
            counts[offer.group] += 1
            lines = counts[offer.group] / (_NAMES_ON_A_LINE * self.room * (3 if offer.order else 1))
            if lines <= 1:
                yield offer
            elif lines <= 2:
                spare.append(offer)
        yield from spare

    def _read(self) -> Iterator[Offer]:
        inherited = set(self.facts.inherited)
        paths = [use.path for use in reversed(self.facts.files.values()) if not use.changed]
        paths = [path for path in paths if path not in inherited and path.isprintable()]
        by_folder = sum(map(len, paths)) > self.source.request.budget_chars // 3
        for path in paths:
            name = base_name(path)
            shares = by_folder and name != path and path.endswith(name) and ", " not in name
            yield Offer(name, group=f"`{path.removesuffix(name)}`") if shares else Offer(f"`{path}`")

    def _edits(self) -> Iterator[Offer]:
        by_file: dict[str, list[Step]] = {}
        for step in reversed(self.story.steps.values()):
            if step.action in (ToolAction.EDIT, ToolAction.WRITE) and step.failed is False:
                by_file.setdefault(step.target, []).append(step)
        for path, steps in by_file.items():
            intents = list(dict.fromkeys(filter(None, (_purpose(step.intent) for step in steps[:8]))))[:3]
            defined = list(dict.fromkeys(name for step in steps for name in step.defines))[:8]
            parts = [*reversed(intents), *([f"Defined {', '.join(defined)}."] if defined else [])]
            if parts:
                yield Offer(f"{one_line(base_name(path))}: {' '.join(parts)}", steps[0].round)

    def _failures(self, failures: list[Failure]) -> Iterator[Offer]:
        # Slips with a tool teach less than a failing command does.
        for failure in sorted(failures, key=lambda each: (each.call.action is not ToolAction.RUN, -each.round))[:100]:
            sequel = failure.sequel(failure.fixed or self.source.later.fixes(failure))
            yield Offer(f"{failure.describe(self.source.folder)}{' → ' if sequel else ''}{sequel}", failure.round)

    def _outcomes(self) -> Iterator[Offer]:
        shown = "" if self.source.goes_on else self.story.proposal
        closing = [each for each in reversed(self.said) if each.closing and each.text != shown]
        for position, each in enumerate(sorted(closing, key=lambda each: -self._in_focus(each.text))):
            about = f"On “{one_line(each.about, 60)}”: " if each.about else ""
            text = gist(each.text, int((600 if position < 2 else 300) * self.room))
            # A short answer from the user means nothing without the question.
            question = sentences(one_line(each.text[-200:]))[-1]
            asks = question.endswith("?") and question not in text
            yield Offer(f"{about}{text}{f' {question}' if asks else ''}", each.round)
        if self.facts.last_round:
            ended = " ".join(offer.text for offer in self.source.notes(CURRENT_WORK, Label.LAST_SAID, None))
            yield Offer(ended and f"At an earlier compaction: {gist(ended, 600)}")

    def _findings(self) -> Iterator[Offer]:
        reactions = {failure.reaction[:100] for failure in self.facts.failures[-100:]}
        scored = []
        for each in self.said[-_MOST_REMARKS:]:
            if each.closing or len(each.text) < _SUBSTANTIAL_CHARS or each.text[:100] in reactions:
                continue
            told = sentences(gist(each.text, int(420 * self.room)))
            text = " ".join(line for line in told if not any(each.match(line) for each in _NO_NEWS))
            worth = min(len(_INSIGHT.findall(text)), 3) + min(len(names_in(text)), 3) / 2 + len(text) / 200
            worth += 5 * self._in_focus(text)
            if worth >= 1 and len(text) >= _SUBSTANTIAL_CHARS:
                scored.append((worth * self.facts.freshness(each.round) ** 0.5, Offer(text, each.round)))
        yield from (offer for _, offer in sorted(scored, reverse=True))

    def _report(self, report: Prose) -> Offer:
        about = f"{one_line(report.about, 80)}: " if report.about else ""
        return Offer(about + gist(report.text, int(450 * self.room)), report.round)

    def _in_focus(self, text: str) -> int:
        """How many words of the user's instructions for this summary the text has."""
        return sum(word in text.lower() for word in self.focus)


def _purpose(intent: str) -> str:
    """“Good. Now let me add the flag:” as “Add the flag.”"""
    last = sentences(gist(intent[-600:], 600))[-1]
    lead_in = _LEAD_IN.match(last)
    last = last[lead_in.end() :] if lead_in else last.removeprefix("Now ")
    return "" if len(last) < 12 else f"{one_line(last[0].upper() + last[1:], 160).rstrip('.')}."
