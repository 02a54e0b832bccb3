"""Loads the user's settings, and checks the one that names an entry of a registry: the summariser."""

from inspector import config as config_file
from inspector.config import Config, SummarySettings, config_path
from inspector.errors import BadInput


def load_config() -> Config:
    """Return the defaults, overlaid with the user's config file. Raises `BadInput` if that file is not valid."""
    config = config_file.load_config()
    name = config.summary.summarizer
    if name != SummarySettings.summarizer:  # The default needs no check, which spares a status bar this import.
        from inspector.summary.summarisers import SUMMARISERS

        if name not in SUMMARISERS:
            choices = ", ".join(SUMMARISERS)
            raise BadInput(f"{config_path()}: summary.summarizer must be one of {choices}, not {name!r:.80}")
    return config
