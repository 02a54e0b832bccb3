"""Tells a value that may be a real password or token from a placeholder, a default or a name."""

import re
from itertools import pairwise

PLACEHOLDER = re.compile(
    r"example|placeholder|redacted|masked|change[_-]?(?:me|this|it)|replace[_-]?(?:me|this|with)|dummy|sample"
    r"|(?<![a-z0-9])(?:your|fake|mock|insert|todo)[_ -]|[_-]here$|x{5}|0{8}|\*{3}|\.{3}|…|•|1234567|abcdefg|a1b2c3d4"
    r"|^your|^\$[{(]|^(?-i:\$[A-Z_0-9]+$|\$[a-z_]+$)|^%.*%$|^%[s(]|\{\{|^[#$]?\{.*\}$|^<|^\[.*\]$",
    re.IGNORECASE,
)
# A password that consists only of these words and a short number is a default or an illustration.
_STOCK_PASSWORD = re.compile(
    r"(?:(?:p[a@]ss(?:w[o0]r?d)?|secret|secure|strong|super|my|the|some|new|old|wrong|bad|invalid|valid|test(?:ing)?"
    r"|dev|local|db|user|admin|root|guest|default|demo|foo|bar|postgres(?:ql)?|mysql|mariadb|mongo|redis|rabbitmq"
    r"|minio|docker|token|key|api|string|required|optional|hidden|true|false|none|null|undefined|enabled|disabled)"
    r"[ _-]?){1,5}(?:1|12|123|1234|12345|123456)?!?|123456",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])")
_HEX = re.compile(r"[0-9a-fA-F-]+")
SHORTEST_PASSWORD = 6
SHORTEST_TOKEN = 16


def is_random(value: str) -> bool:
    """Return whether the value is a token with a long stretch of digits and letters of both cases. No hash is."""
    stretch = max(re.split("[_-]", value), key=len)
    return len(stretch) >= SHORTEST_TOKEN and len(set(map(_character_class, stretch))) == 3 and is_token(value)


def is_password(value: str) -> bool:
    if len(value) < SHORTEST_PASSWORD or len(set(value)) < 4:
        return False
    return not PLACEHOLDER.search(value) and not _STOCK_PASSWORD.fullmatch(value)


def is_mixed(value: str) -> bool:
    """Return whether the value has letters and also a digit or a symbol, which sets it apart from a word or a name."""
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"[0-9]|[!@#$%^&*+].", value))


def is_token(value: str) -> bool:
    if len(value) < SHORTEST_TOKEN or not is_generated(value):
        return False
    if _HEX.fullmatch(value):
        return is_mixed(value)
    if re.fullmatch(r"[a-z0-9]+", value) and len(re.findall(r"[0-9]+", value)) >= 3:
        return True  # In one case, letters form words by chance too often for the test below.
    # Most of a name or a path is words, even if it has a digit.
    letters_in_words = sum(len(word) for word in _WORD.findall(value) if re.search("[aeiouAEIOU]", word))
    letters_and_digits = [character for character in value if character.isalnum()]
    changes = sum(_character_class(left) != _character_class(right) for left, right in pairwise(letters_and_digits))
    # In a random token, at most half of the letters form words by chance, and the class of character changes at least
    # at every fifth one. A digit is itself a sign of a token, so more words are allowed beside one.
    has_digit = any(character.isdigit() for character in value)
    most_in_words = 0.7 if has_digit else 0.5
    return letters_in_words < most_in_words * len(letters_and_digits) and changes >= len(letters_and_digits) / 5


def _character_class(character: str) -> str:
    if character.isdigit():
        return "digit"
    return "upper" if character.isupper() else "lower"


def is_generated(value: str) -> bool:
    """Return whether a machine could have made the value, as opposed to a person who wrote an illustration."""
    is_plain_words = re.fullmatch(r"(?:[a-z]{1,14}[0-9]{0,3}[_-]){3,}[a-z]{0,14}[0-9]{0,3}", value)
    return len(set(value)) >= 8 and not is_plain_words and not PLACEHOLDER.search(value)
