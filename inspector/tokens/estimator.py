"""Tokens without a tokenizer: a linear model for each family, fitted on recorded usage (see docs/tokens.md)."""

import string
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import orjson

from inspector.tokens.models import model_named
from inspector.transcript.model import Block, BlockKind, Body

WEIGHTS_FILE = Path(__file__).with_name("estimator.json")
_PIXELS_A_TOKEN = 750
_UNKNOWN_IMAGE_TOKENS = 1_500
_TOKENS_A_SIGNATURE_CHAR, _EMPTY_SIGNATURE_TOKENS = 0.28, 100
_SAMPLE_CHARS = 100_000
_LONGEST_TOKEN = 7


def _translation(**classes: str) -> bytes:
    """Maps each character to the first letter of its class, and the rest to a dash."""
    table = bytearray(b"-" * 256)
    for name, members in classes.items():
        for member in members:
            table[ord(member)] = ord(name[0])
    return bytes(table)


_CLASSES = _translation(
    lower=string.ascii_lowercase,
    upper=string.ascii_uppercase,
    digit=string.digits,
    punctuation=string.punctuation,
    space=" \t",
    newline="\n",
    wide="".join(map(chr, range(0xC0, 0x100))),  # the first byte of a character outside ASCII
)
_ONLY = {name: _translation(x=name[0]) for name in ("lower", "digit", "punctuation")}


def text_features(text: str) -> dict[str, int]:
    """Counts of character classes, and of the places where a tokenizer tends to start a token."""
    classes = b"-" + text.encode(errors="replace").translate(_CLASSES)
    features = {name: classes.count(name[0].encode()) for name in (*_ONLY, "upper", "newline", "wide")}
    features |= {f"{name}_run": classes.translate(only).count(b"-x") for name, only in _ONLY.items()}
    return features | {"camel": classes.count(b"lu"), "indent": classes.count(b"ssl") + classes.count(b"ssp")}


def rough_tokens(characters: int) -> int:
    """What the client believes: 4 bytes a token, times 4/3 for a list of messages."""
    return round(characters / 3)


@dataclass(frozen=True)
class Estimator:
    features: Mapping[str, float]
    framing: Mapping[str, float]  # tokens around a block of each kind
    chars_per_token: Mapping[str, float]
    largest_image: int
    scale: float = 1.0  # from calibration on the open session

    @staticmethod
    def for_model(model: str) -> "Estimator":
        return _families()[model_named(model).family]

    def text(self, text: str) -> int:
        sample = text[:_SAMPLE_CHARS]
        counts = text_features(sample)
        tokens = sum(self.features[name] * count for name, count in counts.items())
        # The fit prices a word as a whole, which fails for runs far longer than any word.
        tokens = max(tokens, (counts["lower"] + counts["punctuation"]) / _LONGEST_TOKEN)
        return round(tokens * self.scale * len(text) / max(len(sample), 1))

    def body(self, body: Body) -> int:
        """From the text itself."""
        block = body.block
        if not block.size or not body.text:
            return self.block(block)
        # What the user typed is sent inside wrappers, which `text` leaves out.
        wrapped = block.size / len(body.text) if block.kind is BlockKind.USER else 1
        return round(self.text(body.text) * wrapped + self._beside_text(block) * self.scale)

    def block(self, block: Block) -> int:
        """From its size alone: coarser, and enough to share a measured growth among blocks."""
        return round(block.size / self.chars_per_token[block.kind] + self._beside_text(block))

    def _beside_text(self, block: Block) -> float:
        tokens = self.framing.get(block.kind, 0)
        if block.signature and not block.size:  # Hidden thinking still fills the context.
            tokens += max(block.signature * _TOKENS_A_SIGNATURE_CHAR - _EMPTY_SIGNATURE_TOKENS, 0)
        return tokens + self.images(block) if block.images else tokens

    def images(self, block: Block) -> int:
        sizes = (-(-pixels // _PIXELS_A_TOKEN) or _UNKNOWN_IMAGE_TOKENS for pixels in block.images)
        return sum(min(size, self.largest_image) for size in sizes)


@cache
def _families() -> dict[str, Estimator]:
    return {name: Estimator(**weights) for name, weights in orjson.loads(WEIGHTS_FILE.read_bytes()).items()}
