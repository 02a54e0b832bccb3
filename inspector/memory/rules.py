"""Which of a user's sentences will still matter later. A wrong memory costs more than a missed one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.memory.model import MemoryType

_LONGEST_SENTENCE = 300
_LONGEST_TYPED = 2_000  # A longer message is mostly pasted, so only the plainest rules apply to it.
_PLAINEST = 4

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)]) +")
_FILLER = re.compile(
    r"^(?:(?:ok(?:ay)?|yes|yeah|no|and|also|but|so|oh|well|actually|please|btw|by the way|important|note|rule"
    r"|one more thing)\b[,:!]? +){1,5}",
    re.IGNORECASE,
)
_SECRET = re.compile(
    r"\b(?=[\w-]{0,60}\d)[\w-]{32}|://\S{1,60}:\S{1,60}@"
    r"|(?:password|passwd|secret|token|api.?key)(?: ?[:=] ?| is | )\S{0,60}\d",
    re.IGNORECASE,
)
_PASSING = re.compile(r"\b(?:for now|this time|today|right now|for the moment|yet)\b|暂时|今回|とりあえず", re.I)
_POLITE_RULE = re.compile(r"(?:can|could|would) you (?:please )?(?:always|never)\b", re.IGNORECASE)

_CLAUSE = r"(?:^|[,;:] (?:and |but |so )?(?:please )?| (?:and|but) (?:please )?)"
# After "always" or "never", these make a report, not an order: "never mind", "always fails", "never worked".
_ORDER = r"(?!(?:mind|been|seen|saw|had|was|got|did|ran|heard|knew|thought|the|an?|in|on|at|\w+(?:[^e]ed|[^su]s))\b)\w"
# A lone letter names an option ("I prefer B"), unless it is the article.
_NAMED = (
    r"(?!(?:it|this|that|these|those|them|option|the (?:first|second|last|other|same)|your|\d+"
    r"|(?!(?-i:a) (?!(?:over|to|and|or|but|because|then)\b)\w)\w)\b)\S"
)
_THING = (
    r"(?:project|repo(?:sitory)?|code ?base|app(?:lication)?|service|back ?end|front ?end|api|database|stack|team|ci)"
)


class Rule(NamedTuple):
    type: MemoryType
    importance: int
    pattern: re.Pattern[str]


def _rule(type: MemoryType, importance: int, *patterns: str) -> Rule:
    return Rule(type, importance, re.compile("|".join(patterns), re.IGNORECASE))


_RULES = (
    _rule(
        MemoryType.PREFERENCE,
        5,
        rf"(?:^|\bplease |[,;:] )(?:always|never) {_ORDER}",
        r"^(?:use|run|keep|write|make|ask)\b.{0,80} (?:and|but) (?:always|never) " + _ORDER,
        r"\b(?:from now on|going forward)\b|^in (?:the )?future,? (?:please|always|use|don't|do not)",
        r"\b(?:you|we|claude) (?:should|must) (?:always|never)\b",
        r"\b(?:make sure|remember|want you|can you|could you|would you) (?:to |you |please )?(?:always|never)\b",
        r"\b(?:do not|don't) ever\b",
        r"(?:总是|始终|一律|永远|一直)(?:使用|用|要|不要)|从现在(?:开始|起)|以后(?:都|请|不要)",
        r"(?:常に|必ず|今後は|絶対に).{1,60}(?:ください|こと|ないで|して|使って)[。！]?$",
    ),
    _rule(
        MemoryType.DECISION,
        4,
        rf"\b(?:we|i|the team)(?:'ve| have| has)? (?:decided|agreed|settled|opted) "
        rf"(?:to|on|that|against|for|not) {_NAMED}",
        rf"\bwe(?:'ve| have)? (?:chose|chosen) {_NAMED}|^(?:the )?decision(?::| is)",
        r"决定(?:使用|用|采用|改用)|ことに(?:した|しました)|に決め(?:た|ました)",
    ),
    _rule(
        MemoryType.PREFERENCE,
        4,
        rf"\b(?:i|we) (?:\w+ly |much )?prefer {_NAMED}|\bmy preference is\b|^prefer {_NAMED}",
        r"\b(?:i|we) (?:always|never) (?:use|want|write|commit)\b|\bi (?:hate|don't like) (?:it )?when\b",
        r"\bclaude (?:should|must) (?:ask|not|only)\b",
        r"我(?:更喜欢|偏好)",
    ),
    _rule(MemoryType.PROJECT, 4, r"^remember(?: that|:|,) ", r"^请?记住"),
    _rule(
        MemoryType.DECISION,
        3,
        r"(?:\blet'?s|\bwe(?:'ll| will|'re going to| are going to)) "
        rf"(?:use|go with|stick (?:with|to)|switch to|migrate to|standardi[sz]e on) {_NAMED}",
        rf"\bwe(?:'re| are) (?:going with|switching to|moving to|migrating to) {_NAMED}",
    ),
    _rule(
        MemoryType.PREFERENCE,
        3,
        rf"^use {_NAMED}.{{0,60}}(?:\binstead of|\brather than|, not|\bfor (?:all|every)|\beverywhere)\b",
        r"^use (?-i:[A-Z])[\w.+#-]+(?:[.!]?$| for\b)",
        rf"^(?:do not|don't|stop|avoid) (?:use|using|commit|committing|push|pushing|mock|mocking) {_NAMED}",
        r"^(?:do not|don't) (?:add|write|touch|edit|modify) (?:any|comments|emojis?|files in|anything)\b",
    ),
    _rule(
        MemoryType.PROJECT,
        3,
        r"\b(?:keep|have|bear) in mind that\b|\bthat(?:'s| is) why we\b",
        rf"{_CLAUSE}(?:this|our|the|my) {_THING} (?:uses|targets|requires|runs (?:on|in)|lives in"
        r"|is (?:written|built|deployed|hosted|based) (?:in|on|with|to|at))\b",
        rf"^(?:this is an? [\w .+-]{{1,40}} {_THING}\b|our (?:\w+ )?{_THING} is (?-i:[A-Z]))",
        rf"{_CLAUSE}we(?: use|(?:'re| are) using| deploy (?:to|on|with)| host on| only support) {_NAMED}",
        r"项目(?:使用|用的是|基于)|プロジェクト(?:は|では).{1,40}(?:使って|使用して)",
    ),
    _rule(MemoryType.OTHER, 3, r"^(?:remember|don't forget) to\b", r"\b(?:deadline|freeze) is\b"),
    _rule(MemoryType.OTHER, 2, r"^(?:fyi|for your information)\b"),
)


class LastingSentence(NamedTuple):
    """A sentence of the user's that is worth remembering."""

    text: str
    type: MemoryType
    importance: int


