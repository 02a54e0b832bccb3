"""Makes credentials that open nothing, in the shapes that providers issue. No file holds one: they are built here."""

import base64
import json
import random
import string
import textwrap

ALNUM = string.ascii_letters + string.digits
URL_SAFE = ALNUM + "-_"
BASE64 = ALNUM + "+/"
HEX = "0123456789abcdef"


def draw(rng, count, alphabet=ALNUM):
    return "".join(rng.choices(alphabet, k=count))


def provider_keys(rng):
    """Return a key for each kind that has a shape of its own."""

    def encoded(value):
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    claims = {"sub": draw(rng, 12), "exp": rng.randrange(10**9, 2 * 10**9)}
    return {
        "anthropic_key": "-".join(["sk", "ant", "api03", draw(rng, 93, URL_SAFE) + "AA"]),
        "openai_key": "-".join(["sk", "proj", draw(rng, 74, URL_SAFE) + "T3Blb" + "kFJ" + draw(rng, 74)]),
        "openrouter_key": "-".join(["sk", "or", "v1", draw(rng, 64, HEX)]),
        "github_token": "_".join(["ghp", draw(rng, 36)]),
        "gitlab_token": "-".join(["glpat", draw(rng, 20)]),
        "aws_access_key": "AK" + "IA" + draw(rng, 16, string.ascii_uppercase + "234567"),
        "google_key": "AI" + "za" + "Sy" + draw(rng, 32, URL_SAFE) + "k",
        "slack_token": "-".join(["xoxb", draw(rng, 12, string.digits), draw(rng, 13, string.digits), draw(rng, 24)]),
        "stripe_key": "_".join(["sk", "live", draw(rng, 24)]),
        "huggingface_token": "_".join(["hf", draw(rng, 34, string.ascii_letters)]),
        "npm_token": "_".join(["npm", draw(rng, 36)]),
        "groq_key": "_".join(["gsk", draw(rng, 52)]),
        "sendgrid_key": ".".join(["SG", draw(rng, 22), draw(rng, 43)]),
        "jwt": ".".join([encoded({"alg": "HS256", "typ": "JWT"}), encoded(claims), draw(rng, 43)]),
    }


def provider_key(kind="anthropic_key", seed=0):
    return provider_keys(random.Random(seed))[kind]


def private_key(rng):
    """Return the lines of a PEM file, with its header and its footer."""
    label = "RSA PRIVATE" + " KEY"
    return [f"-----BEGIN {label}-----", *textwrap.wrap(draw(rng, 410, BASE64) + "==", 64), f"-----END {label}-----"]


def in_settings(rng):
    """Return (kind, text, secret) for credentials that only their setting gives away."""
    password = draw(rng, 5, string.ascii_letters) + draw(rng, 2, string.digits) + "!" + draw(rng, 5)
    word = draw(rng, 11, string.ascii_lowercase)
    token, hexadecimal, aws_secret = draw(rng, 40), draw(rng, 32, HEX), draw(rng, 1) + draw(rng, 39, BASE64)
    settings = [
        ("url_password", "postgres://app:{}@db.internal:5432/shop", password),
        ("url_password", "REDIS_URL=redis://:{}@cache:6379", word),
        ("password", "DB_PASSWORD={}", password),
        ("password", "    12\tSMTP_PASS={}", word),
        ("password", 'export PGPASSWORD="{}"', password),
        ("password", '{{"user": "app", "password": "{}"}}', password),
        ("password", "  password: {}", password),
        ("password", "Server=db;Password={};Encrypt=true", password),
        ("password", "the password is {}.", password),
        ("password", "curl -u deploy:{} https://ci.internal", password),
        ("secret", "AWS_SECRET_ACCESS_KEY={}", aws_secret),
        ("secret", "DATADOG_API_KEY={}", hexadecimal),
        ("secret", "JWT_SECRET={}", password),
        ("secret", "const apiKey = '{}';", token),
        ("secret", "https://api.internal/v1?access_token={}&page=2", token),
        ("secret", "deploy --token {} --prod", token),
        ("authorization", 'curl -H "Authorization: Bearer {}"', token),
    ]
    return [(kind, template.format(secret), secret) for kind, template, secret in settings]
