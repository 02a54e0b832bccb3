"""The patterns that tell which of a user's sentences will still matter in later sessions, and so become memories.

Each rule gives a sentence a type and an importance from 1 to 5. The rules know English, and a little Chinese and
Japanese. They are narrow on purpose, because a wrong memory costs more than a missed one.

A memory must stand alone. So a sentence that opens with "it" or "that" comes with the sentence before it, and one that
points further away, as "option B" does, is skipped. So is whatever the user pasted, such as a plan.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.credentials import find_credentials
from inspector.memory.model import MemoryType

_MAX_SENTENCE_CHARS = 300
_MAX_TYPED_CHARS = 2_000  # A longer message is mostly pasted.
_MIN_IMPORTANCE_IF_PASTED = 4  # Only the surest rules apply to the line that introduces a paste.
_HIGHEST_IMPORTANCE = 5
_TEMPORARY_IMPORTANCE = 2
_CODE_FENCES = ("```", "~~~")
_INDENTS = ("    ", "\t")
_NOT_PROSE = (">", "//", "#", "|", "+", '"', "<")  # how quotations, comments, tables, diffs and markup begin

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)]) +")
# Words at the start of a sentence that add nothing, as in "ok, and never push to main".
_FILLER = re.compile(
    r"^(?:(?:ok(?:ay)?|yes|yeah|no|and|also|but|so|oh|well|actually|please|btw|by the way|important|note|rule"
    r"|one more thing)\b[,:!]? +){1,5}",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^#{1,4} \S", re.MULTILINE)  # People paste documents with headings, and rarely type them.
_LEANS_ON_LAST_SENTENCE = re.compile(
    r"(?:it|they|that|those|these|this(?= is | means | has ))\b(?! is an? )|.{0,40}\b(?:do (?:that|this|so)|it|them)\b",
    re.IGNORECASE,
)
_POINTS_AWAY = re.compile(
    r"\b(?:[Oo]ption|[Dd]irection|[Aa]pproach|[Vv]ariant|[Ss]tep) (?:[A-D]|#?\d)\b|\b[Tt]he above\b"
)
# Beyond what the detector of credentials finds, this is not risked either: a long token with a digit, a login in a URL,
# or a named password or key.
_SECRET = re.compile(
    r"\b(?=[\w-]{0,60}\d)[\w-]{32}|://\S{1,60}:\S{1,60}@"
    r"|(?:password|passwd|secret|token|api.?key)(?: ?[:=] ?| is | )\S{0,60}\d"
    r"|\blog ?in (?:with|as) \S+ ?[/:] ?\S|\bmysql\w* .{0,80}-p\S",
    re.IGNORECASE,
)
# A sentence that so much as mentions a credential is skipped, because no pattern tells a password from a word.
_MENTIONS_CREDENTIAL = re.compile(
    r"pass(?:word|wd|phrase|code)|api.?key|密码|密钥|パスワード"
    r"|(?<![a-z])(?:pwd?|secrets?|pins?|token|creds|credentials?|logins?|bearer)(?![a-z])"
    r"|(?<![a-z])(?<!primary )(?<!foreign )keys?(?![a-z])"
    r"|(?<![a-z])(?<!\d )(?<!consume )(?<!cost )(?<!many )(?<!fewer )tokens(?![a-z])"  # A model also counts in these.
    r"|\b(?:the|my|our) (?:\w+ )?(?<!tests )pass\b|(?<![a-z])pass(?: ?[:=]| is )",
    re.IGNORECASE,
)
_TEMPORARY = re.compile(r"\b(?:for now|this time|today|right now|for the moment|yet)\b|暂时|今回|とりあえず", re.I)
# This is an order, although it ends with a question mark.
_POLITE_RULE = re.compile(r"(?:can|could|would) you (?:please )?(?:always|never)\b", re.IGNORECASE)

# The next four are building blocks of the rules. This one matches where a clause begins.
_CLAUSE_START = r"(?:^|[,;:] (?:and |but |so )?(?:please )?| (?:and|but) (?:please )?)"
# The start of an order after "always" or "never". It rules out "never mind", "always fails" and "never worked".
_ORDER = r"(?!(?:mind|been|seen|saw|had|was|got|did|ran|heard|knew|thought|the|an?|in|on|at|\w+(?:[^e]ed|[^su]s))\b)\w"
# The start of something that is named outright. It rules out what makes sense only in the conversation: "that",
# "the second", a number, or a lone letter ("I prefer B") other than the article.
_NAMED = (
    r"(?!(?:it|this|that|these|those|them|option|the (?:first|second|last|other|same)|your|\d+"
    r"|(?!(?-i:a) (?!(?:over|to|and|or|but|because|then)\b)\w)\w)\b)\S"
)
_PROJECT_PART = (
    r"(?:project|repo(?:sitory)?|code ?base|app(?:lication)?|service|back ?end|front ?end|api|database|stack|team|ci)"
)
_PLATFORM = (
    r"(?:windows|mac(?:os|book)?|linux|ubuntu|debian|fedora|arch|nixos|wsl2?|apple silicon|arm64|zsh|fish|powershell"
    r"|(?:node|python|java|go|ruby|php) ?v?\d)"
)
_PLACE = r"[`@]?(?:[~.]{0,2}/|[A-Z]:\\|https?://|[\w.-]+/)\S"  # the start of a path or a URL
_ARTEFACTS = (
    r"(?:commits?|commit messages|branch(?:es| names)|prs?|pull requests|tests|migrations|components|functions|files"
    r"|endpoints|errors|imports|comments|changes|releases|logs|docs)"
)


class Rule(NamedTuple):
    """A sentence that matches `pattern` becomes a memory of this type and importance."""

    type: MemoryType
    importance: int
    pattern: re.Pattern[str]


def _rule(memory_type: MemoryType, importance: int, *patterns: str) -> Rule:
    return Rule(memory_type, importance, re.compile("|".join(patterns), re.IGNORECASE))


# The first rule that matches decides, so the more important ones come first.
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
    _rule(  # standing rules
        MemoryType.PREFERENCE,
        4,
        r"^(?:whenever|every time|each time|any ?time) (?:you|we|i)\b.{3,120}, \w",
        r"^(?:ask|check with) (?:me )?(?:first )?before \w",
        r"^(?:do not|don't) \w.{2,80} (?:unless|without) (?:i |ask|my )",
        r"\b(?:before|after) (?:every|each|any) (?:commit|push|pr|merge|release|change|edit)\b",
        r"^call me \w+[.!]?$|^(?:answer|reply|respond) (?:to me )?in (?-i:[A-Z])\w+[.!]?$",
    ),
    _rule(  # conventions
        MemoryType.PROJECT,
        4,
        r"\b(?:our|the|house) (?:\w+ )?(?:convention|pattern|policy|rule|standard|style)(?: here)? "
        r"(?:is|was) (?:to|that) ",
        r"\bby convention\b|\bin this (?:repo|project|code ?base),? we\b|^we (?:don't|do not) (?:use|support|allow) \w",
        rf"^(?:all|every|each) (?:new )?(?:\w+ )?{_ARTEFACTS}? ?(?:must|should|needs? to|ha(?:ve|s) to) (?!pass\b)\w",
        rf"^(?:new )?{_ARTEFACTS} (?:go|belong|live) (?:in|into|under) {_PLACE}",
        r"^(?:commit messages|branch names|pr titles) (?:must|should|follow|are|start)\b",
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
        rf"{_CLAUSE_START}use {_NAMED}[\w .-]{{1,30}} (?:as|for) (?:the )?(?:subagents?|reviews?|package manager)\b",
        r"^use (?-i:[A-Z])[\w.+#-]+(?:[.!]?$| for\b)",
        rf"^(?:do not|don't|stop|avoid) (?:use|using|commit|committing|push|pushing|mock|mocking) {_NAMED}",
        r"^(?:do not|don't) (?:add|write|touch|edit|modify) (?:any|comments|emojis?|files in|anything)\b",
    ),
    _rule(
        MemoryType.PROJECT,
        3,
        r"\b(?:keep|have|bear) in mind that\b|\bthat(?:'s| is) why we\b",
        rf"{_CLAUSE_START}(?:this|our|the|my) {_PROJECT_PART} (?:uses|targets|requires|runs (?:on|in)|lives in"
        r"|is (?:written|built|deployed|hosted|based) (?:in|on|with|to|at))\b",
        rf"^(?:this is an? [\w .+-]{{1,40}} {_PROJECT_PART}\b|our (?:\w+ )?{_PROJECT_PART} is (?-i:[A-Z]))",
        rf"{_CLAUSE_START}we(?: use|(?:'re| are) using| deploy (?:to|on|with)| host on| only support) {_NAMED}",
        r"项目(?:使用|用的是|基于)|プロジェクト(?:は|では).{1,40}(?:使って|使用して)",
    ),
    _rule(  # the environment
        MemoryType.PROJECT,
        3,
        rf"{_CLAUSE_START}(?:i'm|i am|we're|we are|i|we) (?:on|running|using|use|run|work on) (?:an? )?{_PLATFORM}\b",
        rf"^(?!it|this|that)(?:[\w-]+ ){{1,4}}(?:is|are|lives?) (?:located |stored |checked out )?"
        rf"(?:at|in|under) {_PLACE}",
        r"\b(?:i|we|and) (?:host|deploy) (?:it |this )?(?:on|to|with) (?-i:[A-Z])",
        r"^(?!it|this|that)(?:[\w-]+ ){1,4}(?:runs|listens|is served) on (?:port |localhost:)\d",
        r"^(?:the )?(?:\w+ )?(?:tests|builds?) (?:needs?|requires?) (?:an? running |docker|(?-i:[A-Z]))",
        r"\b(?:i|we) (?:don't|do not) have (?:sudo|root|docker|admin)\b|\bthere(?:'s| is) no (?:internet|network)\b",
        r"\b(?:machine|laptop|server|sandbox|container) (?:has no|doesn't have|can't|cannot|runs|is on) \w",
        r"^(?:i'm|i am) (?:in |on )?(?-i:[A-Z]{1,3}T|UTC)\b|^my time ?zone is\b",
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
    """Yield the sentences of a user's message that a rule matches. Questions and likely credentials are skipped."""
    min_importance = 1
    if len(message) > _MAX_TYPED_CHARS or _HEADING.search(message):
        message, min_importance = message.strip().partition("\n")[0], _MIN_IMPORTANCE_IF_PASTED
    for sentence, with_context in _sentences(message):
        plain = sentence.replace("’", "'").replace("**", "")
        if _is_question(plain) or _POINTS_AWAY.search(with_context):
            continue
        rule = _first_matching_rule(plain, min_importance)
        if rule is None or may_hold_credential(with_context):
            continue
        if _TEMPORARY.search(plain) and rule.importance < _HIGHEST_IMPORTANCE:
            yield LastingSentence(with_context, MemoryType.OTHER, _TEMPORARY_IMPORTANCE)
        else:
            yield LastingSentence(with_context, rule.type, rule.importance)


