"""A temporary place for samples, replays and demos, so that they touch nothing of the user's."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from inspector.config import Config
from inspector.transcript.discovery import is_sample, samples_folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Provide an empty folder, which is removed afterwards with all that was written to it."""
    with tempfile.TemporaryDirectory(prefix="inspector-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def scratch_config(config: Config, folder: Path) -> Config:
    """Return settings under which new sessions, drafts and memories all go into `folder`."""
    return replace(config, scratch=folder, data_folder=folder / "data")


def copy_samples(folder: Path) -> None:
    """Copy the bundled samples into `folder`. A copy that is there already stays as it is."""
    for sample in samples_folder().glob("*.jsonl"):
        if not (folder / sample.name).exists():
            shutil.copy2(sample, folder)


def copy_if_sample(path: Path, config: Config, folder: Path) -> tuple[Path, Config]:
    """Return the path and settings to work with: for a bundled sample, those of a copy in `folder`."""
    if not is_sample(path):
        return path, config
    copy_samples(folder)
    return folder / path.resolve().name, scratch_config(config, folder)