def lasting_sentences(message: str) -> Iterator[LastingSentence]:
    """The sentences that a rule knows, each with its type and importance."""
    least = _PLAINEST if len(message) > _LONGEST_TYPED else 1
    for sentence in _sentences(message):
        plain = sentence.replace("’", "'").replace("**", "")
        if (plain.rstrip("\"') ").endswith(("?", "？")) and not _POLITE_RULE.match(plain)) or _SECRET.search(plain):
            continue
        rule = next((each for each in _RULES if each.importance >= least and each.pattern.search(plain)), None)
        if rule and _PASSING.search(plain) and rule.importance < 5:
            yield LastingSentence(sentence, MemoryType.OTHER, 2)
        elif rule:
            yield LastingSentence(sentence, rule.type, rule.importance)


def _sentences(message: str) -> Iterator[str]:
    """Prose only: code, quotations and indented output are somebody else's words."""
    fenced = False
    for line in message.splitlines():
        bare = line.strip()
        if bare.startswith(("```", "~~~")):
            fenced ^= bare.count(bare[:3]) == 1
        elif not (fenced or line.startswith(("    ", "\t")) or bare.startswith((">", "//", "#", "|", "+", '"', "<"))):
            for each in _SENTENCE_END.split(_BULLET.sub("", bare).rstrip("\\")):
                if len(each) <= _LONGEST_SENTENCE and not each.endswith(":"):
                    yield _FILLER.sub("", each.strip())
