"""Search by meaning: a small local model turns texts into vectors, and texts with close vectors are related.

It needs the optional `fastembed` package and the model's files. Only `fetch_model` touches the network.
"""

import os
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
# Cached vectors are stored under this name. Raise the number when what is embedded changes, to have them made anew.
VECTOR_KIND = f"{MODEL}/2"
FOLDER_VARIABLE = "INSPECTOR_MODEL_DIR"  # the environment variable that says where models are kept
_REPOSITORY = f"Xenova/{MODEL}"  # an ONNX export of sentence-transformers' model
_FILES = ("config.json", "special_tokens_map.json", "tokenizer_config.json", "tokenizer.json", "onnx/model.onnx")
_NO_EXTRA = "search by meaning needs the extra: pip install '.[semantic]' in a clone of inspector"
_MAX_TEXT_CHARS = 1_000  # about the 256 tokens that the model is meant for
_BATCH_SIZE = 16


def model_folder(config: Config) -> Path:
    """Return the folder for the model's files, whether or not they are there."""
    return Path(config.env.get(FOLDER_VARIABLE) or config.data_folder / "models") / MODEL


def why_unavailable(config: Config) -> str:
    """Return why a search cannot go by meaning and what to do about it, or an empty string if it can."""
    if not find_spec("fastembed"):
        return _NO_EXTRA
    if not all((model_folder(config) / Path(name).name).is_file() for name in _FILES):
        return "search by meaning needs its model: inspector memory fetch-model"
    return ""


def fetch_model(config: Config) -> Path:
    """Download the model (about 90 MB) from Hugging Face, unless a working copy is there, and return its folder.

    Raises `Refused` if `fastembed` is not installed, if the download fails, or if the model does not load.
    """
    if not find_spec("fastembed"):
        raise Refused(_NO_EXTRA)
    folder = model_folder(config)
    if why_unavailable(config) or not _is_loadable(folder):
        _download(folder)
        _load_model(folder)  # This raises if what arrived is unusable.
    return folder


def is_mostly_latin(text: str) -> bool:
    """Return whether the model can read the text. It knows English, and all text in other scripts looks alike to it."""
    letters = [character for character in text[:_MAX_TEXT_CHARS] if character.isalpha()]
    ascii_letters = [letter for letter in letters if letter.isascii()]
    return len(ascii_letters) > len(letters) / 2


def embed(texts: Sequence[str], config: Config) -> list[bytes]:
    """Return a unit vector for each text, as little-endian floats. Raises `Refused` if the model does not load."""
    vectors = _load_model(model_folder(config)).embed(
        [replace_surrogates(text[:_MAX_TEXT_CHARS]) for text in texts], batch_size=_BATCH_SIZE
    )
    return [vector.astype("<f4").tobytes() for vector in vectors]


def best_cosines(vectors: Sequence[bytes], query_vectors: Sequence[bytes]) -> list[float]:
    """Return, for each vector, its cosine with the query vector that is nearest to it."""
    import numpy

    def as_matrix(rows: Sequence[bytes]) -> Any:
        return numpy.frombuffer(b"".join(rows), "<f4").reshape(len(rows), -1)

    cosines = as_matrix(vectors) @ as_matrix(query_vectors).T
    return [float(cosine) for cosine in cosines.max(axis=1)]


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


def _is_loadable(folder: Path) -> bool:
    try:
        _load_model(folder)
    except Refused:
        return False
    return True


@lru_cache(maxsize=1)
def _load_model(folder: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Else ONNX Runtime reports to its maker from the moment it loads.
    try:
        from fastembed import TextEmbedding

        name, path = f"sentence-transformers/{MODEL}", str(folder)
        return TextEmbedding(name, cache_dir=path, specific_model_path=path, local_files_only=True)
    except Exception as error:  # ONNX Runtime and the tokenizer raise classes with no narrower base.
        cause = one_line(str(error), 100)
        raise Refused(f"the model in {folder} does not load ({cause}); run inspector memory fetch-model") from error
