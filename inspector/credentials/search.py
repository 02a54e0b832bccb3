"""Finds likely credentials in text: provider keys, tokens, private keys and passwords.

A credential is recognised by its shape (`ghp_` and 36 characters) or by its surroundings (the value of `DB_PASSWORD=`,
the login in a URL). Randomness alone is never enough, because transcripts are full of hashes and ids. Placeholders,
such as `your-key-here`, and well-known default passwords are not credentials. Nothing is checked with a provider.
"""

import re
import string
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from inspector.credentials.shapes import SHAPES
from inspector.credentials.string_set import StringSet
from inspector.credentials.values import (
    PLACEHOLDER,
    SHORTEST_PASSWORD,
    is_generated,
    is_mixed,
    is_password,
    is_random,
    is_token,
)

PRIVATE_KEY = "private_key"
# Many other providers issue a short prefix and 32 or more letters of both cases and digits. So do some for mere ids.
_PREFIXED_TOKEN = re.compile(
    r"(?<![\w./+-])(?P<prefix>(?:[a-z]{2,12}|[A-Z]{3,12})[_-](?:(?:[a-z]{1,12}[0-9]{0,2}|[0-9])[_-]){0,2})"
    r"[\w-]{32,200}+(?![\w+/=-]|\.\w)"
)
_PREFIX_OF_AN_ID = re.compile(
    r"(?:^|[_-])(?:id|msg|req|resp|call|tool\w*|srvtoolu|mcptoolu|chatcmpl|cmpl|gen|run|thread|file|user|org|session|sess"
    r"|cse|task|evt|pk|pub\w*|cs|sha[0-9]*|hash|diff|tmp|test)[_-]"
)
_HARMLESS_LABEL = re.compile(r"csrf|xsrf|nonce|cursor|page_?token|site_?key|verification|integrity", re.IGNORECASE)
_RUN_CHARACTERS = (string.ascii_letters + string.digits + "_./+=~%-").encode()
_RUNS_AS_X = bytes(ord("x" if byte in _RUN_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = re.compile(b"x" * 20 + b"x*")  # Spelt out, it is a literal, which is found faster.
# A shape does not count in the middle of a word. An escape, such as `\n`, `%20` or a colour, is no part of a word.
_ENDS_WITH_ESCAPE = re.compile(r"(?:\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*m)\Z")

_KEY_HEADER = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# A line of a private key. It takes in no `n` from a `\n` that stands before it.
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{40,}={0,2}")
_SHORT_LAST_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{4,39}={0,2}(?=(?:\\+[nr]|[\W\d]){0,24}-----END)")
_BASE64_RUN = re.compile(r"(?<!\\)[A-Za-z0-9+/]+={0,2}")
_SHORTEST_KEY_LINE = 40
_SHORTEST_LAST_KEY_LINE = 12
_MOST_CHARS_BEFORE_KEY = 160  # leaves room for the headers of an encrypted key
_MOST_CHARS_BETWEEN_KEY_LINES = 80  # leaves room for line numbers, indents, quotes and the file name that grep prints

_LOGIN_IN_URL = re.compile(r"://(?P<user>[^\s/:@\"'<>]{0,80}):(?P<secret>[^\s/\"'<>\\]{1,200})@[\w\[$]")
_LOGIN_FOR_CURL = re.compile(r" -(?:u|-user) +[\"']?(?P<user>[\w.@-]{1,80}):(?P<secret>[^\s\"'\\]{1,200})")
# Passwords in places that have a syntax of their own.
_QUOTED_PASSWORD = r"\\*(?P<quote>[\"'])(?P<secret>[^\s\"'\\]{1,200})\\*(?P=quote)"
_PASSWORD_PLACES = (
    r"assword\\*\" value=" + _QUOTED_PASSWORD,
    r"assword>(?P<secret>[^\s<]{1,200})</",
    r"IDENTIFIED (?:WITH \w+ )?BY " + _QUOTED_PASSWORD,
    r"mysql(?:dump|admin)? [^\n|;&]{0,120}?(?<= )-p[\"']?(?P<secret>[^\s\"'\\]{1,200})",
    r"sshpass -p ?[\"']?(?P<secret>[^\s\"'\\]{1,200})",
    r"docker login [^\n|;&]{0,120}?(?<= )-p [\"']?(?P<secret>[^\s\"'\\]{1,200})",
)
_TELEGRAM_TOKEN = re.compile(r":(?<=[0-9]{8}:)(?P<secret>AA[\w-]{33})(?![\w-])")

# These are matched in lower-cased text, where a name ends with one of the words and a value follows.
_NAME_ENDINGS = ("key", "secret", "token", "pass", "pwd", "auth", "credential", "_pat")
# The second pattern matches the rest of the name and the separator, as in `word=`, `_prod": ` and ` is `.
_AFTER_NAME_ENDING = (
    r"(?:word|wd|phrase|ori[sz]ation|(?<=credential)s)?(?:_base|_prod|_production|_live|_dev|_staging|_?[0-9])?"
    r"(?P<separator>\\*[\"'`*]{0,2}\]?[ \t]{0,40}(?::=|=>|=|:)\*{0,2}[ \t]{0,40}| is:? | )(?=[^\s=])"
)
_AUTHORISATION_SCHEMES = ("bearer ", "basic ")
_NAME = re.compile(r"(?:(?i:api|access|secret) )?[\w.-]*\Z")
MOST_NAME_CHARS = 60
_VALUE = re.compile(
    r"\\*(?P<quote>[\"'`])(?P<quoted>[^\n\\\"'`]{1,4000})\\*(?P=quote)|(?P<bare>[^\s\"'`\\]{1,4000})",
)
_TOKEN = re.compile(r"[\w+/~.|:-](?:[\w+/~.|:=-]|%[0-9A-F]{2})*", re.ASCII)
_PASSWORD_NAME = re.compile(r"(?:password|passwd|passphrase|(?:^|[_.-])pass|[_.-]pwd)(?:_[a-z]+|_?[0-9])?$")
_SECRET_NAME = re.compile(
    r"(?:secret|token|(?:^|[_.])auth|authori[sz]ation|credentials?|_pat|[a-z][_-]key|(?:api|access|secret|private"
    r"|account|signing|encryption|master|license|app|auth|subscription|role|admin)[ _.-]?key)(?:_[a-z]+|_?[0-9])?$"
)
# A sentence such as "my key for staging is …", in which no separator follows the name.
_ANNOUNCED = re.compile(
    r"s?(?: [A-Za-z']{1,16}){0,5}[:,]?[ \n]{1,2}[`\"']?(?P<secret>[\w-]{24,200}+)(?![+/=(]|\.\w)", re.ASCII
)
# Names of values that are random but open nothing.
_HARMLESS_NAME = re.compile(
    r"public(?!_.*secret)|publishable|site_?key|gpg_key|csrf|xsrf|page|cursor|continuation|next_?token|sync|cache"
    r"|idempoten|partition|primary|foreign|sort_key|object_key|s3_key"
    r"|(?:pub|session|hash|row|dedup\w*|lookup|storage|file|message|request|group|routing|unique|host|socket|data)[_-]key"
)
# A call, an index, a member, a pointer, a lambda, a type or a path stands where a value would.
_CODE = re.compile(
    r"[*&]?[A-Za-z_][\w.]*[(\[<]|[*&]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?(?:$|[,;)}])|[~.]{0,2}/[\w.-]+/|\w+://"
    r"|\[[&=]?\]?[({]|[*&]+[A-Za-z_]+$"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Credential(NamedTuple):
    """A likely credential, which is `text[start:end]` of the text that was searched."""

    kind: str  # such as "github_token", "private_key", "url_password", "password", or "secret" for any other
    start: int
    end: int


def find_credentials(text: str) -> list[Credential]:
    """Return the likely credentials in the text, in order. They do not overlap, and include no name and no quotes."""
    if len(text) < SHORTEST_PASSWORD:
        return []
    candidates = [*_private_keys(text), *_shaped(text), *_logins(text), *_named(text)]
    credentials: list[Credential] = []
    # The sort is stable, so of two that start together, the more specific one above gives the kind.
    for candidate in sorted(candidates, key=lambda credential: credential.start):
        if not credentials or candidate.start >= credentials[-1].end:
            credentials.append(candidate)
        elif candidate.end > credentials[-1].end:
            credentials[-1] = credentials[-1]._replace(end=candidate.end)
    return credentials


def texts_to_remove(text: str, credential: Credential) -> tuple[str, ...]:
    """Return the strings that make up a credential. A private key has one for each line, without what lies between."""
    if credential.kind != PRIVATE_KEY:
        return (text[credential.start : credential.end],)
    *lines, last = _BASE64_RUN.findall(text, credential.start, credential.end)
    whole_lines = [line for line in lines if len(line) >= _SHORTEST_KEY_LINE]
    # A few characters would be found in ordinary words too, and give nothing away.
    return (*whole_lines, last) if len(last) >= _SHORTEST_LAST_KEY_LINE else tuple(whole_lines)


def count_credentials(text: str) -> int:
    """Return how many different credentials the text holds."""
    return len({texts_to_remove(text, credential)[0] for credential in find_credentials(text)})


@cache
def _compiled_shapes() -> list[tuple[str, re.Pattern[str]]]:
    return [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in SHAPES]


@cache
def _compiled_name_endings() -> list[re.Pattern[str]]:
    return [re.compile(ending + _AFTER_NAME_ENDING) for ending in _NAME_ENDINGS]


def _shaped(text: str) -> Iterator[Credential]:
    runs = _long_runs(text)
    for kind, pattern in _compiled_shapes() if runs else ():
        for match in pattern.finditer(text) if pattern.search(runs) else ():
            group = match.lastgroup or 0
            if _starts_a_word(text, match.start()) and is_generated(match[group]):
                yield Credential(kind, *match.span(group))
    tokens = StringSet(match[0] for match in _PREFIXED_TOKEN.finditer(runs) if _is_prefixed_token(match))
    for start, token in tokens.occurrences(text):
        if not _HARMLESS_LABEL.search(text, max(start - MOST_NAME_CHARS // 2, 0), start):
            is_escaped = text.endswith("\\", 0, start)  # The `n` of a `\n` is no part of the token.
            yield Credential("token", start + is_escaped, start + len(token))
    for match in _TELEGRAM_TOKEN.finditer(text):
        if is_generated(match["secret"]):
            yield Credential("telegram_token", *match.span("secret"))


def _long_runs(text: str) -> str:
    """Return each different run of 20 or more characters that a key can have, one a line. That is little of a text."""
    outline = text.encode("ascii", errors="replace").translate(_RUNS_AS_X)  # It has a byte for each character.
    return "\n".join({text[run.start() : run.end()] for run in _LONG_RUN.finditer(outline)})


def _is_prefixed_token(match: re.Match[str]) -> bool:
    return not _PREFIX_OF_AN_ID.search(match["prefix"].lower()) and is_random(match[0].removeprefix(match["prefix"]))


def _starts_a_word(text: str, position: int) -> bool:
    before = text[max(position - 16, 0) : position]
    return not (before[-1:].isascii() and before[-1:].isalnum()) or bool(_ENDS_WITH_ESCAPE.search(before))


def _private_keys(text: str) -> Iterator[Credential]:
    """Yield what follows the header of each private key, even if its lines are numbered or its end is cut off."""
    for header in _KEY_HEADER.finditer(text):
        lines: list[re.Match[str]] = []
        position, allowed_gap = header.end(), _MOST_CHARS_BEFORE_KEY
        while True:
            line = _KEY_LINE.search(text, position, position + allowed_gap + _SHORTEST_KEY_LINE)
            if line is None or "-----" in text[position : line.start()]:
                break
            line = _KEY_LINE.match(text, line.start()) or line  # The search's limit may have cut it short.
            lines.append(line)
            position, allowed_gap = line.end(), _MOST_CHARS_BETWEEN_KEY_LINES
        if lines and len(set(lines[0][0])) > 10:  # A placeholder repeats a few characters.
            last_line = _SHORT_LAST_KEY_LINE.search(text, position, position + allowed_gap + 2 * _SHORTEST_KEY_LINE)
            is_this_keys = last_line is not None and "-----" not in text[position : last_line.start()]
            yield Credential(PRIVATE_KEY, lines[0].start(), last_line.end() if last_line and is_this_keys else position)


def _logins(text: str) -> Iterator[Credential]:
    for kind, pattern in (("url_password", _LOGIN_IN_URL), ("password", _LOGIN_FOR_CURL)):
        for match in pattern.finditer(text):
            password = match["secret"]
            # `docker run -u www:www-data` names a user and a group.
            is_login = pattern is _LOGIN_IN_URL or is_mixed(password)
            if is_login and password != match["user"] and is_password(password):
                yield Credential(kind, *match.span("secret"))
    for place in _PASSWORD_PLACES:
        for match in re.finditer(place, text):
            if is_password(match["secret"]) and is_mixed(match["secret"]):
                yield Credential("password", *match.span("secret"))


def _named(text: str) -> Iterator[Credential]:
    """Yield the values that a name such as `API_KEY`, or a scheme such as `Bearer`, declares to be secret."""
    lowered = text.replace("İ", "I").lower()  # That letter alone would become two, and shift every position.
    for pattern in _compiled_name_endings():
        for match in pattern.finditer(lowered):
            if credential := _value_after_name(text, match.start("separator"), match.end()):
                yield credential
    for word in (" key", " token", " secret"):
        for name in re.finditer(word, lowered):
            announced = _ANNOUNCED.match(text, name.end())
            if not announced or not is_random(announced["secret"]) or _PREFIX_OF_AN_ID.match(announced["secret"]):
                continue
            if not _HARMLESS_NAME.search(lowered[max(name.start() - 12, 0) : announced.start("secret")]):
                yield Credential("secret", *announced.span("secret"))
    for scheme in _AUTHORISATION_SCHEMES:
        for match in re.finditer(scheme, lowered):
            token = _TOKEN.match(text, match.end())
            is_header = scheme == "bearer " or "authorization" in lowered[max(match.start() - 24, 0) : match.start()]
            if token and is_header and is_token(token[0].rstrip(".")):
                yield Credential("authorization", token.start(), token.start() + len(token[0].rstrip(".")))


def _value_after_name(text: str, name_end: int, value_start: int) -> Credential | None:
    value_match = _VALUE.match(text, value_start)
    if value_match is None or value_match.end() - value_start < SHORTEST_PASSWORD:
        return None
    name_match = _NAME.search(text[max(name_end - MOST_NAME_CHARS, 0) : name_end])
    name = name_match[0] if name_match else ""
    if text.endswith("\\", 0, name_end - len(name)):  # The `n` of a `\n` is no part of the name.
        name = name[1:]
    separator = text[name_end:value_start]
    is_quoted = value_match["quote"] is not None
    group = "quoted" if is_quoted else "bare"
    value, start = value_match[group], value_match.start(group)
    is_variable = name.isupper() and separator == "="  # as in a `.env` file or a shell
    lower_name = name.lower()

    if _PASSWORD_NAME.search(lower_name):
        if not is_quoted:
            value = _without_what_follows(value, is_variable)
        if lower_name == "pass" and "=" not in separator:  # This is prose, or a test runner's "PASS: name".
            return None
        is_literal = is_variable or (is_mixed(value) and " " not in value)
        if is_literal and is_password(value) and (is_quoted or not _CODE.match(value)):
            return Credential("password", start, start + len(value))
        return None

    is_secret_name = _SECRET_NAME.search(lower_name) or (name.isupper() and name.endswith("_KEY"))
    if not is_secret_name or _HARMLESS_NAME.search(lower_name):
        return None
    if lower_name.endswith(("secret", "secret_key")) and (is_variable or is_quoted) and separator != " ":
        # People choose these themselves, so one may be any mixture of characters.
        chosen = value if is_quoted else _without_what_follows(value, is_variable)
        if is_password(chosen) and is_mixed(chosen) and " " not in chosen and not _CODE.match(chosen):
            return Credential("secret", start, start + len(chosen))
    token = _TOKEN.match(value)
    if token is None or PLACEHOLDER.search(value) or (not is_quoted and _is_member_access(token[0])):
        return None
    value = token[0].rstrip(".:")
    is_id = _UUID.search(value) and not is_variable and "key" not in lower_name
    if is_token(value) and not is_id:
        return Credential("secret", start, start + len(value))
    return None


def _is_member_access(value: str) -> bool:
    """Return whether the value is code such as `settings.apiKey`. Some tokens have dots too, but no word before one."""
    return re.fullmatch(r"[a-z]{3,}(?:[A-Z][a-z]+)*(?:\.[A-Za-z_]\w*)+", value) is not None


def _without_what_follows(value: str, is_variable: bool) -> str:
    """Return an unquoted password without the punctuation, or the next parameter, that was taken in with it."""
    value = re.split(r"[;&][A-Za-z_]+=|;[A-Z][a-z]+$", value)[0]
    return value.rstrip(",;") if is_variable else value.rstrip(",;.)}]")
