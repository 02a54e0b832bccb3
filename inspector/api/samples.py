"""A temporary place for samples and demos, so that they touch nothing of the user's."""

import shutil
from dataclasses import replace
from pathlib import Path

from inspector.config import Config
from inspector.transcript.discovery import samples_folder


def scratch_config(config: Config, folder: Path) -> Config:
    return replace(config, scratch=folder, data_folder=folder / "data")


def copy_samples(folder: Path) -> None:
    for sample in samples_folder().glob("*.jsonl"):
        if not (folder / sample.name).exists():
            shutil.copy2(sample, folder)
