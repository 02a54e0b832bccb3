"""Search by meaning, with a small local model. Only `fetch_model` touches the network."""

import json
import os
import re
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from inspector.config import Config
from inspector.errors import Refused
from inspector.llm.encoding import replace_surrogates
from inspector.text import one_line

MODEL = "all-MiniLM-L6-v2"
VECTOR_KIND = f"{MODEL}/1"  # Stored vectors are kept under this; count it up when the glossary changes.
FOLDER_VARIABLE = "INSPECTOR_MODEL_DIR"
_REPOSITORY = f"Xenova/{MODEL}"  # an ONNX export of sentence-transformers' model
_FILES = ("config.json", "special_tokens_map.json", "tokenizer_config.json", "tokenizer.json", "onnx/model.onnx")
_NO_EXTRA = "search by meaning needs the extra: pip install '.[semantic]' in a clone of inspector"
_LONGEST = 1_000  # characters: about the 256 tokens that the model is meant for
_BATCH = 16


def model_folder(config: Config) -> Path:
    return Path(config.env.get(FOLDER_VARIABLE) or config.data_folder / "models") / MODEL


def obstacle(config: Config) -> str:
    """Why a search cannot go by meaning, and the way out; nothing if it can."""
    if not find_spec("fastembed"):
        return _NO_EXTRA
    if not all((model_folder(config) / Path(name).name).is_file() for name in _FILES):
        return "search by meaning needs its model: inspector memory fetch-model"
    return ""


def fetch_model(config: Config) -> Path:
    """Downloads about 90 MB from Hugging Face, unless a working copy is there."""
    if not find_spec("fastembed"):
        raise Refused(_NO_EXTRA)
    folder = model_folder(config)
    if obstacle(config) or not _loads(folder):
        _download(folder)
        _model(folder)
    return folder


def glossed(text: str) -> str:
    """With the kind of each tool that it names: so small a model hardly knows that pnpm is a package manager."""
    kinds = [kind for kind, names in _glossary().items() if names.search(text)]
    return f"{text} ({', '.join(kinds)})" if kinds else text


def is_readable(text: str) -> bool:
    """To this English model, all text in another script looks alike."""
    letters = [each for each in text[:_LONGEST] if each.isalpha()]
    return sum(each.isascii() for each in letters) * 2 > len(letters)


def embed(texts: Sequence[str], config: Config) -> list[bytes]:
    """Unit vectors, as little-endian floats."""
    vectors = _model(model_folder(config)).embed(
        [replace_surrogates(text[:_LONGEST]) for text in texts], batch_size=_BATCH
    )
    return [vector.astype("<f4").tobytes() for vector in vectors]


def closeness(vectors: Sequence[bytes], queries: Sequence[bytes]) -> list[float]:
    """Each vector's cosine with the query that is nearest to it."""
    import numpy

    left, right = (numpy.frombuffer(b"".join(each), "<f4").reshape(len(each), -1) for each in (vectors, queries))
    return [float(each) for each in (left @ right.T).max(axis=1)]


@lru_cache(maxsize=1)
def _glossary() -> dict[str, re.Pattern[str]]:
    """A name with a capital is also a common word, so its case must match."""

    def pattern(names: list[str]) -> re.Pattern[str]:
        choices = (f"(?i:{re.escape(name)})" if name.islower() else re.escape(name) for name in names)
        return re.compile(rf"\b(?:{'|'.join(choices)})(?!\w)")

    kinds = json.loads(Path(__file__).with_name("glossary.json").read_bytes())
    return {kind: pattern(names) for kind, names in kinds.items()}


def _download(folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=folder) as staging:
        for name in _FILES:
            try:
                fetched = hf_hub_download(_REPOSITORY, name, local_dir=staging, token=False)
            except Exception as error:  # The hub passes on the errors of whichever HTTP library it has.
                raise Refused(f"{_REPOSITORY} cannot be fetched ({one_line(str(error))}); check the network") from error
            Path(fetched).replace(folder / Path(name).name)


def _loads(folder: Path) -> bool:
    try:
        _model(folder)
    except Refused:
        return False
    return True


@lru_cache(maxsize=1)
def _model(folder: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Else ONNX Runtime reports to its maker from the moment it loads.
    try:
        from fastembed import TextEmbedding

        name, path = f"sentence-transformers/{MODEL}", str(folder)
        return TextEmbedding(name, cache_dir=path, specific_model_path=path, local_files_only=True)
    except Exception as error:  # ONNX Runtime and the tokenizer raise classes with no narrower base.
        cause = one_line(str(error), 100)
        raise Refused(f"the model in {folder} does not load ({cause}); run inspector memory fetch-model") from error
