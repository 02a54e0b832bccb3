"""Many secrets are found as a search for each one would find them, and without such a search."""

import random
import re

import pytest

import inspector
from inspector.credentials import Masker
from inspector.credentials.string_set import StringSet
from inspector.transcript.redaction import lines_holding, redact_derived, redact_text
from tests.support.builder import Builder


def words(pick, count, alphabet, shortest, longest):
    return ["".join(pick.choices(alphabet, k=pick.randint(shortest, longest))) for _ in range(count)]


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("seed", range(10))
def test_strings_that_overlap_are_found_and_replaced_as_one_by_one(seed, count):
    pick = random.Random(seed)
    strings = set(words(pick, count, "xyé", 1 + seed % 6, 24))
    text = "".join(pick.choice(sorted(strings))[pick.randrange(2) :] + pick.choice(["", " "]) for _ in range(150))
    found = StringSet()
    for string in strings:
        found.update([string])
    expected = [(match.start(), string) for string in strings for match in re.finditer(f"(?={string})", text)]
    assert sorted(found.occurrences(text)) == sorted(expected)
    replaced = text
    for string in sorted(strings, key=lambda string: (-len(string), string)):
        replaced = replaced.replace(string, "#")
    assert found.replace(text, "#") == replaced


KEYS = tuple(f"sk-ant-api03-{word}" for word in words(random.Random(1), 2_000, "bcdfghjkBCDFGHJK23456789", 30, 30))
PASSWORD = 'p"4/x Yz-9!_k.é'


@pytest.mark.parametrize("others", [(), KEYS], ids=["alone", "among many"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"a {PASSWORD} b", "a # b"),
        ('a p\\"4\\/x Yz-9!_k.\\u00e9 b', "a # b"),
        ('a p"4/x Yz-…', "a #…"),
        ('a p"4/x Yz- … b', "a # … b"),
        ('a p"4/x Yz-\n[… cut …]\nYz-9!_k.é b', "a #\n[… cut …]\n# b"),
        ('a p"4/x…', 'a p"4/x…'),
        ('a p"4/x Yz- b…', 'a p"4/x Yz- b…'),
        ("Hunter, gatherer; FISHER 77", "#"),
    ],
)
def test_masking_and_redacting_find_the_same_forms(others, text, expected):
    secrets = (*others, PASSWORD, "hunter-gatherer-fisher-77")
    masker = Masker()
    masker.know(secrets)
    assert redact_derived(text, secrets) == expected.replace("#", "[redacted]")
    assert masker.mask_derived(text) == expected.replace("#", "[masked]")
    assert masker.masked_count == ("#" in expected)


class CountedText(str):
    """A text that counts how often it is searched from end to end."""

    searches = 0

    def __contains__(self, part):
        self.searches += 1
        return super().__contains__(part)

    def find(self, *arguments):
        self.searches += 1
        return super().find(*arguments)


class CountedSecrets(tuple):
    """Secrets that count how often all of them are read."""

    readings = 0

    def __iter__(self):
        self.readings += 1
        return super().__iter__()


def test_neither_a_text_nor_the_secrets_are_read_once_for_each_of_the_other():
    secrets = CountedSecrets(KEYS)
    for key in KEYS[:50]:
        text = CountedText(f"The key is {key}.")
        assert redact_text(text, secrets) == "The key is [redacted]."
        assert lines_holding([text.encode(), b"sk-ant-api03-other"], secrets) == 1
        assert text.searches == 0
    assert secrets.readings == 1


def test_each_colouring_of_a_key_in_one_result_is_redacted(project, cli):
    key = KEYS[0]
    session = Builder()
    session.prompt("Look for it.")
    output = f"{key}\n\x1b[31m{key[:6]}\x1b[0m{key[6:]}\n{key[:9]}\x1b[1m{key[9:]}\x1b[0m"
    session.tool("Bash", output, command="grep --color sk")
    session.reply("Done.")
    written = cli("compact", session.write(project), "--redact-secrets", "--json").json["output"]
    assert key[-12:] not in inspector.open(written).transcript.path.read_text()
