import os
from dataclasses import replace

import pytest

from inspector.memory import meaning
from inspector.memory.store import MemoryStore

MODEL_VARIABLE = "INSPECTOR_TEST_MODEL_DIR"


@pytest.fixture
def store(config):
    return MemoryStore(config)


@pytest.fixture
def semantic(config):
    """A config with the real embedding model."""
    if not os.environ.get(MODEL_VARIABLE):
        pytest.skip(f"{MODEL_VARIABLE} does not name a folder that `inspector memory fetch-model` has filled")
    return replace(config, env={**config.env, meaning.FOLDER_VARIABLE: os.environ[MODEL_VARIABLE]})
