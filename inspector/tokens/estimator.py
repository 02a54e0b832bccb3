"""Estimates tokens without a tokenizer.

Each family of tokenizers has a linear model over counts of characters, fitted on the usage that real transcripts
record (see docs/tokens.md). A block is one piece of a message, such as a text, a tool call or its result. A `Block`
holds only its kind and size; a `Body` is a block together with its text, which has to be read from the file.
"""

import string
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from inspector.tokens.models import model_named
from inspector.transcript import safe_json
from inspector.transcript.model import Block, BlockKind, Body

WEIGHTS_FILE = Path(__file__).with_name("estimator.json")
_PIXELS_PER_TOKEN = 750
_UNKNOWN_IMAGE_TOKENS = 1_500
# Thinking whose text is hidden is sized from its signature, which grows with it.
_TOKENS_PER_SIGNATURE_CHAR = 0.28
_EMPTY_SIGNATURE_TOKENS = 100
_SAMPLE_CHARS = 100_000  # A longer text is estimated from its start.
_MOST_CHARS_PER_TOKEN = 7


def _translation_table(members_by_code: Mapping[str, str]) -> bytes:
    """Return a table for `bytes.translate` that maps each member to its one-letter code, and other bytes to a dash."""
    table = bytearray(b"-" * 256)
    for code, members in members_by_code.items():
        for member in members:
            table[ord(member)] = ord(code)
    return bytes(table)


_TO_CLASS_CODES = _translation_table(
    {
        "l": string.ascii_lowercase,
        "u": string.ascii_uppercase,
        "d": string.digits,
        "p": string.punctuation,
        "s": " \t",
        "n": "\n",
        "w": "".join(map(chr, range(0xC0, 0x100))),  # in UTF-8, the first byte of a character outside ASCII
    }
)
_ISOLATE_CLASS = {code: _translation_table({"x": code}) for code in "ldp"}


def text_features(text: str) -> dict[str, int]:
    """Count the characters of each class in a text, and the places where a tokenizer tends to start a token."""
    # With one code for each byte, `bytes.count` does all the counting, which is far faster than a loop.
    codes = b"-" + text.encode(errors="replace").translate(_TO_CLASS_CODES)
    return {
        "lower": codes.count(b"l"),
        "digit": codes.count(b"d"),
        "punctuation": codes.count(b"p"),
        "upper": codes.count(b"u"),
        "newline": codes.count(b"n"),
        "wide": codes.count(b"w"),
        "lower_run": _count_runs(codes, "l"),
        "digit_run": _count_runs(codes, "d"),
        "punctuation_run": _count_runs(codes, "p"),
        "camel": codes.count(b"lu"),
        "indent": codes.count(b"ssl") + codes.count(b"ssp"),
    }


def _count_runs(codes: bytes, code: str) -> int:
    """Count the unbroken runs of one class, by counting the places where it follows any other."""
    return codes.translate(_ISOLATE_CLASS[code]).count(b"-x")


def rough_tokens(characters: int) -> int:
    """Return the client's own guess at the tokens of some messages: one for 4 characters, plus a third for safety."""
    return round(characters / 3)


@dataclass(frozen=True)
class Estimator:
    """The fitted weights of one family of tokenizers. Its methods return estimates in tokens."""

    features: Mapping[str, float]  # tokens for each count that `text_features` gives
    framing: Mapping[str, float]  # tokens that the API puts around a block, by the block's kind
    chars_per_token: Mapping[str, float]  # by the block's kind
    largest_image: int  # the most tokens for one image, because the API scales larger ones down
    scale: float = 1.0  # corrects estimates from text by how far off they were in the open session

    @staticmethod
    def for_model(model: str) -> "Estimator":
        """Return the estimator for the tokenizer of the model with that name."""
        return _estimators_by_family()[model_named(model).family]

    def text(self, text: str) -> int:
        """Estimate a bare text."""
        sample = text[:_SAMPLE_CHARS]
        counts = text_features(sample)
        tokens = sum(self.features[name] * count for name, count in counts.items())
        # The fit prices a word as a whole, which fails for runs far longer than any word.
        tokens = max(tokens, (counts["lower"] + counts["punctuation"]) / _MOST_CHARS_PER_TOKEN)
        return round(tokens * self.scale * len(text) / max(len(sample), 1))

    def body(self, body: Body) -> int:
        """Estimate a block from its text, with its framing and its images."""
        block = body.block
        if not block.size or not body.text:
            return self.block(block)
        # What the user typed is sent inside wrappers, which the size counts and the text leaves out.
        wrapper_factor = block.size / len(body.text) if block.kind is BlockKind.USER else 1
        return round(self.text(body.text) * wrapper_factor + self._tokens_beside_text(block) * self.scale)

    def block(self, block: Block) -> int:
        """Estimate a block from its size alone. This is coarser than `body`, but it reads nothing from the file."""
        kind = block.kind
        # This runs for every block when a file opens, and most have nothing beside their text but the framing.
        beside = self._tokens_beside_text(block) if block.signature or block.images else self.framing.get(kind, 0)
        return round(block.size / self.chars_per_token[kind] + beside)

    def images(self, block: Block) -> int:
        """Estimate only the images in a block."""
        total = 0
        for pixels in block.images:
            rounded_up = (pixels + _PIXELS_PER_TOKEN - 1) // _PIXELS_PER_TOKEN
            total += min(rounded_up or _UNKNOWN_IMAGE_TOKENS, self.largest_image)
        return total

    def _tokens_beside_text(self, block: Block) -> float:
        tokens = self.framing.get(block.kind, 0)
        if block.signature and not block.size:  # Hidden thinking still fills the context.
            tokens += max(block.signature * _TOKENS_PER_SIGNATURE_CHAR - _EMPTY_SIGNATURE_TOKENS, 0)
        if block.images:
            tokens += self.images(block)
        return tokens


@cache
def _estimators_by_family() -> dict[str, Estimator]:
    return {family: Estimator(**weights) for family, weights in safe_json.loads(WEIGHTS_FILE.read_bytes()).items()}
