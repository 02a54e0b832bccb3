"""Makes 30 kinds of credentials that open nothing, in shapes that were not taken from our own rules.

The kinds, lengths and alphabets are those of gitleaks' default rules (config/gitleaks.toml at commit 0049b046), picked
from across the whole list. A kind that gitleaks knows by its shape stands bare in a sentence. A kind that it knows
only by a name nearby stands in a setting.
"""

import re
import string

from tests.support.synthetic_keys import ALNUM, BASE64, HEX, URL_SAFE, draw, private_key

_ALPHABETS = {
    "A": ALNUM,
    "a": string.ascii_lowercase + string.digits,
    "B": BASE64,
    "d": string.digits,
    "h": HEX,
    "U": string.ascii_uppercase + string.digits,
    "w": URL_SAFE,
}
BARE = "it fails with {} as well"
# In a shape, <h32> stands for 32 random characters of the alphabet "h".
KINDS = {
    "1password-secret-key": ("A3-<U6>-<U11>-<U5>-<U5>-<U5>", BARE),
    "airtable-personal-access-token": ("pat<A14>.<h64>", BARE),
    "algolia-api-key": ("<a32>", "algolia_key: {}"),
    "anthropic-admin-api-key": ("sk-ant-admin01-<w93>AA", BARE),
    "aws-bedrock-api-key": ("ABSK<B120>=", BARE),
    "azure-ad-client-secret": ("<A3><d1>Q~<A33>", BARE),
    "cloudflare-api-key": ("<w40>", "CLOUDFLARE_API_TOKEN={}"),
    "curl-auth-header": ("<h40>", 'curl -H "Authorization: Token {}" https://ci.internal'),
    "databricks-api-token": ("dapi<h32>", BARE),
    "discord-bot-token": ("MT<A24>.G<A5>.<w37>x", BARE),
    "doppler-api-token": ("dp.pt.<A43>", BARE),
    "fastly-api-token": ("<A32>", 'curl -H "Fastly-Key: {}" https://cdn.internal'),
    "flyio-access-token": ("fo1_<w42>x", BARE),
    "gcp-api-key": ("AIza<w35>", BARE),
    "github-fine-grained-pat": ("github_pat_<A22>_<A59>", BARE),
    "gitlab-deploy-token": ("gldt-<A20>", BARE),
    "grafana-service-account-token": ("glsa_<A32>_<h8>", BARE),
    "hashicorp-tf-api-token": ("<A14>.atlasv1.<A67>", BARE),
    "heroku-api-key": ("<h8>-<h4>-<h4>-<h4>-<h12>", "export HEROKU_API_KEY={}"),
    "linear-client-secret": ("<h32>", '{{"linear_client_secret": "{}"}}'),
    "mailchimp-api-key": ("<h32>-us<d2>", 'mailchimp_api_key = "{}"'),
    "npm-access-token": ("npm_<A36>", BARE),
    "nuget-config-password": ("<A6>!<d2><A5>", '<add key="ClearTextPassword" value="{}" />'),
    "planetscale-password": ("pscale_pw_<A43>", BARE),
    "postman-api-token": ("PMAK-<h24>-<h34>", BARE),
    "sentry-user-token": ("sntryu_<h64>", BARE),
    "slack-user-token": ("xoxp-<d11>-<d12>-<d13>-<h32>", BARE),
    "telegram-bot-api-token": ("<d10>:AA<A33>", "TELEGRAM_BOT={}"),
    "twilio-api-key": ("SK<h32>", BARE),
}


def foreign_keys(rng):
    """Return, by kind, a text and the part of it that must not remain."""
    keys = {}
    for kind, (shape, setting) in KINDS.items():
        secret = re.sub(r"<(\w)(\d+)>", lambda part: draw(rng, int(part[2]), _ALPHABETS[part[1]]), shape)
        keys[kind] = setting.format(secret), secret.rpartition(":")[2]  # A bot's number is public.
    lines = private_key(rng)
    return keys | {"private-key": ("\n".join(lines), lines[2])}
