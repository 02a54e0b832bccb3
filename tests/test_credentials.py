import json
import random

import pytest

from inspector.credentials import find_credentials, mask_credentials
from tests.support.synthetic_keys import HEX, draw, in_settings, private_key, provider_key, provider_keys


def spotted(text):
    return [(credential.kind, text[credential.start : credential.end]) for credential in find_credentials(text)]


@pytest.mark.parametrize(
    "template",
    ["{}", "Use {}.", "KEY={}\nNEXT=1", '"line\\n{}\\n"', "`{}`", "\x1b[32m{}\x1b[0m", "密钥是{}。", "İİİ token: {}"],
)
def test_a_provider_key_is_found_whole_wherever_it_stands(template):
    for seed in range(20):
        for kind, key in provider_keys(random.Random(seed)).items():
            assert spotted(template.format(key)) == [(kind, key)]


@pytest.mark.parametrize("spell", [str, lambda text: json.dumps(f"first\n{text}\nlast").replace("\\t", "\t")])
def test_a_setting_gives_a_credential_away(spell):
    for seed in range(20):
        for kind, text, secret in in_settings(random.Random(seed)):
            assert spotted(spell(text)) == [(kind, secret)], text


@pytest.mark.parametrize(
    "layout",
    [
        "\n".join,
        " ".join,
        lambda lines: json.dumps("\n".join(lines)),
        lambda lines: "\n".join(f"{number:>6}→{line}" for number, line in enumerate(lines, 998)),
        lambda lines: "\r\n".join(f"+    {line}" for line in lines),
        lambda lines: "\n".join(lines[:4]),
    ],
)
def test_no_line_of_a_private_key_outlives_masking(layout):
    lines = private_key(random.Random(1))
    text = layout(lines) + "\nThat is the key."
    [(kind, key)] = spotted(text)
    masked = mask_credentials(text)
    assert kind == "private_key"
    assert key.startswith(lines[1])
    assert not any(line[:12] in masked for line in lines[1:-1])
    assert masked.endswith("That is the key.")


@pytest.mark.parametrize(
    "text",
    [
        "ANTHROPIC_API_KEY=sk-" + "ant-your-key-goes-right-in-this-place",
        "GH_TOKEN=ghp" + "_" + "x" * 36,
        "AK" + "IAIOSFODNN7EXAMPLE",
        "API_KEY=${API_KEY}",
        "DB_PASSWORD=$DB_PASSWORD",
        "DB_PASSWORD=<password>",
        "DB_PASSWORD=changeme",
        "DB_PASSWORD=\nDB_HOST=db1.internal",
        "DB_PASSWORD=[redacted]",
        "DB_PASSWORD=[masked]",
        "POSTGRES_PASSWORD=postgres",
        "postgres://user:password@localhost/db",
        "postgres://shopdb:shopdb@localhost/db",
        "postgres://app:${DB_PASS}@db/shop",
        "http://localhost:3000/@vite/client",
        "docker run -u www:www-data image",
        "password = form.password1",
        "password = sha256(raw)",
        "password: Optional[str]",
        '"password": "Enter at least 8 characters"',
        "token = ReviewTokenStore.mint(project.id)",
        "const apiKey = settings.openAiApiKeyV2Production;",
        "OLDPWD=/home/dev/project2",
        "--- PASS: TestParse2Files (0.00s)",
        "SSH_KEY=/home/dev/.ssh/id_ed25519",
        "STORAGE_KEY=user_preferences_v2",
        "the task-management-system-overview-2024-final page",
        "-----BEGIN PRIVATE" + " KEY-----\n...\n-----END PRIVATE" + " KEY-----",
        f"commit {draw(random.Random(1), 40, HEX)}",
        f"cache_key={draw(random.Random(1), 40, HEX)}",
        f'"nextPageToken": "{draw(random.Random(1), 40)}"',
        f'"integrity": "sha512-{draw(random.Random(1), 86)}=="',
        f"toolu_01{draw(random.Random(1), 22)}",
        "token: 3f2b8c1e-9a4d-4e7b-b6c5-0d1e2f3a4b5c",
    ],
)
def test_placeholders_code_hashes_and_ids_are_left_alone(text):
    assert mask_credentials(text) == text


def test_masking_keeps_all_else():
    text = f"A={provider_key()} and {provider_key('github_token')}\n"
    assert mask_credentials(text) == "A=[masked] and [masked]\n"