def may_hold_credential(sentence: str) -> bool:
    """Return whether a sentence may give away a key or a password. In doubt it does, since memories last."""
    return bool(_MENTIONS_CREDENTIAL.search(sentence) or _SECRET.search(sentence) or find_credentials(sentence))


def _is_question(sentence: str) -> bool:
    return sentence.rstrip("\"') ").endswith(("?", "？")) and not _POLITE_RULE.match(sentence)


def _first_matching_rule(sentence: str, min_importance: int) -> Rule | None:
    for rule in _RULES:
        if rule.importance >= min_importance and rule.pattern.search(sentence):
            return rule
    return None


def _sentences(message: str) -> Iterator[tuple[str, str]]:
    """Yield each sentence twice: alone, and as it has to be quoted in order to be understood."""
    for line in _prose_lines(message):
        previous = ""
        for written in _SENTENCE_END.split(_BULLET.sub("", line).rstrip("\\")):
            sentence = _FILLER.sub("", written.strip())
            needs_previous = bool(previous) and _LEANS_ON_LAST_SENTENCE.match(sentence) is not None
            # A sentence that ends with a colon means nothing without what follows it.
            if len(written) <= _MAX_SENTENCE_CHARS and not written.endswith(":"):
                yield sentence, f"{previous} {written.strip()}" if needs_previous else sentence
            previous = sentence if len(sentence) <= _MAX_SENTENCE_CHARS else ""


def _prose_lines(message: str) -> Iterator[str]:
    """Yield the lines that the user wrote, stripped. Code, quotations and indented output are somebody else's words."""
    in_code_block = False
    for line in message.splitlines():
        stripped = line.strip()
        if stripped.startswith(_CODE_FENCES):
            fence = stripped[:3]
            if stripped.count(fence) == 1:  # With two, the block opens and closes on this line.
                in_code_block = not in_code_block
        elif not (in_code_block or line.startswith(_INDENTS) or stripped.startswith(_NOT_PROSE)):
            yield stripped
