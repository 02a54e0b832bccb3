"""Judges from its words how much a piece of the assistant's prose would tell someone who carries on the work."""

import re

from inspector.summary.facts.names import names_in
from inspector.summary.layout import markdown_points, sentences, split_long_point

# What marks a change of mind. Without it, the guess before it would stand as the truth.
_CORRECTION = re.compile(
    r"\b(?:actually|turns out|turned out|wrong|mistake|misread|not the (?:cause|problem|issue)|red herring|ruled? out"
    r"|revert\w*|real (?:cause|problem|issue|bug|reason)|root cause|correction|no longer"
    r"|(?:did|does|wo)n't (?:work|help))\b",
    re.IGNORECASE,
)
DECISION = re.compile(
    r"\b(?:decid\w+|decision|chose|instead|rather than|going with|deliberately|on purpose|trade-?off|rejected|dropped"
    r"|recommend\w*|simpler|approach|workaround|skip\w*|defer\w*|left (?:it|as|alone)|out of scope"
    r"|not worth|alternative|would(?:n't| not| be broken| break| duplicate)|no need)\b",
    re.IGNORECASE,
)
_CAUSE = re.compile(
    r"\b(?:because|since|caused?|causes|due to|so that|which means|that's why|explains"
    r"|the (?:issue|problem|bug|fix|reason)|found|confirm\w*)\b|, so ",
    re.IGNORECASE,
)
_CAUSE_IS_FOUND = re.compile(
    r"\b(?:found|see|that's|here's|identified) (?:it|the (?:\w+ )?(?:issue|problem|bug|cause))\b|root cause"
    r"|^you(?:'re| are) (?:\w+ )?right|^good (?:catch|point)",
    re.IGNORECASE,
)
_LIMIT_OR_RESULT = re.compile(
    r"\b(?:must|never|only|already|cannot|\w+n't|not|however|but|pre-?existing|unrelated|untested|verified"
    r"|pass(?:es|ed|ing)?|fail(?:s|ed|ing)?|remaining|still|yet|missing|temporar\w+|manual\w*"
    r"|holding|follow-up|afterwards|left to|next up)\b",
    re.IGNORECASE,
)
# A sentence that only acknowledges, with at most 16 more characters: "Great, that works."
_ACKNOWLEDGEMENT = re.compile(
    r"(?:good|great|perfect|excellent|right|ok|okay|done|i see|you're (?:\w+ )?right)\b.{0,16}$", re.IGNORECASE
)
# The opening of a sentence that announces an action: "Now let me also ".
LEAD_IN = re.compile(r"(?:(?:now|first|next|then),? )?(?:let me|let's|i'll|i will|i need to) (?:also |now )?", re.I)
# Another such opening: "Now update the tests", but not "Now the tests pass".
_NOW_AND_VERB = re.compile(r"Now (?!the |it |we |that |there )[a-z]|Now I (?:have|understand|see)\b.{0,40}$")
# And a bare heading for the next step: "Now the router:".
_NEXT_TOPIC = re.compile(r"(?:Now|Next|And now),? .{0,50}:")


def announces_cause(text: str) -> bool:
    """Return whether a remark opens by saying that the cause is found, or by giving in. The reason then follows."""
    return _CAUSE_IS_FOUND.search(text[:150]) is not None


def pieces_of(text: str) -> list[str]:
    """Return Markdown as one-line pieces of a paragraph or less, without the sentences that say nothing."""
    pieces = (piece for point in markdown_points(text) for piece in split_long_point(point))
    telling = (" ".join(sentence for sentence in sentences(piece) if not _is_filler(sentence)) for piece in pieces)
    return [piece for piece in telling if piece]


def worth_of(piece: str) -> float:
    """Return 0 for a piece with no sign of substance, and up to about 10 for a reasoned change of mind."""
    signs = (
        2.5 * min(len(_CORRECTION.findall(piece)), 1)
        + 1.5 * min(len(DECISION.findall(piece)), 2)
        + 1.5 * min(len(_CAUSE.findall(piece)), 2)
        + 0.7 * min(len(_LIMIT_OR_RESULT.findall(piece)), 3)
    )
    return signs + 0.25 * min(len(names_in(piece)), 2)


def _is_filler(sentence: str) -> bool:
    if _ACKNOWLEDGEMENT.match(sentence):
        return True
    announces = LEAD_IN.match(sentence) or _NOW_AND_VERB.match(sentence) or _NEXT_TOPIC.fullmatch(sentence)
    return bool(announces) and not any(sign.search(sentence) for sign in (_CORRECTION, DECISION, _CAUSE))
